from collections.abc import Sequence

import numpy as np
import polars as pl
import pydantic
from torch import Tensor, nn
from torch.nn import functional

from fakehin.featurizers.base import Featurizer, Projection
from fakehin.graph.hin import PADDING
from fakehin.plugins import base
from fakehin.text import terms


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
        tallies = [_split(chunk)[1].value_counts(name="uses") for chunk in terms.chunks(texts)]
        total = pl.concat(tallies).group_by("text").sum().filter(pl.col("uses") >= self.options.min_count)
        kept = total.sort("uses", "text", descending=[True, False])[: self.options.max_terms]
        self.load_state({"terms": kept["text"].to_list()})

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        tokens = np.concatenate([self._encode(chunk) for chunk in terms.chunks(texts)])
        return tokens[:, : (tokens != PADDING).sum(axis=1).max(initial=1)].copy()

    def projection(self, width: int) -> nn.Module:
        return MeanEmbedding(self.dim, width)

    def state(self) -> base.State:
        return {"terms": self.vocabulary.categories.to_list()}

    def load_state(self, state: base.State) -> None:
        self.vocabulary = pl.Enum(pl.Series(state["terms"], dtype=pl.String))
        self.dim = len(state["terms"])

    def _encode(self, texts: pl.Series) -> np.ndarray:
        rows, words = _split(texts)
        codes = words.cast(self.vocabulary, strict=False).to_physical()
        rows, ids = rows[codes.is_not_null().to_numpy()], codes.drop_nulls().to_numpy()
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        early = places < self.options.max_tokens
        tokens = np.full((len(texts), self.options.max_tokens), PADDING, dtype=np.int32)
        tokens[rows[early], places[early]] = ids[early]
        return tokens


def _split(texts: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each word's text, and the words."""
    found = texts.str.extract_all(r"\w+")
    return np.repeat(np.arange(len(texts)), found.list.len().to_numpy()), found.explode(empty_as_null=False)
