"""From finished runs to the rows of the results: means, deviations, and each model against the best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fakehin.benchmarking.plan import Plan, ResultRow
from fakehin.benchmarking.store import Store
from fakehin.evaluation import significance
from fakehin.evaluation.names import METRICS
from fakehin.reports.leaderboard import Row

DECIMALS = 6


def summarize(plan: Plan, store: Store, errors: Mapping[str, str]) -> list[Row]:
    """A row for each entry. `errors` says, by key, why a run has not finished."""
    rivals: dict[tuple[str, float | None], list[tuple[ResultRow, Row]]] = defaultdict(list)
    for entry in plan.entries:
        rivals[entry.data, entry.split.train_ratio].append((entry, _row(entry, store, errors)))
    for group in rivals.values():
        if scored := [(entry, row) for entry, row in group if not row["error"]]:
            _compare(scored, store, plan.benchmark.metric)
    return [_rounded(row) for group in rivals.values() for _, row in group]


def _row(entry: ResultRow, store: Store, errors: Mapping[str, str]) -> Row:
    """A model that missed a run has no means, which would not be of the same folds as the others'."""
    runs: list[dict[str, Any]] = [
        {"fold": spec.config.split.fold, "seed": spec.config.seed, "key": spec.key} | facts
        for spec in entry.specs
        if (facts := store.facts(spec.key))
    ]
    failed = [errors[spec.key] for spec in entry.specs if spec.key in errors]
    error = entry.error or (
        f"{len(failed)} of {len(entry.specs)} runs failed: {failed[0]}" if failed else None
    )
    whole = [] if error else runs
    return {
        "data": entry.data,
        "model": entry.model,
        "train_ratio": entry.split.train_ratio,
        "task": entry.task.name,
        "split": entry.split.kind,
        **_means([run["test"] for run in whole]),
        "val": _means([run["val"] for run in whole if run["val"]]),
        **{clock: _mean([run[clock] for run in whole]) for clock in ("seconds", "cpu_seconds")},
        "trials": entry.specs[0].search.trials if entry.specs else None,
        "versus_best": None,
        "remark": " ".join(dict.fromkeys(run["remark"] for run in runs if run["remark"])) or None,
        "error": error,
        "runs": runs,
    }


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _means(scores: list[dict[str, float]]) -> dict[str, Any]:
    values = {name: [score[name] for score in scores] for name in ("n", *METRICS)}
    deviations = {name: float(np.std(values[name], ddof=1)) if scores[1:] else None for name in METRICS}
    return {name: _mean(of_runs) for name, of_runs in values.items()} | {"std": deviations}


def _compare(scored: list[tuple[ResultRow, Row]], store: Store, metric: str) -> None:
    best, best_row = max(scored, key=lambda pair: pair[1][metric])
    others = [(entry, row) for entry, row in scored if entry is not best]
    if len({spec.config.split.fold for spec in best.specs}) > 1:
        test = "corrected t-test over folds"
        sizes = np.sum([(len(spec.split.test), len(spec.split.train)) for spec in best.specs], axis=0)
        differences = [
            significance.across_folds(_by_fold(row, metric) - _by_fold(best_row, metric), sizes[0] / sizes[1])
            for _, row in others
        ]
    else:
        test = "t-test over articles and seeds"
        targets = store.test_articles(best.specs[0].key)["class"].to_numpy()
        differences = [
            significance.on_one_split(
                best.task, metric, targets, _answers(entry, store), _answers(best, store)
            )
            for entry, _ in others
        ]
    about = {"best": best.model, "metric": metric, "test": test}
    best_row["versus_best"] = about | {"difference": 0.0, "interval": None, "p": None, "p_holm": None}
    adjusted = significance.holm([difference.p for difference in differences])
    for (_, row), difference, p_holm in zip(others, differences, adjusted, strict=True):
        figures = {"difference": difference.mean, "interval": difference.interval, "p": difference.p}
        row["versus_best"] = about | figures | {"p_holm": p_holm}


def _by_fold(row: Row, metric: str) -> np.ndarray:
    """Seeds are averaged within a fold: they add no new test articles."""
    scores = defaultdict(list)
    for run in row["runs"]:
        scores[run["fold"]].append(run["test"][metric])
    return np.array([np.mean(scores[fold]) for fold in sorted(scores)])


def _answers(entry: ResultRow, store: Store) -> list[np.ndarray]:
    seeds = (store.test_articles(spec.key) for spec in entry.specs)
    return [articles["probabilities"].to_numpy().argmax(axis=1) for articles in seeds]


def _rounded(value: Any) -> Any:
    """But for the runs, whose settings may be small numbers."""
    if isinstance(value, dict):
        return {key: inner if key == "runs" else _rounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_rounded(inner) for inner in value]
    return round(value, DECIMALS) if isinstance(value, float) else value
