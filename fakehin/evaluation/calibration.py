"""Temperature scaling: one number that makes probabilities mean what they say, and changes no verdict."""

import math

import scipy.optimize
from torch import Tensor

from fakehin.models.ops import cross_entropy

_INTERVAL = 1.96**2 / 2
"""How far the log-likelihood may fall below its peak (Wilks, 1938)."""


def fit_temperature(logits: Tensor, classes: Tensor) -> float:
    """The temperature nearest to 1 within the 95% likelihood interval of these rows.

    The likeliest one would follow their luck: twenty rows that are all fake would make any model certain.
    """
    possible = logits.gather(1, classes[:, None]).squeeze(1).isfinite()  # no temperature fixes the others
    if not possible.any():
        return 1.0
    logits, classes = logits[possible], classes[possible]

    def loss(log_temperature: float) -> float:
        return cross_entropy(logits / math.exp(log_temperature), classes).item() * len(classes)

    best = scipy.optimize.minimize_scalar(loss, bounds=(-5, 5), options={"xatol": 1e-3})
    bearable = best.fun + _INTERVAL
    if not loss(0) > bearable:
        return 1.0
    return math.exp(scipy.optimize.brentq(lambda point: loss(point) - bearable, 0, best.x, xtol=1e-4))
