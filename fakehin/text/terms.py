"""Counting the words and character n-grams of many texts at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl
import scipy.sparse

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


def stacked(parts: Sequence[scipy.sparse.csr_array]) -> scipy.sparse.csr_array:
    return parts[0] if len(parts) == 1 else scipy.sparse.vstack(parts, format="csr")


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


def count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    """How often each pair of a row and a column is given. One sort is quicker than scipy's of each row."""
    bits = shape[1].bit_length()
    kind: Any = np.int32 if shape[0] << bits < 2**31 else np.int64
    cells = rows.astype(kind) << bits | columns
    cells.sort()
    starts = np.flatnonzero(np.append(len(cells) > 0, cells[1:] != cells[:-1]))
    counts, cells = np.diff(starts, append=len(cells)).astype(np.float32), cells.take(starts)
    offsets = np.searchsorted(cells, np.arange(shape[0] + 1, dtype=kind) << bits).astype(np.int32)
    return scipy.sparse.csr_array((counts, (cells & (2**bits - 1)).astype(np.int32), offsets), shape)


def unit_rows(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """The matrix with each row scaled to a length of 1, but for rows of zeros."""
    sizes = np.diff(matrix.indptr)
    squares = np.add.reduceat(np.square(matrix.data), matrix.indptr[:-1][sizes > 0], dtype=np.float64)
    lengths = np.sqrt(squares).clip(1e-12).astype(np.float32).repeat(sizes[sizes > 0])
    return scipy.sparse.csr_array((matrix.data / lengths, matrix.indices, matrix.indptr), matrix.shape)
