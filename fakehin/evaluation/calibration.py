"""Temperature scaling: one number that makes probabilities mean what they say, and changes no verdict."""

import math

import scipy.optimize
from torch import Tensor

from fakehin.models.ops import cross_entropy

_INTERVAL = 1.96**2 / 2
"""How far the log-likelihood may fall below its peak (Wilks, 1938)."""
_SCALING_ROUNDS = 20


def fit_temperature(logits: Tensor, classes: Tensor, any_base_rate: bool = False) -> float:
    """The temperature nearest to 1 within the 95% likelihood interval of these rows.

    The likeliest one would follow their luck: twenty rows that are all fake would make any model certain.
    With `any_base_rate`, it is no fault of the logits if the classes' shares have changed.
    """
    possible = logits.gather(1, classes[:, None]).squeeze(1).isfinite()  # no temperature fixes the others
    if not possible.any():
        return 1.0
    logits, classes = logits[possible], classes[possible]

    def loss(log_temperature: float) -> float:
        scaled = logits / math.exp(log_temperature)
        shifted = _at_shares(scaled, classes) if any_base_rate else scaled
        return cross_entropy(shifted, classes).item() * len(classes)

    best = scipy.optimize.minimize_scalar(loss, bounds=(-5, 5), options={"xatol": 1e-3})
    bearable = best.fun + _INTERVAL
    if not loss(0) > bearable:
        return 1.0
    return math.exp(scipy.optimize.brentq(lambda point: loss(point) - bearable, 0, best.x, xtol=1e-4))


def _at_shares(logits: Tensor, classes: Tensor) -> Tensor:
    """The logits, shifted until they expect each class as often as it occurs (iterative scaling)."""
    log_counts = classes.bincount(minlength=logits.shape[1]).log()
    for _ in range(_SCALING_ROUNDS):
        logits = logits + (log_counts - logits.log_softmax(1).logsumexp(0)).nan_to_num(0, neginf=-math.inf)
    return logits
