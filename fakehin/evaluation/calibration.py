"""Temperature scaling: one number that makes probabilities mean what they say, and changes no verdict."""

import math

import scipy.optimize
from torch import Tensor

from fakehin.models.ops import cross_entropy


def fit_temperature(logits: Tensor, classes: Tensor) -> float:
    """The likeliest temperature. A prior about 1 keeps a handful of rows from choosing an extreme one."""
    possible = logits.gather(1, classes[:, None]).squeeze(1).isfinite()  # no temperature fixes the others
    if not possible.any():
        return 1.0
    logits, classes = logits[possible], classes[possible]

    def objective(log_temperature: float) -> float:
        loss = cross_entropy(logits / math.exp(log_temperature), classes).item()
        return loss * len(classes) + log_temperature**2 / 2

    return math.exp(scipy.optimize.minimize_scalar(objective, bounds=(-5, 5), options={"xatol": 1e-3}).x)
