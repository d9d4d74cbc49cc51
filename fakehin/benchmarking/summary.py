"""From finished runs to the rows of the results: means, deviations, and each model against another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from fakehin.benchmarking.config import BenchmarkConfig
from fakehin.benchmarking.grid import ResultRow
from fakehin.benchmarking.store import Store
from fakehin.evaluation import baselines, metrics, significance
from fakehin.metric_names import compared
from fakehin.reports.leaderboard import Row

_ALONE = {"difference": 0.0, "interval": None, "p": None, "p_holm": None}


class Tally:
    """The finished runs of one row. `errors` says, by key, why a run has not finished."""

    def __init__(self, planned: ResultRow, store: Store, errors: Mapping[str, str]) -> None:
        self.planned, self.metrics = planned, compared(planned.task.classes)
        self.runs: list[dict[str, Any]] = [
            {"fold": spec.config.split.fold, "seed": spec.config.seed, "key": spec.key} | facts
            for spec in planned.specs
            if (facts := store.facts(spec.key))
        ]
        failed = [errors[spec.key] for spec in planned.specs if spec.key in errors]
        count = f"{len(failed)} of {len(planned.specs)}"
        self.error = f"{count} runs failed: {failed[0]}" if failed else planned.error
        # A model that missed a run has no means, which would not be of the same folds as the others'.
        self.whole = [] if self.error else self.runs
        self.answers = [store.answers(run["key"]) for run in self.whole]
        self.row = self._row()

    def _row(self) -> Row:
        planned, whole = self.planned, self.whole
        tests = self._means([run["test"] for run in whole])
        return {
            "data": planned.data,
            "model": planned.model,
            "train_ratio": planned.split.train_ratio,
            "task": planned.task.name,
            "classes": list(planned.task.classes),
            "split": planned.split.kind,
            "features": planned.features,
            **tests,
            **self._baselines(tests["roc_auc"]),
            "val": self._means([run["val"] for run in whole if run["val"]]),
            **{clock: _mean([run[clock] for run in whole]) for clock in ("seconds", "cpu_seconds")},
            "trials": planned.specs[0].search.trials if planned.specs else None,
            "versus_best": None,
            "versus": None,
            "remark": " ".join(dict.fromkeys(run["remark"] for run in self.runs if run["remark"])) or None,
            "error": self.error,
        }

    def _means(self, scores: list[dict[str, float]]) -> dict[str, Any]:
        """Of the runs that have the score: test rows of one class have no ROC AUC."""
        values = {name: [s[name] for s in scores if s[name] is not None] for name in ("n", *self.metrics)}
        deviations = {
            name: np.std(values[name], ddof=1) if values[name][1:] else None for name in self.metrics
        }
        return {name: _mean(of_runs) for name, of_runs in values.items()} | {"std": deviations}

    def _baselines(self, roc_auc: float | None) -> Row:
        """The best constant answers on the runs' test rows, and whether the model does better."""
        if not self.whole:
            return dict.fromkeys(("best_constant", "beats_constant", "beats_chance"))
        task, seeds = self.planned.task, {run["seed"] for run in self.whole}
        confusions = [metrics.confusion_matrix(task, run.targets, run.predicted) for run in self.answers]
        confusion = (np.sum(confusions, axis=0) / len(seeds)).round().astype(int)  # seeds add no articles
        constants = [metrics.constant_scores(task, run.targets) for run in self.answers]
        return {
            "best_constant": self._means(constants),
            "beats_constant": baselines.beats_constant(confusion),
            "beats_chance": baselines.beats_chance(roc_auc, confusion.sum(axis=1)),
        }

    def by_fold(self, metric: str) -> np.ndarray:
        """Seeds are averaged within a fold: they add no new test articles."""
        scores = defaultdict(list)
        for run in self.runs:
            if run["test"][metric] is not None:
                scores[run["fold"]].append(run["test"][metric])
        return np.array([np.mean(scores[fold]) for fold in sorted(scores)])

    def jackknife(self, metric: str) -> significance.Jackknife:
        """For runs of which only those of one fold have the score."""
        has_it = (run["test"][metric] is not None for run in self.runs)
        runs = list(compress(self.answers, has_it))
        seeds = [run.judged_by(metric) for run in runs]
        return significance.Jackknife.of(self.planned.task, metric, runs[0].targets, seeds)


def summarize(
    benchmark: BenchmarkConfig, planned: list[ResultRow], store: Store, errors: Mapping[str, str]
) -> list[Row]:
    rivals, rows = defaultdict(list), []
    for row in planned:
        rivals[row.data, row.split.train_ratio].append(row)
    for group in rivals.values():
        tallies = [Tally(row, store, errors) for row in group]
        if scored := [tally for tally in tallies if tally.row[benchmark.metric] is not None]:
            best = max(scored, key=lambda tally: tally.row[benchmark.metric])
            for tally, found in _compare(scored, best, benchmark.metric, is_best=True).items():
                tally.row["versus_best"] = {"best": best.planned.model, "metric": benchmark.metric} | found
        for rival in (tally for tally in scored if tally.planned.model == benchmark.versus):
            for tally in scored:
                tally.row["versus"] = {"model": benchmark.versus}
            for metric in (name for name in rival.metrics if rival.row[name] is not None):
                for tally, found in _compare(scored, rival, metric, is_best=False).items():
                    tally.row["versus"][metric] = found
        # The runs are not rounded, since their settings may be tiny.
        rows += [metrics.rounded(tally.row) | {"runs": tally.runs} for tally in tallies]
    return rows


def _compare(tallies: list[Tally], rival: Tally, metric: str, is_best: bool) -> dict[Tally, Row]:
    place = tallies.index(rival)
    if len(rival.by_fold(metric)) > 1:
        test = "corrected t-test over folds"
        splits = [spec.split for spec in rival.planned.specs]
        ratio = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
        found = significance.versus(
            [tally.by_fold(metric) for tally in tallies],
            place,
            lambda first, second: significance.across_folds(first - second, ratio),
            is_best,
        )
    else:
        test = "t-test over articles and seeds"
        jackknives = [tally.jackknife(metric) for tally in tallies]
        found = significance.versus(jackknives, place, significance.on_one_split, is_best)
    return {rival: {"test": test} | _ALONE} | {
        tallies[other]: {"test": test} | difference.figures() | {"p_holm": p_holm}
        for other, (difference, p_holm) in found.items()
    }


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
