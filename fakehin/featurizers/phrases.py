from typing import Literal

import polars as pl
import pydantic

from fakehin.featurizers.tfidf import Tfidf
from fakehin.text.tokens import Tokens

_START = "^ "


class Phrases(Tfidf):
    """TF-IDF of how a text is put: runs of words and punctuation, its opening, and the shape of numbers."""

    class Options(Tfidf.Options):
        unit: Literal["word"] = "word"
        max_terms: int | None = pydantic.Field(200_000, ge=1)
        ngrams: tuple[int, int] = (1, 3)
        min_texts: int = pydantic.Field(2, ge=1)
        sublinear: bool = True

    def _tokens(self, texts: pl.Series) -> Tokens:
        return self._find(_START + texts.str.replace_all(r"\d", "0"), self.tokenizer.with_punctuation)
