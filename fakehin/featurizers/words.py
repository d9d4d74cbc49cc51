from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import pydantic
from torch import Tensor, nn
from torch.nn import functional

from fakehin.featurizers.base import Featurizer, Projection
from fakehin.graph.hin import PADDING
from fakehin.plugins import base
from fakehin.text import terms
from fakehin.text.tokens import Tokens, find
from fakehin.text.vocabulary import UNKNOWN, Vocabulary


class MeanEmbedding(Projection):
    """The mean of the embeddings of a text's tokens, or zero if it has none."""

    def forward(self, tokens: Tensor) -> Tensor:  # type: ignore[override]
        real = tokens != PADDING
        lengths = real.sum(dim=1)
        return functional.embedding_bag(tokens[real], self.weight, lengths.cumsum(0) - lengths)


class Words(Featurizer):
    """A text's words in order, as ids. Words outside the vocabulary are left out."""

    kind = "tokens"

    class Options(base.Options):
        max_terms: int | None = pydantic.Field(20_000, ge=1)
        """Keep this many of the commonest words. The commonest has the id 0."""
        min_count: int = pydantic.Field(1, ge=1)
        """Keep only words used this many times."""
        max_tokens: int = pydantic.Field(256, ge=1)
        """Keep this many words from the start of each text."""

    def fit(self, texts: Sequence[str]) -> None:
        tallies = [words.value_counts(name="uses") for _, (_, words) in self._split(texts)]
        total = pl.concat(tallies).group_by("text").sum().filter(pl.col("uses") >= self.options.min_count)
        kept = total.sort("uses", "text", descending=[True, False])[: self.options.max_terms]
        self.load_state({"terms": kept["text"].to_list()})

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        tokens = np.concatenate([self._encode(*chunk) for chunk in self._split(texts)])
        return tokens[:, : (tokens != PADDING).sum(axis=1).max(initial=1)].copy()

    def projection(self, width: int) -> nn.Module:
        return MeanEmbedding(self.dim, width)

    def state(self) -> base.State:
        return {"terms": self.vocabulary.terms.to_list()}

    def load_state(self, state: base.State) -> None:
        self.vocabulary = Vocabulary(state["terms"])
        self.dim = len(state["terms"])

    def _split(self, texts: Sequence[str]) -> Iterator[tuple[int, Tokens]]:
        """The number of texts in each chunk, and their words."""
        for chunk in terms.chunks(texts, self.tokenizer):
            yield len(chunk), find(chunk, self.tokenizer.words)

    def _encode(self, height: int, words: Tokens) -> np.ndarray:
        ids = self.vocabulary.numbers(words.tokens)
        rows, ids = words.rows[ids != UNKNOWN], ids[ids != UNKNOWN]
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        early = places < self.options.max_tokens
        tokens = np.full((height, self.options.max_tokens), PADDING, dtype=np.int32)
        tokens[rows[early], places[early]] = ids[early]
        return tokens
