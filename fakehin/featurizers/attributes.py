"""Featurizers of the numbers and vectors that articles and nodes carry.

Whatever the scale of the input, a row's features are centred and about as long as a row of TF-IDF.
"""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from fakehin.featurizers.base import Featurizer
from fakehin.plugins.base import State

MOST_QUANTILES = 256
MOST_ROWS = 20_000
"""A vector's statistics come from an even sample of this many."""
MOST_DEVIATIONS = 5


class _Scaled(Featurizer):
    """Each column is scaled, with zeros where it is missing and a flag if training had such rows too."""

    def fit(self, columns: Any) -> None:
        state: State = {}
        for name, values in columns.items():
            present = _present(values)
            state[f"scale/{name}"] = self._fit(values[present])
            state[f"missing/{name}"] = float(1 - present.mean()) if present.any() else 0.0
        self.load_state(
            {"names": list(columns), "widths": [math.prod(v.shape[1:]) for v in columns.values()]} | state
        )

    def transform(self, columns: Any) -> np.ndarray:
        parts = []
        for name, width in zip(self._state["names"], self._state["widths"], strict=True):
            values, scale = columns[name], self._state[f"scale/{name}"]
            scaled = self._scaled(values, scale) if scale.size else np.zeros(values.shape, np.float32)
            parts.append(np.where(np.isfinite(scaled), scaled, 0) / math.sqrt(width))
            if missing := self._state[f"missing/{name}"]:
                parts.append(1 - _present(values) - missing)
        return np.column_stack([part.astype(np.float32) for part in parts]) / math.sqrt(len(columns))

    def state(self) -> State:
        return self._state

    def load_state(self, state: State) -> None:
        self._state = state
        self.dim = sum(state["widths"]) + sum(state[f"missing/{name}"] > 0 for name in state["names"])

    def _fit(self, values: np.ndarray) -> np.ndarray:
        """The statistics of one column's values, which are none if there is nothing to learn."""
        raise NotImplementedError

    def _scaled(self, values: np.ndarray, scale: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Numbers(_Scaled):
    """Numeric columns, each as the normal score of its rank among the training values."""

    reads = "numbers"

    def _fit(self, values: np.ndarray) -> np.ndarray:
        values = np.sort(_squashed(values))
        if not len(values) or values[0] == values[-1]:
            return np.empty(0)
        knots = np.unique(values[np.linspace(0, len(values) - 1, MOST_QUANTILES).astype(int)])
        scores = ndtri((values.searchsorted(knots) + values.searchsorted(knots, "right")) / (2 * len(values)))
        return np.stack([knots, scores - np.interp(values, knots, scores).mean()])

    def _scaled(self, values: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return np.interp(_squashed(values), *scale)


class Vectors(_Scaled):
    """Vectors such as image embeddings, with each dimension standardized and its outliers drawn in."""

    reads = "vectors"

    def _fit(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.empty(0)
        sample = np.ma.masked_invalid(values[:: math.ceil(len(values) / MOST_ROWS)].astype(float))
        centre = np.ma.median(sample, axis=0)
        spread = 3 * np.ma.median(np.ma.masked_equal(abs(sample - centre), 0), axis=0)
        tamed = np.arcsinh((sample - centre) / spread)
        # A constant dimension has no spread, so its statistics are NaN and its features are zero.
        return np.ma.stack(
            [centre, spread, tamed.mean(axis=0), np.ma.masked_equal(tamed.std(axis=0), 0)]
        ).filled(np.nan)

    def _scaled(self, values: np.ndarray, scale: np.ndarray) -> np.ndarray:
        centre, spread, mean, deviation = scale.astype(np.float32)
        with np.errstate(all="ignore"):
            return ((np.arcsinh((values - centre) / spread) - mean) / deviation).clip(
                -MOST_DEVIATIONS, MOST_DEVIATIONS
            )


def _present(values: np.ndarray) -> np.ndarray:
    return ~np.isnan(values) if values.ndim == 1 else ~np.isnan(values).all(axis=1)


def _squashed(values: np.ndarray) -> np.ndarray:
    """In the same order, but so close together that no difference between two overflows."""
    return np.arcsinh(values.clip(-1e300, 1e300))
