"""Which rows must stay together, and dealing such groups into stratified folds.

Groups are numbered by their content, never by their position, so the order of the rows changes nothing.
"""

import zlib
from collections.abc import Callable

import numpy as np
import polars as pl

from fakehin.text.copies import connected, near_copies
from fakehin.text.normal_forms import text_key

_PART_ROWS = 50_000
_HEAVY = 0.01  # a group with more than this share of a fold's rows is placed by itself


def numbered(values: pl.Series | np.ndarray, key: Callable[[pl.Expr], pl.Expr] = lambda v: v) -> np.ndarray:
    """The position of each value's key among the sorted distinct keys."""
    if isinstance(values, np.ndarray):
        return np.unique(values, return_inverse=True)[1]
    distinct = values.unique()
    positions = pl.select(key(pl.lit(distinct)).rank("dense") - 1).to_series()
    return values.replace_strict(distinct, positions, return_dtype=pl.Int64).to_numpy()


def text_groups(articles: pl.DataFrame) -> np.ndarray:
    """A number for each article, shared by copies and near copies. Some numbers may go unused."""
    return merged(exact_groups(articles), near_copies(articles["text"]))


def story_groups(articles: pl.DataFrame) -> np.ndarray:
    """As `text_groups`, but rewordings share a number too. No encoder is used, so all models get the same."""
    from fakehin.text.stories import stories

    return merged(exact_groups(articles), stories(articles["text"]))


def merged(groups: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Join the groups that `others` tie together, under the highest of their numbers.

    The rest keep theirs, so that joining a few groups moves few rows to another fold.
    """
    count = groups.max() + 1
    joined = connected(groups, count + others, count + others.max() + 1)[groups]
    highest = np.zeros(joined.max() + 1, np.int64)
    np.maximum.at(highest, joined, groups)
    return highest[joined]


def exact_groups(articles: pl.DataFrame) -> np.ndarray:
    """A number for each article, shared by texts that differ only in letter case and spacing.

    An empty text is like no other.
    """
    parts = articles.select("id", "text").iter_slices(_PART_ROWS)
    digests, empty = (np.concatenate(column) for column in zip(*map(_digests, parts), strict=True))
    digests[empty] += pl.Series(digests[empty]).rank("ordinal").to_numpy()  # ids may repeat
    return numbered(digests)


def _digests(articles: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """64 bits of each text, or of the id where the text is empty; and where it is."""
    bare = articles.select(text_key(pl.col("text"))).to_series()
    empty = bare == ""
    keys = bare.zip_with(~empty, " " + articles["id"]).cast(pl.Binary)
    # The CRC sets the order, which must not change with polars' version as its hash may.
    order = np.fromiter(map(zlib.crc32, keys.to_list()), np.uint64, len(keys))
    return order << 32 | keys.hash().to_numpy() >> 32, empty.to_numpy()


def deal(groups: np.ndarray, strata: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Give each item a place in [0, folds), the same for all of a group. Both inputs are numbered from 0.

    A place's whole part is its fold, and folds are as alike in size and strata as the groups allow.
    Strata are spread evenly within a fold too, so any stretch of places is a stratified sample.
    """
    rng = np.random.default_rng(seed)
    sizes = np.bincount(groups)
    shuffled = rng.permutation(len(sizes))
    shuffled = shuffled[sizes[shuffled] > 0]
    stratum = _commonest(groups, strata)
    fold = np.full(len(sizes), -1)

    room = _quotas(strata, folds)[:, rng.permutation(folds)]
    heavy = shuffled[sizes[shuffled] > max(1, _HEAVY * len(groups) / folds)]
    counts = _counts(heavy, groups, strata)
    for index in np.argsort(-sizes[heavy], kind="stable"):
        fold[heavy[index]] = roomiest = np.argmax(counts[index] @ room)
        room[:, roomiest] -= counts[index]

    light = shuffled[fold[shuffled] < 0]
    for one in np.unique(stratum[light]):
        members = light[stratum[light] == one]
        ends = np.cumsum(room[one].clip(0))
        middles = np.cumsum(sizes[members]) - sizes[members] / 2
        fold[members] = np.searchsorted(ends, middles * ends[-1] / sizes[members].sum())

    for empty in np.flatnonzero(np.bincount(fold[shuffled], minlength=folds) == 0):  # a few large groups only
        crowded = shuffled[fold[shuffled] == np.bincount(fold[shuffled]).argmax()]
        fold[crowded[sizes[crowded].argmin()]] = empty

    size, cell = pl.col("size"), pl.col("cell")
    table = pl.DataFrame({"size": sizes[shuffled], "cell": (stratum * folds + fold)[shuffled]})
    within = np.empty(len(sizes))
    within[shuffled] = table.select(((size.cum_sum() - size / 2) / size.sum()).over(cell)).to_series()
    return (fold + within)[groups]


def _quotas(strata: np.ndarray, folds: int) -> np.ndarray:
    """How many items of each stratum each fold would get, if they were dealt one by one."""
    ends = np.concatenate([[0], np.cumsum(np.bincount(strata))])
    return np.diff((ends[:, None] + np.arange(folds)) // folds, axis=0)


def _commonest(groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The stratum to which most of each group belongs."""
    width = strata.max() + 1
    cells, counts = np.unique(groups * width + strata, return_counts=True)
    order = np.lexsort((counts, cells // width))
    last = np.flatnonzero(np.diff(cells[order] // width, append=-1))
    commonest = np.zeros(groups.max() + 1, np.int64)
    commonest[cells[order][last] // width] = cells[order][last] % width
    return commonest


def _counts(chosen: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """How many items of each stratum each chosen group has."""
    position = np.full(groups.max() + 1, -1)
    position[chosen] = np.arange(len(chosen))
    inside = position[groups] >= 0
    counts = np.zeros((len(chosen), strata.max() + 1), dtype=np.int64)
    np.add.at(counts, (position[groups[inside]], strata[inside]), 1)
    return counts
