"""Numbering nodes, cutting batches, and the sparse product."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse
import torch
from graphs import fitted_graph, random_records

from fakehin.config import Config
from fakehin.data.records import Node, Record, Records
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph import hin
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.hgat import HGAT


def by(*creators):
    return Records.of(Record("a claim", "true", {"creator": nodes}) for nodes in creators)


@pytest.mark.parametrize("seed", range(5))
def test_the_sparse_product_and_its_gradients_match_the_dense_ones(seed):
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    source = scipy.sparse.csr_array(rng.random((9, 7), np.float32) * (rng.random((9, 7)) < seed / 5))
    matrix, dense = SparseMatrix(source), torch.randn(7, 3, requires_grad=True)
    values = torch.randn(source.nnz, requires_grad=True)
    filled = torch.zeros(9, 7).index_put((matrix.rows, matrix.long_columns), values)

    ours = (matrix @ dense) * matrix.weighted_product(values, dense).tanh()
    theirs = (matrix.to_dense() @ dense) * (filled @ dense).tanh()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(found.sum(), [dense, values]) for found in (ours, theirs))
    )


def test_names_match_whatever_their_case_accents_spaces_and_hyphens():
    pipeline, _, train = fitted_graph(
        by(["José Núñez"], [" jose  nunez "], ["JOSE-NUNEZ", "josé núñez"], [" "])
    )

    assert pipeline.indexes["creator"].keys == ["jose nunez"]
    assert train.graph.links["creator"].toarray().tolist() == [[1], [1], [1], [0]]


def test_a_node_takes_its_commonest_profile_that_is_not_empty():
    profiles = ["", "", "", "mayor", "senator", "senator"]
    pipeline, _, _ = fitted_graph(by(*([Node("Ann", profile)] for profile in profiles)))

    nodes = pipeline.transform(by([Node("ann", "pilot")], [Node("Bo", "chef")], [Node("Bo", "cook")])).nodes
    assert nodes["creator"].texts.to_list() == ["ann senator", "bo chef", "bo cook"]
    assert nodes["creator"].known.tolist() == [0, -1, -1]


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_holds_its_articles_and_just_their_nodes(seed):
    graph = fitted_graph(random_records(seed, 40))[2].graph
    rows = np.random.default_rng(seed).choice(40, 3, replace=False)
    batch = graph.batch(rows)

    assert batch.known["article"].tolist() == rows.tolist()
    for node_type, links in graph.links.items():
        known, whole = batch.known[node_type].numpy(), links.toarray()[rows]
        assert known.tolist() == np.flatnonzero(whole.any(0)).tolist()
        np.testing.assert_array_equal(batch.edges[node_type].to_dense(), whole[:, known])
        features = graph.nodes[node_type].features[0].toarray()[known]
        np.testing.assert_array_equal(batch.features[node_type][0].to_dense(), features)


def test_large_graphs_are_cut_into_even_batches(monkeypatch):
    graph = fitted_graph(random_records(0, 100))[2].graph
    assert [len(batch) for batch in graph.batches()] == [100]

    monkeypatch.setattr(hin, "ONE_BATCH_ARTICLES", 50)
    monkeypatch.setattr(hin, "MINI_BATCH_ARTICLES", 30)
    assert [len(batch) for batch in graph.batches()] == [25] * 4
    monkeypatch.setattr(hin, "ONE_BATCH_ENTRIES", 50)
    assert graph.batch_size() < 15


def test_hubs_cost_no_more_than_their_links():
    """One subject has 100,000 articles, and one article 10,000 users. Nothing may be quadratic in either."""
    size = 100_000
    articles = Records.of([Record("a claim", "true")]).articles.select(pl.all().gather(np.zeros(size, int)))
    links = {
        "subject": pl.DataFrame({"row": np.arange(size), "name": "tax", "profile": ""}),
        "user": pl.DataFrame(
            {"row": np.zeros(10_000, int), "name": np.arange(10_000).astype(str), "profile": ""}
        ),
    }
    _, schema, train = fitted_graph(Records(articles, links), featurizer="identity")
    model, batch = HGAT(schema), next(train.graph.batches())
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.numel()) or t, lambda t: t):
        model(batch).sum().backward()

    assert len(batch) <= hin.MINI_BATCH_ARTICLES
    assert [len(edges.nodes) for edges in batch.edges.values()] == [len(batch), 10_000]
    assert max(saved) <= 30 * len(batch)


def test_any_column_can_be_a_node_type():
    records = Records.of(Record("a claim", columns={"Venue": cell}) for cell in ("TV; radio", None, "tv"))
    pipeline = Pipeline(Config.parse({"nodes": {"venue": {"name": "column", "separator": ";"}}}))

    assert pipeline.fit(records).links["venue"].toarray().tolist() == [[1, 1], [0, 0], [0, 1]]
