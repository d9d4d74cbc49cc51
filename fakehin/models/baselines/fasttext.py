"""fastText's classifier: Joulin, Grave, Bojanowski and Mikolov, "Bag of Tricks for Efficient Text
Classification". A text is the mean embedding of its words and hashed word n-grams.
"""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from fakehin.config.options import Tune
from fakehin.data.records import ARTICLE
from fakehin.errors import UserError
from fakehin.graph.batch import Batch
from fakehin.graph.hin import PADDING
from fakehin.graph.schema import Schema
from fakehin.models.base import Model
from fakehin.plugins import base

_MULTIPLIER, _PRIME = 116_049_371, 2**31 - 1


class FastText(Model):
    """A linear classifier on the mean embedding of the text's words and word pairs."""

    accepts = ("tokens",)
    featurized = "articles"
    reads = ()
    defaults = {
        "featurizer": {"name": "words", "max_tokens": 1024},
        "train": {"batch_size": 128, "lr": 0.01, "weight_decay": 0.0, "max_epochs": 100, "patience": 5},
    }

    class Options(base.Options):
        width: Annotated[int, Field(ge=1, le=4096), Tune(4, 64, log=True)] = 10
        ngrams: Annotated[int, Field(ge=1, le=10), Tune(1, 3)] = 2
        """The longest run of words that has an embedding."""
        buckets: int = Field(200_000, ge=1, le=_PRIME)
        """How many embeddings the n-grams share."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        vocabulary, *others = schema.features[ARTICLE]
        if others:
            raise UserError("The model fasttext reads one sequence of tokens. Give it one featurizer.")
        self.words = vocabulary.dim
        rows = self.words + (self.options.buckets if self.options.ngrams > 1 else 0)
        # From zero, so that an n-gram which training never saw adds no noise.
        self.embeddings = nn.Parameter(torch.zeros(rows, self.options.width))
        self.classify = nn.Linear(self.options.width, schema.num_classes)

    def forward(self, batch: Batch) -> Tensor:
        tokens = batch.features[ARTICLE][0]
        assert isinstance(tokens, Tensor)
        terms = self.terms(tokens)
        real = terms != PADDING
        counts = real.sum(1)
        return self.classify(
            functional.embedding_bag(terms[real], self.embeddings, counts.cumsum(0) - counts)
        )

    def terms(self, tokens: Tensor) -> Tensor:
        """The rows of `embeddings` for each article's words and n-grams, with -1 in unused places."""
        found, hashes = [tokens], tokens
        for size in range(2, self.options.ngrams + 1):
            last = tokens[:, size - 1 :]
            # Squared, or n-grams of frequent words, whose ids are close, would collide in runs.
            hashes = (((hashes[:, :-1] + 1) * _MULTIPLIER + last) % _PRIME).square() % _PRIME
            found.append((self.words + hashes % self.options.buckets).where(last != PADDING, PADDING))
        return torch.cat(found, dim=1)
