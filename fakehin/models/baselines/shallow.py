"""Linear classifiers that scikit-learn fits. Only their weights are kept, so predicting does without it."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import scipy.sparse
import torch
from pydantic import Field
from torch import Tensor, nn

from fakehin.config.options import Tune
from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch, as_matrix
from fakehin.graph.hin import LabelledGraph, Matrix
from fakehin.graph.schema import Schema
from fakehin.models.base import Model
from fakehin.models.ops import cross_entropy
from fakehin.plugins import base

C_GRID = (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
ABSENT = -10.0
"""The logit of a class with no training article."""


class Shallow(Model):
    """Logistic regression on the articles' features. Subclasses change the inputs or the estimator."""

    accepts = ("sparse", "dense")
    featurized: ClassVar[Literal["all", "articles", "none"]] = "articles"
    one_shot = cpu_only = True
    usual_c: ClassVar[float] = 0.3
    """Where the search for C starts."""

    class Options(base.Options):
        c: Annotated[float | None, Field(gt=0), Tune(1e-4, 100, log=True)] = None
        """The inverse of the regularization's strength. Left empty, validation loss chooses it."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.weight: Tensor = nn.Buffer(torch.zeros(0, schema.num_classes))
        self.bias: Tensor = nn.Buffer(torch.zeros(schema.num_classes))

    def inputs(self, batch: Batch) -> Matrix:
        return side_by_side([as_matrix(features) for features in batch.features[ARTICLE]])

    def estimator(self, c: float) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=c, solver="newton-cg")

    def validation_loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        return cross_entropy(logits, classes)

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        inputs, classes = self.inputs(train.graph.batch()).astype(np.float64), train.targets.classes.numpy()
        solve = cache(lambda c: self._solve(inputs, classes, c))
        c = self.options.c or self.usual_c
        if self.options.c is None and val is not None:
            held_out = self.inputs(val.graph.batch())
            c = _descend(lambda c: self.validation_loss(_apply(held_out, *solve(c)), val.targets.classes), c)
        self.options = self.options.model_copy(update={"c": c})
        self.weight, self.bias = (tensor.to(self.bias.device) for tensor in solve(c))

    def forward(self, batch: Batch) -> Tensor:
        return _apply(self.inputs(batch), self.weight, self.bias)

    def _solve(self, inputs: Matrix, classes: np.ndarray, c: float) -> tuple[Tensor, Tensor]:
        weight = torch.zeros(inputs.shape[1], self.schema.num_classes)
        bias = torch.full((self.schema.num_classes,), ABSENT)
        if (seen := np.unique(classes)).size == 1:
            bias[seen] = 0
            return weight, bias
        with warnings.catch_warnings(action="ignore"):  # the far ends of the grid need not converge
            fitted = self.estimator(c).fit(inputs, classes)
        signs = np.array([-0.5, 0.5]) if len(seen) == 2 else 1  # two classes share one score
        weight[:, seen] = torch.tensor(fitted.coef_.T * signs).float()
        bias[seen] = torch.tensor(fitted.intercept_ * signs).float()
        return weight, bias


def side_by_side(matrices: Sequence[Matrix]) -> Matrix:
    if any(map(scipy.sparse.issparse, matrices)):
        return scipy.sparse.hstack([scipy.sparse.csr_array(matrix) for matrix in matrices], format="csr")
    return np.hstack(matrices)


def _apply(inputs: Matrix, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.as_tensor(inputs @ weight.double().numpy(force=True)).to(bias) + bias


def _descend(loss: Callable[[float], Tensor], start: float) -> float:
    """Walk along the grid for as long as the loss falls."""
    place = C_GRID.index(start)
    for step in (-1, 1):
        while 0 <= place + step < len(C_GRID) and loss(C_GRID[place + step]) < loss(C_GRID[place]):
            place += step
    return C_GRID[place]
