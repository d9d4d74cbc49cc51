"""Links between nodes: kept whole from training, and looked up around the nodes of other articles."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.data.records import Relation, spans
from fakehin.graph.hin import Nodes
from fakehin.graph.index import NodeIndex, keys_of
from fakehin.graph.link_values import LinkSpace, LinkValues
from fakehin.plugins.base import State
from fakehin.text.csr import with_values


def reversed_relation(relation: Relation) -> Relation:
    """As PyG's `ToUndirected` names it."""
    source, name, target = relation
    return target, f"rev_{name}", source


@dataclass(frozen=True, eq=False)
class NodeLinks:
    """One relation's links as a matrix, [targets, sources], of their weights or of ones."""

    relation: Relation
    matrix: scipy.sparse.csr_array
    space: LinkSpace

    @classmethod
    def fit(cls, relation: Relation, table: pl.DataFrame, indexes: Mapping[str, NodeIndex]) -> "NodeLinks":
        sources, targets = indexes[relation[0]], indexes[relation[2]]
        links = table.with_columns(row=targets.numbers(table["target"])).filter(pl.col("row") >= 0)
        space = LinkSpace.fit(links)
        matrix, values = space.merge(links, sources.numbers(links["source"]), (len(targets), len(sources)))
        if values:
            matrix.data = values.weights
        return cls(relation, matrix, space)

    def state(self) -> State:
        matrix = self.matrix
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        return {"relation": self.relation, "shape": matrix.shape, "space": asdict(self.space), **arrays}

    @classmethod
    def from_state(cls, state: State) -> "NodeLinks":
        matrix = scipy.sparse.csr_array((state["data"], state["indices"], state["indptr"]), state["shape"])
        return cls(tuple(state["relation"]), matrix, LinkSpace(**state["space"]))

    @cached_property
    def reversed(self) -> "NodeLinks":
        return NodeLinks(reversed_relation(self.relation), self.matrix.T.tocsr(), self.space)

    def whole(self) -> tuple[scipy.sparse.csr_array, LinkValues | None]:
        """All the links, as a matrix of ones and its values."""
        matrix = self.matrix
        ones = with_values(matrix, np.ones(matrix.nnz, np.float32))
        return ones, LinkValues(self.space, matrix.data, None, None) if self.space.weighted else None

    def into(self, nodes: Nodes, told: pl.DataFrame | None, indexes: Mapping[str, NodeIndex]) -> pl.DataFrame:
        """The links into `nodes`: `row` is a place among them, and `source` is a known node's number.

        An unseen node has those of the links `told` that come from known nodes. No known node gains any.
        """
        known, unseen = np.flatnonzero(nodes.known >= 0), np.flatnonzero(nodes.known < 0)
        entries, counts = spans(self.matrix.indptr, nodes.known[known])
        sources, weights = self.matrix.indices[entries].astype(np.int64), self.matrix.data[entries]
        links = pl.DataFrame({"row": np.repeat(known, counts), "source": sources, "weight": weights})
        if told is None or not len(unseen):
            return links
        source_index, target_index = indexes[self.relation[0]], indexes[self.relation[2]]
        told = told.with_columns(target=keys_of(told["target"], target_index.name_key))
        told = told.join(
            pl.DataFrame({"row": unseen, "target": nodes.keys[unseen]}), on="target", maintain_order="left"
        )
        told = told.with_columns(source=source_index.numbers(told["source"])).filter(pl.col("source") >= 0)
        return pl.concat([links, told.drop("target")], how="diagonal_relaxed")
