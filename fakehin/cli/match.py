"""`match`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.padding import Padding
from rich.text import Text
from typer import Option

from fakehin import console
from fakehin.cli import flags, predict
from fakehin.cli.output import cell, shortened, stdout
from fakehin.errors import UserError, counted, listing

if TYPE_CHECKING:
    import polars as pl

    from fakehin.data.records import Records
    from fakehin.inference.matcher import Matcher

CLAIMS_SHOWN = 20
_INPUT = "INPUT's columns, where they differ from the archive's"
_OWN_COLUMNS = ("id", "rank", "match_id", "p_same", "match_text", "label")


def match(
    source: predict.Input = None,
    text: predict.Text = None,
    ckpt: Annotated[
        Path | None, Option(metavar="FILE", help="Search a checkpoint's training claims.")
    ] = None,
    data: Annotated[
        str | None, Option(metavar="ARCHIVE", help="Search a table or dataset. It needs no labels.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="The number of matches for each claim.")] = 5,
    featurizer: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An encoder, to match by meaning too: transformer or multilingual."),
    ] = None,
    out: predict.Out = None,
    set_: flags.Set = None,
    text_column: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="The column with the claim. Repeat it to add a title.",
            rich_help_panel=flags.TABLE,
        ),
    ] = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    date_column: flags.DateColumn = None,
    node: flags.Node = None,
    keep_column: flags.KeepColumn = None,
    encoding: flags.Encoding = None,
    fake_label: flags.FakeLabel = None,
    real_label: flags.RealLabel = None,
    ignore_label: flags.IgnoreLabel = None,
    input_text_column: Annotated[
        str | None, Option(metavar="COLUMN", help="INPUT's column with the claim.", rich_help_panel=_INPUT)
    ] = None,
    input_id_column: Annotated[
        str | None, Option(metavar="COLUMN", help="INPUT's column with the id.", rich_help_panel=_INPUT)
    ] = None,
    input_encoding: Annotated[
        str | None, Option(metavar="NAME", help="INPUT's encoding.", rich_help_panel=_INPUT)
    ] = None,
    plugin: flags.Plugin = None,
) -> None:
    """Find past fact-checks of new claims.

    The result is CSV on standard output, unless you give --out. A terminal shows it as text.
    """
    settings = flags.settings(locals())
    if (ckpt is None) == (data is None):
        raise UserError("Give either a checkpoint with --ckpt or an archive of past claims with --data.")
    if (source is None) == (text is None):
        raise UserError("Give either a file of new claims or one claim with --text.")
    if data == str(source) == "-":
        raise UserError("Standard input can hold the archive or the new claims, but not both.")
    from fakehin.data.inputs import checkpoint_file, files_read
    from fakehin.inference.matcher import Matcher
    from fakehin.reports.predictions import check_destination, write_predictions

    if out:
        check_destination(out, files_read(source, ckpt and checkpoint_file(ckpt), settings))
    columns = settings.pop("data", {}) if ckpt else {}  # a checkpoint has no table, so the flags are INPUT's
    own = {"text_column": input_text_column, "id_column": input_id_column, "encoding": input_encoding}
    columns |= {name: value for name, value in own.items() if value}
    if strangers := columns.keys() - own.keys():
        raise UserError(
            f"A checkpoint's archive is as `fit` read it, so leave out {listing(sorted(strangers))}."
        )
    if columns and source is None:
        raise UserError("Columns and an encoding are named for a file of new claims, and --text has none.")
    matcher = _of_checkpoint(ckpt, settings, out) if ckpt else Matcher.from_data(None, config=settings)

    parts = _read(matcher, source or [text], columns, named_by_input_flags=ckpt is None)
    if not out and sys.stdout.isatty():
        _print(matcher, parts, top)
    else:
        write_predictions(_tallied(matcher.stream(parts, top)), out)
    if out:
        console.note(f"Wrote {out}")


def _of_checkpoint(ckpt: Path, settings: dict[str, Any], out: Path | None) -> "Matcher":
    from fakehin import api
    from fakehin.config import Config
    from fakehin.data.inputs import files_read
    from fakehin.inference.matcher import Matcher, named_encoder
    from fakehin.reports.predictions import check_destination

    asked, predictor = Config.layered(settings), api.load(ckpt)
    if out:
        check_destination(out, files_read(predictor.checkpoint.config))
    matcher = predictor.matcher
    kept = [name.casefold() for name in matcher.kept_columns]
    if missing := [name for name in asked.keep_columns if name.casefold() not in kept]:
        raise UserError(
            f"This checkpoint did not keep {listing(missing)}. "
            "Give --keep-column to `fit`, or search with --data."
        )
    predictor.check_archive()
    embed = named_encoder(asked.featurizer, matcher.cases["text"])
    return Matcher(matcher.cases, predictor.dataset, embed) if embed else matcher


def _read(
    matcher: "Matcher", claims: Any, columns: dict[str, Any], named_by_input_flags: bool
) -> "Iterator[Records]":
    try:
        yield from matcher.read(claims, **columns)
    except UserError as error:
        message = str(error)
        for flag in ("text-column", "id-column", "encoding") if named_by_input_flags else ():
            message = message.replace(f"--{flag}", f"--input-{flag}")
        raise UserError(message) from None


def _tallied(parts: "Iterable[pl.DataFrame]") -> "Iterator[pl.DataFrame]":
    from fakehin.text.matching import PROBABLE

    claims = matched = 0
    for part in parts:
        best = part.filter(rank=1)["p_same"]
        claims, matched = claims + len(best), matched + int((best >= PROBABLE).sum())
        yield part
    console.note(
        f"Probably checked before, with a p_same from {PROBABLE}: {matched:,} of {counted(claims, 'claim')}."
    )


def _print(matcher: "Matcher", parts: "Iterable[Records]", top: int) -> None:
    import numpy as np

    claims = 0
    for records in parts:
        for row in range(min(len(records), max(CLAIMS_SHOWN - claims, 0))):
            stdout.rule(cell(f"Claim {records.articles.item(row, 'id')}"), align="left", style="dim")
            stdout.print(cell(shortened(records.articles.item(row, "text"))), end="\n\n")
            print_matches(
                {"id": past["match_id"], "text": past["match_text"], "label": past.get("label")}
                | {
                    "p_same": past["p_same"],
                    "about": [past[name] for name in past if name not in _OWN_COLUMNS],
                }
                for past in matcher.match(records.take(np.array([row])), top)
                .drop_nulls("match_id")
                .to_dicts()
            )
        claims += len(records)
    if claims > CLAIMS_SHOWN:
        stdout.print(f"The first {CLAIMS_SHOWN} of {claims:,}. For all of them, add --out matches.xlsx.")


def print_matches(similar: Iterable[dict[str, Any]]) -> None:
    """Probable matches with their verdicts, and then the rest without, lest one be taken for this claim's."""
    from fakehin.text.matching import PROBABLE

    claims = list(similar)
    matches = [past for past in claims if past["p_same"] >= PROBABLE]
    stdout.print("Probably checked before" if matches else "No past fact-check matches.", style="bold")
    for past in matches:
        about = listing(
            map(str, filter(None, [f"p_same {past['p_same']:.2f}", f"id {past['id']}", *past["about"]]))
        )
        verdict = cell(f"{past['label']}  " if past["label"] else "").plain
        stdout.print(Text.assemble((verdict, "bold"), (cell(about).plain, "dim")), soft_wrap=True)
        stdout.print(Padding.indent(cell(shortened(past["text"])), 3))
    if others := claims[len(matches) :]:
        stdout.print("Somewhat alike, but probably other claims", style="dim")
    for past in others:
        line = cell(f"{past['p_same']:.2f}  id {past['id']}  {past['text']}".replace("\n", " "))
        stdout.print(line, style="dim", no_wrap=True, overflow="ellipsis")
    stdout.print()
