"""The contract of a model plugin."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor, nn

from fakehin.config.layers import Settings
from fakehin.graph.batch import Batch, Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.models.ops import cross_entropy
from fakehin.plugins.base import Plugin, State


class Attention(NamedTuple):
    """types: [1 + node types, articles], the article's own first. neighbours: [edges] for each node type."""

    types: Tensor
    neighbours: Mapping[str, Tensor]


class Model(Plugin, nn.Module):
    """Maps a batch to logits, [articles, classes]. Only `__init__` and `forward` must be written.

    In eval mode, an article's logits depend on that article, its nodes and the model's state alone.
    Whatever `fit` or `freeze` learns goes in buffers, which may change their shape.
    """

    accepts: ClassVar[Collection[str]] = ("sparse", "dense", "tokens")
    featurized: ClassVar[Literal["all", "articles", "none"]] = "all"
    """Whose features the model reads. The others are not computed."""
    reads: ClassVar[Collection[str]] = ("links",)
    """What it reads besides texts: links, weights, kinds, times, numbers, vectors, node_links and dates."""
    needs_links: ClassVar[bool] = False
    """Whether links are the point of it, so that `fit` should say when there are none."""
    one_shot: ClassVar[bool] = False
    """Whether `fit` does all the learning, with no gradient steps after it."""
    cpu_only: ClassVar[bool] = False
    """Whether it computes with numpy or scipy, so that a GPU would only add copying."""
    defaults: ClassVar[Settings] = {}
    """A layer of config beneath the user's, such as `{"train": {"lr": 0.001}}`."""
    featurizer_defaults: ClassVar[Settings] = {}
    """Options for whichever of the articles' featurizers has them, such as `{"fine_tune": True}`."""
    without_texts: ClassVar[Settings] = {}
    """Options that `keep_texts=false` imposes, if the model's state would give training texts away."""
    takes_extras: ClassVar[bool] = False
    """Whether it gets the dataset's `extra_nodes`, and keeps its own featurizers beside those asked for."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(options)
        self.schema = schema

    @property
    def remark(self) -> str | None:
        """What a reader of this model's scores should know, such as which lexicon it used."""
        return None

    def forward(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def loss(self, batch: Batch, targets: Targets) -> Tensor:
        """The mean training loss of a batch."""
        return cross_entropy(self(batch), targets.classes)

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        """Learn from the whole training graph, before any gradient step.

        `val` is only for choosing settings. Record those in `self.options`: a refit has no `val`.
        """

    def freeze(self, train: LabelledGraph) -> None:
        """Keep what eval mode needs from the training graph. Runs before each validation and save."""

    def attention(self, batch: Batch) -> Attention | None:
        """What the model attends to in eval mode, if it can say. `explain` and `report` show it."""
        return None

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimizer's groups. A module with a `learning_rate` attribute gets one of its own."""
        rates: dict[nn.Parameter, float | None] = dict.fromkeys(self.parameters())
        for module in self.modules():
            if (rate := getattr(module, "learning_rate", None)) is not None:
                rates |= dict.fromkeys(module.parameters(), rate)
        groups: dict[float | None, list[nn.Parameter]] = {}
        for parameter, rate in rates.items():
            if parameter.requires_grad:
                groups.setdefault(rate, []).append(parameter)
        # Pretrained weights, which are what comes with a rate, should not decay towards zero.
        return [
            {"params": group} | ({} if rate is None else {"lr": rate, "weight_decay": 0.0})
            for rate, group in groups.items()
        ]

    def state(self) -> State:
        return {name: tensor.detach().to("cpu", copy=True) for name, tensor in self.state_dict().items()}

    def load_state(self, state: State) -> None:
        for name, buffer in list(self.named_buffers()):
            if name in state and state[name].shape != buffer.shape:
                owner, _, attribute = name.rpartition(".")
                resized = torch.empty_like(state[name], device=buffer.device)
                setattr(self.get_submodule(owner), attribute, resized)
        self.load_state_dict(state)
