from typing import Literal

import numpy as np
import polars as pl
import pydantic
import scipy.sparse

from fakehin.featurizers.tfidf import Tfidf
from fakehin.text import terms

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"  # scripts without spaces go a character at a time
_TOKEN = rf"{_UNSPACED}|[\w--{_UNSPACED}]+|[^\w\s]"
_START = "^ "


class Phrases(Tfidf):
    """TF-IDF of how a text is put: runs of words and punctuation, its opening, and the shape of numbers."""

    class Options(Tfidf.Options):
        unit: Literal["word"] = "word"
        max_terms: int | None = pydantic.Field(200_000, ge=1)
        ngrams: tuple[int, int] = (1, 3)
        min_texts: int = pydantic.Field(2, ge=1)
        sublinear: bool = True

    def _count(self, texts: pl.Series, vocabulary: pl.Enum | None) -> tuple[scipy.sparse.csr_array, pl.Enum]:
        masked = _START + texts.str.replace_all(r"\d", "0")
        if vocabulary is None or len(texts) > terms.FEW_TEXTS:
            return terms.count_words(masked, self.options.ngrams, vocabulary, _TOKEN)
        # Casting to a large vocabulary takes milliseconds, so a few texts' own terms are looked up instead.
        counts, found = terms.count_words(masked, self.options.ngrams, None, _TOKEN)
        self._columns = self._columns or {term: at for at, term in enumerate(vocabulary.categories)}
        columns = np.array([self._columns.get(term, -1) for term in found.categories], np.int32)[
            counts.indices
        ]
        known = columns >= 0
        offsets = np.concatenate([[0], known.cumsum()], dtype=np.int32)[counts.indptr]
        entries = counts.data[known], columns[known], offsets
        return scipy.sparse.csr_array(entries, (len(texts), self.dim)), vocabulary
