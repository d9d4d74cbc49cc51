"""Where a binary model draws the line between fake and real."""

import numpy as np

from fakehin.data.labels import Task
from fakehin.evaluation.counts import scores_from_counts
from fakehin.evaluation.intervals import counts_by_score


def choose_threshold(task: Task, metric: str, targets: np.ndarray, probabilities: np.ndarray) -> float:
    """The `p_fake` that scores best on these rows. It lies halfway between two rows, and nearest to 0.5."""
    p_fake = probabilities[:, 0]
    fake, real = (np.append(0, counts.cumsum()) for counts in counts_by_score(p_fake, targets == 0))
    right, called = np.stack([fake, real[-1] - real]), np.stack([fake + real, len(targets) - fake - real])
    actual = np.array([[fake[-1]], [real[-1]]])
    scores = scores_from_counts(task, right, actual, called)[metric]
    levels = np.concatenate([[1], np.unique(p_fake)[::-1], [0]])
    best = ((levels[:-1] + levels[1:]) / 2)[np.isclose(scores, scores.max())]
    return float(best[np.abs(best - 0.5).argmin()])
