"""HGAT against a slow, literal, dense transcription of the paper's equations 1 to 10."""

import pytest
import torch
from graphs import fitted_graph, random_records
from torch.nn.functional import elu, leaky_relu

from fakehin.models import ops
from fakehin.models.hgat import HGAT

SCHEMAS = {
    "articles alone": {},
    "the paper's": {"creator": (1, 1), "subject": (1, 4)},
    "missing neighbours": {"creator": (0, 1), "subject": (0, 3)},
    "five types, one of them never linked": {"a": (0, 2), "b": (3, 6), "c": (0, 0), "d": (0, 1)},
}


def transcription(model, graph):
    """The probability of each class for each article, one article at a time."""
    heads, width = model.options.heads, model.options.width
    types = ["article", *model.schema.node_types]
    matrices = [project[0].weight.T for project in (model.project_articles, *model.project_nodes)]
    projected = {  # (1)
        kind: [(M @ torch.tensor(h)).view(heads, width) for h in graph.nodes[kind].features[0].toarray()]
        for kind, M in zip(types, matrices, strict=True)
    }
    adjacency = {kind: links.toarray() for kind, links in graph.links.items()}
    probabilities = []
    for i, article in enumerate(projected["article"]):
        schema_nodes = [elu(article).flatten()]  # its one neighbour of its own type is itself: alpha is 1
        for kind, attention in zip(types[1:], model.node_attention, strict=True):
            neighbours = [h for j, h in enumerate(projected[kind]) if adjacency[kind][i, j]]
            if not neighbours:
                continue
            per_head = []
            for k in range(heads):
                a = torch.cat([attention.of_article[k], attention.of_node[k]])
                e = [leaky_relu(a @ torch.cat([article[k], h[k]]), 0.1) for h in neighbours]  # (2)
                alpha = [e_j.exp() / sum(e_k.exp() for e_k in e) for e_j in e]  # (3)
                per_head.append(elu(sum(w * h[k] for w, h in zip(alpha, neighbours, strict=True))))  # (4)
            schema_nodes.append(torch.cat(per_head))  # (5)
        W, a = model.schema_transform, model.schema_attention.flatten()
        w = [torch.sigmoid(a @ torch.cat([W @ T, W @ schema_nodes[0]])) for T in schema_nodes]  # (6)
        beta = [w_t.exp() / sum(other.exp() for other in w) for w_t in w]  # (7)
        r = sum(b * T for b, T in zip(beta, schema_nodes, strict=True))  # (8)
        probabilities.append((model.classify.weight @ r + model.classify.bias).double().softmax(0))
    return torch.stack(probabilities)


def transcribed_loss(p, classes):
    if p.shape[1] == 2:  # (9), where y is 1 for fake
        y, fake = (classes == 0).float(), p[:, 0]
        return -(y * fake.log() + (1 - y) * (1 - fake).log()).sum()
    return -(torch.eye(p.shape[1])[classes] * p.log()).sum()  # (10)


def gradients(model, loss):
    return torch.autograd.grad(loss, list(model.parameters()), allow_unused=True, materialize_grads=True)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("heads", [1, 3])
@pytest.mark.parametrize("schema", SCHEMAS)
def test_outputs_and_gradients_follow_the_equations(schema, heads, task):
    torch.manual_seed(heads)
    _, built, train = fitted_graph(random_records(heads, degrees=SCHEMAS[schema]), task)
    model = HGAT(built, HGAT.Options(heads=heads, width=5, dropout=0))
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    batch, expected = train.graph.batch(), transcription(model, train.graph)

    torch.testing.assert_close(model(batch).double().softmax(1), expected, atol=1e-5, rtol=1e-4)
    ours = gradients(model, model.loss(batch, train.targets) * len(batch))
    theirs = gradients(model, transcribed_loss(expected, train.targets.classes))
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-3)


def test_dropout_reaches_a_type_with_one_neighbour_and_only_in_training():
    torch.manual_seed(0)
    _, schema, train = fitted_graph(random_records(0, 2000, {"creator": (1, 1)}))
    model, batch = HGAT(schema), train.graph.batch()

    dropped = (torch.stack(model.train().schema_nodes(batch)[0]) == 0).all(2).float().mean(1)
    assert dropped.tolist() == pytest.approx([0.4, 0.4], abs=0.04)
    assert not (torch.stack(model.eval().schema_nodes(batch)[0]) == 0).all(2).any()


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    assert ops.dropout(torch.ones(100_000), 0.4).mean().item() == pytest.approx(1, abs=0.01)


def test_attention_survives_huge_scores():
    _, _, train = fitted_graph(random_records(0))
    edges = train.graph.batch().edges["subject"]
    scores = torch.randn(2, len(edges.nodes), generator=torch.Generator().manual_seed(0)) * 1e4

    sums = torch.zeros(2, edges.shape[0]).index_add(1, edges.articles, ops.edge_softmax(scores, edges))
    torch.testing.assert_close(sums, (edges.degrees > 0).float().expand(2, -1))
