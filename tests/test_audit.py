import json

import numpy as np
import pytest

from fakehin.config import SplitConfig
from fakehin.data.audit.inspection import inspect
from fakehin.data.datasets.demo import Demo
from fakehin.data.datasets.fakenewsnet import BuzzFeed
from fakehin.data.datasets.liar import Liar
from fakehin.data.labels import FAKE_OR_REAL, POLITIFACT_SCALE
from fakehin.data.records import Record, Records
from fakehin.data.splits import Split, make_split


def leaks(records, labels=POLITIFACT_SCALE):
    report = inspect(records, labels, None)
    json.dumps(report, allow_nan=False)
    return {(leak["kind"], *leak["names"]) for leak in report["leaks"]}


def planted(fields, seed=0, count=400, sort=False):
    """Articles with meaningless texts, and whatever `fields(rng, label's position)` adds."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=count)
    return Records.of(
        Record(prose(rng), POLITIFACT_SCALE.names[code], **fields(rng, code))
        for code in (np.sort(codes) if sort else codes)
    )


def prose(rng):
    return " ".join(f"w{word}" for word in rng.integers(200, size=12))


def innocent(rng):
    return {
        "views": str(rng.integers(10_000)),
        "desk": f"desk {rng.integers(4)}",
        "note": prose(rng) if rng.random() < 0.9 else None,
        "blank": None,
        "^x$": "a header that Polars takes for a pattern",
    }


def test_counts_degrees_duplicates_and_unseen_nodes():
    records = Records.of(
        [
            Record("Same claim", "fake", {"creator": ["Ann"], "tag": ["x", "X", "y"]}, id="a"),
            Record("other", "real", {"creator": ["ann "], "tag": ["x"]}, id="b"),
            Record("OTHER", "real", {"creator": ["Bo"]}, id="c"),
            Record(" ", "real", {"creator": ["Bo"]}, id="d"),
            Record("same  CLAIM", "real", {"creator": ["Cy"], "tag": ["x", "z"]}, id="e"),
            Record("last", "fake", {"creator": ["Ann"], "tag": ["x"]}, id="f"),
            Record("", None, {}, id="g"),
        ]
    )
    report = inspect(records, FAKE_OR_REAL, Split(np.array([0, 1, 2]), np.array([3]), np.array([4, 5])))
    assert json.loads(json.dumps(report)) == report
    assert (report["articles"], report["unlabelled"], report["empty_texts"]) == (7, 1, 2)
    assert report["nodes"] == {"creator": 3, "tag": 3}
    assert report["links"] == {"creator": 6, "tag": 6}
    assert report["labels"] == {"fake": 2, "real": 4}
    assert report["labels_by_split"]["train"] == {"fake": 1, "real": 2}
    assert report["duplicates"] == {
        "texts": 2,
        "articles": 4,
        "across_splits": 1,
        "conflicting_labels": 1,
        "conflicting_across_splits": 1,
        "examples": [["a", "e"], ["b", "c"]],
    }
    assert report["degrees"]["tag"]["articles_per_node"] == {"median": 1, "mean": 2, "max": 4}
    assert report["degrees"]["tag"]["articles_without"] == 3
    assert report["degrees"]["creator"]["largest"] == {"Ann": 3, "Bo": 2, "Cy": 1}
    assert report["unseen_in_test"] == {
        "creator": {"nodes": 0.5, "links": 0.5},
        "tag": {"nodes": 0.5, "links": pytest.approx(1 / 3)},
    }
    assert report["audit"] is None


@pytest.mark.parametrize("seed", range(4))
def test_noise_raises_no_alarm(seed):
    def fields(rng, code):
        nodes = {"creator": [f"c{rng.integers(80)}"], "nobody": []}
        return {"columns": innocent(rng), "nodes": nodes, "id": rng.bytes(4).hex()}

    assert leaks(planted(fields, seed, count=[40, 100, 200, 400][seed])) == set()


def test_each_planted_leak_is_named_and_nothing_else():
    def fields(rng, code):
        columns = {
            "score": str(code + rng.normal(0, 0.4)),
            "colour": "red" if code < 3 else "green",
            "reasoning": f"{prose(rng)} we rate it r{code}",
            "retraction": "yes" if code == 0 and rng.random() < 0.2 else None,
        }
        return {"columns": innocent(rng) | columns, "nodes": {"site": [f"s{code}-{rng.integers(3)}"]}}

    assert leaks(planted(fields)) == {
        ("column", "score"),
        ("column", "colour"),
        ("column", "reasoning"),
        ("missing", "retraction"),
        ("node_type", "site"),
    }


@pytest.mark.parametrize("names", [[f"{letter}_tally" for letter in "abcdef"], [*"abcdef"]])
def test_tallies_that_count_the_verdict_are_caught_together(names):
    def fields(rng, code):
        tallies = rng.poisson(rng.choice([0.05, 0.05, 5]), 6) + np.eye(6, dtype=int)[code]
        return {"columns": dict(zip(names, map(str, tallies), strict=True))}

    found = leaks(planted(fields))
    assert "columns" in {kind for kind, *_ in found}
    assert {name for _, *culprits in found for name in culprits} == set(names)


def test_row_order_and_ids_are_caught():
    assert leaks(planted(lambda rng, code: {}, sort=True)) == {("row_order", "row order")}
    assert leaks(planted(lambda rng, code: {"id": f"{'FR'[code // 3]}_{rng.integers(999)}"})) == {
        ("id", "id")
    }
    assert leaks(planted(lambda rng, code: {"id": f"{code}{rng.integers(100, 999)}"})) == {("id", "id")}


def test_repeated_rows_do_not_make_a_column_look_good():
    once = list(planted(lambda rng, code: {"columns": {"url": rng.bytes(4).hex()}}, count=100))
    assert leaks(Records.of(Record(row.text, row.label, columns=row.columns) for row in once * 4)) == set()


@pytest.mark.parametrize("articles", [2000, 12_000])
def test_the_demo_is_clean_and_large_data_is_sampled(articles):
    report = inspect(Demo(Demo.Options(articles=articles)).records(), Demo.labels, None)
    assert report["leaks"] == []
    assert report["audit"]["rows"] == min(articles, 5000)
    assert report["audit"]["text_accuracy"] > report["audit"]["majority_accuracy"] + 0.04


def test_liar_is_clean(real_data):
    records = Liar().records()
    report = inspect(records, Liar.labels, make_split(records, SplitConfig()))
    assert (report["articles"], report["nodes"]) == (12_836, {"creator": 3318, "subject": 144})
    assert report["leaks"] == []


def test_buzzfeeds_publishers_are_a_shortcut(real_data):
    found = leaks(BuzzFeed().records(), FAKE_OR_REAL)
    assert found == {("node_type", "publisher"), ("missing", "publisher"), ("node_type", "user")}
