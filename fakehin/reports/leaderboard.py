"""A benchmark's results as tables: flat for a spreadsheet, and in Markdown and LaTeX."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from fakehin.console import printable
from fakehin.errors import counted
from fakehin.metric_names import METRICS, NAMES

Row = dict[str, Any]
"""One model's results on one dataset at one training ratio."""

"""Each with its name in print."""

CONSTANT = "best constant"
_FAILINGS = {
    (False, False): "Not clearly better than a constant answer in accuracy, or than chance in ranking",
    (False, True): "Better than chance in ranking, but not clearly more accurate than a constant answer",
    (True, False): "More accurate than a constant answer, but not clearly better than chance in ranking",
}
"""By whether a model beats the best constant answer, and whether it beats chance."""

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


class Board(NamedTuple):
    """The models' rows for one dataset and ratio, best first."""

    models: list[Row]

    @property
    def rows(self) -> list[Row]:
        """What a table shows: the models, and beneath them the best constant answer for each metric."""
        if not (constant := self.models[0]["best_constant"]):
            return self.models
        unscored = dict.fromkeys(METRICS) | {"std": dict.fromkeys(METRICS)}
        return [*self.models, dict.fromkeys(self.models[0]) | constant | {"model": CONSTANT, "val": unscored}]

    @property
    def comparison(self) -> dict[str, Any]:
        return self.models[0]["versus_best"] or {"metric": "accuracy"}

    @property
    def title(self) -> str:
        row = self.models[0]
        folds, seeds = (len({run[key] for run in row["runs"]}) for key in ("fold", "seed"))
        parts = [data_title(row)]
        if row["split"] != "folds":
            parts.append(f"{row['split']} split")
        if row["train_ratio"]:
            parts += [f"{row['train_ratio'] * 100:g}% training", counted(folds, "fold")]
        return ", ".join(parts + [f"{seeds} seeds"] * (seeds > 1))

    @property
    def legend(self) -> str:
        binary = self.models[0]["task"] == "binary"
        averaged = "fake is the positive class" if binary else "macro averages"
        legend = f"Test means ± standard deviations, in %; {averaged}."
        if len(self.models) > 1 and "test" in self.comparison:
            legend += f" p: {NAMES[self.comparison['metric']]} against the best model's"
            legend += f" ({self.comparison['test']}, Holm-adjusted over all pairs)."
        legend += f" {CONSTANT}: the most that one answer for all test rows scores in each metric."
        if tuned := [row for row in self.models if (row["trials"] or 1) > 1]:
            legend += f" Tuned in {tuned[0]['trials']} trials: {', '.join(row['model'] for row in tuned)}."
        return legend

    @property
    def notes(self) -> list[str]:
        failings = defaultdict(list)
        for row in self.models:
            if failing := _FAILINGS.get((row["beats_constant"], bool(row["beats_chance"]))):
                failings[failing].append(row["model"])
        return [f"{failing} ({self.title}): {', '.join(names)}." for failing, names in failings.items()] + [
            f"{row['model']}: {note}" for row in self.models for note in (row["remark"], row["error"]) if note
        ]


def data_title(row: Row) -> str:
    return f"{row['data']}{' (synthetic)' * (row['data'] == 'demo')}, {row['task']}"


def boards(rows: Iterable[Row]) -> list[Board]:
    def rank(row: Row) -> tuple[bool, float]:
        return not row["versus_best"], -row[row["versus_best"]["metric"]] if row["versus_best"] else 0

    groups = defaultdict(list)
    for row in rows:
        groups[row["data"], row["train_ratio"]].append(row)
    return [Board(sorted(group, key=rank)) for group in groups.values()]


def score_text(scores: dict[str, Any], metric: str, between: str = " ± ") -> str:
    figures = scores[metric], scores["std"][metric]
    return between.join(f"{100 * figure:.1f}" for figure in figures if figure is not None)


def p_text(row: Row) -> str:
    if row["error"]:
        return "failed"
    if not row["versus_best"]:
        return ""
    p = row["versus_best"]["p_holm"]
    return "best" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def flat(rows: Iterable[Row]) -> pl.DataFrame:
    """A column for each figure."""
    records = []
    for row in rows:
        versus = row["versus_best"] or {}
        low, high = versus.get("interval") or (None, None)
        record = {key: row[key] for key in ("data", "model", "train_ratio", "task", "split", "n")}
        record["runs"] = len(row["runs"])
        for prefix, scores in (("", row), ("val_", row["val"])):
            for metric in METRICS:
                record |= {prefix + metric: scores[metric], f"{prefix}{metric}_std": scores["std"][metric]}
        record |= {key: row[key] for key in ("seconds", "cpu_seconds", "trials")}
        record |= {key: versus.get(key) for key in ("best", "metric", "difference")}
        record |= {"difference_low": low, "difference_high": high}
        record |= {key: versus.get(key) for key in ("p", "p_holm")}
        record |= {key: row[key] for key in ("remark", "error", "roc_auc", "beats_constant", "beats_chance")}
        constant = row["best_constant"] or {}
        records.append(record | {f"constant_{metric}": constant.get(metric) for metric in METRICS})
    return pl.DataFrame(records, infer_schema_length=None)


def markdown(rows: Iterable[Row]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", _one_line(text))

    sections = []
    for board in boards(rows):
        header, *body = _cells(board, "**{}**", escaped)
        lines = [f"| {' | '.join(cells)} |" for cells in (header, [":--", *["--:"] * len(header[1:])], *body)]
        paragraphs = [escaped(text) for text in (board.legend, *board.notes)]
        sections += [f"## {escaped(board.title)}", "\n".join(lines), *paragraphs]
    return "\n\n".join(sections) + "\n"


def latex(rows: Iterable[Row]) -> str:
    def escaped(text: str) -> str:
        return _one_line(text).translate(str.maketrans(_LATEX))

    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for board in boards(rows):
        header, *body = _cells(board, r"\textbf{{{}}}", escaped)
        caption = escaped(" ".join([f"{board.title}.", board.legend, *board.notes]))
        lines += ["", r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [r"\resizebox{\linewidth}{!}{%", rf"\begin{{tabular}}{{l{'r' * len(header[1:])}}}"]
        lines += [r"\toprule", " & ".join(header) + r" \\", r"\midrule"]
        lines += [" & ".join(cells) + r" \\" for cells in body]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _cells(board: Board, bold: str, escaped: Callable[[str], str]) -> list[Sequence[str]]:
    """The header and the rows, with each metric's highest mean in `bold`."""
    metric = board.comparison["metric"]
    highest = {name: max(row[name] or 0 for row in board.rows) for name in METRICS}
    header = [
        "model",
        *(NAMES[name] for name in METRICS),
        f"validation {NAMES[metric]}",
        "difference (95% CI)",
        "p",
        "seconds",
    ]
    table: list[Sequence[str]] = [[escaped(name) for name in header]]
    for row in board.rows:
        scores = [
            (bold if row[name] == highest[name] else "{}").format(escaped(score_text(row, name)))
            for name in METRICS
        ]
        versus = row["versus_best"] or {}
        gap = ""
        if interval := versus.get("interval"):
            gap = f"{100 * versus['difference']:+.1f} ± {100 * (interval[1] - versus['difference']):.1f}"
        rest = [score_text(row["val"], metric), gap, p_text(row), seconds_text(row)]
        table.append([escaped(row["model"]), *scores, *map(escaped, rest)])
    return table


def seconds_text(row: Row) -> str:
    seconds = row["seconds"]
    return "" if seconds is None else f"{seconds:.{2 if seconds < 10 else 0}f}"
