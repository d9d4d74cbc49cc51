import polars as pl
import pydantic
import scipy.sparse

from fakehin.featurizers import terms
from fakehin.featurizers.tfidf import Tfidf

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"  # scripts without spaces go a character at a time
_TOKEN = rf"{_UNSPACED}|[\w--{_UNSPACED}]+|[^\w\s]"
_START = "^ "


class Phrases(Tfidf):
    """TF-IDF of how a text is put: runs of words and punctuation, its opening, and the shape of numbers."""

    class Options(Tfidf.Options):
        max_terms: int | None = pydantic.Field(200_000, ge=1)
        ngrams: tuple[int, int] = (1, 3)
        min_texts: int = pydantic.Field(2, ge=1)
        sublinear: bool = True

    def _count(self, texts: pl.Series, vocabulary: pl.Enum | None) -> tuple[scipy.sparse.csr_array, pl.Enum]:
        masked = _START + texts.str.replace_all(r"\d", "0")
        return terms.count_words(masked, self.options.ngrams, vocabulary, _TOKEN)
