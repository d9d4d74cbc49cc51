from collections.abc import Collection
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.models.base import Model


class Majority(Model):
    """Always the commonest training class: the score to beat."""

    featurized = "none"
    reads: ClassVar[Collection[str]] = ()
    one_shot = cpu_only = True

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.prior: Tensor = nn.Buffer(torch.full((schema.num_classes,), 1 / schema.num_classes))

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        counts = train.targets.classes.bincount(minlength=len(self.prior)) + 1  # no class is impossible
        self.prior.copy_(counts / counts.sum())

    def forward(self, batch: Batch) -> Tensor:
        return self.prior.log().repeat(len(batch), 1)
