"""Counting the words and character n-grams of many texts at once."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
import scipy.sparse

WORD = r"\w\w+"
CHUNK_BYTES = 4_000_000
FEW_TEXTS, FEW_CHARACTERS = 16, 2000
# Characters whose lower case, and whether they belong in a word, Python and polars agree on.
_PLAIN = re.compile(r"[\x00-\xa9\xab\xbb\xbf-\u012f\u2010-\u2027\u20ac]*")


def chunks(texts: Sequence[str]) -> Iterator[pl.Series]:
    """The texts in lower case, in parts small enough for all their terms to be laid out at once."""
    if few_and_plain(texts):
        yield pl.Series("text", [text.lower() for text in texts], dtype=pl.String)
        return
    series = pl.Series("text", texts, dtype=pl.String)
    part_of_text = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // CHUNK_BYTES
    starts = [0, *(np.flatnonzero(np.diff(part_of_text)) + 1).tolist(), len(texts)]
    for start, end in pairwise(starts):
        yield lowered(series[start:end])


def lowered(texts: pl.Series) -> pl.Series:
    """In lower case, with accents composed. That is slow, so it is spared the texts that are ASCII."""
    beyond_ascii = pl.when(texts.str.len_bytes() > texts.str.len_chars()).then(texts)
    return pl.select(beyond_ascii.str.normalize("NFC").fill_null(texts).str.to_lowercase()).to_series()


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


def few_and_plain(texts: Sequence[str] | pl.Series) -> bool:
    """Whether Python can deal with these as polars would, and in less time than polars takes to start."""
    if len(texts) > FEW_TEXTS:
        return False
    together = "".join(texts)
    return len(together) <= FEW_CHARACTERS and bool(_PLAIN.fullmatch(together))


def count_few_words(
    texts: pl.Series, sizes: tuple[int, int], columns: Mapping[str, int]
) -> scipy.sparse.csr_array:
    """The counts that `count_words` gives, with `columns` for its vocabulary."""
    entries: list[tuple[int, int]] = []
    ends = [0]
    for text in texts.to_list():
        words = re.findall(WORD, text)
        grams = (
            " ".join(words[start : start + size])
            for size in range(sizes[0], sizes[1] + 1)
            for start in range(len(words) - size + 1)
        )
        entries += sorted(Counter(columns[gram] for gram in grams if gram in columns).items())
        ends.append(len(entries))
    indices, counts = np.array(entries, np.int32).reshape(-1, 2).T.copy()
    matrix = (counts.astype(np.float32), indices, np.array(ends, np.int32))
    return scipy.sparse.csr_array(matrix, (len(texts), len(columns)))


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
