"""Numbering nodes: those of the training articles once, and other articles' nodes against them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from fakehin.graph.hin import Nodes, unique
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
    ) -> tuple["NodeIndex", np.ndarray]:
        """The index, and the number of each link's node. `others` are further names, which no link need have.

        A node that rows describe in several ways takes the commonest description.
        """
        distinct, places = _distinct(links.select("name", "profile"))
        counted = distinct.with_columns(len=np.bincount(places, minlength=len(distinct)))
        spellings = counted.group_by("name", "profile").sum()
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
        keys, spelled, profiles = (nodes[column].to_list() for column in ("key", "name", "profile"))
        index = cls(keys, spelled, profiles, name_key, (nodes["len"] > 0).to_numpy() if others else None)
        return index, index._numbers(distinct)[places]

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
        return self._numbers(distinct)[places]

    def nodes(self, numbers: np.ndarray, others: Sequence[tuple[str, str]] = ()) -> Nodes:
        """Known nodes as training described them, and then `others`, each from its key and its profile."""
        chosen, keys = numbers.tolist(), [key for key, _ in others]
        texts = [self._texts[at] for at in chosen] + [_text(*node) for node in others]
        return Nodes(
            pl.Series([self.keys[at] for at in chosen] + keys, dtype=pl.String),
            pl.Series(texts, dtype=pl.String),
            np.concatenate([numbers, positions(self.number, keys)]),
        )

    def place(self, links: pl.DataFrame) -> tuple[Nodes, np.ndarray]:
        """The nodes that `links` name, and each link's place among them, which is -1 for a blank name.

        A training article's node has its stored profile. Any other has the profile in its own row, so two
        rows that describe it differently get a node each, and neither affects the other.
        """
        spellings, spelling_of_link = _distinct(links)
        keys, profiles = (column.to_list() for column in spellings.select(self._key, "profile"))
        places = positions(self.number, keys)
        settled = self.is_linked(places)
        numbers = unique(places[settled])
        told = [(keys[at], profiles[at]) for at in np.flatnonzero(~settled).tolist()]
        others = sorted({node for node in told if node[0]})
        places[settled] = numbers.searchsorted(places[settled])
        places[~settled] = positions({node: at for at, node in enumerate(others, len(numbers))}, told)
        return self.nodes(numbers, others), places[spelling_of_link]

    def _numbers(self, names: pl.DataFrame) -> np.ndarray:
        return positions(self.number, names.select(self._key).to_series().to_list())

    @cached_property
    def _texts(self) -> list[str]:
        return list(map(_text, self.keys, self.profiles)) if any(self.profiles) else self.keys


def positions(position: Mapping[Any, int], keys: Sequence[Any]) -> np.ndarray:
    """Each key's position, or -1."""
    return np.fromiter(map(position.get, keys, repeat(-1)), np.int64, len(keys))


def keys_of(names: pl.Series, name_key: NameKey) -> pl.Series:
    """Each name's key, which is worked out once for each distinct name."""
    distinct, places = _distinct(names.fill_null("").to_frame("name"))
    return distinct.select(name_key(pl.col("name"))).to_series()[places]


def _text(key: str, profile: str) -> str:
    return f"{key} {profile}".strip()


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
    named = links.select(pl.selectors.by_name("name", "profile", require_all=False))
    return named.filter(is_first), (np.cumsum(is_first) - 1)[first]
