"""Records that hold more than names: link values, attributes, and links between nodes."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fakehin.config import Config
from fakehin.data.attributes import attribute_table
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
