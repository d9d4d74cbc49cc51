"""`report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fakehin import console
from fakehin.cli import flags


def report(
    ckpt: flags.Ckpt,
    data: flags.Data = None,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    node: flags.Node = None,
    vector: flags.Vector = None,
    encoding: flags.Encoding = None,
    accelerator: flags.Accelerator = None,
    plugin: flags.Plugin = None,
) -> None:
    """Write one HTML page on how well a model does, what it leans on, and where it goes wrong."""
    columns = flags.new_table(locals())
    from fakehin import api

    flags.load_plugins(plugin)
    console.note(f"Wrote {api.report(ckpt, data, out=out, accelerator=accelerator or 'auto', **columns)}")
