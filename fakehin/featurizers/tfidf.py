from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
import pydantic
import scipy.sparse

from fakehin.featurizers.base import Featurizer
from fakehin.plugins import base
from fakehin.text import terms
from fakehin.text.vocabulary import Vocabulary


class Tfidf(Featurizer):
    """TF-IDF of words or character n-grams, weighted as by scikit-learn's vectorizer."""

    kind = "sparse"
    _just_counted: tuple[list[str], scipy.sparse.csr_array] | None = None
    """The texts of `fit` and their counts, if they are few, since `transform` usually gets them next."""

    class Options(base.Options):
        max_terms: int | None = pydantic.Field(3000, ge=1)
        """Keep this many of the commonest terms."""
        unit: Literal["word", "char"] = "word"
        ngrams: tuple[int, int] = (1, 1)
        """The shortest and longest terms, in units."""
        min_texts: int = pydantic.Field(1, ge=1)
        """Keep only terms found in this many texts."""
        sublinear: bool = False
        """Take 1 + log(count) for a term's count."""

        @pydantic.field_validator("ngrams")
        @classmethod
        def _ordered(cls, sizes: tuple[int, int]) -> tuple[int, int]:
            if not 1 <= sizes[0] <= sizes[1] <= 10:
                raise ValueError("give the shortest and the longest size, from 1 to 10, such as [1, 2].")
            return sizes

    def fit(self, texts: Sequence[str]) -> None:
        tallies = []
        for chunk in terms.chunks(texts, self.tokenizer):
            counts, found = self._count(chunk, None)
            uses = counts.sum(axis=0, dtype=np.int64)
            in_texts = np.bincount(counts.indices, minlength=counts.shape[1])
            tallies.append(pl.DataFrame({"term": found.terms, "uses": uses, "texts": in_texts}))
        total = pl.concat(tallies).group_by("term").sum() if tallies[1:] else tallies[0]
        total = total.with_row_index("column").filter(pl.col("texts") >= self.options.min_texts)
        kept = total.sort("uses", "term", descending=[True, False])[: self.options.max_terms].sort("term")
        idf = np.log((1 + len(texts)) / (1 + kept["texts"].to_numpy())) + 1
        self.load_state({"terms": kept["term"].to_list(), "idf": idf.astype(np.float32)})
        if len(tallies) == 1:
            self._just_counted = list(texts), counts[:, kept["column"].to_numpy()].sorted_indices()

    def transform(self, texts: Sequence[str]) -> scipy.sparse.csr_array:
        if counted := self._just_counted:
            self._just_counted = None
            if counted[0] == list(texts):
                return self._weigh(counted[1])
        chunks = terms.chunks(texts, self.tokenizer)
        parts = [self._weigh(self._count(chunk, self.vocabulary)[0]) for chunk in chunks]
        return parts[0] if len(parts) == 1 else scipy.sparse.vstack(parts, format="csr")

    def state(self) -> base.State:
        return {"terms": self.vocabulary.terms.to_list(), "idf": self.idf}

    def load_state(self, state: base.State) -> None:
        self._just_counted = None
        self.vocabulary = Vocabulary(state["terms"])
        self.idf = state["idf"]
        self.dim = len(self.idf)

    def _count(self, texts: pl.Series, vocabulary: Vocabulary | None) -> terms.Counts:
        if self.options.unit == "char":
            return terms.count_characters(texts, self.options.ngrams, vocabulary)
        return terms.count_words(texts, self.options.ngrams, vocabulary, tokenizer=self.tokenizer)

    def _weigh(self, counts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        frequencies = 1 + np.log(counts.data) if self.options.sublinear else counts.data
        weights = frequencies * self.idf[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts.data = weights / np.sqrt(np.bincount(rows, weights**2)).astype(np.float32)[rows]
        return counts
