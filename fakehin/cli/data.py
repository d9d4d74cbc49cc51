"""`fakehin data`: list, download, inspect and synth."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.datasets import print_entry, print_inspection
from fakehin.cli.output import print_json
from fakehin.errors import UserError
from fakehin.files import check_writable

app = typer.Typer(no_args_is_help=True, help="List, download, inspect and generate datasets.")


@app.command("list")
def list_datasets(as_json: flags.Json = False) -> None:
    """Show each dataset's size, source, licence and citation. Downloads nothing."""
    from fakehin.data.datasets.listing import describe_datasets

    entries = describe_datasets()
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        print_entry(entry)


@app.command()
def download(
    name: Annotated[str, Argument(metavar="NAME", help="A built-in dataset (see `data list`).")],
) -> None:
    """Fetch a built-in dataset ahead of its first use, and print its folder."""
    from fakehin.plugins import registry

    source = getattr(registry.load("dataset", name), "download", None)
    if source is None:
        console.note(f"The dataset {name} has nothing to download.")
    else:
        print(console.printable(source.locate()))


@app.command()
def inspect(
    data: flags.Data = None,
    config: flags.ConfigFile = None,
    set_: flags.Set = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    date_column: flags.DateColumn = None,
    node: flags.Node = None,
    number_column: flags.NumberColumn = None,
    vector: flags.Vector = None,
    encoding: flags.Encoding = None,
    fake_label: flags.FakeLabel = None,
    real_label: flags.RealLabel = None,
    ignore_label: flags.IgnoreLabel = None,
    split: flags.Split = None,
    fold: flags.Fold = None,
    train_ratio: flags.TrainRatio = None,
    plugin: flags.Plugin = None,
    as_json: flags.Json = False,
) -> None:
    """Count what the data holds, and look for duplicates and for columns that leak the label."""
    settings = flags.settings(locals())
    from fakehin.config import Config
    from fakehin.data.audit.inspection import inspect_data
    from fakehin.data.loading import load_data

    asked = Config.layered(settings)
    (print_json if as_json else print_inspection)(inspect_data(load_data(asked.data), asked.split))


@app.command()
def synth(
    articles: Annotated[int, Option(metavar="N", min=1, help="How many articles.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file.")],
    seed: Annotated[
        int, Option(metavar="N", min=0, help="Another seed gives other articles by the same creators.")
    ] = 0,
) -> None:
    """Write a table of synthetic articles, like the demo's, at any size."""
    from fakehin.data.datasets.synthetic import write_table

    check_writable(out)
    if out.is_file() and out.stat().st_size:
        raise UserError(f"{out} exists, and may hold real data. Remove it, or choose another --out.")
    write_table(out, articles, seed)
    console.note(f"Wrote {articles:,} synthetic articles to {out}")
