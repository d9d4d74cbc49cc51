"""A benchmark's results as tables: for each dataset, side by side, and flat for a spreadsheet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import polars as pl

from fakehin.errors import counted
from fakehin.metric_names import COMPARED, METRICS, compared, name_of
from fakehin.reports.typesetting import Bold, Table

Row = dict[str, Any]
"""One model's results on one dataset at one training ratio."""

CONSTANT = "best constant"
SIDE_BY_SIDE = ("accuracy", "macro_f1", "roc_auc")
_LEVELS = (0.05, 0.01, 0.001)
_MEANS = "Test means ± standard deviations, in %."
_AVERAGED = {
    "binary": "Fake is the positive class.",
    "multiclass": "Precision, recall and F1 are macro averages.",
}
_FAILINGS = {
    (False, False): "Not clearly better than a constant answer in accuracy, or than chance in ranking",
    (False, True): "Better than chance in ranking, but not clearly more accurate than a constant answer",
    (True, False): "More accurate than a constant answer, but not clearly better than chance in ranking",
}
"""By whether a model beats the best constant answer, and whether it beats chance."""


class Board(NamedTuple):
    """The models' rows for one dataset and ratio, best first."""

    models: list[Row]

    @property
    def metric(self) -> str:
        return (self.models[0]["versus_best"] or {"metric": "accuracy"})["metric"]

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

    def column(self, metric: str) -> dict[str, str]:
        """Each model's score with its mark, and then the best constant answer's. The highest is bold."""
        rows = {row["model"]: row for row in self.models}
        if constant := self.models[0]["best_constant"]:
            rows[CONSTANT] = constant
        highest = max(row[metric] or 0 for row in rows.values())
        return {
            name: (Bold if row[metric] == highest else str)(_score(row, metric) + _mark(row, metric))
            for name, row in rows.items()
        }

    def marks(self, metric: str) -> list[str]:
        """What the marks mean, if there are any."""
        if not (versus := self.models[0]["versus"]) or metric not in versus:
            return []
        return [
            f"*, **, ***: differs from {versus['model']} with p under 0.05, 0.01, 0.001 "
            f"({versus[metric]['test']}, Holm-adjusted over the other models)."
        ]

    def scores(self, brief: bool) -> Table:
        """The metric that ranks the models is compared with that of the best, or of the model named."""
        metric, leader = self.metric, self.models[0]
        columns = {name_of(name): self.column(name) for name in dict.fromkeys([*METRICS, metric])}
        against = {row["model"]: _against(row) for row in self.models if row["versus_best"]}
        val, seconds = ("val", "secs") if brief else (f"validation {name_of(metric)}", "seconds")
        columns[val] = {row["model"]: _score(row["val"], metric, spread=not brief) for row in self.models}
        if not brief:
            columns["difference (95% CI)"] = {model: _difference(found) for model, found in against.items()}
        columns["p"] = {row["model"]: "failed" for row in self.models if row["error"]} | {
            model: _p(found["p_holm"], "" if leader["versus"] else "best") for model, found in against.items()
        }
        columns[seconds] = {row["model"]: _seconds(row["seconds"]) for row in self.models}
        legend = [_MEANS, _AVERAGED[leader["task"]], *self.marks(metric)]
        if len(against) > 1:
            rival, test = (leader["versus"] or {}).get("model"), _against(leader)["test"]
            best = f"the best model's ({test}, Holm-adjusted over all pairs)"
            legend.append(f"p: {name_of(metric)} against {f'that of {rival}' if rival else best}.")
        legend.append(f"{CONSTANT}: the most that one answer for all test rows scores in each metric.")
        legend += [f"val: validation {name_of(metric)}. secs: time for one run."] * brief
        return _table(self.title, columns, legend)._replace(notes=list(self._remarks()))

    def by_class(self) -> Table:
        names = ["roc_auc", "macro_f1", *compared(self.models[0]["classes"])[len(COMPARED) :]]
        columns = {name_of(name): self.column(name) for name in names}
        return _table(f"{self.title}: ROC AUC, and F1 by class", columns, [_MEANS, *self.marks("macro_f1")])

    def _remarks(self) -> Iterator[str]:
        if tuned := [row for row in self.models if (row["trials"] or 1) > 1]:
            yield f"Tuned in {tuned[0]['trials']} trials: {', '.join(row['model'] for row in tuned)}."
        failings = defaultdict(list)
        for row in self.models:
            if failing := _FAILINGS.get((row["beats_constant"], bool(row["beats_chance"]))):
                failings[failing].append(row["model"])
        yield from (f"{failing}: {', '.join(names)}." for failing, names in failings.items())
        for row in self.models:
            yield from (f"{row['model']}: {note}" for note in (row["remark"], row["error"]) if note)


def data_title(row: Row) -> str:
    return f"{row['data']}{' (synthetic)' * (row['data'].partition(' (')[0] == 'demo')}, {row['task']}"


def tables(rows: list[Row], brief: bool = False) -> list[Table]:
    """All that a paper needs. `brief` leaves out what a terminal has no room for."""

    def rank(row: Row) -> tuple[bool, float]:
        return not row["versus_best"], -row[row["versus_best"]["metric"]] if row["versus_best"] else 0

    groups = defaultdict(list)
    for row in rows:
        groups[row["data"], row["train_ratio"]].append(row)
    boards = [Board(sorted(group, key=rank)) for group in groups.values()]
    found = [table for board in boards for table in (board.scores(brief), board.by_class())]
    found.append(_features(rows))
    if len(boards) > 1:
        models = dict.fromkeys(row["model"] for row in rows)
        found += [
            _side_by_side(boards, name, models) for name in dict.fromkeys([boards[0].metric, *SIDE_BY_SIDE])
        ]
    return found


def _side_by_side(boards: list[Board], metric: str, models: Iterable[str]) -> Table:
    ratios, columns = {board.models[0]["train_ratio"] for board in boards} - {None}, {}
    for board in boards:
        name, ratio = board.models[0]["data"], board.models[0]["train_ratio"]
        columns[f"{name}, {ratio * 100:g}%" if ratio and len(ratios) > 1 else name] = board.column(metric)
    legend = [_MEANS, *dict.fromkeys(note for board in boards for note in board.marks(metric))]
    return _table(f"Side by side: {name_of(metric)}", columns, legend, [*models, CONSTANT])


def _features(rows: list[Row]) -> Table:
    """One line for a model, or one for each set of datasets on which it read the same."""
    models: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row["features"] is not None:
            models[row["model"]]["; ".join(row["features"]) or "nothing"][row["data"]] = None
    lines = [
        [model, f"On {', '.join(datasets)}: " * (len(readings) > 1) + read]
        for model, readings in models.items()
        for read, datasets in readings.items()
    ]
    return Table("What each model read", ["model", "features"], lines, words=True)


def _table(
    title: str, columns: dict[str, dict[str, str]], legend: list[str], order: Iterable[str] = ()
) -> Table:
    names = order or next(iter(columns.values()))
    rows = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
    return Table(title, ["model", *columns], rows, legend)


def _against(row: Row) -> dict[str, Any]:
    return row["versus"][row["versus_best"]["metric"]] if row["versus"] else row["versus_best"]


def _score(scores: dict[str, Any], metric: str, spread: bool = True) -> str:
    figures = scores[metric], (spread and scores["std"][metric]) or None  # none, where all runs agree
    return " ± ".join(f"{100 * figure:.1f}" for figure in figures if figure is not None)


def _mark(row: Row, metric: str) -> str:
    p = (row.get("versus") or {}).get(metric, {}).get("p_holm")
    return "" if p is None else "*" * sum(p < level for level in _LEVELS)


def _p(p: float | None, of_the_rival: str) -> str:
    return of_the_rival if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _difference(found: dict[str, Any]) -> str:
    lead, interval = found["difference"], found["interval"]
    return f"{100 * lead:+.1f} ± {100 * (interval[1] - lead):.1f}" if interval else ""


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.{2 if seconds < 10 else 0}f}"


def flat(rows: Iterable[Row]) -> pl.DataFrame:
    """A column for each figure. Those of the four `METRICS` come first."""

    def spelled_out(row: Row, metrics: Iterable[str]) -> Iterator[tuple[str, Any]]:
        for prefix, scores in (("", row), ("val_", row["val"])):
            for metric in metrics:
                yield prefix + metric, scores[metric]
                yield f"{prefix}{metric}_std", scores["std"][metric]

    records = []
    for row in rows:
        best, named, metrics = row["versus_best"] or {}, row["versus"] or {}, compared(row["classes"])
        low, high = best.get("interval") or (None, None)
        record = {key: row[key] for key in ("data", "model", "train_ratio", "task", "split", "n")}
        record |= {"runs": len(row["runs"]), **dict(spelled_out(row, METRICS))}
        record |= {key: row[key] for key in ("seconds", "cpu_seconds", "trials")}
        record |= {key: best.get(key) for key in ("best", "metric", "difference")}
        record |= {
            "difference_low": low,
            "difference_high": high,
            "p": best.get("p"),
            "p_holm": best.get("p_holm"),
        }
        record |= {key: row[key] for key in ("remark", "error", "roc_auc", "beats_constant", "beats_chance")}
        record |= {f"constant_{metric}": (row["best_constant"] or {}).get(metric) for metric in METRICS}
        record |= {"features": "; ".join(row["features"] or ()), **dict(spelled_out(row, metrics))}
        record |= {"versus": named.get("model")}
        records.append(
            record | {f"versus_p_{name}": named[name]["p_holm"] for name in metrics if name in named}
        )
    return pl.DataFrame(records, infer_schema_length=None)
