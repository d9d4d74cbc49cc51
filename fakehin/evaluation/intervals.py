"""Bootstrap intervals, at a cost that hardly grows with the number of articles.

Every score is a function of counts, so a resample is a weighted sum of counts and no row is scored twice.
"""

import numpy as np
import scipy.sparse

from fakehin.data.labels import Task
from fakehin.evaluation.counts import scores_from_counts

RESAMPLES = 1000
MOST_UNITS = 2000
LEVELS = 200


class Resamples:
    """Draws with replacement: of the rows or, where they are many, of random groups of them."""

    def __init__(self, rows: int) -> None:
        rng, units = np.random.default_rng(0), min(rows, MOST_UNITS)
        self._unit = rng.permutation(rows) % units
        draws = rng.integers(units, size=(units, RESAMPLES)) * RESAMPLES + np.arange(RESAMPLES)
        self._times = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32)

    def count(self, cells: np.ndarray, size: int) -> np.ndarray:
        """[size, resamples]: how many rows fall in each cell."""
        ones = np.ones(len(cells), np.float32)
        return scipy.sparse.csr_array((ones, (cells, self._unit)), (size, len(self._times))) @ self._times

    def by_score(self, scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positive and the negative rows at each of a few levels of score, the highest first."""
        ranked = np.sort(-scores)
        levels = np.searchsorted(ranked, -scores) * LEVELS // len(scores)
        counts = self.count(levels + LEVELS * ~positive, 2 * LEVELS)
        return counts[:LEVELS], counts[LEVELS:]


def intervals(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> dict[str, list[float]]:
    """The middle 95% of each score over resamples of the articles."""
    resamples, scored = Resamples(len(targets)), ranked_classes(task, targets)
    with np.errstate(invalid="ignore"):  # a resample may lack a class
        drawn = _verdict_scores(task, resamples, targets, task.decide(probabilities))
        ranked = [resamples.by_score(probabilities[:, index], targets == index) for index in scored]
        drawn["roc_auc"] = _mean_where_defined(np.stack([area(*counts) for counts in ranked]))
    if task.name == "binary":
        drawn["top_precision"] = top_precision(*ranked[0])
    defined = {name: values[~np.isnan(values)] for name, values in drawn.items()}
    return {
        name: np.quantile(values.astype(float), [0.025, 0.975]).round(6).tolist()
        for name, values in defined.items()
        if len(values)
    }


def top_precision(positive: np.ndarray, negative: np.ndarray, one_in: float = 10) -> np.ndarray:
    """The share of positives in the top tenth, say, from counts at each score, the highest first.

    A tie at the cut counts in proportion, so that the order of the rows changes nothing.
    """
    rows = positive + negative
    top = np.ceil(rows.sum(axis=0) / one_in)
    taken = np.clip(top - (rows.cumsum(axis=0) - rows), 0, rows)
    return (taken * positive / np.maximum(rows, 1)).sum(axis=0) / top


def counts_by_score(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positive and the negative rows at each distinct score, the highest first."""
    levels = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(levels, positive), np.bincount(levels, ~positive)


def area(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """The ROC AUC, from counts at each score, the highest first."""
    above = positive.cumsum(axis=0) - positive / 2
    return (negative * above).sum(axis=0) / (positive.sum(axis=0) * negative.sum(axis=0))


def ranked_classes(task: Task, targets: np.ndarray) -> list[int]:
    """The classes over which the ROC AUC is averaged."""
    return task.fake_classes if task.name == "binary" else np.unique(targets).tolist()


def _verdict_scores(
    task: Task, resamples: Resamples, targets: np.ndarray, predicted: np.ndarray
) -> dict[str, np.ndarray]:
    classes = len(task.classes)
    wrong, right = np.split(resamples.count(targets + classes * (targets == predicted), 2 * classes), 2)
    return scores_from_counts(task, right, wrong + right, resamples.count(predicted, classes))


def _mean_where_defined(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
