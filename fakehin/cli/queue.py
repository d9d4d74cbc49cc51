"""How the queue looks in a terminal, where rows of CSV are too wide to read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rich.padding import Padding
from rich.text import Text

from fakehin.cli.output import cell, shortened, stdout
from fakehin.data.records import Records
from fakehin.inference.predictor import Predictor
from fakehin.reports.cautions import NO_VERDICT

CLAIMS_SHOWN = 20


def print_queue(predictor: Predictor, parts: Iterable[Records], top: int | None) -> None:
    """The first `top` claims, or a screenful or two."""
    sizes = []

    def with_text(records: Records) -> Records:
        sizes.append(len(records))
        return replace(records, columns=records.columns.with_columns(records.articles["text"]))

    queue = predictor.predict(map(with_text, parts), top=top or CLAIMS_SHOWN)
    for place, claim in enumerate(queue.iter_rows(named=True), start=1):
        _print_claim(place, claim)
    if top is None and sum(sizes) > CLAIMS_SHOWN:
        stdout.print(f"The first {CLAIMS_SHOWN} of {sum(sizes):,}. For all of them, add --out queue.xlsx.")
    stdout.print(NO_VERDICT, style="dim")


def _print_claim(place: int, claim: dict[str, Any]) -> None:
    heading = cell(f"{place}. {claim['predicted']}, p_fake {claim['p_fake']:.2f}").plain
    stdout.print(Text.assemble((heading, "bold"), (cell(f"  id {claim['id']}").plain, "dim")))
    lines = [
        (claim["text"] and shortened(claim["text"]), ""),
        (claim["reason"], "cyan"),
        (claim["flags"] and f"Flags: {claim['flags']}", "yellow"),
    ]
    if claim["nearest_claim"]:
        lines.append(
            (shortened(f"Nearest verdict, {claim['nearest_verdict']}: {claim['nearest_claim']}"), "dim")
        )
    for line, style in lines:
        if line:
            stdout.print(Padding.indent(cell(line), 3), style=style)
    stdout.print()
