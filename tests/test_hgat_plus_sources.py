"""hgat-plus on synthetic data where one thing decides: a link's value, an attribute, an event or a date."""

import datetime
import random
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import torch

from fakehin import console
from fakehin.config import Config
from fakehin.data.labels import FAKE_OR_REAL, Task
from fakehin.data.records import Link, Record, Records
from fakehin.errors import UserError
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph.batch import Edges, Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.models.hgat_plus import crowd, drift
from fakehin.models.hgat_plus.model import HGATPlus

START = datetime.date(2015, 1, 1)


class Fitted:
    def __init__(self, train, val=None, featurizer="tfidf", of_nodes="identity", **options):
        train = Records.of(train)
        nodes = {kind: {"name": "linked", "featurizer": of_nodes} for kind in train.node_types}
        self.pipeline = Pipeline(Config.parse({"featurizer": featurizer, "nodes": nodes}))
        graph, val = self.pipeline.fit(train), val and Records.of(val)
        torch.manual_seed(0)
        self.model = HGATPlus(self.pipeline.schema(Task("binary", FAKE_OR_REAL)), HGATPlus.Options(**options))
        self.model.fit(labelled(train, graph), val and labelled(val, self.pipeline.transform(val)))
        self.chosen = self.model.options

    @torch.no_grad()
    def p_fake(self, rows):
        return self.model(self.pipeline.transform(Records.of(rows)).batch()).softmax(1)[:, 0].numpy()

    def accuracy(self, rows):
        return np.mean((self.p_fake(rows) > 0.5) == [row.label == "fake" for row in rows])


def labelled(records, graph):
    labels, dates = torch.tensor(FAKE_OR_REAL.codes(records.articles["label"])), records.articles["date"]
    return LabelledGraph(graph, Targets(labels, labels), dates.to_numpy() if dates.count() else None)


def rows(seed, count, make, share=lambda place: 0.5):
    """`make` gives a record's fields from a generator, whether it is fake, and its place from 0 to 1."""
    rng, made = random.Random(seed), []
    for place in np.arange(count) / count:
        fake, text = rng.random() < share(place), " ".join(f"word{n}" for n in rng.sample(range(60), 6))
        made.append(Record(**{"text": text, "label": "fake" if fake else "real"} | make(rng, fake, place)))
    return made


def users(*links):
    return {"nodes": {"user": list(links)}}


def stranger(rng):
    return f"u{rng.random()}"


def camp(rng, fake):
    return f"{fake}{rng.randrange(4)}"


PLANTED = {
    "whose link is heavy": lambda r, f, _: users(
        Link(camp(r, f), weight=900), Link(camp(r, not f), weight=1)
    ),
    "the sign of a weight": lambda r, f, _: users(
        Link(camp(r, s := r.random() < 0.5), weight=(s == f) - 0.5)
    ),
    "who denies": lambda r, f, _: users(Link(camp(r, f), kind="deny"), Link(camp(r, not f), kind="back")),
    "how many deny": lambda r, f, _: users(Link(stranger(r), kind="deny" if f else "back")),
    "how soon": lambda r, f, _: users(
        *(Link(stranger(r), time=r.random() * (9e4 if f else 60)) for _ in "ab")
    ),
    "how many": lambda r, f, _: users(*(stranger(r) for _ in range(r.randint(3, 5) + 4 * f))),
}


@pytest.mark.parametrize("cause", PLANTED)
def test_it_reads_what_links_say(cause):
    fitted, new = Fitted(rows(0, 150, PLANTED[cause])), rows(1, 60, PLANTED[cause])
    assert fitted.accuracy(new) > 0.9
    alone = np.concatenate([fitted.p_fake([row]) for row in new[:3]])
    np.testing.assert_allclose(alone, fitted.p_fake(new)[:3], atol=1e-5)


@pytest.mark.parametrize("of_a_node", [False, True])
@pytest.mark.parametrize("kind", ["numbers", "vectors"])
def test_it_reads_attributes(kind, of_a_node):
    def make(rng, fake, _):
        value = (
            10 ** (rng.random() + 3 * fake) if kind == "numbers" else [rng.random() + 2 * fake, rng.random()]
        )
        given = {"attributes": {"value": value}}
        return users(Link(stranger(rng), **given)) if of_a_node else given

    features = {"of_nodes": ["identity", kind]} if of_a_node else {"featurizer": ["tfidf", kind]}
    assert Fitted(rows(0, 150, make), **features).accuracy(rows(1, 60, make)) > 0.9


def test_a_source_with_no_articles_is_judged_by_those_that_it_cites():
    def published_by(prefix):
        return lambda rng, fake, _: {"nodes": {"source": [prefix + camp(rng, fake)]}}

    cites = [(f"new{fake}{n}", f"old{fake}{n}") for fake in (True, False) for n in range(4)]
    train = Records.of(rows(0, 150, published_by("old"))).with_nodes(
        {}, {("source", "cites", "source"): cites}
    )
    assert Fitted(train).accuracy(rows(1, 60, published_by("new"))) > 0.9


@torch.no_grad()
def test_the_attention_goes_to_the_heavy_link():
    fitted = Fitted(rows(0, 150, PLANTED["whose link is heavy"]))
    batch = fitted.pipeline.transform(Records.of(rows(1, 20, PLANTED["whose link is heavy"]))).batch()
    attention = fitted.model.attention(batch).neighbours["user"].view(-1, 2)
    np.testing.assert_allclose(attention.sum(1), 1, atol=1e-5)
    assert torch.equal(attention.argmax(1), batch.edges["user"].weights.view(-1, 2).argmax(1))


def test_communities_are_the_leading_singular_vectors(monkeypatch):
    monkeypatch.setattr(crowd, "COMMUNITIES", 10)
    torch.manual_seed(0)
    links = (np.random.default_rng(0).random((50, 20)) < 0.4).astype("f4")
    edges, known, module = Edges(scipy.sparse.csr_array(links)), torch.arange(20), crowd.Crowd()
    module.fit(edges, known)
    positions, shares = module.communities(edges, known)
    normalized = links / np.sqrt(links.sum(1, keepdims=True) * links.sum(0))
    _, values, directions = scipy.linalg.svd(normalized, full_matrices=False)
    expected = (normalized @ directions.T * values)[:, :10]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = edges.weighted_product(shares, positions)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def events(seed, count, told):
    """Each publisher covers one event. Among the `told` ones an event has one label, and elsewhere any."""

    def make(rng, fake, _):
        publisher = camp(rng, fake if told else rng.random() < 0.5)
        return {"nodes": {"publisher": [publisher], "user": [camp(rng, fake == (rng.random() < 0.8))]}}

    return rows(seed, count, make)


def test_it_stops_trusting_what_misleads_on_validation_rows_and_a_refit_follows():
    train, new = events(0, 200, told=True), events(2, 300, told=False)
    fitted = Fitted(train, events(1, 100, told=False))
    assert list(fitted.chosen.trust) == ["publisher"]
    assert Fitted(train).accuracy(new) < 0.6 < 0.7 < fitted.accuracy(new)
    refitted = Fitted(train, **fitted.chosen.model_dump())
    assert refitted.chosen == fitted.chosen
    np.testing.assert_allclose(refitted.p_fake(new), fitted.p_fake(new), atol=0.03)


def test_it_keeps_trusting_what_holds():
    fitted = Fitted(events(0, 200, told=True), events(1, 100, told=True))
    assert (fitted.chosen.trust, fitted.chosen.fusion) == ({}, "learned")


def test_options_that_name_nothing_are_not_passed_over():
    with console.collected() as said:
        Fitted(events(0, 20, told=True), trust={"publishers": 0.1})
    assert "publishers" in "".join(said)
    with pytest.raises(UserError, match="precedents_by"):
        Fitted(events(0, 20, told=True), precedents_by=1)
    with pytest.raises(UserError, match="days above 0"):
        HGATPlus.Options.parse({"half_life": -3}, "model")


def dated(rng, fake, place):
    return {"date": START + datetime.timedelta(int(2000 * place))}


def rising(place):
    return 0.3 + 0.5 * place**2


@pytest.mark.parametrize("stray", [None, datetime.date(1900, 1, 1), datetime.date(2201, 1, 1)])
def test_it_follows_a_rising_share_of_fakes_past_a_wrong_or_missing_date(stray):
    past, new = rows(0, 1000, dated, rising), rows(1, 200, dated)
    past[0] = replace(past[0], date=stray)
    assert Fitted(past).p_fake(new).mean() == pytest.approx(rising(1), abs=0.1)


def test_a_new_articles_date_is_no_feature_and_dates_can_be_ignored():
    past, new = rows(0, 500, dated, rising), rows(1, 50, dated)
    fitted, undated = Fitted(past), [replace(row, date=None) for row in new]
    np.testing.assert_array_equal(fitted.p_fake(new), fitted.p_fake(undated))
    np.testing.assert_array_equal(
        Fitted(past, half_life=None).p_fake(new), Fitted([replace(r, date=None) for r in past]).p_fake(new)
    )


def test_validation_rows_shorten_the_half_life_when_speakers_change_sides():
    def make(rng, fake, place):
        return dated(rng, fake, place) | users(camp(rng, fake == (place > 0.65)))

    past = rows(0, 600, make)
    fitted = Fitted(past[:480], past[480:540])
    assert fitted.chosen.half_life < 500
    assert fitted.accuracy(past[540:]) > 0.9


def test_validation_rows_from_the_same_period_leave_drift_alone():
    past = rows(0, 300, dated, rising)
    assert Fitted(past[::2], past[1::2]).chosen.half_life is None


@pytest.mark.parametrize("by_time", [False, True])
def test_dates_that_encode_the_label_change_nothing(by_time):
    def make(rng, fake, place):
        return dated(rng, fake, place) | users(camp(rng, fake == (rng.random() < 0.9)))

    past = rows(0, 300, make, lambda place: 0.05 if place > 0.5 else 0.95)
    parts = (past[:270], past[270:]) if by_time else (past[::2], past[1::2])
    undated = [[replace(row, date=None) for row in part] for part in parts]
    with console.collected() as said:
        np.testing.assert_array_equal(Fitted(*parts).p_fake(past), Fitted(*undated).p_fake(past))
    assert any("give the labels away" in message for message in said) == by_time


def test_copies_and_a_file_sorted_by_label_are_no_runs():
    rng = np.random.default_rng(0)
    labels, days, places = np.arange(400) // 200, rng.integers(9, size=400), rng.random(400)
    copied = (each.repeat(5) for each in (np.datetime64(START) + days, labels, places))
    assert not drift.give_labels_away(*copied)


@pytest.mark.parametrize("name", ["twitter15", "twitter16"])
def test_the_times_of_real_tweets_give_their_labels_away(name, real_data):
    lines = [
        line.split("\t") for line in (real_data / name / f"{name}.train").read_text("utf-8").splitlines()
    ]
    milliseconds = np.array([(int(line[0]) >> 22) + 1288834974657 for line in lines], "datetime64[ms]")
    labels = np.unique([line[-1] for line in lines], return_inverse=True)[1]
    places = np.random.default_rng(0).random(len(lines))
    assert drift.give_labels_away(milliseconds.astype("datetime64[D]"), labels, places)
