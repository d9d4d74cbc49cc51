"""The contract of a featurizer plugin."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor, nn

from fakehin.config.layers import Settings
from fakehin.graph.batch import Features
from fakehin.graph.hin import Matrix
from fakehin.graph.schema import FeatureKind
from fakehin.plugins.base import Plugin
from fakehin.text.tokens import TOKENIZERS, Tokenizer


class Projection(nn.Module):
    """A matrix from sparse or dense features to a given width: M in HGAT's equation 1."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(dim, width)))

    def forward(self, features: Features) -> Tensor:
        return features @ self.weight


class Featurizer(Plugin):
    """Turns texts into features, and gives the module that maps those to a model's width.

    A text's features depend on that text and on what `fit` learned, and on nothing else.
    """

    kind: FeatureKind = "dense"
    reads: Literal["texts", "keys", "numbers", "vectors"] = "texts"
    """For numbers or vectors, `fit` and `transform` take a dict of arrays, with NaN where missing."""
    device = torch.device("cpu")
    """Where `fit` and `transform` may compute."""
    text_version = 2
    """The config's, which chooses the `tokenizer`."""
    dim: int
    """The number of features, or of distinct tokens. Known after `fit` or `load_state`."""

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """How the built-in featurizers fold and cut texts. A plugin may put its own in its place."""
        return TOKENIZERS[self.text_version]

    def fit(self, texts: Sequence[str]) -> None:
        """Learn from the texts of the training graph."""

    def fit_transform(self, texts: Sequence[str]) -> Matrix:
        """`fit` and then `transform`, for a featurizer that can do both in one pass."""
        self.fit(texts)
        return self.transform(texts)

    def transform(self, texts: Sequence[str]) -> Matrix:
        """A row for each text: a scipy sparse matrix, a float array, or token ids padded with -1."""
        raise NotImplementedError

    def projection(self, width: int) -> nn.Module:
        """A new module from features to [texts, width].

        A module in it that has a `learning_rate` attribute is trained at that rate.
        """
        return Projection(self.dim, width)

    def train_defaults(self) -> Settings:
        """Training settings that this featurizer needs, such as a small batch size."""
        return {}
