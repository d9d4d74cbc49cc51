"""Graphs whose links say more, whose nodes have attributes, and whose nodes link to each other."""

import pickle
import random
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm, rankdata

from fakehin.config import Config
from fakehin.data.labels import FAKE_OR_REAL, Task
from fakehin.data.records import ARTICLE, Link, Record, Records
from fakehin.errors import UserError
from fakehin.featurizers.attributes import Numbers, Vectors
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph.pyg import to_hetero_data
from fakehin.testing.trial import stored

FOLLOWS, OWNS = ("user", "follows", "user"), ("firm", "owns", "user")
ALL = ["identity", "numbers", "vectors"]
CONFIG = Config.parse(
    {
        "featurizer": ["numbers", "vectors"],
        "nodes": {
            "user": {"name": "linked", "featurizer": ALL},
            "firm": {"name": "linked", "featurizer": "identity"},
        },
    }
)


def random_records(seed, users=12):
    rng = random.Random(seed)

    def maybe(value):
        return value if rng.random() < 0.8 else None

    def link():
        return Link(
            f"u{rng.randrange(users)}",
            rng.choice(["", "nurse"]),
            weight=maybe(rng.choice([0, -2, 1, 3, 50])),
            kind=maybe(rng.choice(["deny", "report"])),
            time=maybe(rng.randrange(1000)),
            attributes={"age": maybe(rng.randrange(3))},
        )

    rows = [
        Record(
            "text",
            nodes={"user": [link() for _ in range(rng.randrange(7))]},
            attributes={"likes": maybe(rng.random()), "image": maybe([rng.random(), rng.random()])},
        )
        for _ in range(15)
    ]
    follows = [
        (f"u{rng.randrange(users + 6)}", f"u{rng.randrange(users + 6)}", rng.random()) for _ in range(30)
    ]
    faces = {f"u{number}": {"face": [rng.random(), number]} for number in range(0, users + 9, 2)}
    return Records.of(rows).with_nodes(
        {"user": faces}, {FOLLOWS: follows, OWNS: [("f1", "u1"), ("f2", "u1")]}
    )


def fitted(records, config=CONFIG):
    pipeline = Pipeline(config)
    return pipeline, pipeline.fit(records)


def two_hops(batch):
    """A sum over all that a two-hop model could read of each article, in which nothing cancels."""

    def features(node_type):
        dense = [item if torch.is_tensor(item) else item.to_dense() for item in batch.features[node_type]]
        return torch.cat(dense, dim=1)

    users, edges = [features("user")], batch.edges["user"]
    for (source, _, target), between in batch.node_edges.items():
        if target == "user":
            users.append(between.weighted_product(between.strengths, features(source)))
    scale = edges.attributes @ torch.linspace(1, 2, edges.attributes.shape[1])
    return torch.cat([features(ARTICLE), edges.weighted_product(scale, torch.cat(users, dim=1))], dim=1)


@pytest.mark.parametrize("seed", range(3))
def test_repeated_links_are_merged(seed):
    pipeline, graph = fitted(records := random_records(seed))
    links = defaultdict(list)
    for row, record in enumerate(records):
        for link in record.nodes["user"]:
            links[row, link.name].append(link)
    typical = np.median([abs(link.weight) for of in links.values() for link in of if link.weight])
    edges, space = graph.batch().edges["user"], pipeline.schema(Task("binary", FAKE_OR_REAL)).links["user"]
    pairs = list(
        zip(edges.articles.tolist(), graph.nodes["user"].keys.gather(edges.nodes.numpy()), strict=True)
    )
    assert sorted(links) == pairs
    assert (edges.values == 1).all()
    for at, pair in enumerate(pairs):
        weight = sum(typical if link.weight is None else link.weight for link in links[pair])
        assert edges.weights[at] == weight
        assert edges.strengths[at] == pytest.approx(np.log2(1 + abs(weight) / typical))
        assert edges.kinds[at].tolist() == [
            Counter(link.kind for link in links[pair])[k] for k in space.kinds
        ]
        first = min((link.time for link in links[pair] if link.time is not None), default=np.nan)
        assert edges.times[at] == pytest.approx(first, nan_ok=True)
    assert edges.attributes.shape == (len(pairs), space.dim)
    assert edges.attributes.isfinite().all()


@pytest.mark.parametrize("seed", range(3))
def test_an_article_is_the_same_alone_in_a_mini_batch_and_after_saving(seed):
    pipeline, training = fitted(random_records(seed))
    new = random_records(seed + 10, users=24)
    graph = pipeline.transform(new)
    together = two_hops(graph.batch())
    loaded = Pipeline(CONFIG, {part: stored(state) for part, state in pipeline.state().items()})
    alone = [two_hops(loaded.transform(new.take(np.array([row]))).batch()) for row in range(len(new))]
    torch.testing.assert_close(torch.cat(alone), together)
    torch.testing.assert_close(torch.cat([two_hops(batch) for batch in graph.batches(size=4)]), together)
    torch.testing.assert_close(
        two_hops(pickle.loads(pickle.dumps(pipeline)).transform(new).batch()), together
    )
    rows = np.array([7, 2, 2])
    torch.testing.assert_close(two_hops(training.batch(rows)), two_hops(training.batch())[rows])


def test_training_rows_score_as_they_trained_without_the_tables_of_nodes():
    pipeline, graph = fitted(records := random_records(0))
    bare = replace(records, node_attributes={}, node_links={})
    torch.testing.assert_close(two_hops(pipeline.transform(bare).batch()), two_hops(graph.batch()))


def test_a_batch_has_the_edges_that_pyg_finds_around_its_nodes():
    pyg = pytest.importorskip("torch_geometric.utils")
    _, graph = fitted(random_records(1))
    whole, part = to_hetero_data(graph), to_hetero_data(graph.batch(np.array([0, 1, 2])))
    known = part["user"].known
    seeds = known[part["user", "to", ARTICLE].edge_index[0].unique()]
    for relation in (FOLLOWS, ("user", "rev_follows", "user")):
        _, edges, _, kept = pyg.k_hop_subgraph(
            seeds, 1, whole[relation].edge_index, num_nodes=whole["user"].num_nodes, directed=True
        )
        assert known[part[relation].edge_index].equal(edges)
        assert edges.numel()
        assert part[relation].edge_weight.equal(whole[relation].edge_weight[kept])
    assert whole.validate()
    assert part.validate()
    assert {"edge_weight", "edge_attr", "time"} < set(whole["user", "to", ARTICLE].keys())
    assert whole["firm"].num_nodes == 2
    assert whole[ARTICLE].x.shape == (15, 5)


def test_a_known_node_keeps_what_was_stored_and_a_new_one_takes_what_it_is_given():
    def row(name, age):
        return Record("", nodes={"user": [Link(name, attributes={"age": age})]})

    config = Config.parse({"nodes": {"user": {"name": "linked", "featurizer": "numbers"}}})
    training = Records.of([row("a", 10), row("b", 20), row("c", 30)])
    pipeline, graph = fitted(
        training.with_nodes({"user": {"z": {"age": 9e9}}}, {FOLLOWS: [("y", "a")]}), config
    )
    young, middle, old = graph.nodes["user"].features[0][:3, 0]
    new = Records.of(
        [row("a", 30), row("new", 10), row("new", 30), row("y", 30), row("z", 10), row("t", None)]
    )
    batch = pipeline.transform(
        new.with_nodes({"user": {"t": {"age": 10}}}, {FOLLOWS: [("c", "t"), ("t", "a")]})
    ).batch()
    ages = batch.features["user"][0]
    assert (batch.edges["user"] @ ages)[:, 0].tolist() == [young, young, old, old, old, young]
    assert middle == pytest.approx(0)
    assert young == pytest.approx(norm.ppf(1 / 6))
    followers = batch.edges["user"] @ (batch.node_edges[FOLLOWS] @ (batch.known["user"][:, None] + 1.0))
    assert followers[:, 0].tolist() == [4, 0, 0, 0, 0, 3]  # y follows a, c follows t, and a does not gain t


def test_a_kind_is_the_same_in_any_spelling():
    links = [Link("a", kind=kind) for kind in ("Quote-tweet", " quote_tweet", "", None)]
    _, graph = fitted(
        Records.of([Record("", nodes={"user": links})]), Config.parse({"nodes": {"user": "linked"}})
    )
    assert graph.batch().edges["user"].kinds.tolist() == [[2]]


def test_unix_times_say_nothing_of_the_date():
    def times(start):
        links = [Link("a", time=start + 50), Link("b", time=start + 20), Link("c", time=None)]
        _, graph = fitted(
            Records.of([Record("", nodes={"user": links})]), Config.parse({"nodes": {"user": "linked"}})
        )
        return graph.batch().edges["user"].times.nan_to_num(-1).tolist()

    assert times(1.4e9) == times(1.7e9) == [30, 0, -1]
    assert times(0) == [50, 20, -1]


@pytest.mark.parametrize("wild", [[0, 0], [np.inf, 1], [-np.inf, np.nan], [1e308, 1e-300], [None, -3]])
def test_wild_values_give_finite_tensors(wild):
    def row(value):
        attributes = {"x": value, "v": [value, 1]}
        return Record("", nodes={"user": [Link(str(value), weight=value, time=value)]}, attributes=attributes)

    config = Config.parse({"featurizer": ["numbers", "vectors"], "nodes": {"user": "linked"}})
    pipeline, graph = fitted(Records.of(map(row, wild)), config)
    for batch in (
        graph.batch(),
        pipeline.transform(Records.of(map(row, [1e308, -1e308, np.inf, None]))).batch(),
    ):
        edges = batch.edges["user"]
        assert edges.weights.isfinite().all()
        for tensor in (edges.strengths, edges.attributes, *batch.features[ARTICLE]):
            assert (tensor.abs() <= 20).all()


def test_numbers_are_normal_scores_of_their_ranks():
    values = np.random.default_rng(0).pareto(0.3, 200)
    (numbers := Numbers()).fit({"x": values})
    assert numbers.transform({"x": values})[:, 0] == pytest.approx(
        norm.ppf((rankdata(values) - 0.5) / 200), abs=1e-5
    )


def test_vectors_are_standardized_and_flagged_where_missing():
    values = (np.random.default_rng(0).normal(5, 1, (200, 4)) * [1e-6, 1, 1e9, 0]).astype(np.float32)
    values[:50] = np.nan
    (vectors := Vectors()).fit({"v": values})
    features = vectors.transform({"v": values})
    assert features[50:, :4].std(axis=0) == pytest.approx([0.5, 0.5, 0.5, 0], abs=1e-4)
    assert features.mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert not features[:50, :4].any()
    assert features[0, 4] - features[-1, 4] == 1


def test_a_vector_of_another_length_is_refused():
    pipeline, _ = fitted(random_records(0))
    with pytest.raises(
        UserError, match="'image' was a vector of 2 numbers in training, but here it is a number"
    ):
        pipeline.transform(Records.of([Record("", attributes={"image": 1})]))


def test_no_articles_and_bare_articles_have_a_graph():
    pipeline, _ = fitted(records := random_records(0))
    assert len(pipeline.transform(records.take(np.empty(0, int))).batch()) == 0
    assert (
        two_hops(pipeline.transform(Records.of([Record("", nodes={"user": ["u1"]})])).batch())
        .isfinite()
        .all()
    )
