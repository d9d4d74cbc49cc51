"""Claims as bags of words, of stems and of character n-grams, weighted by inverse document frequency."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.text import terms
from fakehin.text.csr import kept
from fakehin.text.posts import wording
from fakehin.text.tokens import TOKENIZER, UNSPACED, Tokens
from fakehin.text.vocabulary import UNKNOWN, Vocabulary

STEM_CHARACTERS = 5
"""A word's stem is its first few characters, which works in any language without stemming rules."""
GRAM_CHARACTERS = 4
_RARITY_POWER = 1.5
_TEXTS_AT_ONCE = 128
_IMAGINED_TEXTS = 100
"""A prior for small archives: this many imaginary texts are added, in which short words are common."""


@dataclass(frozen=True, eq=False)
class Words:
    """`of_text` is [texts, words], with a one where a text has a word."""

    of_text: scipy.sparse.csr_array
    vocabulary: Vocabulary

    @classmethod
    def of(cls, texts: pl.Series) -> "Words":
        parts = [terms.count_words(part, pattern=TOKENIZER.words) for part in terms.chunks(wording(texts))]
        vocabulary = Vocabulary(pl.concat(words.terms for _, words in parts).unique().sort())
        found = [_renumbered(part, vocabulary.numbers(words.terms), len(vocabulary)) for part, words in parts]
        return cls(scipy.sparse.vstack(found, format="csr"), vocabulary)


class Bags(NamedTuple):
    """`terms` is [texts, terms] of ones, and `mass` sums each text's weights, unknown terms included."""

    terms: scipy.sparse.csr_array
    mass: np.ndarray


class TermSpace:
    """A way to split words into terms, with each term's inverse document frequency as its weight."""

    def __init__(self, cut: Callable[[pl.Series], terms.Counts], words: Words) -> None:
        self._cut, spelled = cut, words.vocabulary.terms
        counts, self._vocabulary = cut(spelled)
        self.of_word = present(counts)
        self._texts = words.of_text.shape[0] + _IMAGINED_TEXTS
        texts_with_word = np.bincount(words.of_text.indices, minlength=len(spelled)) + _imagined(spelled)
        self.weights = self._weigh(texts_with_word @ self.of_word)

    def own(self, words_of_text: scipy.sparse.csr_array) -> Bags:
        """The bags of rows of the `Words` that the space was made from."""
        found = present(words_of_text @ self.of_word)
        return Bags(found, found @ self.weights)

    def new(self, words: Words) -> tuple[Bags, scipy.sparse.csr_array]:
        """The bags of other texts, and the [words, terms] of their words."""
        spelled = words.vocabulary.terms
        counts, pieces = self._cut(spelled)
        numbers = self._vocabulary.numbers(pieces.terms)
        of_word = _renumbered(counts, numbers, len(self.weights))
        unknown_mass = (counts @ (numbers == UNKNOWN)) * self._weigh(_imagined(spelled))
        found = present(words.of_text @ of_word)
        return Bags(found, found @ self.weights + words.of_text @ unknown_mass), of_word

    def compare(self, new: Bags, past: Bags, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[new texts, candidates]: the cosines with `past` at `rows`, and the weight of the shared terms."""
        shared = _shared_mass(new, past, rows, self.weights)
        return shared / np.sqrt(new.mass[:, None] * past.mass[rows]).clip(1e-9), shared

    def _weigh(self, texts_with_term: np.ndarray) -> np.ndarray:
        return (np.log(self._texts / (texts_with_term + 1)).clip(0.1) ** _RARITY_POWER).astype(np.float32)


def stems(words: pl.Series) -> terms.Counts:
    return terms.tally(
        [Tokens(np.arange(len(words), dtype=np.int32), words.str.head(STEM_CHARACTERS))], len(words)
    )


def grams(words: pl.Series) -> terms.Counts:
    return terms.count_characters(words, (GRAM_CHARACTERS, GRAM_CHARACTERS))


def _renumbered(counts: scipy.sparse.csr_array, numbers: np.ndarray, width: int) -> scipy.sparse.csr_array:
    """A matrix of ones, with its columns renumbered by `numbers`. `UNKNOWN` columns are dropped."""
    known = kept(counts, numbers[counts.indices] != UNKNOWN)
    entries = (np.ones(known.nnz, np.float32), numbers[known.indices], known.indptr)
    return scipy.sparse.csr_array(entries, (counts.shape[0], width)).sorted_indices()


def present(counts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    counts.data[:] = 1
    return counts


def _imagined(words: pl.Series) -> np.ndarray:
    """How many of the imaginary texts contain each word. An unspaced character counts as three letters."""
    lengths = words.str.len_chars() + 2 * words.str.count_matches(UNSPACED) + words.str.count_matches(r"\d")
    return _IMAGINED_TEXTS * 0.3 ** (lengths.to_numpy().clip(2, 10) - 1.0)


def _shared_mass(new: Bags, past: Bags, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shared = np.empty(rows.shape, np.float32)
    for start in range(0, len(rows), _TEXTS_AT_ONCE):
        part = slice(start, start + _TEXTS_AT_ONCE)
        ours, theirs = new.terms[part], past.terms[rows[part].ravel()]
        # The new texts' weights go in a table that fits the CPU cache, and the past terms index into it.
        used, columns = np.unique(ours.indices, return_inverse=True)
        width = len(used) + 1
        table = scipy.sparse.csr_array((weights[ours.indices], columns, ours.indptr), (ours.shape[0], width))
        column = np.full(len(weights), len(used), np.int32)
        column[used] = np.arange(len(used))
        cells = column.take(theirs.indices)
        starts = np.arange(ours.shape[0], dtype=np.int32) * width
        cells += np.repeat(starts, np.diff(theirs.indptr[:: rows.shape[1]]))
        lookup = scipy.sparse.csr_array(
            (theirs.data, cells, theirs.indptr), (theirs.shape[0], np.prod(table.shape))
        )
        shared[part] = (lookup @ table.toarray().ravel()).reshape(-1, rows.shape[1])
    return shared
