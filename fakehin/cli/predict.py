"""`predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fakehin import console
from fakehin.cli import flags
from fakehin.errors import UserError

if TYPE_CHECKING:
    from fakehin.data.records import Records
    from fakehin.inference.predictor import Predictor

Input = Annotated[
    Path | None,
    Argument(
        metavar="INPUT",
        help="A table of new articles (- for standard input), or a YAML description.",
        show_default=False,
    ),
]
Text = Annotated[str | None, Option("--text", metavar="TEXT", help="One claim, in place of a file.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Write to this .csv, .tsv, .jsonl or .xlsx file.")]
With = Annotated[
    list[str] | None,
    Option(
        "--with",
        metavar="TYPE=VALUE",
        help="A node of the --text claim, as in 'creator=Ann Lee'. Repeatable.",
    ),
]


def predict(
    ckpt: flags.Ckpt,
    source: Input = None,
    text: Text = None,
    with_: With = None,
    rank: Annotated[bool, flags.switch("--rank", "Put the likeliest fakes first, with reasons.")] = False,
    top: Annotated[int | None, Option(metavar="N", min=1, help="Rank, and keep the first N.")] = None,
    stories: Annotated[
        bool, flags.switch("--stories", "Rank, and keep one of the claims that say the same thing.")
    ] = False,
    pretty: Annotated[bool, flags.switch("--pretty", "Rank, and print text even to a pipe.")] = False,
    out: Out = None,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    node: flags.Node = None,
    vector: flags.Vector = None,
    encoding: flags.Encoding = None,
    accelerator: flags.Accelerator = None,
    plugin: flags.Plugin = None,
) -> None:
    """Score new articles, or rank them as a queue to check.

    The result is CSV on standard output, unless you give --out. A terminal shows a ranked queue as text.
    """
    columns = flags.new_table(locals())
    from fakehin.data.inputs import checkpoint_file, files_read
    from fakehin.reports.predictions import check_destination, write_predictions
    from fakehin.reports.queue import queue_with_claims, write_queue

    if out and pretty:
        raise UserError("--pretty prints the queue, and --out writes it to a file. Give one of them.")
    if out:
        check_destination(out, files_read(source, checkpoint_file(ckpt), columns))
    predictor, articles = open_claims(ckpt, source, text, with_, columns, plugin, accelerator)
    if out:
        check_destination(out, files_read(predictor.checkpoint.config))
    rank = rank or stories or pretty or top is not None
    claim = next(articles) if text is not None and not rank else None
    if rank and not out and (pretty or sys.stdout.isatty()):
        from fakehin.cli.queue import print_queue

        print_queue(predictor, articles, top, stories)
        return
    if rank and out and out.suffix.lower() == ".xlsx":
        write_queue(queue_with_claims(predictor, articles, top, stories), out)
    else:
        write_predictions(predictor.stream(claim or articles, rank=rank, top=top, stories=stories), out)
    if out:
        console.note(f"Wrote {out}")
    if claim is not None:
        _warn_of_flags(predictor, claim)


def _warn_of_flags(predictor: "Predictor", claim: "Records") -> None:
    from fakehin.inference.explanation.flags import UNFAMILIAR

    for flag, wording in predictor.explainer.flags(claim).row(0, named=True).items():
        if wording and flag == UNFAMILIAR:
            console.warn("This text is like no past claim, so the model cannot judge its wording.")
        elif wording and flag.startswith("unknown"):
            console.warn(f"This claim has an {wording}, which is scored as having no record.")


def open_claims(
    ckpt: Path,
    source: Path | None,
    text: str | None,
    with_: list[str] | None,
    columns: dict[str, Any],
    plugins: list[Path] | None,
    accelerator: str | None,
) -> "tuple[Predictor, Iterator[Records]]":
    """The model, and the articles that the command line names. `columns` are from `flags.new_table`."""
    if (source is None) == (text is None):
        raise UserError("Give either a file of articles or one claim with --text.")
    if with_ and source:
        raise UserError("--with goes with --text. For a file's column of nodes, use --node.")
    if columns and not source:
        raise UserError(
            "Columns and an encoding are named for a file. With --text, give the claim's nodes with --with."
        )
    nodes: dict[str, list[str]] = {}
    for node_type, name in flags.pairs(with_, "--with", "TYPE=VALUE, such as 'creator=Ann Lee'"):
        nodes.setdefault(node_type, []).append(name)
    from fakehin import api
    from fakehin.data.arguments import data_choice
    from fakehin.data.new_table import read_new

    flags.load_plugins(plugins)
    predictor = api.load(ckpt, accelerator or "auto")
    if choice := data_choice(source, **columns):
        return predictor, read_new(predictor.dataset, choice, labelled=False)
    return predictor, predictor.read(predictor.claim(text or "", nodes))
