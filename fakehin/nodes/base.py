"""The contract of a node type plugin."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, ClassVar

import polars as pl

from fakehin.data.base import FeaturizerChoice
from fakehin.data.records import Node, Record, Records, Relation, link_table
from fakehin.plugins.base import Plugin


class NodeType(Plugin):
    """Finds the nodes that an article links to. Write `nodes`, or `links` to work on columns.

    Only `fit` sees labels, and only those of training articles. Nothing here sees ids.
    """

    featurizer: FeaturizerChoice = "identity"
    gives: ClassVar[Collection[str]] = ()
    """What it gives besides names: weights, kinds, times, numbers, vectors and node_links."""

    def __init__(self, name: str, options: Any = None) -> None:
        super().__init__(options)
        self.name = name

    def nodes(self, record: Record) -> Iterable[Node | str]:
        raise NotImplementedError

    def links(self, records: Records) -> pl.DataFrame:
        """The links of many articles: the columns row, name and profile, and any that `gives` calls for."""
        return link_table(self.nodes(record) for record in records)

    def node_links(self, records: Records) -> Mapping[Relation, Any]:
        """Links between nodes, as `Records.with_nodes` takes them. It is asked once, after `fit`."""
        return {}

    def columns(self, records: Records) -> list[str]:
        """Which of `records.columns` it may read. A change to one of those is a change to the data."""
        return records.columns.columns

    def fit(self, records: Records) -> pl.DataFrame | None:
        """Learn from the training articles.

        A type that learns from labels returns these articles' own links, cross-fitted, so that none
        depends on the label of its article.
        """
        return None
