"""The News-HIN: articles, the nodes that they link to, and the features of both."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
import torch

from fakehin.data.records import ARTICLE, Relation, spans
from fakehin.graph.batch import Batch, Edges, Features, Targets
from fakehin.graph.link_values import LinkValues
from fakehin.graph.sparse import SparseMatrix
from fakehin.text import csr

Matrix = Any
"""A row for each text: a scipy sparse matrix, a float array, or an integer array of token ids."""
Columns = Mapping[str, np.ndarray]
"""Attributes by name: [nodes] for a number and [nodes, width] for a vector, with NaN where missing."""
_Links = tuple[scipy.sparse.csr_array, LinkValues | None]

PADDING = -1
ONE_BATCH_ARTICLES = 50_000
ONE_BATCH_ENTRIES = 20_000_000
MINI_BATCH_ARTICLES = 16_384


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one type. `known` is each one's number in the training graph, or -1.

    `attributes` are there only until they have been made into features.
    """

    keys: pl.Series
    texts: pl.Series
    known: np.ndarray
    features: Sequence[Matrix] = ()
    attributes: Columns = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.known)

    def take(self, rows: np.ndarray) -> "Nodes":
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        features = [matrix[rows] for matrix in self.features]
        return Nodes(self.keys[rows], self.texts[rows], self.known[rows], features, attributes)

    def joined(self, others: "Nodes") -> "Nodes":
        """These and then the others, before either has features."""
        return Nodes(
            pl.concat([self.keys, others.keys]),
            pl.concat([self.texts, others.texts]),
            np.concatenate([self.known, others.known]),
            attributes={
                name: np.concatenate([of, others.attributes[name]]) for name, of in self.attributes.items()
            },
        )


@dataclass(frozen=True, eq=False)
class NewsHIN:
    """`nodes` has every type, `ARTICLE` included. `links` is [articles, nodes] for each of the others.

    `node_links` is [targets, sources] for each relation. All these matrices hold ones, and `link_values`
    has a row for each entry of those whose links say more.
    """

    nodes: Mapping[str, Nodes]
    links: Mapping[str, scipy.sparse.csr_array]
    link_values: Mapping[str | Relation, LinkValues] = field(default_factory=dict)
    node_links: Mapping[Relation, scipy.sparse.csr_array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.nodes[ARTICLE])

    def take(self, rows: np.ndarray) -> "NewsHIN":
        """The articles at `rows`, which may repeat, among all the same nodes."""
        taken = {node_type: self._rows(node_type, rows) for node_type in self.links}
        return NewsHIN(
            {**self.nodes, ARTICLE: self.nodes[ARTICLE].take(rows)},
            {node_type: matrix for node_type, (matrix, _) in taken.items()},
            {**self.link_values, **{node_type: values for node_type, (_, values) in taken.items() if values}},
            self.node_links,
        )

    def with_links(self, kept: Mapping[str, np.ndarray]) -> "NewsHIN":
        """A copy in which these node types have only the entries that are true in their mask."""
        links, values = dict(self.links), dict(self.link_values)
        for node_type, mask in kept.items():
            links[node_type] = csr.kept(links[node_type], mask)
            if node_type in values:
                values[node_type] = values[node_type].take(np.flatnonzero(mask))
        return replace(self, links=links, link_values=values)

    def with_relation(
        self, relation: Relation, matrix: scipy.sparse.csr_array, values: LinkValues | None
    ) -> "NewsHIN":
        link_values = {**self.link_values, relation: values} if values else self.link_values
        return replace(self, link_values=link_values, node_links={**self.node_links, relation: matrix})

    def batch(self, rows: np.ndarray | None = None) -> Batch:
        """All of the graph, or the articles at `rows` with just their nodes and those nodes' neighbours."""
        kept: dict[str, np.ndarray] = {}
        if rows is None:
            keys: list[str | Relation] = [*self.links, *self.node_links]
            links = {key: self._rows(key, None) for key in keys}
        else:
            kept, links = self._around(rows)
        edges = {key: Edges(matrix, link_values=values) for key, (matrix, values) in links.items()}
        return Batch(
            {kind: edges[kind] for kind in self.links},
            {
                kind: [_tensor(_take(m, kept.get(kind))) for m in of.features]
                for kind, of in self.nodes.items()
            },
            {kind: torch.tensor(_take(of.known, kept.get(kind))) for kind, of in self.nodes.items()},
            {relation: edges[relation] for relation in self.node_links},
        )

    def _rows(self, key: str | Relation, rows: np.ndarray | None) -> _Links:
        matrix = self.links[key] if isinstance(key, str) else self.node_links[key]
        values = self.link_values.get(key)
        if rows is None:
            return matrix, values
        return matrix[rows], values and values.take(spans(matrix.indptr, rows)[0])

    def _around(self, rows: np.ndarray) -> tuple[dict[str, np.ndarray], dict[Any, _Links]]:
        """The nodes of each type that these articles' batch holds, and the links among them, renumbered."""
        links: dict[Any, _Links] = {kind: self._rows(kind, rows) for kind in self.links}
        own = {target: unique(links[target][0].indices) for *_, target in self.node_links}
        links |= {relation: self._rows(relation, own[relation[2]]) for relation in self.node_links}
        kept = {ARTICLE: rows}
        columns: dict[Any, np.ndarray] = {}
        for kind in self.links:
            keys = [kind, *(relation for relation in self.node_links if relation[0] == kind)]
            named = [links[key][0].indices for key in keys]
            kept[kind], places = np.unique(np.concatenate(named), return_inverse=True)
            columns |= zip(
                keys,
                np.split(places.astype(np.int32), np.cumsum([*map(len, named[:-1])], dtype=int)),
                strict=True,
            )
        for key, (matrix, values) in links.items():
            source, offsets = key, matrix.indptr
            if key in self.node_links:  # a node that is only a neighbour gets an empty row
                source, _, target = key
                offsets = np.append(offsets[own[target].searchsorted(kept[target])], matrix.nnz)
            links[key] = _ones(columns[key], offsets, len(kept[source])), values
        return kept, links

    def batches(self, rows: np.ndarray | None = None, size: int | None = None) -> Iterator[Batch]:
        """The articles at `rows`, or all of them, in order."""
        size = size or self.batch_size()
        if rows is None and 0 < len(self) <= size:
            yield self.batch()
            return
        rows = np.arange(len(self)) if rows is None else rows
        for start in range(0, len(rows), size):
            yield self.batch(rows[start : start + size])

    def batch_size(self) -> int:
        """All the articles if the graph is small, else as many as keep a batch small."""
        matrices = [*self.links.values(), *self.nodes[ARTICLE].features]
        entries = sum(matrix.size for matrix in matrices)
        if len(self) <= ONE_BATCH_ARTICLES and entries <= ONE_BATCH_ENTRIES:
            return max(len(self), 1)
        batches = max(math.ceil(len(self) / MINI_BATCH_ARTICLES), math.ceil(entries / ONE_BATCH_ENTRIES))
        return math.ceil(len(self) / batches)


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """A graph with the labels of its articles, and their dates as `datetime64[D]` if any has one.

    Like labels, dates travel beside a graph and never reach a batch.
    """

    graph: NewsHIN
    targets: Targets
    dates: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.graph)


def unique(numbers: np.ndarray) -> np.ndarray:
    """`np.unique` by sorting. Its own hash table is many times slower on millions of numbers."""
    return np.unique(numbers, return_counts=True)[0]


def _take(matrix: Matrix, rows: np.ndarray | None) -> Matrix:
    return matrix if rows is None else matrix[rows]


def _ones(columns: np.ndarray, offsets: np.ndarray, width: int) -> scipy.sparse.csr_array:
    entries = np.ones(len(columns), np.float32), columns, offsets.astype(columns.dtype)
    return scipy.sparse.csr_array(entries, shape=(len(offsets) - 1, width))


def _tensor(matrix: Matrix) -> Features:
    if scipy.sparse.issparse(matrix):
        return SparseMatrix(matrix)
    if np.issubdtype(matrix.dtype, np.integer):
        longest = (matrix != PADDING).sum(axis=-1).max(initial=1)
        return torch.tensor(matrix[..., :longest], dtype=torch.int64)
    return torch.from_numpy(matrix)
