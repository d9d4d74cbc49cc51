"""Choosing, on validation rows, how far to trust each term and how fast to forget old rows.

Training rows say how much a term explains of stories like their own. Only validation rows can say how much
of that holds for other events, other publishers or a later time.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from fakehin.models.hgat_plus.opinions import Term
from fakehin.models.hgat_plus.regression import Regression

VALIDATION_ROWS = 8000
DOUBT = 1 / 8
"""Each step of distrust multiplies a term's variances by this."""
MOST_STEPS = 3
SUSPICION = 2.0
"""A term comes under suspicion if it overshoots by this many standard errors, which chance seldom does."""


class Search:
    """Takes steps away from a regression's settings, for as long as each clearly lowers the error."""

    def __init__(self, regression: Regression) -> None:
        self.best, self.weights = regression, regression.solve()

    def score_on(self, terms: Sequence[Term], targets: Tensor) -> None:
        """These are the validation rows'."""
        self._terms, self._targets = terms, targets
        self._messages, self._errors = self._score(self.best, self.weights)

    def shorten_half_life(self) -> None:
        for _ in range(MOST_STEPS):
            if not (self.best.half_life and self._try(replace(self.best, half_life=self.best.half_life / 2))):
                break

    def lower_trust(self) -> None:
        """Always in the term that overshoots most clearly. The others then take over what it explained."""
        steps = dict.fromkeys(self._messages, MOST_STEPS)
        while left := [name for name in steps if steps[name]]:
            overshoots = {n: _standard_errors(-(self._messages[n] * self._errors).sum(1)) for n in left}
            name = max(left, key=overshoots.__getitem__)
            if overshoots[name] < SUSPICION:
                break
            trust = {**self.best.trust, name: self.best.trust.get(name, 1) * DOUBT}
            steps[name] = steps[name] - 1 if self._try(replace(self.best, trust=trust)) else 0

    def _try(self, regression: Regression) -> bool:
        weights = regression.solve(start=self.weights)
        messages, errors = self._score(regression, weights)
        if better := clearly_positive((self._errors.square() - errors.square()).sum(1) / 2):
            self.best, self.weights, self._messages, self._errors = regression, weights, messages, errors
        return better

    def _score(self, regression: Regression, weights: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The message of the terms of each name, and what is left of the targets."""
        messages = {term.name: torch.zeros_like(self._targets) for term in self._terms}
        for term, weight, average in zip(self._terms, *regression.of_terms(weights), strict=True):
            messages[term.name] += term.message(weight, average)
        return messages, self._targets - sum(messages.values(), regression.level(weights))


def clearly_positive(gains: Tensor) -> bool:
    """Whether rows' gains in log-likelihood add up to more than their standard error, and to more than 1.

    Twenty rows of one label all gain a little from any step towards it, so the first alone would not do.
    """
    return _standard_errors(gains) > 1 and float(gains.sum()) > 1


def _standard_errors(values: Tensor) -> float:
    return float(values.sum() / (values.norm() + 1e-12))
