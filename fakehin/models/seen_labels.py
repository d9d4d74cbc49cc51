"""Hiding from a model the labels that only test rows have.

A table's labels are gathered from all its rows. One more would change the size of a model's last layer, its
random start and its codes, and so let a test row move every prediction.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from fakehin.data.labels import POLITIFACT_SCALE, Labels, Task
from fakehin.graph.batch import Batch, Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.models.base import Attention, Model
from fakehin.plugins.base import State

NEVER = -1e4
"""The logit of a class that the model does not know. It is finite so that a loss is too."""


def seen_labels(task: Task, *parts: LabelledGraph | None) -> list[str] | None:
    """The labels of the training and validation rows, or None if that is all of them."""
    seen = torch.cat([part.targets.labels for part in parts if part is not None]).unique().tolist()
    return [task.labels.names[index] for index in seen] if 1 < len(seen) < len(task.labels.names) else None


class OnSeenLabels(Model):
    """A model built as if the data had no labels but `seen`. Its logits are those of the whole task."""

    def __init__(self, create: Callable[[Schema], Model], schema: Schema, seen: Sequence[str]) -> None:
        super().__init__(schema)
        whole, task = schema.task, _narrowed(schema.task, seen)
        self.model = create(replace(schema, task=task))
        vars(self).update({name: getattr(self.model, name) for name in (*Model.__annotations__, "options")})
        # For each label of the whole task, the model's own label and class. For each of those, the whole's.
        places = [whole.labels.names.index(name) for name in task.labels.names]
        own = torch.zeros(2, len(whole.labels.names), dtype=torch.long)
        own[:, places] = torch.stack([torch.tensor(task.class_of_label), torch.arange(len(places))])
        columns = torch.zeros(len(task.classes), dtype=torch.long)
        columns[own[0, places]] = torch.tensor(whole.class_of_label[places])
        self.own: Tensor = nn.Buffer(own, persistent=False)
        self.columns: Tensor = nn.Buffer(columns, persistent=False)

    @property
    def remark(self) -> str | None:
        return self.model.remark

    def forward(self, batch: Batch) -> Tensor:
        logits = self.model(batch)
        whole = logits.new_full((len(logits), self.schema.num_classes), NEVER)
        return whole.index_copy(1, self.columns, logits)

    def loss(self, batch: Batch, targets: Targets) -> Tensor:
        return self.model.loss(batch, self._targets(targets))

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        self.model.fit(self._graph(train), None if val is None else self._graph(val))
        self.options = self.model.options

    def freeze(self, train: LabelledGraph) -> None:
        self.model.freeze(self._graph(train))

    def attention(self, batch: Batch) -> Attention | None:
        return self.model.attention(batch)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return self.model.parameter_groups()

    def state(self) -> State:
        return {f"model.{name}": value for name, value in self.model.state().items()}

    def load_state(self, state: State) -> None:
        self.model.load_state({name.removeprefix("model."): value for name, value in state.items()})

    def _targets(self, targets: Targets) -> Targets:
        return Targets(*self.own.to(targets.labels.device)[:, targets.labels])

    def _graph(self, part: LabelledGraph) -> LabelledGraph:
        return replace(part, targets=self._targets(part.targets))


def _narrowed(task: Task, seen: Sequence[str]) -> Task:
    """The task that a table with only these labels would have had."""
    labels = task.labels
    fake, real = (tuple(name for name in side if name in seen) for side in (labels.fake, labels.real))
    if len(seen) == 2 and fake and real:
        return Task("binary", Labels(fake + real, fake, real, ordered=True))
    ordered = labels.ordered or list(seen) == [name for name in POLITIFACT_SCALE.names if name in seen]
    return Task(task.name, Labels(tuple(seen), fake, real, ordered))
