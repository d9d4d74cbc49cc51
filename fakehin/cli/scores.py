"""The tables that `fit` and `test` print."""

from typing import Any

from rich.text import Text

from fakehin.cli.output import print_table, stdout
from fakehin.console import printable, warn
from fakehin.metric_names import METRICS, NAMES, references
from fakehin.reports.cautions import FEW_ARTICLES

LARGEST_MATRIX = 12


def print_scores(scores: dict[str, Any]) -> None:
    averaged = "fake is the positive class" if scores["task"] == "binary" else "macro averages"
    constant = scores["best_constant"] | {"n": scores["n"]}
    rows = {"validation": scores.get("val"), "test": scores, "best constant answer": constant}
    _print_rows(f"Scores ({averaged})", rows)
    if "intervals" in scores:
        _print_intervals(scores)
    if "threshold" in scores:
        stdout.print(f"An article is called fake from a p_fake of {scores['threshold']:.3f} up.", end="\n\n")
    if "remark" in scores:
        stdout.print(printable(scores["remark"]), end="\n\n")
    if len(scores["classes"]) <= LARGEST_MATRIX:
        _print_confusion(scores["classes"], scores["confusion"])
    if "by" in scores:
        _print_rows("Test scores by group", scores["by"])
    if scores["caution"]:
        warn(scores["caution"])
    if scores["n"] < FEW_ARTICLES:
        warn(
            f"With only {scores['n']} to test on, these scores are mostly chance.\n"
            "  `fakehin benchmark` tests on every labelled row, over ten folds."
        )


def _print_rows(title: str, rows: dict[str, Any]) -> None:
    figures = ([name, row["n"], *(row[key] for key in METRICS)] for name, row in rows.items() if row)
    print_table(title, ["", "articles", *(NAMES[key] for key in METRICS)], figures)


def _print_intervals(scores: dict[str, Any]) -> None:
    spans = {key: f"{low:.4f} to {high:.4f}" for key, (low, high) in scores["intervals"].items()}
    marks = {key: f"{source} {score:.4f}" for key, (score, source) in references(scores).items()}
    rows = (
        [name, scores[key], spans.get(key), marks.get(key)]
        for key, name in NAMES.items()
        if scores.get(key) is not None
    )
    print_table("Test scores in full", ["", "score", "95% interval", "baseline"], rows)


def _print_confusion(classes: list[str], confusion: list[list[int]]) -> None:
    rows = (
        [
            name,
            *(
                Text(f"{n:,}", style="bold" if column == row else "")
                for column, n in enumerate(confusion[row])
            ),
        ]
        for row, name in enumerate(classes)
    )
    # Hyphens become line breaks, so that six labels fit in 80 columns.
    header = ["", *(name.replace("-", "-\n") for name in classes)]
    print_table("Confusion on the test rows (true label down, predicted across)", header, rows)
