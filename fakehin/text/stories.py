"""Grouping claims into stories: near copies first, and then rewordings by average-linkage clustering.

Average linkage does not form chains, because a claim must be similar to a story as a whole. It compares all
pairs, so a large set of claims is first split into blocks of likely neighbours. No story spans two blocks.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
import scipy.sparse
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform

from fakehin import console
from fakehin.text.bags import TermSpace, Words, grams, stems
from fakehin.text.copies import near_copies
from fakehin.text.csr import entry_rows
from fakehin.text.inverted_index import NO_ITEM, InvertedIndex
from fakehin.text.posts import LINK, wording
from fakehin.text.similarity import BY_MEANING, BY_WORDS, Meaning, closeness, sample
from fakehin.text.tokens import TOKENIZER

OPENING_CHARACTERS = 1000

_ALIKE, _LOOSELY_ALIKE, _APART, _FEWEST_APART = 0.49, 0.25, 0.18, 5
_USUAL_CROWDING = 0.3
_POINTING_WORDS = 4
"""A tip with a link and at most this many words, such as "Is this true?", is grouped by its link."""
_PAIRS = 30_000_000
"""Roughly how many pairs are compared, unless the blocks would then be smaller than `_SMALLEST_BLOCK`."""
_SMALLEST_BLOCK, _LARGEST_BLOCK = 128, 2048
_NEIGHBOURS, _TREES, _PAST_CLAIMS = 10, 3, 500


def stories(texts: pl.Series, meaning: Meaning | None = None, archive: pl.Series | None = None) -> np.ndarray:
    """A number for each text, shared by those of one story. The order of the texts does not matter.

    `archive` holds past claims. They show which words are common, and how alike unrelated claims may be.
    """
    plain, link = wording(texts), texts.str.extract(LINK, 0)
    words = plain.set(link.is_null(), None).str.count_matches(TOKENIZER.words)
    points = (words <= _POINTING_WORDS).fill_null(False).to_numpy()
    story = np.empty(len(texts), np.int64)
    story[points] = (~points).sum() + link.filter(points).rank("dense").to_numpy()
    story[~points] = _by_wording(plain.filter(~points), meaning, archive)
    return story


def _by_wording(texts: pl.Series, meaning: Meaning | None, archive: pl.Series | None) -> np.ndarray:
    wordings = pl.DataFrame({"text": texts, "size": texts.str.len_bytes(), "copies": near_copies(texts)})
    barest = pl.col("text").filter(pl.col("size") == pl.min("size")).min()
    distinct = wordings.group_by("copies").agg(barest).sort("text", "copies")
    story = np.arange(count := len(distinct))
    if count > 1:
        size = int(np.clip(_PAIRS // count, _SMALLEST_BLOCK, _LARGEST_BLOCK))
        past = texts.clear() if archive is None else sample(archive, min(_PAST_CLAIMS, size))
        claims = _Claims(distinct["text"], past, meaning)
        # Without an encoder, one story that fills the queue looks the same as claims from one template.
        outside = 0 if meaning and count <= size else np.inf
        with console.progress("Grouping stories", count) as update:
            for block in claims.blocks(size):
                if len(block) > 1:
                    tree = linkage(squareform(1 - claims.similarities(block), checks=False), "average")
                    story[block] = block[_leaders(tree, _are_stories(tree, count, outside))]
                update(advance=len(block))
    return wordings["copies"].replace_strict(distinct["copies"], story, return_dtype=pl.Int64).to_numpy()


class _Claims:
    """The claims to group, and after them the past ones."""

    def __init__(self, texts: pl.Series, past: pl.Series, meaning: Meaning | None) -> None:
        both = pl.concat([texts, past]).str.head(OPENING_CHARACTERS)
        self._count, self._past = len(texts), np.arange(len(texts), len(both))
        self._words, self._meaning = Words.of(both), meaning
        self._spaces = TermSpace(stems, self._words), TermSpace(grams, self._words)
        self._vectors = meaning.vectors(both) if meaning else np.empty((len(both), 0))
        self._past_terms = [_ByTerm(bags, 1) for bags in self._bags(self._past)]

    def similarities(self, rows: np.ndarray) -> np.ndarray:
        """[rows, rows], at most 1 and valid off the diagonal: the ranking score without its length term.

        The similarity is reduced for claims that resemble many past ones, as claims from a template do.
        """
        parts = [
            np.sqrt(np.hstack([_ByTerm(bags, 2).products(bags), past.products(bags)]))
            for bags, past in zip(self._bags(rows), self._past_terms, strict=True)
        ]
        if self._meaning:
            vectors = self._vectors[np.append(rows, self._past)]
            usual = self._meaning.usual(vectors)
            parts.append(closeness(vectors[: len(rows)] @ vectors.T, (usual[: len(rows), None] + usual) / 2))
        shares = (BY_MEANING if self._meaning else BY_WORDS).likenesses[: len(parts)]
        mixed = sum(share / sum(shares) * part for share, part in zip(shares, parts, strict=True))
        among, with_past = np.hsplit(np.minimum(mixed, 1), [len(rows)])
        if not len(self._past):
            return among
        crowding = np.sort(with_past, axis=1)[:, int(0.98 * (len(self._past) - 1))]
        excess = ((crowding[:, None] + crowding) / 2 - _USUAL_CROWDING).clip(0)
        return 1 - (1 - among) / (1 - 2 * excess).clip(0.1)

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        if self._count <= size:
            yield np.arange(self._count)
            return
        links = self._links_by_words(postings=2 * size)
        for seed in range(_TREES if self._meaning else 0):
            links = links.maximum(self._links_by_meaning(np.random.default_rng(seed)))
        sets = _bounded_sets(links, size)
        order, ends = np.argsort(sets, kind="stable"), np.bincount(sets).cumsum()
        start = 0
        while start < self._count:
            end = ends[np.searchsorted(ends, start + size, side="right") - 1]
            yield order[start:end]
            start = end

    def _bags(self, rows: np.ndarray) -> Iterator[scipy.sparse.csr_array]:
        """[rows, terms] in each space, of length one."""
        words = self._words.of_text[rows]
        for space in self._spaces:
            found, mass = space.own(words)
            found.data = np.sqrt(space.weights[found.indices] / np.repeat(mass, np.diff(found.indptr)))
            yield found

    def _links_by_words(self, postings: int) -> scipy.sparse.csr_array:
        found, mass = self._spaces[0].own(self._words.of_text[: self._count])
        scale = mass.clip(1e-9) ** -0.5
        index = InvertedIndex(found, scale, postings)
        found.data = self._spaces[0].weights[found.indices]
        neighbours, products = index.search(found, _NEIGHBOURS)
        return _links(neighbours, np.sqrt(products * scale[:, None]))

    def _links_by_meaning(self, rng: np.random.Generator) -> scipy.sparse.csr_array:
        """Links between nearest neighbours within the leaves of a random projection tree."""
        assert self._meaning
        neighbours, strengths = (
            np.full((self._count, _NEIGHBOURS), NO_ITEM),
            np.zeros((self._count, _NEIGHBOURS)),
        )
        waiting = [np.arange(self._count)]
        while waiting:
            vectors = self._vectors[rows := waiting.pop()]
            if len(rows) > _LARGEST_BLOCK:
                one, other = rng.choice(vectors, 2, replace=False)
                waiting += np.array_split(rows[np.argsort(vectors @ (one - other))], 2)
                continue
            cosines = vectors @ vectors.T
            nearest = np.argpartition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:]
            neighbours[rows] = rows[nearest]
            usual = self._meaning.usual(vectors)[:, None]
            strengths[rows] = closeness(np.take_along_axis(cosines, nearest, axis=1), usual)
        return _links(neighbours, strengths)


class _ByTerm:
    """Bags as a dense [terms, bags] matrix, for fast products. Terms in under `fewest` bags are dropped."""

    def __init__(self, bags: scipy.sparse.csr_array, fewest: int) -> None:
        terms, counts = np.unique(bags.indices, return_counts=True)
        terms = terms[counts >= fewest]
        self._row = np.zeros(bags.shape[1], np.int32)  # the first row, for all other terms, stays empty
        self._row[terms] = np.arange(1, len(terms) + 1)
        self._dense = np.zeros((len(terms) + 1, bags.shape[0]), bags.dtype)
        self._dense[self._row[bags.indices], entry_rows(bags)] = bags.data
        self._dense[0] = 0

    def products(self, others: scipy.sparse.csr_array) -> np.ndarray:
        """[others, bags]."""
        entries = others.data, self._row[others.indices], others.indptr
        return scipy.sparse.csr_array(entries, (others.shape[0], len(self._dense))) @ self._dense


def _links(neighbours: np.ndarray, strengths: np.ndarray) -> scipy.sparse.csr_array:
    row, place = np.nonzero((neighbours != NO_ITEM) & (strengths > 0))
    entries = strengths[row, place], (row.astype(np.int32), neighbours[row, place].astype(np.int32))
    return scipy.sparse.csr_array(entries, (len(neighbours), len(neighbours)))


def _bounded_sets(links: scipy.sparse.csr_array, most: int) -> np.ndarray:
    """Merge nodes along the strongest links first, but never into a set of more than `most`."""
    tree = minimum_spanning_tree(-links).tocoo()
    order = np.argsort(tree.data, kind="stable")
    leader, size = list(range(links.shape[0])), [1] * links.shape[0]

    def find(node: int) -> int:
        while leader[node] != node:
            leader[node] = node = leader[leader[node]]
        return node

    for ends in zip(tree.row[order].tolist(), tree.col[order].tolist(), strict=True):
        one, other = map(find, ends)
        if size[one] + size[other] <= most:
            leader[other] = one
            size[one] += size[other]
    return np.fromiter(map(find, range(len(leader))), np.int64)


def _are_stories(tree: np.ndarray, claims: int, outside: float) -> np.ndarray:
    """Which clusters of a linkage are stories: the tight ones, and loose but isolated ones of several claims.

    A cluster is isolated if its similarity is well above that of the first enclosing cluster of twice its
    size, or above `outside` if there is none. The thresholds rise with the number of claims, because chance
    similarities do. They also rise with a loose cluster's size, because a large one is a topic, not a story.
    """
    alike = _ALIKE + 0.03 * np.log(max(claims / 1000, 1))
    similarity, size = np.append(1 - tree[:, 2], outside), np.append(tree[:, 3], np.inf)
    loosely_alike = _LOOSELY_ALIKE + 0.05 * np.log(max(claims / 100, 1)) + 0.15 * np.log((size / 25).clip(1))
    leaves = len(tree) + 1
    parent = np.full(2 * leaves, len(tree))
    parent[tree[:, :2].astype(int)] = np.arange(len(tree))[:, None]
    loose = climbing = np.flatnonzero(((similarity >= loosely_alike) & (size >= _FEWEST_APART))[:-1])
    around = np.arange(len(size))
    while len(climbing := climbing[size[around[climbing]] < 2 * size[climbing]]):
        around[climbing] = parent[leaves + around[climbing]]
    whole = similarity[:-1] >= alike
    whole[loose] |= similarity[loose] - similarity[around[loose]] >= _APART
    return whole


def _leaders(tree: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """For each leaf of a linkage, the first leaf of the largest `whole` cluster that it is in."""
    leaves = len(tree) + 1
    story = list(range(2 * leaves - 1))
    for merge, (one, other) in reversed(list(enumerate(tree[:, :2].astype(int).tolist()))):
        if whole[merge] or story[leaves + merge] != leaves + merge:
            story[one] = story[other] = story[leaves + merge]
    _, first, of_leaf = np.unique(story[:leaves], return_index=True, return_inverse=True)
    return first[of_leaf]
