"""Ridge regression on several blocks of features, each with a prior variance that the data chooses.

Nothing here is as large as rows by rows: a step of conjugate gradients passes over the features twice.
N rows, D features in B blocks, K targets.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from fakehin.graph.batch import Features
from fakehin.graph.hin import Matrix
from fakehin.graph.sparse import SparseMatrix
from fakehin.text.csr import with_values

TOLERANCE = 0.01
MOST_STEPS = 300
ROUNDS = 4
PROBES = 7
MANY_ROWS = 4000
"""From here on, traces are large and need few probes, and fewer inner folds will do."""
USUAL_VARIANCE = 0.03
"""What a block explains, as a multiple of the noise, before the data has had its say."""
PRIOR_WEIGHT = 0.5
PRIOR_ROWS = 2
"""Each block's prior is worth at least this many rows, as in Laplace's rule of succession.

Where a few speakers happen to be always true or always false, the likeliest prior is worth none, and one
verdict would settle a speaker for good.
"""
STRIDE = 1.5
"""MacKay's update falls short for a block of many rare features, so it is raised to this power."""
_TINY = 1e-12


class Block:
    """[N, features], centred without being made dense.

    A row holds `mass` times the mean's worth of features, so a row with none stays at zero. The features are
    `matrix` times any `further` factors. Those are never multiplied out, as two hops may reach everything.
    """

    def __init__(self, matrix: Matrix, mass: np.ndarray, further: Sequence[Features] = ()) -> None:
        self.matrix, self.mass, self.further = matrix, torch.as_tensor(mass, dtype=torch.float32), further
        first = SparseMatrix(matrix) if scipy.sparse.issparse(matrix) else torch.as_tensor(matrix)
        self._factors: list[Features] = [first, *further]
        # Signed weights may cancel, so the mean is what best fits the features, given the mass.
        self.mean = self._back(self.mass[:, None])[:, 0] / self.mass.square().sum().clamp(min=1)
        explained = self.mean.square() * self.mass.square().sum()
        if further:
            self.squares = self.transposed_times(_probes(len(mass), 16)).square().mean(1)
        else:
            self.squares = (torch.as_tensor(self._entries_squared().sum(0)) - explained).clamp(min=0)
        # The floor keeps a block that is the same in every row from being scaled up until rounding shows.
        self.spread = float(self.squares.sum() + 1e-3 * (self.squares + explained).sum() + _TINY) / len(mass)

    def most_variance(self) -> float:
        """The variance at which the prior weighs as much as `PRIOR_ROWS` of the block's most unusual row."""
        if self.further:
            lengths = self.times(_probes(len(self.mean), 64)).square().mean(1)
        else:
            along = self.times(self.mean[:, None])[:, 0]
            lengths = torch.as_tensor(self._entries_squared().sum(1))
            lengths -= 2 * self.mass * along + self.mass**2 * self.mean.square().sum()
        return self.spread / max(float(lengths.max()), self.spread) / PRIOR_ROWS

    def take(self, rows: np.ndarray) -> "Block":
        return Block(self.matrix[rows], self.mass.numpy()[rows], self.further)

    def times(self, weights: Tensor) -> Tensor:
        values = reduce(lambda right, factor: factor @ right, reversed(self._factors), weights)
        return values.addr_(self.mass, self.mean @ weights, alpha=-1)

    def transposed_times(self, values: Tensor) -> Tensor:
        return self._back(values).addr_(self.mean, self.mass @ values, alpha=-1)

    def _back(self, values: Tensor) -> Tensor:
        return reduce(lambda right, factor: factor.T @ right, self._factors, values)

    def _entries_squared(self) -> Matrix:
        if not scipy.sparse.issparse(self.matrix):
            return self.matrix**2
        # `power` would sort the entries in place, under the tensors that share them.
        return with_values(self.matrix, self.matrix.data**2)


class Ridge:
    """`variances`, [B, K], are what each block is expected to explain, as multiples of the noise."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.widths = [len(block.mean) for block in blocks]
        self._spreads = torch.tensor([block.spread for block in blocks])[:, None]

    def take(self, rows: np.ndarray) -> "Ridge":
        return Ridge([block.take(rows) for block in self.blocks])

    def parts(self, weights: Tensor) -> list[Tensor]:
        """What each block adds to the fitted values."""
        return [block.times(own) for block, own in zip(self.blocks, weights.split(self.widths), strict=True)]

    def predict(self, weights: Tensor) -> Tensor:
        first, *others = self.parts(weights)
        return sum(others, first)

    def solve(
        self, targets: Tensor, variances: Tensor, used: Tensor | None = None, start: Tensor | None = None
    ) -> Tensor:
        """Weights, [D, K], for centred targets, [N, K]. `used` weighs the rows: [N, 1] or [N, K]."""
        used = torch.ones(len(targets), 1) if used is None else used
        penalties = (self._spreads / variances).repeat_interleave(torch.tensor(self.widths), dim=0)
        scales = 1 / (penalties + torch.cat([block.squares for block in self.blocks])[:, None])

        def back(values: Tensor) -> Tensor:
            values = values * used
            return torch.cat([block.transposed_times(values) for block in self.blocks])

        weights = torch.zeros_like(penalties) if start is None else start.clone()
        error = back(targets - self.predict(weights)) - penalties * weights
        direction = error * scales
        size, goal = _dot(error, direction), TOLERANCE**2 * _dot(targets, targets * used)
        for _ in range(MOST_STEPS):
            if (size <= goal).all():
                break
            pull = back(self.predict(direction)).addcmul_(penalties, direction)
            step = size / (_dot(direction, pull) + _TINY)
            weights.addcmul_(direction, step)
            scaled = error.addcmul_(pull, -step) * scales
            size, before = _dot(error, scaled), size
            direction = scaled.addcmul_(direction, size / (before + _TINY))
        return weights

    def choose_variances(self, targets: Tensor, groups: Tensor) -> Tensor:
        """Variances that make the targets likely (MacKay, 1992). Targets in one of `groups` share theirs.

        The update needs each block's effective number of parameters. That is a trace, which is
        estimated from how much of some random targets the block fits.
        """
        members = torch.nn.functional.one_hot(groups).float()  # [K, G]
        (rows, count), distinct = targets.shape, members.shape[1]
        repeats = PROBES if rows < MANY_ROWS else -(-PROBES // distinct)
        probes = _probes(rows, distinct * repeats)
        group_of_column = torch.cat([groups, torch.arange(distinct).repeat_interleave(repeats)])
        columns, weights = torch.cat([targets, probes], dim=1), None
        most = torch.tensor([block.most_variance() for block in self.blocks])[:, None]
        variances = torch.full((len(self.blocks), distinct), USUAL_VARIANCE).minimum(most)
        for _ in range(ROUNDS):
            weights = self.solve(columns, variances[:, group_of_column], start=weights)
            parts = torch.stack(self.parts(weights))
            residuals = targets - parts[..., :count].sum(0)
            noise = _dot(residuals, targets) @ members / members.sum(0) / rows + _TINY
            norms = torch.stack([_dot(own, own) for own in weights[:, :count].split(self.widths)])
            found = norms * self._spreads @ members / variances / noise
            traces = (parts[..., count:] * probes).sum(1).unflatten(1, (distinct, repeats)).mean(2)
            expected = traces.clamp(min=0) * members.sum(0)
            ratio = (found + PRIOR_WEIGHT) / (expected + PRIOR_WEIGHT)
            variances = (variances * ratio.clamp(0.2, 5) ** STRIDE).minimum(most)
        return variances[:, groups]


def _dot(left: Tensor, right: Tensor) -> Tensor:
    """Of each column with its like."""
    return (left * right).sum(0)


def _probes(rows: int, columns: int) -> Tensor:
    """Random signs, whose product with a matrix estimates its trace or its lengths (Hutchinson, 1989)."""
    return torch.randint(2, (rows, columns)) * 2.0 - 1
