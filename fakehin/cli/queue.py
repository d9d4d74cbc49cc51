"""How the queue looks in a terminal, where rows of CSV are too wide to read."""

from collections.abc import Iterable
from typing import Any

from rich.padding import Padding
from rich.text import Text

from fakehin.cli.output import cell, shortened, stdout
from fakehin.data.records import Records
from fakehin.inference.predictor import Predictor
from fakehin.reports.cautions import NO_VERDICT
from fakehin.reports.queue import CLAIM, queue_with_claims

CLAIMS_SHOWN = 20


def print_queue(
    predictor: Predictor, parts: Iterable[Records], top: int | None, stories: bool = False
) -> None:
    """The first `top` claims, or a screenful or two."""
    sizes = []

    def counted(records: Records) -> Records:
        sizes.append(len(records))
        return records

    queue = queue_with_claims(predictor, map(counted, parts), top or CLAIMS_SHOWN, stories)
    for claim in queue.iter_rows(named=True):
        _print_claim(claim)
    if top is None and (shown := int(queue["story_size"].sum()) if stories else len(queue)) < sum(sizes):
        covered = f"These stories hold {shown:,} claims" if stories else f"The first {shown}"
        stdout.print(f"{covered} of {sum(sizes):,}. For all of them, add --out queue.xlsx.")
    stdout.print(NO_VERDICT, style="dim")


def _print_claim(claim: dict[str, Any]) -> None:
    story = f", story {claim['story']} ({claim['story_size']:,} claims)" if claim["story_size"] > 1 else ""
    heading = cell(f"{claim['rank']}. {claim['predicted']}, p_fake {claim['p_fake']:.2f}").plain
    stdout.print(Text.assemble((heading, "bold"), (cell(f"  id {claim['id']}{story}").plain, "dim")))
    lines = [
        (shortened(claim[CLAIM]), ""),
        (claim["reason"], "cyan"),
        (claim["flags"] and f"Flags: {claim['flags']}", "yellow"),
    ]
    if claim["nearest_claim"]:
        checked = (
            f"Possibly checked before ({claim['nearest_verdict']}, p_same {claim['nearest_p_same']:.2f})"
        )
        lines.append((shortened(f"{checked}: {claim['nearest_claim']}"), "green"))
    for line, style in lines:
        if line:
            stdout.print(Padding.indent(cell(line), 3), style=style)
    stdout.print()
