"""The regression that makes an article's messages add up to its label's code.

N training rows, D features, K numbers in a code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from fakehin.models.hgat_plus import drift
from fakehin.models.hgat_plus.opinions import Term
from fakehin.models.hgat_plus.ridge import Block, Ridge

VARIANCE_ROWS = 20_000
"""Enough rows to choose the variances on."""


@dataclass(frozen=True, eq=False)
class Regression:
    """`ridge` has a block for each term's name, and then one more if the base rate has shifted."""

    ridge: Ridge
    names: Sequence[str]
    targets: Tensor
    variances: Tensor
    ages: np.ndarray | None
    half_life: float | None = None
    trust: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        targets: Tensor,
        ages: np.ndarray | None,
        places: np.ndarray,
        groups: Tensor,
    ) -> Self:
        """With the likeliest variances, which the columns of `targets` in one of `groups` share."""
        shift = None if ages is None else drift.shift(ages, targets)
        ridge = Ridge([term.block() for term in terms] + ([shift] if shift else []))
        rows = np.argsort(places, kind="stable")[:VARIANCE_ROWS]
        variances = ridge.take(rows).choose_variances(targets[rows], groups)
        return cls(ridge, [term.name for term in terms], targets, variances, ages)

    def given(self, half_life: Literal["auto"] | float | None, trust: Mapping[str, float]) -> Self:
        """Until validation rows ask for less, the half-life is as long as the training rows' span."""
        if self.ages is None:
            return replace(self, trust=trust)
        return replace(
            self, trust=trust, half_life=float(self.ages.max()) if half_life == "auto" else half_life
        )

    @cached_property
    def recency(self) -> Tensor:
        """Each row's weight, [N, 1]."""
        if self.ages is None or self.half_life is None:
            return torch.ones(len(self.targets), 1)
        return drift.recency(self.ages, self.half_life)

    def solve(self, start: Tensor | None = None) -> Tensor:
        """Weights, [D, K]."""
        return self.ridge.solve(self.targets, self._trusted_variances(), self.recency, start)

    def solve_folds(self, used: Tensor) -> Sequence[Tensor]:
        """Weights for each column of `used`, [N, folds], which is 0 for the rows to leave out.

        The folds stand side by side, since a pass over the features costs little more for more columns.
        """
        folds, width = used.shape[1], self.targets.shape[1]
        targets, variances = self.targets.repeat(1, folds), self._trusted_variances().repeat(1, folds)
        used = (self.recency * used).repeat_interleave(width, dim=1)
        return self.ridge.solve(targets, variances, used).split(width, dim=1)

    def of_terms(self, weights: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each term's weights, and what they make of its average features."""
        pairs = self._pairs(weights)[: len(self.names)]
        return [own for _, own in pairs], [block.mean @ own for block, own in pairs]

    def level(self, weights: Tensor) -> Tensor:
        """[K]: how far today's labels are from the average training row's. Drift's features are 0 today."""
        pairs = self._pairs(weights)[len(self.names) :]
        return -sum((block.mean @ own for block, own in pairs), torch.zeros(weights.shape[1]))

    def _trusted_variances(self) -> Tensor:
        trust = torch.ones(len(self.variances), 1)
        trust[: len(self.names), 0] = torch.tensor([self.trust.get(name, 1.0) for name in self.names])
        return self.variances * trust

    def _pairs(self, weights: Tensor) -> list[tuple[Block, Tensor]]:
        return list(zip(self.ridge.blocks, weights.split(self.ridge.widths), strict=True))
