import datetime
from collections import Counter

import numpy as np
import pytest

from fakehin.config import SplitConfig
from fakehin.data.records import Record, Records
from fakehin.data.splits import inner_splits, make_split, resolve_split
from fakehin.errors import UserError

DAY = datetime.date(2020, 1, 1)


def rows(count, labels="ab", **fields):
    """Records with distinct texts. Each field is a function of the row's number."""
    fields = {"text": "claim {}".format, "label": lambda i: labels[i % len(labels)], "id": str, **fields}
    return Records.of(Record(**{name: make(i) for name, make in fields.items()}) for i in range(count))


def messy(seed):
    """Repeated, empty and unlabelled texts, a rare class, and skewed nodes that are spelled two ways."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(400, 600))
    spell = lambda words: rng.choice([words, words.upper(), f" {words}\n".replace(" ", "  ")])  # noqa: E731
    return rows(
        count,
        text=lambda i: "" if i % 20 == 0 else str(spell(f"claim {rng.integers(3 * count)}")),
        label=lambda i: "rare" if i < 2 else rng.choice(["a", "a", "b", "c", None]),
        date=lambda i: DAY + datetime.timedelta(int(rng.integers(100))),
        nodes=lambda i: {
            "creator": [str(spell(f"creator {int(150 * rng.random() ** 2)}"))] if i % 9 else [],
            "tag": [f"tag {tag}" for tag in rng.choice(40, rng.integers(1, 3), replace=False)],
        },
    )


def parts(split):
    return split.train, split.val, split.test


def split_of(records, **settings):
    return make_split(records, SplitConfig(**settings))


def ids(records, split):
    return [set(records.articles["id"][part]) for part in parts(split)]


def overlap(sets):
    return [value for value, count in Counter(value for one in sets for value in one).items() if count > 1]


def bare(text):
    return "".join(text.lower().split())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["folds", "time", "unseen:creator", "unseen:tag"])
def test_parts_share_no_row_text_or_held_out_node_in_any_row_order(kind, seed):
    records = messy(seed)
    articles, split = list(records), split_of(records, kind=kind, seed=seed)
    for part in parts(split):
        assert part.dtype == np.int64
        assert len(part)
        assert np.all(np.diff(part) > 0)
        assert all(articles[row].label for row in part)
    assert not overlap(parts(split))
    assert not overlap({bare(articles[row].text) for row in part} - {""} for part in parts(split))
    if node_type := kind.partition(":")[2]:
        nodes = (
            {bare(n.name) for row in part for n in articles[row].nodes[node_type]} for part in parts(split)
        )
        assert not overlap(nodes)
    else:
        assert sum(map(len, parts(split))) == records.articles["label"].count()
    shuffled = records.take(np.random.default_rng(seed).permutation(len(records)))
    assert ids(shuffled, split_of(shuffled, kind=kind, seed=seed)) == ids(records, split)


def test_ten_folds_are_stratified_and_test_each_row_once():
    records = rows(600, labels="aaabbc")
    splits = [split_of(records, fold=fold) for fold in range(10)]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(600))
    for split, following in zip(splits, splits[1:] + splits[:1], strict=True):
        assert [len(part) for part in parts(split)] == [480, 60, 60]
        assert Counter(records.articles["label"][split.test]) == {"a": 30, "b": 20, "c": 10}
        assert np.array_equal(split.val, following.test)


def test_folds_never_change_between_releases_but_do_with_the_seed():
    records = rows(40)
    assert split_of(records).test.tolist() == [13, 27, 28, 38]
    assert split_of(records, seed=1).test.tolist() != [13, 27, 28, 38]


def test_training_ratios_are_nested_stratified_shares_of_all_rows():
    records = rows(400, labels="aaab")
    full, smaller = split_of(records, fold=3), set()
    for ratio in (0.2, 0.3, 0.35, 0.4, 0.6, 0.7, 0.8):
        split = split_of(records, fold=3, train_ratio=ratio)
        counts = Counter(records.articles["label"][split.train])
        assert counts == {"a": round(300 * ratio), "b": round(100 * ratio)}
        assert smaller < set(split.train)
        assert ids(records, split)[1:] == ids(records, full)[1:]
        smaller = set(split.train)


@pytest.mark.parametrize("count", [10, 13, 19])
def test_classes_too_rare_for_ten_folds_still_fill_them_evenly(count):
    records = rows(count, labels="abcabdaae")
    tests = [split_of(records, fold=fold).test for fold in range(10)]
    assert sorted(np.concatenate(tests)) == list(range(count))
    assert {len(test) for test in tests} <= {1, 2}


@pytest.mark.parametrize("seed", range(8))
def test_ten_different_texts_are_enough_however_they_repeat(seed):
    rng = np.random.default_rng(seed)
    texts = np.repeat(np.arange(10), rng.choice([1, 1, 2, 30], 10))
    records = rows(len(texts), text=lambda i: str(texts[i]), label=lambda i: str(rng.integers(3)))
    assert all(len(set(texts[split_of(records, fold=fold).test])) == 1 for fold in range(0, 10, 2))


def test_empty_texts_are_spread_over_the_folds():
    split = split_of(rows(100, text=lambda i: " " * (i % 2), id=lambda i: "same"))
    assert [len(part) for part in parts(split)] == [80, 10, 10]


def test_time_trains_on_the_past_and_keeps_days_whole():
    split = split_of(rows(100, date=lambda i: DAY + datetime.timedelta((99 - i) // 5)))
    assert [part.tolist() for part in parts(split)] == [[*range(20, 100)], [*range(10, 20)], [*range(10)]]


def test_time_moves_a_repeated_text_forward_and_trains_on_undated_rows(capsys):
    records = rows(
        21, text=lambda i: str(i % 19), date=lambda i: DAY + datetime.timedelta(i) if i != 18 else None
    )
    split = split_of(records)
    assert split.test.tolist() == [1, 20]
    assert split.val.tolist() == [0, 19]
    assert 18 in split.train
    assert "1 labelled rows have no date" in capsys.readouterr().err


def test_unseen_folds_test_each_row_once_and_are_balanced_despite_large_nodes():
    records = rows(1000, nodes=lambda i: {"creator": [f"c{int(200 * (i / 1000) ** 2)}"]})
    tests = [split_of(records, kind="unseen:creator", fold=fold).test for fold in range(10)]
    assert sorted(np.concatenate(tests)) == list(range(1000))
    assert all(90 <= len(test) <= 110 for test in tests)


def test_unseen_drops_and_counts_the_articles_that_bridge_two_parts(capsys):
    split = split_of(
        rows(300, nodes=lambda i: {"tag": [f"t{i % 30}", f"t{i % 30 + (i < 30)}"]}), kind="unseen:tag"
    )
    dropped = set(range(300)).difference(*parts(split))
    assert dropped
    assert dropped <= set(range(30))
    assert f"{len(dropped)} articles share nodes" in capsys.readouterr().err


def test_official_split_is_kept_as_given():
    names = ["train", "train", "val", "test", None]
    records = rows(10, split=lambda i: names[i % 5], label=lambda i: "a" if i else None)
    assert [part.tolist() for part in parts(split_of(records))] == [[1, 5, 6], [2, 7], [3, 8]]


def test_validation_rows_are_carved_from_train_when_the_official_split_has_none():
    split = split_of(rows(100, split=lambda i: "train" if i < 90 else "test"))
    assert [len(part) for part in parts(split)] == [80, 10, 10]
    assert split.test.tolist() == list(range(90, 100))


@pytest.mark.parametrize(
    ("fields", "given", "resolved"),
    [
        ({}, {}, ("folds", 0, 0.8)),
        ({"date": lambda i: DAY}, {}, ("time", None, None)),
        ({"date": lambda i: DAY, "split": lambda i: "train"}, {}, ("official", None, None)),
        ({"split": lambda i: "train"}, {"fold": 0}, ("folds", 0, 0.8)),
        ({"date": lambda i: DAY}, {"train_ratio": 0.2}, ("folds", 0, 0.2)),
        ({"nodes": lambda i: {"tag": ["x"]}}, {"kind": "unseen:tag", "fold": 4}, ("unseen:tag", 4, 0.8)),
    ],
)
def test_defaults_follow_the_data(fields, given, resolved):
    records = rows(3, **fields)
    config = resolve_split(records, SplitConfig(**given))
    assert (config.kind, config.fold, config.train_ratio) == resolved
    assert resolve_split(records, config) == config


@pytest.mark.parametrize(
    ("records", "settings", "message"),
    [
        (rows(50), {"kind": "official"}, "no official split"),
        (rows(50), {"kind": "time"}, "--date-column"),
        (rows(50, date=lambda i: DAY), {"kind": "time", "fold": 1}, "time split has none"),
        (rows(50, date=lambda i: DAY), {}, "three different dates"),
        (
            rows(50, split=lambda i: "train"),
            {"kind": "official", "train_ratio": 0.2},
            "official split has none",
        ),
        (rows(50, split=lambda i: "train"), {}, "no labelled test rows"),
        (rows(50, nodes=lambda i: {"tag": ["x"]}), {"kind": "unseen:tags"}, "Did you mean 'tag'"),
        (rows(50, nodes=lambda i: {"tag": ["x"]}), {"kind": "unseen:tag"}, "rows have 1\\."),
        (rows(50, nodes=lambda i: {"tag": []}), {"kind": "unseen:tag"}, "rows have 0\\."),
        (rows(50, nodes=lambda i: {"tag": [*"abcdefghijkl"]}), {"kind": "unseen:tag"}, "share too many tag"),
        (rows(9), {}, "at least 10 labelled articles with different texts, and there are 9"),
        (rows(50, text=lambda i: "same"), {}, "there are 1\\."),
        (rows(20), {"train_ratio": 0.001}, "Raise --train-ratio"),
        (rows(50, label=lambda i: None), {}, "No row has a label"),
    ],
)
def test_impossible_splits_say_why(records, settings, message):
    with pytest.raises(UserError, match=message):
        split_of(records, **settings)


def test_inner_splits_validate_each_non_test_row_once():
    records = messy(0)
    outer = split_of(records, kind="folds", train_ratio=0.6)
    inner, texts = inner_splits(records, outer, 5, seed=0), records.articles["text"]
    available = np.union1d(outer.train, outer.val)
    assert sorted(np.concatenate([split.val for split in inner])) == available.tolist()
    for split in inner:
        assert np.array_equal(split.test, outer.test)
        assert np.array_equal(np.setdiff1d(available, split.val), split.train)
        assert not overlap(set(map(bare, texts[part])) - {""} for part in parts(split))
