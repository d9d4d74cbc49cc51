"""Counting the words and n-grams of many texts at once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.text.tokens import FIRST_UNSPACED, TOKENIZER, Tokenizer, Tokens, find
from fakehin.text.vocabulary import UNKNOWN, Vocabulary

CHUNK_BYTES = 4_000_000

Counts = tuple[scipy.sparse.csr_array, Vocabulary]
"""[texts, terms], and those terms."""


def chunks(texts: Sequence[str] | pl.Series, tokenizer: Tokenizer = TOKENIZER) -> Iterator[pl.Series]:
    """The texts, folded, in parts small enough for all their terms to be laid out at once."""
    part_of_text = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // CHUNK_BYTES
    starts = [0, *(np.flatnonzero(np.diff(part_of_text)) + 1).tolist(), len(texts)]
    for start, end in pairwise(starts):
        yield tokenizer.fold(texts[start:end])


def count_words(
    texts: pl.Series,
    sizes: tuple[int, int] = (1, 1),
    vocabulary: Vocabulary | None = None,
    pattern: str | None = None,
    tokenizer: Tokenizer = TOKENIZER,
) -> Counts:
    """The n-grams of folded texts: those in `vocabulary`, or all. `pattern` defaults to `long_words`.

    Single words come with the pairs of characters that stand in for words where there are no spaces.
    """
    found = find(texts, pattern or tokenizer.long_words)
    parts = ngrams(found, sizes)
    if sizes == (1, 1) and str(found.tokens.max()) > FIRST_UNSPACED:
        parts.append(tokenizer.pairs(texts))
    return tally(parts, len(texts), vocabulary)


def count_characters(
    texts: pl.Series, sizes: tuple[int, int], vocabulary: Vocabulary | None = None
) -> Counts:
    """Like `count_words`, for character n-grams between spaces, with a space at each end."""
    word_counts, words = tally([find(texts, r"\S+")], len(texts))
    padded = " " + words.terms + " "  # each distinct word is cut up only once
    lengths = padded.str.len_chars().to_numpy().astype(np.int64)
    parts = []
    for size in range(sizes[0], sizes[1] + 1):
        grams = np.maximum(lengths - size + 1, size == sizes[0])
        rows = np.repeat(np.arange(len(padded), dtype=np.int32), grams)
        starts = np.arange(len(rows)) - (np.cumsum(grams) - grams)[rows]
        parts.append(Tokens(rows, padded.gather(rows).str.slice(pl.Series(starts), size)))
    gram_counts, vocabulary = tally(parts, len(padded), vocabulary)
    return word_counts @ gram_counts, vocabulary


def ngrams(found: Tokens, sizes: tuple[int, int]) -> list[Tokens]:
    """For each size, the runs of so many tokens within one text, joined by spaces."""
    rows, grams = found
    parts = [found] if sizes[0] == 1 else []
    for size in range(2, sizes[1] + 1):
        grams = grams[:-1] + " " + found.tokens[size - 1 :]
        if size >= sizes[0]:
            starts, within_one_text = rows[: len(grams)], rows[: len(grams)] == rows[size - 1 :]
            parts.append(Tokens(starts[within_one_text], grams.filter(within_one_text)))
    return parts


def tally(parts: Sequence[Tokens], height: int, vocabulary: Vocabulary | None = None) -> Counts:
    """How often each of `height` texts has each term of `vocabulary`, or each term that there is."""
    rows = np.concatenate([rows for rows, _ in parts])
    terms = pl.concat([terms for _, terms in parts], rechunk=False)
    if vocabulary is None:
        vocabulary = Vocabulary(terms.unique(maintain_order=True))
    numbers = vocabulary.numbers(terms)
    known = numbers != UNKNOWN
    entries = (np.ones(known.sum(), np.float32), (rows[known], numbers[known]))
    return scipy.sparse.csr_array(entries, (height, len(vocabulary))), vocabulary
