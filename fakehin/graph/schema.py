"""What a model is built from: the node types, their features and the task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from torch import Tensor, nn

from fakehin.data.labels import Task
from fakehin.data.records import Relation
from fakehin.graph.batch import Features
from fakehin.graph.link_values import LinkSpace

FeatureKind = Literal["sparse", "dense", "tokens"]


class FeatureSpace(Protocol):
    """A fitted featurizer, as a model sees it."""

    @property
    def kind(self) -> FeatureKind: ...

    @property
    def dim(self) -> int: ...

    @property
    def reads(self) -> str: ...

    def projection(self, width: int) -> nn.Module: ...


class JointProjection(nn.ModuleList):
    """Adds up the projections of a node type's featurizers, which is to project them side by side."""

    def forward(self, features: Sequence[Features]) -> Tensor:
        first, *others = (project(item) for project, item in zip(self, features, strict=True))
        return sum(others, first)


@dataclass(frozen=True, eq=False)
class Schema:
    """`node_types` are those that articles link to. `features` and `sizes` have `ARTICLE` too.

    `sizes` counts the nodes of the training graph. `links` says what the edges of each node type and of
    each relation between nodes carry.
    """

    task: Task
    node_types: tuple[str, ...]
    features: Mapping[str, Sequence[FeatureSpace]]
    sizes: Mapping[str, int]
    links: Mapping[str | Relation, LinkSpace] = field(default_factory=dict)

    @property
    def relations(self) -> list[Relation]:
        """The keys of `Batch.node_edges`."""
        return [key for key in self.links if isinstance(key, tuple)]

    @property
    def num_classes(self) -> int:
        return len(self.task.classes)

    def projection(self, node_type: str, width: int) -> nn.Module:
        """A new module that maps `batch.features[node_type]` to [nodes, width]."""
        return JointProjection(space.projection(width) for space in self.features[node_type])
