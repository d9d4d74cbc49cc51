"""From records to a featurized News-HIN, with everything fitted on the training articles alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
import torch

from fakehin.config import Choice, Config
from fakehin.data.labels import Task
from fakehin.data.records import ARTICLE, Records
from fakehin.errors import UserError
from fakehin.featurizers.base import Featurizer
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
        self.indexes: dict[str, NodeIndex] = {}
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
            self.indexes[name] = NodeIndex.fit(links[name], self.name_key)
        self.training_articles = len(records)
        return self._featurize(self._connect(records, links, np.arange(len(records))), fit=True)

    def transform(self, records: Records) -> NewsHIN:
        """The graph of articles that are not in the training graph."""
        blind = blinded(records, self.config.data, self.columns).without("label")
        links = {name: node_type.links(blind) for name, node_type in self.node_types.items()}
        return self._featurize(self._connect(records, links, np.full(len(records), -1)))

    def to(self, device: torch.device) -> "Pipeline":
        """Let the featurizers compute on `device`."""
        for featurizers in self.featurizers.values():
            for featurizer in featurizers:
                featurizer.device = device
        return self

    def schema(self, task: Task) -> Schema:
        sizes = {ARTICLE: self.training_articles} | {name: len(index) for name, index in self.indexes.items()}
        return Schema(task, tuple(self.node_types), self.featurizers, sizes)

    def state(self) -> dict[str, State]:
        """The state of each part, by the part's name."""
        return {
            "graph": {"articles": self.training_articles},
            **({} if self.columns is None else {"columns": {"names": self.columns}}),
            **{f"index/{name}": index.state() for name, index in self.indexes.items()},
            **{name: part.state() for name, part in self._plugins()},
        }

    def _load_state(self, states: Mapping[str, State]) -> None:
        self.training_articles = states["graph"]["articles"]
        self.columns = states.get("columns", {}).get("names")
        self.indexes = {
            name: NodeIndex(**states[f"index/{name}"], name_key=self.name_key) for name in self.node_types
        }
        for name, part in self._plugins():
            part.load_state(states[name])

    def _plugins(self) -> Iterator[tuple[str, Any]]:
        for name, node_type in self.node_types.items():
            yield f"node_type/{name}", node_type
        for name, featurizers in self.featurizers.items():
            for position, featurizer in enumerate(featurizers):
                yield f"featurizer/{position}/{name}", featurizer

    def _connect(self, records: Records, links: Mapping[str, pl.DataFrame], known: np.ndarray) -> NewsHIN:
        texts = records.articles["text"]
        nodes, matrices = {ARTICLE: Nodes(texts, texts, known)}, {}
        for name, table in links.items():
            nodes[name], matrices[name] = self.indexes[name].connect(table, len(records))
        return NewsHIN(nodes, matrices)

    def _featurize(self, graph: NewsHIN, fit: bool = False) -> NewsHIN:
        nodes = {
            name: replace(
                of, features=[_features(featurizer, of, fit) for featurizer in self.featurizers[name]]
            )
            for name, of in graph.nodes.items()
        }
        return replace(graph, nodes=nodes)


def _create_featurizers(choices: Sequence[Choice] | None, text_version: int) -> list[Featurizer]:
    featurizers = [registry.create("featurizer", choice) for choice in choices or ()]
    for featurizer in featurizers:
        featurizer.text_version = text_version
    return featurizers


def _features(featurizer: Featurizer, nodes: Nodes, fit: bool) -> Matrix:
    texts = (nodes.keys if featurizer.reads == "keys" else nodes.texts).to_list()
    if fit:
        featurizer.fit(texts)
    if not texts:  # many libraries refuse an empty list, so take none of the rows of one text
        return _checked(featurizer, [""])[:0]
    return _checked(featurizer, texts)


def _checked(featurizer: Featurizer, texts: list[str]) -> Matrix:
    features = featurizer.transform(texts)
    if featurizer.kind == "sparse":
        features = scipy.sparse.csr_array(features, dtype=np.float32)
    else:
        features = np.asarray(features, dtype=np.int32 if featurizer.kind == "tokens" else np.float32)
    if featurizer.kind != "tokens" and features.shape != (len(texts), featurizer.dim):
        raise UserError(
            f"The featurizer {type(featurizer).__name__} gave features of shape {features.shape} "
            f"for {len(texts)} texts, though its `dim` is {featurizer.dim}."
        )
    return features
