"""A News-HIN as HeteroData."""

import numpy as np
import pytest
import torch
from graphs import fitted_graph, random_records

from fakehin import plugins
from fakehin.plugins import ARTICLE

pyg = pytest.importorskip("torch_geometric")


@pytest.mark.parametrize("seed", range(3))
def test_holds_the_records_links_features_and_labels(seed):
    records = random_records(seed)
    _, _, train = fitted_graph(records, featurizer=["tfidf", "identity", "words"])
    data = plugins.to_hetero_data(train)
    assert data.validate()
    assert data.edge_types == [("creator", "to", ARTICLE), ("subject", "to", ARTICLE)]
    for kind, links in records.links.items():
        keys = train.graph.nodes[kind].keys
        edges = {(article, keys[node]) for node, article in data[kind, ARTICLE].edge_index.T.tolist()}
        assert edges == set(links.select("row", "name").iter_rows())
    tfidf, identity, _ = train.graph.nodes[ARTICLE].features
    assert np.array_equal(data[ARTICLE].x, np.hstack([tfidf.toarray(), identity.toarray()]))
    assert (data[ARTICLE].tokens >= 0).sum(1).tolist() == [len(row.text.split()) for row in records]
    assert [plugins.POLITIFACT_SCALE.names[y] for y in data[ARTICLE].y] == [row.label for row in records]


def test_pygs_mean_over_a_batch_is_ours():
    batch = fitted_graph(random_records(0))[2].graph.batch(np.array([7, 2, 11]))
    data, edges = plugins.to_hetero_data(batch), batch.edges["subject"]
    mean = pyg.nn.SimpleConv("mean")(
        (data["subject"].x, data[ARTICLE].x), data["subject", ARTICLE].edge_index
    )
    assert torch.allclose(mean, edges @ data["subject"].x / edges.degrees.clamp(min=1)[:, None])
    assert "x" not in plugins.to_hetero_data(batch, features=False)[ARTICLE]


def test_a_datasets_graphs_share_features_and_no_articles():
    train, val, test = map(plugins.to_hetero_data, plugins.load_graphs({"articles": 200}, task="binary"))
    assert sum(part[ARTICLE].num_nodes for part in (train, val, test)) == 200
    assert train.num_node_features == test.num_node_features
    assert (set(test[ARTICLE].known.tolist()), set(train[ARTICLE].y.tolist())) == ({-1}, {0, 1})
    known = test["subject"].known
    assert torch.equal(test["subject"].x[known >= 0], train["subject"].x[known[known >= 0]])
