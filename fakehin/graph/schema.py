"""What a model is built from: the node types, their features and the task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from torch import Tensor, nn

from fakehin.data.labels import Task
from fakehin.graph.batch import Features

FeatureKind = Literal["sparse", "dense", "tokens"]


class FeatureSpace(Protocol):
    """A fitted featurizer, as a model sees it."""

    @property
    def kind(self) -> FeatureKind: ...

    @property
    def dim(self) -> int: ...

    def projection(self, width: int) -> nn.Module: ...


class JointProjection(nn.ModuleList):
    """Adds up the projections of a node type's featurizers, which is to project them side by side."""

    def forward(self, features: Sequence[Features]) -> Tensor:
        first, *others = (project(item) for project, item in zip(self, features, strict=True))
        return sum(others, first)


@dataclass(frozen=True, eq=False)
class Schema:
    """`node_types` are those that articles link to. `features` and `sizes` have `ARTICLE` too.

    `sizes` counts the nodes of the training graph.
    """

    task: Task
    node_types: tuple[str, ...]
    features: Mapping[str, Sequence[FeatureSpace]]
    sizes: Mapping[str, int]

    @property
    def num_classes(self) -> int:
        return len(self.task.classes)

    def projection(self, node_type: str, width: int) -> nn.Module:
        """A new module that maps `batch.features[node_type]` to [nodes, width]."""
        return JointProjection(space.projection(width) for space in self.features[node_type])
