"""What the text and the nodes say of an article's label: a sum of terms, each linear in some features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.data.records import ARTICLE
from fakehin.featurizers.identity import Identity
from fakehin.graph.batch import Batch, Edges, Features, as_matrix
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.hgat_plus.crowd import Crowd
from fakehin.models.hgat_plus.ridge import Block
from fakehin.models.inductive import in_table
from fakehin.text.csr import unit_rows, with_values

POOLING = 0.5
"""An article's nodes of one type are summed, and divided by this power of their number."""
MOST_KINDS = 8
"""With more kinds of link than this, a node has no opinion for each, and only their shares count."""


@dataclass(frozen=True, eq=False)
class Term:
    """Features that reach articles from one `source`: their own, or their nodes' by `shares` of each edge.

    `mass` is [articles]: how many times the average features each has, which is 0 if it has no such node.
    With a `hop`, [nodes, neighbours], the features are those of the nodes' neighbours.
    """

    source: str
    aspect: str
    features: Features
    mass: Tensor
    edges: Edges | None = None
    shares: Tensor | None = None
    hop: SparseMatrix | None = None

    @property
    def name(self) -> str:
        """A key of the `trust` option, in which a dot would open a section."""
        return f"{self.source} {self.aspect}".strip().replace(".", " ")

    def opinions(self, weight: Tensor) -> Tensor:
        """[nodes or articles, width]."""
        return self.features @ weight if self.hop is None else self.hop @ (self.features @ weight)

    def message(self, weight: Tensor, average: Tensor) -> Tensor:
        """[articles, width]."""
        sums = self.opinions(weight)
        if self.edges is not None and self.shares is not None:
            sums = self.edges.weighted_product(self.shares, sums)
        return sums - self.mass[:, None] * average

    def block(self) -> Block:
        """The same as a part of the regression."""
        if self.edges is None or self.shares is None:
            return Block(as_matrix(self.features), self.mass.numpy())
        links = _with_values(self.edges, self.shares)
        if self.hop is None:
            return Block(links @ as_matrix(self.features), self.mass.numpy())
        return Block(links, self.mass.numpy(), [self.hop, self.features])


class Opinions(nn.Module):
    """An opinion is a vector of `width` numbers, and is zero for the average node of a type."""

    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        self.schema, self.types = schema, (ARTICLE, *schema.node_types)
        self.crowds = nn.ModuleList(Crowd() for _ in schema.node_types)
        self.weight: Tensor = nn.Buffer(torch.zeros(0, width))
        self.average: Tensor = nn.Buffer(torch.zeros(0, width))

    def forward(self, terms: Sequence[Term]) -> Tensor:
        """[1 + node types, width, articles]."""
        parts = [term.message(weight, average) for term, weight, average in self._learned(terms)]
        return self.by_source(terms, parts, len(terms[0].mass))

    def by_source(self, terms: Sequence[Term], parts: Sequence[Tensor], articles: int) -> Tensor:
        """Add up the terms' messages, each [articles, width]. An untrained model has none."""
        messages = self.weight.new_zeros(len(self.types), self.weight.shape[1], articles)
        for term, part in zip(terms, parts, strict=False):
            messages[self.types.index(term.source)] += part.T
        return messages

    def by_edge(self, terms: Sequence[Term], node_type: str, edges: Edges) -> Tensor:
        """[width, edges]: what each adds to its type's message, leaving out the summary of them all."""
        added = self.weight.new_zeros(len(edges.nodes), self.weight.shape[1])
        for term, weight, average in self._learned(terms):
            if term.source == node_type and term.shares is not None:
                mass = (term.mass / edges.degrees)[edges.articles]
                added += term.shares[:, None] * term.opinions(weight)[edges.nodes] - mass[:, None] * average
        return added.T

    def survey(self, batch: Batch) -> list[Term]:
        """Learn what takes no labels from the whole training graph, and give its terms."""
        for node_type, crowd in self._crowds():
            crowd.fit(batch.edges[node_type], batch.known[node_type])
        return self.terms(batch)

    def adopt(self, weights: list[Tensor], averages: list[Tensor]) -> None:
        self.weight, self.average = torch.cat(weights), torch.stack(averages)

    def terms(self, batch: Batch) -> list[Term]:
        spaces, ones = self.schema.features[ARTICLE], torch.ones(len(batch), device=batch.device)
        terms = [
            Term(ARTICLE, _aspect(space.reads), features, ones)
            for space, features in zip(spaces, batch.features[ARTICLE], strict=True)
        ]
        for node_type, crowd in self._crowds():
            terms += [*self._of_nodes(batch, node_type), *_of_crowd(batch, node_type, crowd)]
        return terms

    def _crowds(self) -> Iterator[tuple[str, Crowd]]:
        return zip(self.schema.node_types, cast(Iterable[Crowd], self.crowds), strict=True)

    def _of_nodes(self, batch: Batch, node_type: str) -> Iterator[Term]:
        """Their features, again by their links' weights and for each kind of link, and their neighbours'."""
        edges, own = batch.edges[node_type], self._features(batch, node_type)

        def term(aspect: str, features: Features, values: Tensor, hop: SparseMatrix | None = None) -> Term:
            shares = _pooled(edges, values)
            mass = edges.weighted_product(shares, shares.new_ones(edges.shape[1], 1))[:, 0]
            return Term(node_type, aspect, features, mass, edges, shares, hop)

        for aspect, features in own:
            yield term(aspect, features, edges.values)
            if edges.weights is not None:
                yield term("weights", features, _signed_strengths(edges))
            if edges.kinds is not None and 1 < edges.kinds.shape[1] <= MOST_KINDS:
                yield from (term("kinds", features, counts.sign()) for counts in edges.kinds.T)
        for sender, relation, receiver in self.schema.relations:
            if receiver == node_type:
                hop = _hop(batch.node_edges[sender, relation, receiver], loops=sender == receiver)
                for _, features in self._features(batch, sender):
                    yield term("neighbours", features, edges.values, hop)

    def _features(self, batch: Batch, node_type: str) -> list[tuple[str, Features]]:
        """Those of its featurizers, and which node it is."""
        spaces = self.schema.features[node_type]
        found = [(_aspect(s.reads), each) for s, each in zip(spaces, batch.features[node_type], strict=True)]
        if not any(isinstance(space, Identity) for space in spaces):
            identities = in_table(batch.known[node_type], self.schema.sizes[node_type])
            found.append(("", SparseMatrix(identities, batch.device)))
        return found

    def _learned(self, terms: Sequence[Term]) -> Iterator[tuple[Term, Tensor, Tensor]]:
        if len(self.average):
            weights = self.weight.split([term.features.shape[1] for term in terms])
            yield from zip(terms, weights, self.average, strict=True)


def _of_crowd(batch: Batch, node_type: str, crowd: Crowd) -> Iterator[Term]:
    edges, known = batch.edges[node_type], batch.known[node_type]
    if len(crowd.quantiles):
        linked = (edges.degrees > 0).float()
        yield Term(node_type, "summary", crowd.summary(edges, known, batch.known[ARTICLE] >= 0), linked)
    if len(crowd.positions):
        positions, shares = crowd.communities(edges, known)
        placed = ((edges @ positions.abs()).sum(1) > 0).float()
        yield Term(node_type, "communities", positions, placed, edges, shares)


def _hop(links: Edges, loops: bool) -> SparseMatrix:
    """With `loops` a node is its own neighbour too, so its record reaches the nodes that it is linked to."""
    hop = _with_values(links, _signed_strengths(links))
    if loops:
        hop = hop + scipy.sparse.eye_array(hop.shape[0], dtype=np.float32, format="csr")
    return SparseMatrix(unit_rows(hop), links.device)


def _aspect(reads: str) -> str:
    return reads if reads in ("numbers", "vectors") else ""


def _pooled(edges: Edges, values: Tensor) -> Tensor:
    return values if edges.at_most_one else values / edges.degrees[edges.articles] ** POOLING


def _signed_strengths(edges: Edges) -> Tensor:
    return edges.strengths if edges.weights is None else edges.strengths * edges.weights.sign()


def _with_values(edges: Edges, values: Tensor) -> scipy.sparse.csr_array:
    return with_values(edges.to_scipy(), values.numpy(force=True))
