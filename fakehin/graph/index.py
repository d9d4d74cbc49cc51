"""Numbering nodes: those of the training articles once, and other articles' nodes against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fakehin.graph.hin import Nodes
from fakehin.plugins.base import State
from fakehin.text.normal_forms import NameKey, name_key

_FEW_LINKS = 100


@dataclass(frozen=True, eq=False)
class NodeIndex:
    """The nodes of one type that training saw, in order of key, so that row order changes nothing.

    `linked` says which of them a training article links to, if some are named only by other nodes.
    """

    keys: list[str]
    names: list[str]
    profiles: list[str]
    name_key: NameKey = name_key
    linked: np.ndarray | None = None

    @classmethod
    def fit(
        cls, links: pl.DataFrame, name_key: NameKey = name_key, others: Sequence[pl.Series] = ()
    ) -> "NodeIndex":
        """A node that rows describe in several ways takes the commonest description.

        `others` are further names of nodes, which no article need link to.
        """
        spellings = links.group_by("name", "profile").len().cast({"len": pl.Int64})
        for names in others:
            unlinked = (
                names.unique().to_frame("name").with_columns(profile=pl.lit(""), len=pl.lit(0, pl.Int64))
            )
            spellings = spellings.vstack(unlinked)
        nodes = (
            spellings.with_columns(key=name_key(pl.col("name")))
            .filter(pl.col("key") != "")
            .sort("key", pl.col("profile") == "", -pl.col("len"), "profile", "name")
            .unique("key", keep="first", maintain_order=True)
        )
        described = (nodes[column].to_list() for column in ("key", "name", "profile"))
        return cls(*described, name_key, (nodes["len"] > 0).to_numpy() if others else None)

    def __len__(self) -> int:
        return len(self.keys)

    def state(self) -> State:
        linked = {} if self.linked is None else {"linked": self.linked}
        return {"keys": self.keys, "names": self.names, "profiles": self.profiles, **linked}

    @cached_property
    def number(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}

    @cached_property
    def _key(self) -> pl.Expr:
        return self.name_key(pl.col("name"))

    def is_linked(self, known: np.ndarray) -> np.ndarray:
        """Whether a training article links to each node, and so has settled what describes it."""
        linked = known >= 0
        if self.linked is not None:
            linked[linked] = self.linked[known[linked]]
        return linked

    def numbers(self, names: pl.Series) -> np.ndarray:
        """The number of each name's node, or -1."""
        distinct, places = _distinct(names.fill_null("").to_frame("name"))
        keys = distinct.select(self._key).to_series().to_list()
        return np.array([self.number.get(key, -1) for key in keys], np.int64)[places]

    def nodes(self, numbers: np.ndarray) -> Nodes:
        """Known nodes, as training described them."""
        return _nodes([(self.keys[at], self.profiles[at]) for at in numbers.tolist()], numbers)

    def place(self, links: pl.DataFrame) -> tuple[Nodes, np.ndarray]:
        """The nodes that `links` name, and each link's place among them, which is -1 for a blank name.

        A training article's node has its stored profile. Any other has the profile in its own row, so two
        rows that describe it differently get a node each, and neither affects the other.
        """
        spellings, spelling_of_link = _distinct(links)
        described = [
            (key, self._profile(key, profile))
            for key, profile in spellings.select(self._key, "profile").iter_rows()
        ]
        nodes = sorted({node for node in described if node[0]})
        position = {node: place for place, node in enumerate(nodes)}
        columns = np.array([position.get(node, -1) for node in described], dtype=np.int32)[spelling_of_link]
        return _nodes(nodes, np.array([self.number.get(key, -1) for key, _ in nodes], np.int64)), columns

    def _profile(self, key: str, told: str) -> str:
        number = self.number.get(key)
        return (
            self.profiles[number]
            if number is not None and (self.linked is None or self.linked[number])
            else told
        )


def keys_of(names: pl.Series, name_key: NameKey) -> pl.Series:
    """Each name's key, which is worked out once for each distinct name."""
    distinct, places = _distinct(names.fill_null("").to_frame("name"))
    return distinct.select(name_key(pl.col("name"))).to_series()[places]


def _nodes(described: list[tuple[str, str]], known: np.ndarray) -> Nodes:
    keys = pl.Series([key for key, _ in described], dtype=pl.String)
    return Nodes(
        keys, pl.Series([f"{key} {profile}".strip() for key, profile in described], dtype=pl.String), known
    )


def _distinct(links: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The names and profiles to look up, and the position among them of each link's."""
    if len(links) <= _FEW_LINKS:
        return links, np.arange(len(links))
    spelling = (
        pl.struct("name", "profile")
        if "profile" in links and (links["profile"] != "").any()
        else pl.col("name")
    )
    first = links.with_row_index("link").select(pl.col("link").first().over(spelling)).to_series().to_numpy()
    is_first = first == np.arange(len(links))
    return links.filter(is_first), (np.cumsum(is_first) - 1)[first]
