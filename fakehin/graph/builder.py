"""From tables of links to a News-HIN, by what the training articles showed of nodes and links."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, replace

import numpy as np
import polars as pl

from fakehin.data.base import ModelInputs
from fakehin.data.records import ARTICLE, Records, Relation
from fakehin.graph.hin import NewsHIN, Nodes, unique
from fakehin.graph.index import NodeIndex
from fakehin.graph.link_values import LinkSpace
from fakehin.graph.node_attributes import NodeAttributes
from fakehin.graph.node_links import NodeLinks
from fakehin.plugins.base import State
from fakehin.text.normal_forms import NameKey

_BARE = LinkSpace()


class GraphBuilder:
    """The `links` of the records that it is given are the node types', and not just the dataset's."""

    def __init__(self, name_key: NameKey) -> None:
        self.name_key = name_key
        self.indexes: dict[str, NodeIndex] = {}
        self.spaces: dict[str, LinkSpace] = {}
        self.attributes: dict[str, NodeAttributes] = {}
        self.node_links: list[NodeLinks] = []

    def fit(self, records: Records, attributed: Mapping[str, Collection[str]]) -> NewsHIN:
        """The training graph, which has every known node in order, and every link between nodes.

        `attributed` says of each type that is to keep any attributes whether "numbers" or "vectors".
        """
        if ARTICLE in attributed:
            self.attributes[ARTICLE] = NodeAttributes.of_articles(records.attributes).only(
                attributed[ARTICLE]
            )
        graph = self._articles(records, np.arange(len(records)))
        for name, links in records.links.items():
            index, numbers = NodeIndex.fit(links, self.name_key, list(_named(records, name)))
            self.indexes[name] = index
            if (space := LinkSpace.fit(links)).dim:
                self.spaces[name] = space
            if name in attributed:
                attributes = NodeAttributes.fit(index, links, records.node_attributes.get(name))
                self.attributes[name] = attributes.only(attributed[name])
            nodes = self._described(name, index.nodes(np.arange(len(index))))
            graph = self._linked(graph, name, nodes, links, numbers)
        self.node_links = [NodeLinks.fit(*each, self.indexes) for each in records.node_links.items()]
        for stored in self.relations().values():
            graph = graph.with_relation(stored.relation, *stored.whole())
        return graph

    def build(self, records: Records) -> NewsHIN:
        """The graph of other articles: their own nodes, and those nodes' neighbours."""
        graph = self._articles(records, np.full(len(records), -1))
        for name, links in records.links.items():
            index = self.indexes[name]
            nodes, columns = index.place(links)
            if attributes := self.attributes.get(name):
                nodes = attributes.describe(nodes, index, records.node_attributes.get(name))
                nodes, columns = attributes.add_told(nodes, index, links, columns)
            graph = self._linked(graph, name, nodes, links, columns)
        return self._with_neighbours(graph, records) if self.node_links else graph

    def relations(self) -> dict[Relation, NodeLinks]:
        """Each relation, and each in reverse."""
        return {each.relation: each for stored in self.node_links for each in (stored, stored.reversed)}

    def link_spaces(self) -> dict[str | Relation, LinkSpace]:
        spaces: dict[str | Relation, LinkSpace] = {
            name: self.spaces.get(name, _BARE) for name in self.indexes
        }
        return spaces | {relation: stored.space for relation, stored in self.relations().items()}

    def state(self) -> dict[str, State]:
        return {
            **{f"index/{name}": index.state() for name, index in self.indexes.items()},
            **{f"link_space/{name}": asdict(space) for name, space in self.spaces.items()},
            **{f"attributes/{name}": kept.state() for name, kept in self.attributes.items()},
            **{f"node_links/{place}": stored.state() for place, stored in enumerate(self.node_links)},
        }

    def load_state(self, states: Mapping[str, State], node_types: Collection[str]) -> None:
        def parts(prefix: str) -> Iterator[tuple[str, State]]:
            return ((name.removeprefix(prefix), of) for name, of in states.items() if name.startswith(prefix))

        self.indexes = {
            name: NodeIndex(**states[f"index/{name}"], name_key=self.name_key) for name in node_types
        }
        self.spaces = {name: LinkSpace(**state) for name, state in parts("link_space/")}
        self.attributes = {name: NodeAttributes.from_state(state) for name, state in parts("attributes/")}
        self.node_links = [NodeLinks.from_state(state) for _, state in parts("node_links/")]

    def _articles(self, records: Records, known: np.ndarray) -> NewsHIN:
        texts, kept = records.articles["text"], self.attributes.get(ARTICLE)
        attributes = kept.conform(records.attributes, len(records)) if kept else {}
        return NewsHIN({ARTICLE: Nodes(texts, texts, known, attributes=attributes)}, {})

    def _described(self, name: str, nodes: Nodes, table: pl.DataFrame | None = None) -> Nodes:
        kept = self.attributes.get(name)
        return kept.describe(nodes, self.indexes[name], table) if kept else nodes

    def _linked(
        self, graph: NewsHIN, name: str, nodes: Nodes, links: pl.DataFrame, columns: np.ndarray
    ) -> NewsHIN:
        matrix, values = self.spaces.get(name, _BARE).merge(links, columns, (len(graph), len(nodes)))
        link_values = {**graph.link_values, name: values} if values else graph.link_values
        return NewsHIN({**graph.nodes, name: nodes}, {**graph.links, name: matrix}, link_values)

    def _with_neighbours(self, graph: NewsHIN, records: Records) -> NewsHIN:
        """Only the articles' own nodes receive links, so no article reaches another's in two hops."""
        found = {}
        for stored in self.node_links:
            told = records.node_links.get(stored.relation)
            back = None if told is None else told.rename({"source": "target", "target": "source"})
            for each, table in ((stored, told), (stored.reversed, back)):
                found[each.relation] = each.into(graph.nodes[each.relation[2]], table, self.indexes)
        nodes, links, places = dict(graph.nodes), dict(graph.links), {}
        for name, index in self.indexes.items():
            sources = [table["source"].to_numpy() for relation, table in found.items() if relation[0] == name]
            if not sources:
                continue
            # A node that no training article has may be described by its row, so a neighbour gets another.
            own = np.flatnonzero(index.is_linked(nodes[name].known))
            further = np.setdiff1d(unique(np.concatenate(sources)), nodes[name].known[own], True)
            places[name] = np.empty(len(index), np.int64)  # of the known nodes that send
            places[name][nodes[name].known[own]] = own
            places[name][further] = len(nodes[name]) + np.arange(len(further))
            added = self._described(name, index.nodes(further), records.node_attributes.get(name))
            nodes[name] = nodes[name].joined(added)
            links[name].resize(len(graph), len(nodes[name]))
        graph = replace(graph, nodes=nodes, links=links)
        for relation, stored in self.relations().items():
            columns = places[relation[0]][found[relation]["source"].to_numpy()]
            shape = len(nodes[relation[2]]), len(nodes[relation[0]])
            graph = graph.with_relation(relation, *stored.space.merge(found[relation], columns, shape))
        return graph


def model_inputs(builders: Iterable[GraphBuilder]) -> ModelInputs:
    """All that any of them reads."""
    attributes: dict[str, dict[str, pl.DataType]] = {}
    link_values: dict[str, list[str]] = {}
    for builder in builders:
        for name, kept in builder.attributes.items():
            attributes.setdefault(name, {}).update(kept.types)
        for name, space in builder.spaces.items():
            has = {"weight": space.weighted, "kind": space.kinds, "time": space.timed}
            link_values[name] = [value for value in has if has[value] or value in link_values.get(name, ())]
    return ModelInputs(attributes, link_values)


def _named(records: Records, node_type: str) -> Iterator[pl.Series]:
    """The names that links between nodes give to nodes of a type."""
    for (source, _, target), links in records.node_links.items():
        yield from (links[end] for end, of in (("source", source), ("target", target)) if of == node_type)
