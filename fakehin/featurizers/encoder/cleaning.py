"""The four preprocessing steps of the YETI paper."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from fakehin.errors import require, unknown

_WORD = re.compile(r"\w+(?:['\u2019]\w+)*")


def stop_words_of(language: str) -> list[str]:
    package = require("stop_words", "transformers")
    if language not in package.AVAILABLE_LANGUAGES:
        raise unknown("language of stop words", language, package.AVAILABLE_LANGUAGES)
    return sorted({word.lower() for word in package.get_stop_words(language)})


def clean(texts: Sequence[str], options: Any, stop_words: Collection[str]) -> list[str]:
    """Stop words go first, while "don't" still has its apostrophe."""
    if stop_words:
        unwanted = frozenset(stop_words)

        def unless_unwanted(word: re.Match[str]) -> str:
            return "" if word[0].lower().replace("\u2019", "'") in unwanted else word[0]

        texts = [_WORD.sub(unless_unwanted, text) for text in texts]
    series = pl.Series(texts, dtype=pl.String)
    if options.lowercase:
        series = series.str.to_lowercase()
    if options.strip_punctuation:
        series = series.str.replace_all(r"[\p{P}[:punct:]]", " ")
    if options.strip_digits:
        series = series.str.replace_all(r"\p{N}", "")
    if stop_words or options.strip_punctuation or options.strip_digits:
        series = series.str.replace_all(r"\s+", " ")
    return series.str.strip_chars().to_list()
