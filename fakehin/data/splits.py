"""Which rows train, validate and test."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fakehin.config import FOLDS, SplitConfig
from fakehin.console import warn
from fakehin.data.folds import deal, numbered, story_groups, text_groups
from fakehin.data.records import Records
from fakehin.errors import UserError, unknown
from fakehin.text.normal_forms import name_key

PARTS = ("train", "val", "test")
BY_STORY = "unseen:story"
_TRAIN, _VAL, _TEST, _NO_PART = range(4)
_FULL_RATIO = (FOLDS - 2) / FOLDS
_LARGEST_CLUSTER = 2 / FOLDS  # of all rows; a larger cluster of linked articles is cut apart


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted positions in the records. A row with no label is in no part."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def resolve_split(records: Records, config: SplitConfig) -> SplitConfig:
    """Fill in what `config` leaves to the data, and refuse what the data cannot support."""
    has_official, has_dates = (records.articles[name].is_not_null().any() for name in ("split", "date"))
    asks_for_folds = config.fold is not None or config.train_ratio is not None
    natural = "official" if has_official else "time" if has_dates else "folds"
    kind = config.kind or ("folds" if asks_for_folds else natural)

    if kind in ("official", "time"):
        if asks_for_folds:
            raise UserError(
                f"--fold and --train-ratio choose among folds, and the {kind} split has none. "
                f"Leave them out, or use --split folds."
            )
        if kind == "official" and not has_official:
            raise UserError("This data has no official split. Use --split folds, or name a split column.")
        if kind == "time" and not has_dates:
            raise UserError("This data has no dates. Name them with --date-column, or use --split folds.")
        return config.model_copy(update={"kind": kind})

    if kind not in ("folds", BY_STORY) and (node_type := kind.removeprefix("unseen:")) not in records.links:
        raise unknown("node type", node_type, [*records.links, "story"])
    defaults = {"kind": kind, "fold": config.fold or 0, "train_ratio": config.train_ratio or _FULL_RATIO}
    return config.model_copy(update=defaults)


def make_split(records: Records, config: SplitConfig) -> Split:
    config = resolve_split(records, config)
    rows = np.flatnonzero(records.articles["label"].is_not_null().to_numpy())
    if not len(rows):
        raise UserError("No row has a label. Name the column of verdicts with --label-column.")
    labelled = records if len(rows) == len(records) else records.take(rows)
    methods = {"official": _official, "time": _by_time, "folds": _by_folds}
    methods |= {} if "story" in records.links else {BY_STORY: _by_story}
    parts = methods.get(str(config.kind), _by_node)(labelled, config)
    return Split(*(rows[parts == part] for part in (_TRAIN, _VAL, _TEST)))


def inner_splits(records: Records, split: Split, k: int, seed: int) -> list[Split]:
    """Cut the training and validation rows into `k` folds, each of which validates once."""
    rows = np.union1d(split.train, split.val)
    folds = _text_places(records.articles[rows], k, seed).astype(int)
    return [Split(rows[folds != fold], rows[folds == fold], split.test) for fold in range(k)]


def with_latest_validating(articles: pl.DataFrame, classes: np.ndarray, seed: int) -> Split:
    """About the newest tenth of these dated rows validates, the rest train, and none test.

    If no day parts them so, or the older rows are all of one class, a random tenth validates.
    """
    dates = _last_seen(articles).to_numpy()
    days, counts = np.unique(dates, return_counts=True)
    newer = 1 - np.cumsum(counts) / counts.sum()
    val = dates > days[np.abs(newer - 1 / FOLDS).argmin()]
    if not 0.5 / FOLDS <= val.mean() <= 3 / FOLDS or not np.ptp(classes[~val]):
        val = _text_places(articles, FOLDS, seed) < 1
    return Split(np.flatnonzero(~val), np.flatnonzero(val), np.empty(0, np.int64))


def _last_seen(articles: pl.DataFrame) -> pl.Series:
    """A repeated text counts as of its last date, so that no training row comes from the future."""
    last_seen = pl.col("date").max().over("group").to_physical()
    return articles.with_columns(group=text_groups(articles)).select(last_seen).to_series()


def _official(records: Records, config: SplitConfig) -> np.ndarray:
    named = records.articles["split"].replace_strict(PARTS, (_TRAIN, _VAL, _TEST), default=_NO_PART)
    parts = named.to_numpy().copy()
    if unassigned := np.count_nonzero(parts == _NO_PART):
        warn(f"{unassigned:,} labelled rows are in no part of the official split, and are left out.")
    train = np.flatnonzero(parts == _TRAIN)
    if len(train) and _TEST in parts and _VAL not in parts:
        parts[train[_text_places(records.articles[train], FOLDS - 1, config.seed) < 1]] = _VAL
    return _complete(parts, "Give rows to each part in the split column, or use --split folds.")


def _by_time(records: Records, config: SplitConfig) -> np.ndarray:
    """The oldest eight tenths train, and the newest tenth tests. A day is never cut in two."""
    dates = _last_seen(records.articles)
    days, counts = np.unique(dates.drop_nulls().to_numpy(), return_counts=True)
    if len(days) < len(PARTS):
        raise UserError(
            f"A split by time needs at least three different dates, and the labelled rows have {len(days)}. "
            f"Use --split folds."
        )
    if undated := dates.null_count():
        warn(f"{undated:,} labelled rows have no date, and are used for training only.")
    share_before = np.cumsum(counts)[:-1] / counts.sum()
    val = np.abs(share_before[:-1] - _FULL_RATIO).argmin()
    test = val + 1 + np.abs(share_before[val + 1 :] - (1 + _FULL_RATIO) / 2).argmin()
    return np.searchsorted(days[[val, test]], dates.fill_null(days[0]).to_numpy())


def _by_folds(records: Records, config: SplitConfig) -> np.ndarray:
    places = _text_places(records.articles, FOLDS, config.seed)
    return _complete(_parts_at(places, config), "Raise --train-ratio, or add rows.")


def _by_story(records: Records, config: SplitConfig) -> np.ndarray:
    """Folds in which no claim is in two parts, even in other words."""
    groups = story_groups(records.articles)
    if (distinct := np.count_nonzero(np.bincount(groups))) < FOLDS:
        raise UserError(
            f"--split {BY_STORY} needs at least {FOLDS} stories, and the labelled rows make {distinct}. "
            "Use --split folds."
        )
    places = deal(groups, numbered(records.articles["label"]), FOLDS, config.seed)
    return _complete(_parts_at(places, config), "Raise --train-ratio, or add rows.")


def _by_node(records: Records, config: SplitConfig) -> np.ndarray:
    """Folds in which no node of one type, and no text, is in two parts."""
    node_type = str(config.kind).removeprefix("unseen:")
    links = records.links[node_type]
    rows, nodes = links["row"].to_numpy(), numbered(links["name"], name_key)
    if (distinct := nodes.max(initial=-1) + 1) < FOLDS:
        raise UserError(
            f"--split {config.kind} needs at least {FOLDS} different {node_type} nodes, "
            f"and the labelled rows have {distinct}. Use --split folds."
        )
    texts, strata = text_groups(records.articles), numbered(records.articles["label"])
    clusters = _clusters(texts, rows, nodes)
    if np.bincount(clusters).max() <= _LARGEST_CLUSTER * len(records):
        parts = _parts_at(deal(clusters, strata, FOLDS, config.seed), config)
    else:
        # Articles with several nodes tie most of the data together. Deal the nodes, and drop the bridges.
        unlinked = np.setdiff1d(np.arange(len(records)), rows)
        rows = np.concatenate([rows, unlinked])
        nodes = numbered(np.concatenate([nodes, distinct + texts[unlinked]]))
        parts = _unanimous(texts, rows, _parts_at(deal(nodes, strata[rows], FOLDS, config.seed), config))
    return _complete(parts, f"The articles share too many {node_type} nodes. Use --split folds.")


def _clusters(texts: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Number the sets of articles that shared nodes and copied texts connect."""
    from scipy.sparse import coo_array, csgraph

    first_node = texts.max() + 1
    size = first_node + nodes.max() + 1
    edges = coo_array((np.ones(len(rows), dtype=bool), (texts[rows], first_node + nodes)), shape=(size, size))
    return csgraph.connected_components(edges, directed=False)[1][texts].astype(np.int64)


def _unanimous(texts: np.ndarray, rows: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Each article's part, if the links of all the articles with its text agree on one."""
    lowest, highest = np.full(texts.max() + 1, _NO_PART), np.full(texts.max() + 1, _TRAIN)
    np.minimum.at(lowest, texts[rows], votes)
    np.maximum.at(highest, texts[rows], votes)
    torn = (lowest != highest)[texts]
    if torn.any():
        warn(f"{torn.sum():,} articles share nodes or texts with two parts of the split, and are left out.")
    return np.where(torn, _NO_PART, lowest[texts])


def _text_places(articles: pl.DataFrame, folds: int, seed: int) -> np.ndarray:
    groups = text_groups(articles)
    if (distinct := np.count_nonzero(np.bincount(groups))) < folds:
        raise UserError(
            f"Too few rows: {folds} folds need at least {folds} labelled articles with different texts, "
            f"and there are {distinct}. Add rows."
        )
    return deal(groups, numbered(articles["label"]), folds, seed)


def _parts_at(places: np.ndarray, config: SplitConfig) -> np.ndarray:
    """The chosen fold tests, the next validates, and as much of the rest as the ratio asks for trains."""
    assert config.fold is not None
    assert config.train_ratio is not None
    ends = [1, 2, 2 + config.train_ratio * FOLDS]
    return np.array([_TEST, _VAL, _TRAIN, _NO_PART])[np.searchsorted(ends, (places - config.fold) % FOLDS)]


def _complete(parts: np.ndarray, fix: str) -> np.ndarray:
    for part, name in ((_TRAIN, "training"), (_TEST, "test"), (_VAL, "validation")):
        if part not in parts:
            raise UserError(f"This split has no labelled {name} rows. {fix}")
    return parts
