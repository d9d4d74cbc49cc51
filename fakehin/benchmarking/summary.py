"""From finished runs to the rows of the results: means, deviations, and each model against the best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fakehin.benchmarking.plan import Plan, ResultRow
from fakehin.benchmarking.store import Store
from fakehin.evaluation import baselines, metrics, significance
from fakehin.metric_names import METRICS
from fakehin.reports.leaderboard import Row

DECIMALS = 6
_BASELINES = ("roc_auc", "best_constant", "beats_constant", "beats_chance")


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
        **(_baselines(entry, store) if whole else dict.fromkeys(_BASELINES)),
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


def _baselines(entry: ResultRow, store: Store) -> Row:
    """The best constant answers on the runs' test rows, and whether the model does better."""
    task, size = entry.task, len(entry.task.classes)
    constants, areas, confusion = [], [], np.zeros((size, size))
    for spec in entry.specs:
        articles = store.test_articles(spec.key)
        targets, probabilities = articles["class"].to_numpy(), articles["probabilities"].to_numpy()
        constant = baselines.best_constant(task.name, task.classes, np.bincount(targets, minlength=size))
        constants.append(constant | {"n": len(targets)})
        areas.append(metrics.roc_auc(task, targets, probabilities))
        np.add.at(confusion, (targets, articles["predicted"].to_numpy()), 1)
    # Seeds add no new test articles.
    confusion = (confusion / len({spec.config.seed for spec in entry.specs})).round().astype(int)
    area = _mean([area for area in areas if area is not None])
    return {
        "roc_auc": area,
        "best_constant": _means(constants),
        "beats_constant": baselines.beats_constant(confusion),
        "beats_chance": baselines.beats_chance(area, confusion.sum(axis=1)),
    }


def _compare(scored: list[tuple[ResultRow, Row]], store: Store, metric: str) -> None:
    entries, rows = zip(*scored, strict=True)
    place = max(range(len(rows)), key=lambda index: rows[index][metric])
    best = entries[place]
    if len({spec.config.split.fold for spec in best.specs}) > 1:
        test = "corrected t-test over folds"
        sizes = np.sum([(len(spec.split.test), len(spec.split.train)) for spec in best.specs], axis=0)
        found = significance.versus_best(
            [_by_fold(row, metric) for row in rows],
            place,
            lambda first, second: significance.across_folds(first - second, sizes[0] / sizes[1]),
        )
    else:
        test = "t-test over articles and seeds"
        targets = store.test_articles(best.specs[0].key)["class"].to_numpy()
        jackknives = [
            significance.Jackknife.of(best.task, metric, targets, _answers(entry, store)) for entry in entries
        ]
        found = significance.versus_best(jackknives, place, significance.on_one_split)
    about = {"best": best.model, "metric": metric, "test": test}
    rows[place]["versus_best"] = about | {"difference": 0.0, "interval": None, "p": None, "p_holm": None}
    for other, (difference, p_holm) in found.items():
        figures = {"difference": difference.mean, "interval": difference.interval, "p": difference.p}
        rows[other]["versus_best"] = about | figures | {"p_holm": p_holm}


def _by_fold(row: Row, metric: str) -> np.ndarray:
    """Seeds are averaged within a fold: they add no new test articles."""
    scores = defaultdict(list)
    for run in row["runs"]:
        scores[run["fold"]].append(run["test"][metric])
    return np.array([np.mean(scores[fold]) for fold in sorted(scores)])


def _answers(entry: ResultRow, store: Store) -> list[np.ndarray]:
    seeds = (store.test_articles(spec.key) for spec in entry.specs)
    return [articles["predicted"].to_numpy() for articles in seeds]


def _rounded(value: Any) -> Any:
    """But for the runs, whose settings may be small numbers."""
    if isinstance(value, dict):
        return {key: inner if key == "runs" else _rounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_rounded(inner) for inner in value]
    return round(value, DECIMALS) if isinstance(value, float) else value
