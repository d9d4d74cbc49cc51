"""From records to a featurized News-HIN, with everything fitted on the training articles alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
import torch

from fakehin import console
from fakehin.config import Choice, Config
from fakehin.data.labels import Task
from fakehin.data.records import ARTICLE, LINK_VALUES, Records
from fakehin.errors import UserError, listing
from fakehin.featurizers.base import Featurizer
from fakehin.graph.builder import GraphBuilder
from fakehin.graph.hin import Matrix, NewsHIN, Nodes
from fakehin.graph.index import NodeIndex
from fakehin.graph.schema import Schema
from fakehin.nodes.base import NodeType
from fakehin.nodes.blinding import blinded, harmless_columns
from fakehin.nodes.linked import Linked
from fakehin.plugins import registry
from fakehin.plugins.base import State
from fakehin.text.normal_forms import NAME_KEYS


class Pipeline:
    """The node types and featurizers that a resolved config names, and what they have learned: `states`."""

    def __init__(self, config: Config, states: Mapping[str, State] | None = None) -> None:
        self.config, self.name_key = config, NAME_KEYS[config.text_version]
        self.node_types: dict[str, NodeType] = {}
        self.featurizers = {ARTICLE: _create_featurizers(config.featurizer, config.text_version)}
        for name, choice in config.nodes.items():
            if choice is not None:
                self.node_types[name] = registry.create("node_type", choice, name)
                self.featurizers[name] = _create_featurizers(choice.featurizer, config.text_version)
        self.builder = GraphBuilder(self.name_key)
        self._stored_tables: dict[Any, pl.DataFrame] = {}
        self.training_articles = 0
        self.columns: list[str] | None = None  # a checkpoint of format 1 does not say
        if states:
            self._load_state(states)

    def __reduce__(self) -> Any:
        return Pipeline, (self.config, self.state())  # a plugin need not be picklable, but its state is

    def fit(self, records: Records) -> NewsHIN:
        """Learn from the training articles, and return their graph."""
        readers = [each for each in self.node_types.values() if not isinstance(each, Linked)]
        named = [
            name
            for each in readers
            if type(each).columns is not NodeType.columns
            for name in each.columns(records)
        ]
        self.columns = harmless_columns(records, named) if readers else []
        labelled = blinded(records, self.config.data, self.columns)
        blind, links = labelled.without("label"), {}
        for name, node_type in self.node_types.items():
            cross_fitted = node_type.fit(labelled)
            links[name] = node_type.links(blind) if cross_fitted is None else cross_fitted
            if "node_links" in node_type.gives:
                records = records.with_nodes(links=node_type.node_links(blind))
        self.training_articles = len(records)
        self._stored_tables = {**records.node_attributes, **records.node_links}
        attributed = {
            name: read
            for name, of in self.featurizers.items()
            if (read := {each.reads for each in of if _reads_attributes(each)})
        }
        return self._featurize(self.builder.fit(self._readable(records, links), attributed), fit=True)

    def transform(self, records: Records) -> NewsHIN:
        """The graph of articles that are not in the training graph."""
        blind = blinded(records, self.config.data, self.columns).without("label")
        links = {name: node_type.links(blind) for name, node_type in self.node_types.items()}
        attributes, between = self._new(records.node_attributes), self._new(records.node_links)
        return self._featurize(
            self.builder.build(replace(records, links=links, node_attributes=attributes, node_links=between))
        )

    @property
    def indexes(self) -> dict[str, NodeIndex]:
        return self.builder.indexes

    def to(self, device: torch.device) -> "Pipeline":
        """Let the featurizers compute on `device`."""
        for featurizers in self.featurizers.values():
            for featurizer in featurizers:
                featurizer.device = device
        return self

    def schema(self, task: Task) -> Schema:
        sizes = {ARTICLE: self.training_articles} | {name: len(index) for name, index in self.indexes.items()}
        return Schema(task, tuple(self.node_types), self.featurizers, sizes, self.builder.link_spaces())

    def state(self) -> dict[str, State]:
        """The state of each part, by the part's name."""
        return {
            "graph": {"articles": self.training_articles},
            **({} if self.columns is None else {"columns": {"names": self.columns}}),
            **self.builder.state(),
            **{name: part.state() for name, part in self._plugins()},
        }

    def _load_state(self, states: Mapping[str, State]) -> None:
        self.training_articles = states["graph"]["articles"]
        self.columns = states.get("columns", {}).get("names")
        self.builder.load_state(states, self.node_types)
        for name, part in self._plugins():
            part.load_state(states[name])

    def _plugins(self) -> Iterator[tuple[str, Any]]:
        for name, node_type in self.node_types.items():
            yield f"node_type/{name}", node_type
        for name, featurizers in self.featurizers.items():
            for position, featurizer in enumerate(featurizers):
                yield f"featurizer/{position}/{name}", featurizer

    def _new(self, tables: Mapping[Any, pl.DataFrame]) -> dict[Any, pl.DataFrame]:
        """Held-out rows come with the very tables that training stored, which need no second reading."""
        return {key: table for key, table in tables.items() if self._stored_tables.get(key) is not table}

    def _readable(self, records: Records, links: Mapping[str, pl.DataFrame]) -> Records:
        """The records with the node types' links, less whatever the config does not read."""

        def reads(what: str) -> bool:
            return self.config.reads is None or what in self.config.reads

        kept = {}
        for name, table in links.items():
            gives = self.node_types[name].gives
            if undeclared := [
                f"{value}s" for value in LINK_VALUES if value in table and f"{value}s" not in gives
            ]:
                console.warn(
                    f"The node type {name} must name {listing(undeclared)} in `gives` for any to be read."
                )
            unread = [value for value in LINK_VALUES if f"{value}s" not in gives or not reads(f"{value}s")]
            kept[name] = table.drop(unread, strict=False)
        between = {
            relation: table if reads("weights") else table.drop("weight", strict=False)
            for relation, table in records.node_links.items()
            if reads("node_links") and {relation[0], relation[2]} <= links.keys()
        }
        return replace(records, links=kept, node_links=between)

    def _featurize(self, graph: NewsHIN, fit: bool = False) -> NewsHIN:
        nodes = {}
        for name, of in graph.nodes.items():
            features = [self._features(featurizer, name, of, fit) for featurizer in self.featurizers[name]]
            nodes[name] = Nodes(of.keys, of.texts, of.known, features)
        return replace(graph, nodes=nodes)

    def _features(self, featurizer: Featurizer, name: str, nodes: Nodes, fit: bool) -> Matrix:
        given, reads_texts = _input(featurizer, nodes), not _reads_attributes(featurizer)
        if fit and reads_texts and given:
            return _checked(featurizer, featurizer.fit_transform(given), len(nodes))
        if fit:
            featurizer.fit(given if reads_texts else self._training_attributes(featurizer, name, given))
        if reads_texts and not given:  # many libraries refuse an empty list
            return _checked(featurizer, featurizer.transform([""]), 1)[:0]
        return _checked(featurizer, featurizer.transform(given), len(nodes))

    def _training_attributes(self, featurizer: Featurizer, name: str, given: dict[str, np.ndarray]) -> Any:
        if not given:
            raise UserError(f"The data gives no {featurizer.reads} for {name}, so leave that featurizer out.")
        linked = self.indexes[name].linked if name != ARTICLE else None
        if linked is None or not linked.any():
            return given
        return {column: values[linked] for column, values in given.items()}  # the training rows' own nodes


def _create_featurizers(choices: Sequence[Choice] | None, text_version: int) -> list[Featurizer]:
    featurizers = [registry.create("featurizer", choice) for choice in choices or ()]
    for featurizer in featurizers:
        featurizer.text_version = text_version
    return featurizers


def _reads_attributes(featurizer: Featurizer) -> bool:
    return featurizer.reads in ("numbers", "vectors")


def _input(featurizer: Featurizer, nodes: Nodes) -> Any:
    if _reads_attributes(featurizer):
        dimensions = 1 if featurizer.reads == "numbers" else 2
        return {name: values for name, values in nodes.attributes.items() if values.ndim == dimensions}
    return (nodes.keys if featurizer.reads == "keys" else nodes.texts).to_list()


def _checked(featurizer: Featurizer, features: Matrix, rows: int) -> Matrix:
    if featurizer.kind == "sparse":
        features = scipy.sparse.csr_array(features, dtype=np.float32)
    else:
        features = np.asarray(features, dtype=np.int32 if featurizer.kind == "tokens" else np.float32)
    if featurizer.kind != "tokens" and features.shape != (rows, featurizer.dim):
        raise UserError(
            f"The featurizer {type(featurizer).__name__} gave features of shape {features.shape} "
            f"for {rows} texts, though its `dim` is {featurizer.dim}."
        )
    return features
