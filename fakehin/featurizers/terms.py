"""Counting the words and character n-grams of many texts at once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
import scipy.sparse

WORD = r"\w\w+"
CHUNK_BYTES = 4_000_000


def chunks(texts: Sequence[str]) -> Iterator[pl.Series]:
    """The texts in lower case, in parts small enough for all their terms to be laid out at once."""
    series = pl.Series("text", texts, dtype=pl.String)
    part_of_text = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // CHUNK_BYTES
    starts = [0, *(np.flatnonzero(np.diff(part_of_text)) + 1).tolist(), len(texts)]
    for start, end in pairwise(starts):
        yield series[start:end].str.normalize("NFC").str.to_lowercase()


def count_words(
    texts: pl.Series, sizes: tuple[int, int], vocabulary: pl.Enum | None = None, pattern: str = WORD
) -> tuple[scipy.sparse.csr_array, pl.Enum]:
    """[texts, terms] counts of word n-grams: those in `vocabulary`, or all. Also returns the terms."""
    found = texts.str.extract_all(pattern)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), found.list.len().to_numpy())
    words = grams = found.explode(empty_as_null=False)
    parts = []
    for size in range(1, sizes[1] + 1):
        if size > 1:
            grams = grams[:-1] + " " + words[size - 1 :]
        if size >= sizes[0]:
            starts, within_one_text = rows[: len(grams)], rows[: len(grams)] == rows[size - 1 :]
            parts.append(
                (starts[within_one_text], grams.filter(within_one_text)) if size > 1 else (rows, words)
            )
    return _tally(parts, len(texts), vocabulary)


def count_characters(
    texts: pl.Series, sizes: tuple[int, int], vocabulary: pl.Enum | None = None
) -> tuple[scipy.sparse.csr_array, pl.Enum]:
    """Like `count_words`, for character n-grams within words, each word padded with spaces."""
    word_counts, words = count_words(texts, (1, 1), pattern=r"\S+")
    padded = " " + words.categories + " "  # each distinct word is cut up only once
    lengths = padded.str.len_chars().to_numpy().astype(np.int64)
    parts = []
    for size in range(sizes[0], sizes[1] + 1):
        grams = np.maximum(lengths - size + 1, size == sizes[0])
        rows = np.repeat(np.arange(len(padded), dtype=np.int32), grams)
        starts = np.arange(len(rows)) - (np.cumsum(grams) - grams)[rows]
        parts.append((rows, padded.gather(rows).str.slice(pl.Series(starts), size)))
    gram_counts, vocabulary = _tally(parts, len(padded), vocabulary)
    return word_counts @ gram_counts, vocabulary


def _tally(
    parts: list[tuple[np.ndarray, pl.Series]], height: int, vocabulary: pl.Enum | None
) -> tuple[scipy.sparse.csr_array, pl.Enum]:
    rows = np.concatenate([rows for rows, _ in parts])
    terms = pl.concat([terms for _, terms in parts], rechunk=False)
    if vocabulary is None:
        vocabulary = pl.Enum(terms.unique(maintain_order=True))
    codes = terms.cast(vocabulary, strict=False).to_physical()
    counted = codes.is_not_null().to_numpy()
    entries = (rows[counted], codes.drop_nulls().to_numpy().astype(np.int32))
    shape = (height, len(vocabulary.categories))
    return scipy.sparse.csr_array((np.ones(len(entries[0]), np.float32), entries), shape), vocabulary
