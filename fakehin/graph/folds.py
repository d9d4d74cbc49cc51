"""Which rows must stay together, and dealing such groups into stratified folds.

Groups are numbered by their content, never by their position, so the order of the rows changes nothing.
"""

import numpy as np
import polars as pl

_HEAVY = 0.01  # a group with more than this share of a fold's rows is placed by itself


def text_key(text: pl.Expr) -> pl.Expr:
    """What identical texts have in common: all but letter case and spacing."""
    return text.str.to_lowercase().str.replace_all(r"\s+", "")


def numbered(values: pl.Series) -> np.ndarray:
    """Each value's position among the sorted distinct values."""
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def text_groups(articles: pl.DataFrame) -> np.ndarray:
    """A number for each article, shared by those with identical texts. An empty text is like no other."""
    keys = articles.select(text_key(pl.col("text"))).to_series()
    groups = numbered(keys)
    empty = (keys == "").to_numpy()
    if not empty.any():
        return groups
    groups += empty.sum() - 1
    groups[empty] = articles["id"].filter(empty).rank("ordinal").to_numpy() - 1
    return groups


def deal(groups: np.ndarray, strata: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Give each item a place in [0, folds), the same for all of a group. Both inputs are numbered from 0.

    A place's whole part is its fold, and folds are as alike in size and strata as the groups allow.
    Strata are spread evenly within a fold too, so any stretch of places is a stratified sample.
    """
    rng = np.random.default_rng(seed)
    sizes = np.bincount(groups)
    shuffled = rng.permutation(len(sizes))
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
    return cells[order][last] % width


def _counts(chosen: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """How many items of each stratum each chosen group has."""
    position = np.full(groups.max() + 1, -1)
    position[chosen] = np.arange(len(chosen))
    inside = position[groups] >= 0
    counts = np.zeros((len(chosen), strata.max() + 1), dtype=np.int64)
    np.add.at(counts, (position[groups[inside]], strata[inside]), 1)
    return counts
