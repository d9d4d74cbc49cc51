"""Whether one model's lead over another is more than chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fakehin.data.labels import Task
from fakehin.evaluation.counts import scores_from_counts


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


def on_one_split(
    task: Task, metric: str, targets: np.ndarray, first: Sequence[np.ndarray], second: Sequence[np.ndarray]
) -> Difference:
    """From two models' predicted classes for each seed. It holds for this training set alone.

    Seeds share their test articles, so their spread says nothing of the luck in which articles those are.
    A paired jackknife over the articles measures that, and each model's variance over seeds is added to it.
    """
    count, means, left_out, shares = len(targets), [], [], []
    for seeds in (first, second):
        scores, without = zip(*(_jackknife(task, metric, targets, one) for one in seeds), strict=True)
        means.append(np.mean(scores))
        left_out.append(np.mean(without, axis=0))
        if len(scores) > 1:
            shares.append((np.var(scores, ddof=1) / len(scores), len(scores) - 1))
    shares.append(((count - 1) * np.var(left_out[0] - left_out[1]), max(count - 1, 1)))
    variance = float(sum(share for share, _ in shares))
    spread = sum(share**2 / degrees for share, degrees in shares)
    degrees = variance**2 / spread if spread else 1  # Welch and Satterthwaite's
    return Difference(float(means[0] - means[1]), variance, float(degrees))


def _jackknife(
    task: Task, metric: str, targets: np.ndarray, predicted: np.ndarray
) -> tuple[float, np.ndarray]:
    """The score, and the score without each article, which depends only on its cell of the confusion."""
    cells, cell_of, counts = np.unique([targets, predicted], axis=1, return_inverse=True, return_counts=True)
    samples = counts[:, None] - np.eye(len(counts), len(counts) + 1)  # the last one lacks no article
    truth, answer = np.eye(len(task.classes))[:, cells].transpose(1, 0, 2)
    scores = scores_from_counts(task, truth * answer @ samples, truth @ samples, answer @ samples)[metric]
    return scores[-1], scores[cell_of]


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among them all is bounded."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
