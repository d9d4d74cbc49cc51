"""Whether one model's lead over another is more than chance."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from fakehin.data.labels import Task
from fakehin.evaluation.counts import scores_from_counts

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
        """From its predicted classes for each seed."""
        scores, without = zip(*(_jackknife(task, metric, targets, one) for one in seeds), strict=True)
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


def _jackknife(
    task: Task, metric: str, targets: np.ndarray, predicted: np.ndarray
) -> tuple[float, np.ndarray]:
    """The score, and the score without each article, which depends only on its cell of the confusion."""
    cells, cell_of, counts = np.unique([targets, predicted], axis=1, return_inverse=True, return_counts=True)
    samples = counts[:, None] - np.eye(len(counts), len(counts) + 1)  # the last one lacks no article
    truth, answer = np.eye(len(task.classes))[:, cells].transpose(1, 0, 2)
    scores = scores_from_counts(task, truth * answer @ samples, truth @ samples, answer @ samples)[metric]
    return scores[-1], scores[cell_of]


def versus_best(
    models: Sequence[Scores], best: int, compare: Callable[[Scores, Scores], Difference]
) -> dict[int, tuple[Difference, float]]:
    """Each other model's difference from the best, and its adjusted p-value.

    The best was picked on these same scores, so any pair might have been the one to be shown. Holm's
    adjustment is therefore over all pairs, and not only over those with the best in them.
    """
    others = [index for index in range(len(models)) if index != best]
    pairs = [*((other, best) for other in others), *itertools.combinations(others, 2)]
    differences = [compare(models[first], models[second]) for first, second in pairs]
    adjusted = holm([difference.p for difference in differences])
    return {other: (differences[place], adjusted[place]) for place, other in enumerate(others)}


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among them all is bounded."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
