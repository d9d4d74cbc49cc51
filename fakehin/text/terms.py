"""Counting the words and character n-grams of many texts at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.text.csr import count_matrix
from fakehin.text.tokens import FIRST_UNSPACED, TOKENIZER, Tokenizer, Tokens, find
from fakehin.text.vocabulary import UNKNOWN, Vocabulary

CHUNK_BYTES = 500_000

Part = TypeVar("Part")
Result = TypeVar("Result")
Counts = tuple[scipy.sparse.csr_array, Vocabulary]
"""[texts, terms], and those terms."""


def chunks(texts: Sequence[str] | pl.Series, tokenizer: Tokenizer = TOKENIZER) -> Iterator[pl.Series]:
    """The texts, folded, in parts small enough for all their terms to stay in the processor's cache."""
    part_of_text = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // CHUNK_BYTES
    starts = [0, *(np.flatnonzero(np.diff(part_of_text)) + 1).tolist(), len(texts)]
    for start, end in pairwise(starts):
        yield tokenizer.fold(texts[start:end])


def in_threads(work: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    """`map`, on as many threads as polars has. Its strings and numpy's arrays free the interpreter."""
    parts = list(parts)
    if len(parts) == 1:
        return [work(parts[0])]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, parts))


def single_words(texts: pl.Series, pattern: str, tokenizer: Tokenizer = TOKENIZER) -> Tokens:
    """The words of folded texts, then the pairs of characters that stand in for words without spaces."""
    found = find(texts, pattern)
    if str(found.tokens.max()) < FIRST_UNSPACED:
        return found
    pairs = tokenizer.pairs(texts)
    return Tokens(np.append(found.rows, pairs.rows), pl.concat([found.tokens, pairs.tokens]))


def count_words(texts: pl.Series, pattern: str, tokenizer: Tokenizer = TOKENIZER) -> Counts:
    return tally([single_words(texts, pattern, tokenizer)], len(texts))


def count_characters(
    texts: pl.Series, sizes: tuple[int, int], vocabulary: Vocabulary | None = None
) -> Counts:
    """The character n-grams between spaces, with a space at each end: those in `vocabulary`, or all."""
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


def tally(parts: Sequence[Tokens], height: int, vocabulary: Vocabulary | None = None) -> Counts:
    """How often each of `height` texts has each term of `vocabulary`, or each term that there is."""
    rows = np.concatenate([rows for rows, _ in parts])
    terms = pl.concat([terms for _, terms in parts], rechunk=False)
    if vocabulary is None:
        vocabulary = Vocabulary(terms.unique(maintain_order=True))
    numbers = vocabulary.numbers(terms)
    known = numbers != UNKNOWN
    return count_matrix(rows[known], numbers[known], (height, len(vocabulary))), vocabulary
