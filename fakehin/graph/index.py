"""Numbering nodes: those of the training articles once, and other articles' nodes against them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.graph.hin import Nodes
from fakehin.plugins.base import State
from fakehin.text.normal_forms import NameKey, name_key

_FEW_LINKS = 100


@dataclass(frozen=True, eq=False)
class NodeIndex:
    """The nodes of one type that training saw, in order of key, so that row order changes nothing."""

    keys: list[str]
    names: list[str]
    profiles: list[str]
    name_key: NameKey = name_key

    @classmethod
    def fit(cls, links: pl.DataFrame, name_key: NameKey = name_key) -> "NodeIndex":
        """A node that rows describe in several ways takes the commonest description."""
        spellings = links.group_by("name", "profile").len().with_columns(key=name_key(pl.col("name")))
        nodes = (
            spellings.filter(pl.col("key") != "")
            .sort("key", pl.col("profile") == "", -pl.col("len").cast(pl.Int64), "profile", "name")
            .unique("key", keep="first", maintain_order=True)
        )
        return cls(nodes["key"].to_list(), nodes["name"].to_list(), nodes["profile"].to_list(), name_key)

    def __len__(self) -> int:
        return len(self.keys)

    def state(self) -> State:
        return {"keys": self.keys, "names": self.names, "profiles": self.profiles}

    @cached_property
    def number(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}

    @cached_property
    def _key(self) -> pl.Expr:
        return self.name_key(pl.col("name"))

    def connect(self, links: pl.DataFrame, articles: int) -> tuple[Nodes, scipy.sparse.csr_array]:
        """The nodes that `links` name, and the [articles, nodes] matrix of those links.

        A known node has its stored profile. An unseen one has the profile in its own row, so two rows
        that describe it differently get a node each, and neither affects the other.
        """
        spellings, spelling_of_link = _distinct(links)
        described = [
            (key, self.profiles[self.number[key]] if key in self.number else profile)
            for key, profile in spellings.select(self._key, "profile").iter_rows()
        ]
        nodes = sorted({node for node in described if node[0]})
        position = {node: place for place, node in enumerate(nodes)}
        columns = np.array([position.get(node, -1) for node in described], dtype=np.int32)[spelling_of_link]
        named = columns >= 0
        edges = (links["row"].to_numpy()[named].astype(np.int32), columns[named])
        matrix = scipy.sparse.csr_array((np.ones(named.sum(), np.float32), edges), (articles, len(nodes)))
        matrix.data[:] = 1  # a node named twice in one cell is one link
        return Nodes(
            keys=pl.Series([key for key, _ in nodes], dtype=pl.String),
            texts=pl.Series([f"{key} {profile}".strip() for key, profile in nodes], dtype=pl.String),
            known=np.array([self.number.get(key, -1) for key, _ in nodes], dtype=np.int64),
        ), matrix


def _distinct(links: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The names and profiles to look up, and the position among them of each link's."""
    if len(links) <= _FEW_LINKS:
        return links, np.arange(len(links))
    spelling = pl.struct("name", "profile") if (links["profile"] != "").any() else pl.col("name")
    first = links.with_row_index("link").select(pl.col("link").first().over(spelling)).to_series().to_numpy()
    is_first = first == np.arange(len(links))
    return links.filter(is_first), (np.cumsum(is_first) - 1)[first]
