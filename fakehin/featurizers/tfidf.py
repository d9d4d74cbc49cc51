from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
import pydantic
import scipy.sparse

from fakehin.featurizers.base import Featurizer
from fakehin.plugins import base
from fakehin.text import terms
from fakehin.text.csr import stacked, unit_rows
from fakehin.text.ngrams import HashedTokens, NGramVocabulary, count_commonest
from fakehin.text.tokens import Tokens, find
from fakehin.text.vocabulary import Vocabulary


class Tfidf(Featurizer):
    """TF-IDF of words or character n-grams, weighted as by scikit-learn's vectorizer."""

    kind = "sparse"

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
        self.fit_transform(texts)

    def fit_transform(self, texts: Sequence[str]) -> scipy.sparse.csr_array:
        counts, found = self._count_candidates(texts)
        counts = counts.tocsc()
        uses, in_texts = counts.sum(axis=0, dtype=np.float64), np.diff(counts.indptr)
        total = pl.DataFrame({"term": found.terms, "uses": uses, "texts": in_texts}).with_row_index("column")
        kept = total.filter(pl.col("texts") >= self.options.min_texts).sort("term")
        if self.options.max_terms:  # ties go by the alphabet
            kept = kept.filter(pl.col("uses").neg().rank("ordinal") <= self.options.max_terms)
        idf = np.log((1 + len(texts)) / (1 + kept["texts"].to_numpy())) + 1
        self.load_state({"terms": kept["term"], "idf": idf.astype(np.float32)})
        return self._weigh(counts[:, kept["column"].to_numpy()].tocsr())

    def transform(self, texts: Sequence[str]) -> scipy.sparse.csr_array:
        sizes, table = self.options.ngrams, self.vocabulary.table

        def features(chunk: pl.Series) -> scipy.sparse.csr_array:
            if self.options.unit == "char":
                return self._weigh(terms.count_characters(chunk, sizes, self.vocabulary)[0])
            tokens = HashedTokens.of(self._tokens(chunk), len(chunk))
            return self._weigh(tokens.count(tokens.look_up(sizes, table), self.dim))

        return stacked(terms.in_threads(features, terms.chunks(texts, self.tokenizer)))

    def state(self) -> base.State:
        return {"terms": self.vocabulary.terms.to_list(), "idf": self.idf}

    def load_state(self, state: base.State) -> None:
        self.vocabulary = (Vocabulary if self.options.unit == "char" else NGramVocabulary)(state["terms"])
        self.idf = state["idf"]
        self.dim = len(self.idf)

    def _tokens(self, texts: pl.Series) -> Tokens:
        return self._find(texts, self.tokenizer.long_words)

    def _find(self, texts: pl.Series, pattern: str) -> Tokens:
        if self.options.ngrams == (1, 1):
            return terms.single_words(texts, pattern, self.tokenizer)
        return find(texts, pattern)

    def _count_candidates(self, texts: Sequence[str]) -> terms.Counts:
        """The counts of every term that may be kept."""
        options = self.options
        if options.unit == "char":
            return terms.count_characters(self.tokenizer.fold(texts), options.ngrams)

        def read(chunk: pl.Series) -> tuple[HashedTokens, pl.Series]:
            found = self._tokens(chunk)
            return HashedTokens.of(found, len(chunk)), found.tokens.unique()

        parts, tokens = zip(*terms.in_threads(read, terms.chunks(texts, self.tokenizer)), strict=True)
        spellings = Vocabulary(pl.concat(tokens).unique())
        return count_commonest(parts, spellings, options.ngrams, options.min_texts, options.max_terms)

    def _weigh(self, counts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        counts.data = 1 + np.log(counts.data) if self.options.sublinear else counts.data
        counts.data *= self.idf.take(counts.indices)
        return unit_rows(counts)
