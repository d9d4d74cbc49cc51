"""Records that hold more than names: link values, attributes, and links between nodes."""

import datetime
import json
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fakehin.cli.datasets import print_inspection
from fakehin.config import Config
from fakehin.data.attributes import attribute_table
from fakehin.data.audit.inspection import inspect
from fakehin.data.audit.leaks import find_leaks
from fakehin.data.labels import FAKE_OR_REAL
from fakehin.data.limits import check_limits
from fakehin.data.records import Link, Node, Record, Records
from fakehin.errors import UserError
from fakehin.inference.fingerprint import changes, fingerprint

FOLLOWS = ("user", "follows", "user")
ROWS = [
    Record(
        "one",
        nodes={
            "user": [Link("ann", weight=2, kind="deny"), Link("ann", time=5, attributes={"age": 3}), "bo"]
        },
        attributes={"likes": 4, "image": np.array([1.0, 2.0])},
    ),
    Record("two"),
    Record(
        "three", nodes={"user": [Link("cy", attributes={"face": [1, 2, 3]})]}, attributes={"image": (3, 4)}
    ),
]


def rich(rows=ROWS, age=30, follows=("ann", "di")):
    return Records.of(rows).with_nodes({"user": {"di": {"age": age}}}, {FOLLOWS: [follows]})


def said(records):
    return [(row.text, row.attributes, repr(row.nodes)) for row in records]


def test_a_link_is_still_a_pair():
    link = pickle.loads(pickle.dumps(Link("ann", "nurse", weight=2)))
    assert (link, tuple(link), link.weight) == (Node("ann", "nurse"), ("ann", "nurse"), 2)


def test_iteration_gives_back_what_was_collected():
    records = rich()
    again = Records.of(records.__iter__())
    assert again.links["user"].equals(records.links["user"])
    assert again.attributes.equals(records.attributes)
    assert records.links["user"]["weight"].to_list() == [2, None, None, None]
    assert records.attribute_types("user") == {"age": pl.Float64, "face": pl.Array(pl.Float32, 3)}


def test_take_and_join_keep_everything():
    records = rich()
    assert said(records.take(np.array([2, 0, 0]))) == [said(records)[row] for row in (2, 0, 0)]
    joined = Records.join(records.take(np.array(rows, int)) for rows in ([0], [], [1, 2]))
    assert said(joined) == said(records)
    assert joined.node_links[FOLLOWS].rows() == [("ann", "di")]


def test_parts_may_lack_columns():
    parts = [Records.of([replace(row, nodes={"user": row.nodes.get("user", [])})]) for row in ROWS]
    assert said(Records.join(parts)) == said(rich())


@pytest.mark.parametrize(
    ("values", "cause"), [([[1], [1, 2]], "one length"), (["many"], "must hold numbers")]
)
def test_bad_attributes_are_refused(values, cause):
    with pytest.raises(UserError, match=cause):
        attribute_table([{"x": value} for value in values])


def test_the_fingerprint_sees_each_part():
    def changed(records, before=None):
        return changes(fingerprint(before or rich(), Config()), fingerprint(records, Config()))

    assert changed(rich()) == []
    assert changed(rich(age=31)) == ["numbers or vectors"]
    assert changed(rich([*ROWS[:2], replace(ROWS[2], attributes={"image": (3, 5)})])) == [
        "numbers or vectors"
    ]
    assert changed(rich(follows=("ann", "di", 2))) == ["links between nodes"]
    assert "links between nodes" in changed(rich(), before=Records.of(ROWS))
    face = {"user": [Link("cy", attributes={"face": [1, 2, 4]})]}
    assert changed(rich([*ROWS[:2], replace(ROWS[2], nodes=face)])) == ["texts, labels or links"]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (Records.of([Record("", nodes={"user": [Link("a", kind=str(n)) for n in range(101)]})]), "101 kinds"),
        (Records.of([Record("", attributes={"pixels": np.zeros(100_001)})]), "100,001 numbers"),
        (rich().with_nodes(links={("user", "likes", "article"): []}), "cannot name links between nodes"),
    ],
)
def test_a_misread_graph_is_refused(records, cause):
    with pytest.raises(UserError, match=cause):
        check_limits(records, "file")


def test_inspection_counts_and_prints_what_a_graph_holds(capsys):
    report = inspect(rich(), FAKE_OR_REAL, None)
    assert report["link_values"]["user"]["kind"] == {"missing": 3, "counts": {"deny": 1}}
    assert report["attributes"]["article"] == {
        "likes": {"missing": 2, "min": 4, "median": 4, "max": 4},
        "image": {"missing": 1, "length": 2},
    }
    assert report["node_links"] == [{"relation": list(FOLLOWS), "links": 1, "touching": 1}]
    print_inspection(json.loads(json.dumps(report)))
    assert "user follows user" in capsys.readouterr().out


def test_values_that_do_not_fit_are_refused():
    with pytest.raises(UserError, match="a time in seconds"):
        Records.of([Record("a", nodes={"user": [Link("ann", time=datetime.date(2024, 1, 31))]})])
    with pytest.raises(UserError, match="a row for each"):
        check_limits(replace(Records.of(ROWS), attributes=pl.DataFrame({"likes": range(99)})), "mine")


def test_the_audit_finds_a_label_in_a_weight_a_number_or_a_vector():
    rng = np.random.default_rng(0)

    def row(number):
        fake, noise = number * 7 % 11 % 2, rng.random()
        nodes = {
            "user": [Link(f"u{number}", weight=fake + noise / 2, kind="share", attributes={"age": noise})],
            "site": [Link(f"s{number}", time=noise)],
        }
        attributes = {"stars": fake, "likes": np.inf if noise < 0.1 else noise, "image": [noise, fake]}
        return Record(f"word{number}", ["real", "fake"][fake], nodes, attributes=attributes)

    sites = {f"s{number}": {"logo": [number * 7 % 11 % 2, 1]} for number in range(80)}
    records = Records.of(map(row, range(80))).with_nodes({"site": sites})
    leaks = find_leaks(records, FAKE_OR_REAL, np.arange(80))["leaks"]
    assert {(leak["kind"], *leak["names"]) for leak in leaks} == {
        ("links", "user"),
        ("attributes", "site"),
        ("column", "stars"),
        ("vectors", "image"),
    }
