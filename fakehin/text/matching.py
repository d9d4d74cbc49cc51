"""Finding a new claim among past ones. An index retrieves candidates, and a linear model ranks them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.text.bags import Bags, TermSpace, Words, grams, stems
from fakehin.text.copies import NO_KEY, CopyKeys
from fakehin.text.inverted_index import NO_ITEM, InvertedIndex
from fakehin.text.similarity import BY_MEANING, BY_WORDS, Evidence, Meaning, closeness
from fakehin.text.vocabulary import UNKNOWN

PROBABLE = 0.5
"""From this `p_same` up, a past claim is shown as a match."""
CANDIDATES = 20
"""The number of candidates that are retrieved by words. An encoder retrieves as many more."""

_FEWEST_POSTINGS, _MOST_POSTINGS, _SPELLING_POSTINGS = 2500, 200_000, 300
_LENGTH_POWER = 0.35
_PAIRS_AT_ONCE, _COSINES_AT_ONCE = 100_000, 2**24
_COPY_COSINE, _REPEAT_COSINE = 0.6, 0.7


class Matches(NamedTuple):
    """[claims, top], best first. `rows` are positions in the archive, or `NO_ITEM` where those run out.

    `similarity` is the mean of the cosines of stems and of n-grams.
    """

    rows: np.ndarray
    p_same: np.ndarray
    similarity: np.ndarray


class ClaimIndex:
    """Past claims, ready to be searched. A claim's matches do not depend on those searched for with it."""

    def __init__(self, texts: pl.Series, meaning: Meaning | None = None) -> None:
        self._texts, self._meaning, self._words = texts, meaning, Words.of(texts)
        self._stems, self._grams = TermSpace(stems, self._words), TermSpace(grams, self._words)
        found, mass = self._stems.own(self._words.of_text)
        postings = int(np.clip(len(texts) // 4, _FEWEST_POSTINGS, _MOST_POSTINGS))
        self._by_stem = InvertedIndex(found, (mass + 1) ** -_LENGTH_POWER, postings)
        self._vectors = meaning.vectors(texts) if meaning and len(texts) else None

    def search(self, texts: pl.Series, top: int) -> Matches:
        rows, (p_same, similarity) = np.full((len(texts), top), NO_ITEM), np.zeros((2, len(texts), top))
        weights, step = BY_MEANING if self._meaning else BY_WORDS, _PAIRS_AT_ONCE // max(top, CANDIDATES) + 1
        for start in range(0, len(texts) if len(self._texts) else 0, step):
            part = slice(start, start + step)
            evidence = self.evidence(texts[part], max(top, CANDIDATES))
            scores = weights.scores(evidence)
            copies = self._copies(texts[part], evidence)
            best = np.lexsort((evidence.rows, -scores, ~copies))[:, :top]
            chances = np.where(copies, 1, weights.p_same(evidence, scores))
            rows[part] = np.take_along_axis(evidence.rows, best, axis=1)
            p_same[part] = np.minimum.accumulate(np.take_along_axis(chances, best, axis=1), axis=1)
            similarity[part] = np.take_along_axis(evidence.stems + evidence.grams, best, axis=1) / 2
        return Matches(rows, p_same, similarity.clip(max=1))

    def evidence(self, texts: pl.Series, count: int = CANDIDATES) -> Evidence:
        words = Words.of(texts)
        (new_stems, _), (new_grams, grams_of_word) = self._stems.new(words), self._grams.new(words)
        wanted = (new_stems.terms + words.of_text @ self._respellings(words, grams_of_word)).sorted_indices()
        wanted.data = wanted.data.clip(max=1) * self._stems.weights[wanted.indices]
        rows, _ = self._by_stem.search(wanted, count)
        rows, meaning = self._with_meaning(texts, rows)

        distinct, places = np.unique(rows.clip(0), return_inverse=True)
        past = self._words.of_text[distinct]
        past_stems, past_grams = self._stems.own(past), self._grams.own(past)
        stem_cosines, shared_stems = self._stems.compare(new_stems, past_stems, places)
        gram_cosines, _ = self._grams.compare(new_grams, past_grams, places)
        longer = np.log1p(past_grams.mass[places]) - np.log1p(new_grams.mass[:, None])
        if self._meaning:
            meaning = _alike_for_repeats(meaning, gram_cosines * (rows != NO_ITEM), longer)
        word_counts = np.broadcast_to(np.diff(words.of_text.indptr)[:, None], rows.shape)
        likest = places[np.arange(len(rows)), (stem_cosines * (rows != NO_ITEM)).argmax(axis=1)]
        likest_stems = Bags(past_stems.terms[likest], past_stems.mass[likest])
        repeats = self._stems.compare(likest_stems, past_stems, places)[0] > _REPEAT_COSINE
        return Evidence(rows, stem_cosines, gram_cosines, meaning, shared_stems, longer, word_counts, repeats)

    def _respellings(self, words: Words, grams_of_word: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """[words, stems]: maps each word that the archive lacks to its most similar word's stem."""
        unknown = np.flatnonzero(self._words.vocabulary.numbers(words.vocabulary.terms) == UNKNOWN)
        found = grams_of_word[unknown]
        likest, products = (column.ravel() for column in self._by_gram.search(found, 1))
        cosines = (products / np.sqrt(np.diff(found.indptr).clip(1))).astype(np.float32)
        stem = self._stems.of_word.indices[likest[cosines > 0]]
        entries = cosines[cosines > 0], (unknown[cosines > 0].astype(np.int32), stem)
        return scipy.sparse.csr_array(entries, (len(words.vocabulary), len(self._stems.weights)))

    @cached_property
    def _by_gram(self) -> InvertedIndex:
        of_word = self._grams.of_word
        return InvertedIndex(of_word, np.diff(of_word.indptr) ** -0.5, _SPELLING_POSTINGS)

    def _with_meaning(self, texts: pl.Series, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, with the nearest other claims by the encoder, and each one's `closeness`."""
        if self._meaning is None or self._vectors is None:
            return rows, np.zeros(rows.shape)
        vectors, step = self._meaning.vectors(texts), _COSINES_AT_ONCE // len(self._vectors) + 1
        chosen = np.full((len(rows), 2 * rows.shape[1]), NO_ITEM)
        count = min(chosen.shape[1], len(self._vectors))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            cosines = vectors[part] @ self._vectors.T
            claim, place = np.nonzero(rows[part] != NO_ITEM)
            cosines[claim, rows[part][claim, place]] = np.inf
            chosen[part, :count] = np.argpartition(cosines, -count, axis=1)[:, -count:]
        cosines = np.einsum("cd,ckd->ck", vectors, self._vectors[chosen])
        return chosen, closeness(cosines, self._meaning.usual(vectors)[:, None])

    def _copies(self, texts: pl.Series, evidence: Evidence) -> np.ndarray:
        """Which candidates have exactly the claim's words, so that they need no scoring."""
        copies = np.zeros(evidence.rows.shape, dtype=bool)
        claim, place = np.nonzero(
            (evidence.stems > _COPY_COSINE) & evidence.repeats & (evidence.rows != NO_ITEM)
        )
        if len(claim):
            pairs = pl.concat([texts.gather(claim), self._texts.gather(evidence.rows[claim, place])])
            ours, theirs = CopyKeys.of(pairs).whole.reshape(2, -1)
            copies[claim, place] = (ours == theirs) & (ours != NO_KEY)
        return copies


def _alike_for_repeats(meaning: np.ndarray, cosines: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Give candidates with the same words the same closeness, so that punctuation cannot reorder them."""
    claim = np.broadcast_to(np.arange(len(meaning))[:, None], meaning.shape)
    columns = {"claim": claim, "cosine": cosines, "length": lengths, "meaning": meaning}
    pairs = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
    highest = pairs.select(pl.max("meaning").over("claim", "cosine", "length")).to_numpy()
    return np.where(cosines > 0, highest.reshape(meaning.shape), meaning)
