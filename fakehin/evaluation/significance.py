"""Whether one model's lead over another is more than chance."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from fakehin.data.labels import Task
from fakehin.evaluation.counts import scores_from_counts
from fakehin.evaluation.intervals import ranked_classes

Scores = TypeVar("Scores")


class Difference(NamedTuple):
    """An estimate that follows Student's t."""

    mean: float
    variance: float
    degrees: float

    @property
    def p(self) -> float:
        """Two-sided."""
        if self.variance == 0:
            return float(self.mean == 0)
        return float(2 * stdtr(self.degrees, -abs(self.mean) / math.sqrt(self.variance)))

    @property
    def interval(self) -> list[float]:
        """Of 95% confidence."""
        reach = float(stdtrit(self.degrees, 0.975)) * math.sqrt(self.variance)
        return [self.mean - reach, self.mean + reach]

    def figures(self) -> dict[str, Any]:
        return {"difference": self.mean, "interval": self.interval, "p": self.p}


def across_folds(differences: np.ndarray, test_over_train: float) -> Difference:
    """Nadeau and Bengio's corrected t-test (2003), from each fold's difference in score.

    Folds share training rows, so their scores are correlated. The test-to-training ratio allows for that.
    """
    folds = len(differences)
    variance = differences.var(ddof=1) * (1 / folds + test_over_train)
    return Difference(float(differences.mean()), float(variance), folds - 1)


class Jackknife(NamedTuple):
    """A model's score with each seed, and their mean without each article."""

    scores: np.ndarray
    left_out: np.ndarray

    @classmethod
    def of(cls, task: Task, metric: str, targets: np.ndarray, seeds: Sequence[np.ndarray]) -> "Jackknife":
        """From its predicted classes for each seed or, for the ROC AUC, from its probabilities."""
        found = (
            _of_ranking(task, targets, one)
            if metric == "roc_auc"
            else _of_verdicts(task, metric, targets, one)
            for one in seeds
        )
        scores, without = zip(*found, strict=True)
        return cls(np.array(scores), np.mean(without, axis=0))


def on_one_split(first: Jackknife, second: Jackknife) -> Difference:
    """It holds for this training set alone.

    Seeds share their test articles, so their spread says nothing of the luck in which articles those are.
    A paired jackknife over the articles measures that, and each model's variance over seeds is added to it.
    """
    count = len(first.left_out)
    shares = [
        (scores.var(ddof=1) / len(scores), len(scores) - 1)
        for scores, _ in (first, second)
        if len(scores) > 1
    ]
    shares.append(((count - 1) * np.var(first.left_out - second.left_out), max(count - 1, 1)))
    variance = float(sum(share for share, _ in shares))
    spread = sum(share**2 / degrees for share, degrees in shares)
    degrees = variance**2 / spread if spread else 1  # Welch and Satterthwaite's
    return Difference(float(first.scores.mean() - second.scores.mean()), variance, float(degrees))


def _of_verdicts(
    task: Task, metric: str, targets: np.ndarray, predicted: np.ndarray
) -> tuple[float, np.ndarray]:
    """The score, and the score without each article, which depends only on its cell of the confusion."""
    cells, cell_of, counts = np.unique([targets, predicted], axis=1, return_inverse=True, return_counts=True)
    samples = counts[:, None] - np.eye(len(counts), len(counts) + 1)  # the last one lacks no article
    truth, answer = np.eye(len(task.classes))[:, cells].transpose(1, 0, 2)
    right, actual, called = truth * answer @ samples, truth @ samples, answer @ samples
    scores = scores_from_counts(task, right, actual, called, each_class=True)[metric]
    return scores[-1], scores[cell_of]


def _of_ranking(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> tuple[float, np.ndarray]:
    """The ROC AUC is the share of pairs in the right order, so an article takes its own pairs away."""
    areas, without = [], []
    for one in ranked_classes(task, targets):
        scores, positive = probabilities[:, one], targets == one
        own = np.where(positive, _above(scores, scores[~positive]), _above(-scores, -scores[positive]))
        right, pairs = own[positive].sum(), (positive.sum() - positive) * ((~positive).sum() - ~positive)
        areas.append(right / (positive.sum() * (~positive).sum()))
        without.append(np.where(pairs, (right - own) / np.maximum(pairs, 1), areas[-1]))
    return float(np.mean(areas)), np.mean(without, axis=0)


def _above(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many of `others` each score is above, with a half for each tie."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / 2


def versus(
    models: Sequence[Scores], rival: int, compare: Callable[[Scores, Scores], Difference], is_best: bool
) -> dict[int, tuple[Difference, float]]:
    """Each other model's difference from the `rival`, and its p-value with Holm's adjustment.

    If the rival was picked as the best on these same scores, any pair might have been the one to be shown.
    The adjustment is then over all pairs, and not only over those with the rival in them.
    """
    others = [index for index in range(len(models)) if index != rival]
    pairs = [*((other, rival) for other in others), *itertools.combinations(others if is_best else (), 2)]
    differences = [compare(models[first], models[second]) for first, second in pairs]
    adjusted = holm([difference.p for difference in differences])
    return {other: (differences[place], adjusted[place]) for place, other in enumerate(others)}


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among them all is bounded."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
