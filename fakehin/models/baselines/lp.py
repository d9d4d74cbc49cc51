"""Label propagation: Zhu and Ghahramani, "Learning from Labeled and Unlabeled Data with Label Propagation".

Training articles are clamped to their labels, and other nodes link only to articles. So the iteration
reaches its fixed point in one step, in which a node takes the mean of its training articles' labels.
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
from fakehin.models.inductive import averaging, known_links, table_size
from fakehin.plugins import base


class LabelPropagation(Majority):
    """Label propagation: an article takes the mean of its nodes' labels, and no text is read."""

    class Options(base.Options):
        rounded: bool | None = None
        """Round the mean place on an ordered scale, as the HGAT paper does, rather than take the likeliest
        class. Left empty, whichever is more accurate on validation."""
        smoothing: Annotated[float, Field(gt=0, le=1), Tune(0.01, 0.9, log=True)] = 0.05
        """The weight of the training classes' shares in each answer."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.beliefs: Tensor = nn.Buffer(torch.zeros(table_size(schema), schema.num_classes))

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        super().fit(train, val)
        labels = one_hot(train.targets.classes, self.schema.num_classes)
        self.beliefs.copy_(SparseMatrix(averaging(known_links(train.graph.batch(), self.schema).T)) @ labels)
        if self.options.rounded is None:
            task = self.schema.task
            on_a_scale = task.name == "multiclass" and task.labels.ordered
            rounded = on_a_scale and val is not None and self._right(val, True) > self._right(val, False)
            self.options = self.options.model_copy(update={"rounded": rounded})

    def forward(self, batch: Batch) -> Tensor:
        return self._logits(batch, self.options.rounded)

    def _logits(self, batch: Batch, rounded: bool) -> Tensor:
        mean = SparseMatrix(averaging(known_links(batch, self.schema)), batch.device) @ self.beliefs
        mean = torch.where(mean.any(dim=1, keepdim=True), mean, self.prior)
        shares = mean.lerp(self.prior, self.options.smoothing)
        if not rounded:
            return shares.log()
        places = torch.arange(len(self.prior), device=batch.device)
        return -((shares * places).sum(dim=1, keepdim=True) - places).square()

    def _right(self, val: LabelledGraph, rounded: bool) -> int:
        logits = self._logits(val.graph.batch().to(self.prior.device), rounded)
        return int((logits.argmax(dim=1).cpu() == val.targets.classes).sum())
