"""Label propagation: Zhu and Ghahramani, "Learning from Labeled and Unlabeled Data with Label Propagation".

Training articles are clamped to their labels, and at the fixed point each node has the weighted mean of its
neighbours'. A new article pulls its nodes towards itself in turn, so one of degree d, joined to it with
the weight w, counts for w d / (w + d).
"""

from typing import Annotated, Any

import numpy as np
import scipy.sparse
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import one_hot

from fakehin.config.options import Tune
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.baselines.majority import Majority
from fakehin.models.inductive import SendOptions, known_links, node_links, table_size

_MOST_STEPS = 200


class LabelPropagation(Majority):
    """Label propagation: an article takes the mean of its nodes' labels, and no text is read."""

    reads = ("links", "weights", "node_links")
    needs_links = True

    class Options(SendOptions):
        rounded: bool | None = None
        """Round the mean place on an ordered scale, as the HGAT paper does, rather than take the likeliest
        class. Left empty, whichever is more accurate on validation."""
        smoothing: Annotated[float, Field(gt=0, le=1), Tune(0.01, 0.9, log=True)] = 0.05
        """The weight of the training classes' shares in each answer."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.beliefs: Tensor = nn.Buffer(torch.zeros(table_size(schema), schema.num_classes))
        if self.options.send:
            self.degrees: Tensor = nn.Buffer(torch.zeros(table_size(schema)))

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        super().fit(train, val)
        labels = one_hot(train.targets.classes, self.schema.num_classes)
        batch = train.graph.batch()
        links, between = known_links(batch, self.schema), node_links(batch)
        degrees = links.sum(axis=0) + between.sum(axis=1)
        self.beliefs.copy_(
            torch.from_numpy(_fixed_point(links.T @ labels.double().numpy(), between, degrees))
        )
        if self.options.send:
            self.degrees.copy_(torch.from_numpy(degrees))
        if self.options.rounded is None:
            task = self.schema.task
            on_a_scale = task.name == "multiclass" and task.labels.ordered
            rounded = on_a_scale and val is not None and self._right(val, True) > self._right(val, False)
            self.options = self.options.model_copy(update={"rounded": rounded})

    def forward(self, batch: Batch) -> Tensor:
        return self._logits(batch, self.options.rounded)

    def _logits(self, batch: Batch, rounded: bool) -> Tensor:
        links = SparseMatrix(known_links(batch, self.schema), batch.device)
        weights = links.values
        if self.options.send:
            weights = 1 / (1 / weights + 1 / self.degrees[links.long_columns])
        votes = links.weighted_product(weights, self.beliefs)
        totals = votes.sum(dim=1, keepdim=True)
        mean = torch.where(totals > 0, votes / totals, self.prior)
        shares = mean.lerp(self.prior, self.options.smoothing)
        if not rounded:
            return shares.log()
        places = torch.arange(len(self.prior), device=batch.device)
        return -((shares * places).sum(dim=1, keepdim=True) - places).square()

    def _right(self, val: LabelledGraph, rounded: bool) -> int:
        logits = self._logits(val.graph.batch().to(self.prior.device), rounded)
        return int((logits.argmax(dim=1).cpu() == val.targets.classes).sum())


def _fixed_point(votes: np.ndarray, between: scipy.sparse.csr_array, degrees: np.ndarray) -> np.ndarray:
    """Solves (D - W) beliefs = votes. A node that no label reaches is left at zero."""
    inverse = scipy.sparse.diags_array(1 / np.where(degrees, degrees, 1))
    if not between.nnz:
        return inverse @ votes
    from scipy.sparse.linalg import cg

    system = scipy.sparse.diags_array(degrees.astype(np.float64)) - between
    solutions = [cg(system, column, rtol=1e-7, maxiter=_MOST_STEPS, M=inverse)[0] for column in votes.T]
    return np.stack(solutions, axis=1).clip(min=0)
