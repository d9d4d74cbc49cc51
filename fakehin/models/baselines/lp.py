"""Label propagation: Zhu and Ghahramani, "Learning from Labeled and Unlabeled Data with Label Propagation".

Training articles are clamped to their labels, and other nodes link only to articles. So the iteration
reaches its fixed point in one step, in which a node takes the mean of its training articles' labels.
A new article pulls its nodes towards itself in turn. At that fixed point a node with n training articles
counts for n / (n + 1).
"""

from typing import Annotated, Any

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
from fakehin.models.inductive import SendOptions, averaging, known_links, table_size


class LabelPropagation(Majority):
    """Label propagation: an article takes the mean of its nodes' labels, and no text is read."""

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
        links = known_links(train.graph.batch(), self.schema)
        self.beliefs.copy_(SparseMatrix(averaging(links.T)) @ labels)
        if self.options.send:
            self.degrees.copy_(torch.from_numpy(links.sum(axis=0)))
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
