"""Each baseline against something independent: PyG's layers, scikit-learn, torch's GRU or its equations."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import torch
from graphs import WORDS, fitted_graph, random_records
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close
from torch_geometric.nn import GATConv, GCNConv, HANConv

from fakehin.config import Choice
from fakehin.data.records import ARTICLE, Record, Records
from fakehin.graph.batch import Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.models import inductive
from fakehin.models.baselines import gcn
from fakehin.models.baselines.embedding import link_drawer, random_walks
from fakehin.models.baselines.fakedetector import GatedDiffusiveUnit
from fakehin.models.baselines.hybrid import HybridFeatures, Texts
from fakehin.models.baselines.shallow import C_GRID
from fakehin.models.inductive import known_links
from fakehin.plugins import registry

BASELINES = [
    "majority",
    "lp",
    "svm",
    "liwc",
    "linear",
    "deepwalk",
    "line",
    "gcn",
    "gat",
    "han",
    "fakedetector",
    "hgat-no-schema",
]
STRANGERS = [
    Record("word1 word2", nodes={"creator": ["word20"], "subject": ["word1", "word21"]}),
    Record("word3", nodes={"creator": ["word20"], "subject": []}),
    Record("", nodes={"creator": [], "subject": []}),
]


def build(name, schema, **options):
    """A model with no weight left at zero, where it would hide a mistake."""
    torch.manual_seed(0)
    model = registry.create("model", Choice(name=name, **options), schema)
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.5)
    return model


def with_weights(records, seed):
    rng = np.random.default_rng(seed)
    links = {
        kind: of.with_columns(weight=rng.choice([0, 0.5, 1, 9], len(of)))
        for kind, of in records.links.items()
    }
    return replace(records, links=links)


def rich_graph(seed, size=25):
    """Links have weights, and nodes link to each other, to themselves, and to some that no article has."""
    rng, relations = (
        np.random.default_rng(seed),
        [("subject", "near", "subject"), ("creator", "likes", "subject")],
    )
    names = [*WORDS[:9], "word21", "word22"]
    between = {
        relation: [(*map(str, rng.choice(names, 2)), rng.random()) for _ in range(14)]
        for relation in relations
    }
    between[relations[0]] += [("word1", "word1", 1.0), ("word21", "word1", 2.0)]
    return fitted_graph(with_weights(random_records(seed, size), seed).with_nodes(links=between))


def new_graph(pipeline, seed):
    return pipeline.transform(with_weights(Records.of([*random_records(seed + 100, 6), *STRANGERS]), seed))


def new_articles(pipeline, seed):
    return new_graph(pipeline, seed).batch()


def assert_same_outputs_and_gradients(ours, theirs, model):
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    probe, parameters = torch.randn_like(ours), list(model.parameters())
    gradients = [torch.autograd.grad(logits, parameters, probe) for logits in (ours, theirs)]
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


def each_alone(pipeline, seed):
    graph = new_graph(pipeline, seed)
    return [graph.batch(np.array([row])) for row in range(len(graph))]


def flat_graph(schema, train, new=None, send=True):
    """Features, weights of links as [receivers, senders], and the rows of the articles in question."""
    types, rows, edges, weights, first = (ARTICLE, *schema.node_types), [], [], [], {}
    columns = np.cumsum([0, *(schema.features[kind][0].dim for kind in types)])
    for batch in [train] if new is None else [train, new]:
        numbers = {}
        for kind, start, end in zip(types, columns, columns[1:], strict=False):
            features = F.pad(batch.features[kind][0].to_dense(), (start, columns[-1] - end))
            numbers[kind] = torch.arange(len(rows), len(rows) + len(features))
            rows += features
            first.setdefault(kind, numbers[kind])
            seen = batch.known[kind] >= 0
            numbers[kind][seen] = first[kind][batch.known[kind][seen]]
        joined = {(kind, "of", ARTICLE): links for kind, links in batch.edges.items()}
        for (sender, _, receiver), links in (joined | train.node_edges if batch is train else joined).items():
            inwards = torch.stack([numbers[sender][links.nodes], numbers[receiver][links.rows]])
            both = receiver == ARTICLE and (batch is train or send)
            edges += [inwards, inwards.flip(0)] if both else [inwards]
            weights += [links.strengths] * (1 + both)
    size = len(rows)
    adjacency = torch.zeros(size, size).index_put(
        tuple(torch.cat(edges, dim=1)), torch.cat(weights) + 1e-12, True
    )
    return torch.stack(rows), adjacency.T.fill_diagonal_(0), numbers[ARTICLE]


def pyg_two_layers(model, x, adjacency):
    adjacency = adjacency + torch.eye(len(x))
    edges = [adjacency.T.nonzero().T]
    weights = torch.cat([projection[0].weight for projection in model.project]).T, model.classify
    layers = [
        {"lin.weight": weight, "bias": bias}
        for weight, bias in zip(weights, (model.hidden_bias, model.bias), strict=True)
    ]
    width, classes = model.options.width, len(model.bias)
    if isinstance(model, gcn.GCN):
        convs, activation = (GCNConv(x.shape[1], width), GCNConv(width, classes)), F.relu
        edges.append(adjacency.T[tuple(edges[0])])
    else:
        heads, activation = model.options.heads, F.elu
        convs = GATConv(x.shape[1], width, heads), GATConv(heads * width, classes)
        for layer, attention in zip(layers, (model.first, model.second), strict=True):
            layer |= {"att_src": attention.of_sender[None], "att_dst": attention.of_receiver[None]}
    hidden = activation(torch.func.functional_call(convs[0], layers[0], (x, *edges)))
    return torch.func.functional_call(convs[1], layers[1], (hidden, *edges))


@pytest.mark.parametrize(
    ("seed", "size", "rich", "send"),
    [(0, 25, False, True), (1, 5, True, True), (2, 25, True, True), (3, 25, False, False)],
)
@pytest.mark.parametrize(("name", "options"), [("gcn", {}), ("gat", {}), ("gat", {"heads": 3})])
def test_gcn_and_gat_match_pyg_in_training_and_on_each_new_article(
    name, options, seed, size, rich, send, monkeypatch
):
    monkeypatch.setattr(inductive, "_CACHED_ENTRIES", 70)
    pipeline, schema, train = rich_graph(seed, size) if rich else fitted_graph(random_records(seed, size))
    model, batch = build(name, schema, width=7, dropout=0, send=send, **options), train.graph.batch()
    x, edges, articles = flat_graph(schema, batch)
    assert_same_outputs_and_gradients(model(batch), pyg_two_layers(model, x, edges)[articles], model)

    model.eval().freeze(train)
    graphs = [flat_graph(schema, batch, new, send) for new in each_alone(pipeline, seed)]
    expected = torch.cat([pyg_two_layers(model, x, edges)[article] for x, edges, article in graphs])
    assert_close(model(new_articles(pipeline, seed)), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("articles", "nodes"), [(3, 40), (40, 3)])
def test_gcn_keeps_a_state_for_each_article_or_each_node_whichever_are_fewer(articles, nodes):
    records = Records.of(
        Record("a text", "true", {"user": [f"u{n}" for n in range(nodes)]}) for _ in range(articles)
    )
    _, schema, train = fitted_graph(records)
    model, restored = build("gcn", schema).eval(), build("gcn", schema).eval()
    model.freeze(train)
    restored.load_state(model.state())
    assert model.received.dense.shape == (3, 512)
    assert_close(restored(train.graph.batch()), model(train.graph.batch()))


def test_gcn_readout_has_the_gradients_of_its_own_dropout():
    hidden, bias, matrix = (torch.randn(shape, requires_grad=True) for shape in [(400, 5), (5,), (3, 5)])
    torch.manual_seed(1)
    ours = gcn.Readout.apply(hidden.clone(), bias, matrix, 0.3)
    torch.manual_seed(1)
    plain = gcn.ops.dropout((hidden + bias).relu(), 0.3) @ matrix.T
    assert_close(ours, plain)
    gradients = [torch.autograd.grad(out.square().mean(), [hidden, bias, matrix]) for out in (ours, plain)]
    assert_close(*gradients)


def pyg_han(model, x, paths):
    """HANConv's logits, with the weight that it gave each meta-path."""
    options, kinds = model.options, [(ARTICLE, kind, ARTICLE) for kind in paths]
    conv = HANConv(x.shape[1], options.heads * options.width, ([ARTICLE], kinds), options.heads)
    weights = {
        "proj.article.weight": model.project[0].weight.T,
        "proj.article.bias": torch.zeros(options.heads * options.width),
        "k_lin.weight": model.semantic_transform.weight,
        "k_lin.bias": model.semantic_transform.bias,
        "q": model.semantic_attention,
    }
    for kind, attention in zip(kinds, model.attend, strict=True):
        weights[f"lin_src.{'__'.join(kind)}"] = attention.of_sender[None]
        weights[f"lin_dst.{'__'.join(kind)}"] = attention.of_receiver[None]

    def run(chosen):
        edges = {kind: paths[kind[1]].T.nonzero().T for kind in chosen}
        out, betas = torch.func.functional_call(conv, weights, ({ARTICLE: x}, edges, True))
        return model.classify(out[ARTICLE]), betas[ARTICLE]

    return *run(kinds), [run([kind])[0] for kind in kinds]


@pytest.mark.parametrize(("seed", "heads"), [(0, 1), (1, 1), (2, 3)])
def test_han_matches_pyg_in_training_and_on_new_articles(seed, heads):
    pipeline, schema, train = fitted_graph(random_records(seed))
    model = build("han", schema, heads=heads, dropout=0, neighbours=len(train))
    batch, new = train.graph.batch(), new_articles(pipeline, seed)
    size, everyone = len(batch), len(batch) + len(new)
    paths = {}
    for kind, edges in batch.edges.items():
        own_column = new.known[kind][:, None] == torch.arange(edges.shape[1])
        links = torch.cat([edges.to_dense(), new.edges[kind].to_dense() @ own_column.float()])
        paths[kind] = F.pad(links @ edges.to_dense().T, (0, len(new))) + torch.eye(everyone)
    x = torch.cat([part.features[ARTICLE][0].to_dense() for part in (batch, new)])

    logits, betas, _ = pyg_han(model, x[:size], {kind: path[:size, :size] for kind, path in paths.items()})
    assert_same_outputs_and_gradients(model(batch), logits, model)
    model.eval().freeze(train)
    each_path = torch.stack(pyg_han(model, x, paths)[2])[:, size:]
    assert_close(model(new), torch.einsum("p,pnc->nc", betas, each_path), atol=1e-4, rtol=1e-4)


def test_han_caps_a_hub_and_keeps_the_same_sample_for_new_articles():
    _, schema, train = fitted_graph(random_records(0, 200, {"subject": (1, 1)}))
    model, batch = build("han", schema, neighbours=3), train.graph.batch()
    reached = model.meta_paths(batch)[0].to_dense() > 0
    links = batch.edges["subject"].to_dense()
    assert reached.diagonal().all()
    assert set(reached.sum(dim=1).tolist()) == {3, 4}
    assert (links @ links.T)[reached].all()
    model.eval().freeze(train)
    assert reached[torch.arange(200)[:, None], model.members[0].articles[links.argmax(dim=1)]].all()


def test_han_has_a_meta_path_through_each_relation():
    _, schema, train = rich_graph(0)
    model, batch = build("han", schema, dropout=0, neighbours=len(train)), train.graph.batch()
    paths = model.meta_paths(batch)[len(schema.node_types) :]
    for path, ((sender, _, receiver), between) in zip(paths, batch.node_edges.items(), strict=True):
        steps = batch.edges[receiver].to_dense() @ between.to_dense() @ batch.edges[sender].to_dense().T
        assert torch.equal(path.to_dense() > 0, steps + torch.eye(len(train)) > 0)
    model.eval().freeze(train)
    for path, anew in zip(model.meta_paths(batch), model._paths_to_training(batch), strict=True):
        itself, others = (anew.to_dense() > 0).chunk(2, dim=1)
        assert torch.equal(itself | others, path.to_dense() > 0)


def test_the_ablation_is_hgat_with_its_schema_attention_at_zero():
    _, schema, train = fitted_graph(random_records(0))
    ablated, full = build("hgat-no-schema", schema).eval(), build("hgat", schema).eval()
    batch = train.graph.batch()
    assert not torch.allclose(ablated(batch), full(batch), atol=1e-3)
    nn.init.zeros_(full.schema_attention)
    assert_close(ablated(batch), full(batch))


def test_the_gated_diffusive_unit_follows_its_equation():
    torch.manual_seed(0)
    unit, x, z, t = GatedDiffusiveUnit(5, 3, 2), torch.randn(9, 5), torch.randn(9, 3), torch.randn(9, 3)
    (f, g), (e, r) = (gates(torch.cat([x, z, t], dim=1)).sigmoid().chunk(2, dim=1) for gates in unit.gates)

    def u(a, b):
        return (unit.own(x) + unit.updates[0](a) + unit.updates[1](b)).tanh()

    expected = g * r * u(f * z, e * t) + (1 - g) * r * u(z, e * t)
    expected += g * (1 - r) * u(f * z, t) + (1 - g) * (1 - r) * u(z, t)
    assert_close(unit(x.T, [z.T, t.T]).T, expected)
    assert_close(unit(x.T), unit(x.T, [0 * z.T, 0 * t.T]))


def padded_tokens(seed, texts=30, vocabulary=12, longest=7):
    generator = torch.Generator().manual_seed(seed)
    tokens = torch.randint(vocabulary, (texts, longest), generator=generator)
    lengths = torch.randint(longest + 1, (texts, 1), generator=generator)
    return tokens.masked_fill(torch.arange(longest) >= lengths, -1)


@pytest.mark.parametrize("seed", range(3))
def test_hybrid_features_match_torchs_gru(seed):
    tokens, hybrid = padded_tokens(seed), HybridFeatures(12, 4)
    gru = nn.GRU(4, 4, batch_first=True)
    gru.load_state_dict({f"{name}_l0": value for name, value in hybrid.gru.state_dict().items()})
    real = tokens[:, :5, None] >= 0
    expected = (gru(hybrid.embeddings[tokens[:, :5]])[0] * real).sum(dim=1) / real.sum(dim=1).clamp(min=1)
    assert_close(hybrid.mean_states(Texts(tokens, 12, steps=5)).T, expected)


def test_hybrid_features_count_the_words_that_scikit_learn_finds_most_correlated():
    texts, classes = Texts(padded_tokens(0, texts=200), 12, steps=5), torch.arange(200) % 3
    hybrid = HybridFeatures(12, 4)
    hybrid.choose_words(texts, classes, 5)
    scores, _ = chi2(texts.counts.to_scipy(), classes)
    assert set(hybrid.chosen[:, 0].nonzero()[:, 0].tolist()) == set(np.argsort(-scores)[:5])


def test_fakedetector_freezes_the_states_and_labels_of_the_training_graph():
    _, schema, train = fitted_graph(random_records(0), featurizer="words")
    model, batch = build("fakedetector", schema, dropout=0, send=False), train.graph.batch()
    model.fit(train, None)
    in_training = model(batch)
    model.eval().freeze(train)
    assert_close(model(batch), in_training)
    classes, links = train.targets.classes, batch.edges["subject"]
    means = [round(classes[column > 0].double().mean().item()) for column in links.to_dense().T]
    assert model.node_classes(links, classes).tolist() == means


def test_fakedetector_scores_a_new_article_as_training_would_with_it_added(monkeypatch):
    monkeypatch.setattr(inductive, "_CACHED_ENTRIES", 70)
    old, new = random_records(0), [*random_records(100, 6), *STRANGERS]
    pipeline, schema, train = fitted_graph(old, featurizer="words")
    model = build("fakedetector", schema, dropout=0)
    model.fit(train, None)
    expected = [model(pipeline.transform(Records.of([*old, article])).batch())[-1] for article in new]
    model.eval().freeze(train)
    assert_close(model(new_articles(pipeline, 0)), torch.stack(expected), atol=1e-4, rtol=1e-4)


def propagate(train, adjacency):
    steps, beliefs = F.normalize(adjacency * (adjacency > 1e-9), p=1), torch.zeros(len(adjacency), 6)
    for _ in range(100):
        beliefs = steps @ beliefs
        beliefs[: len(train)] = F.one_hot(train.targets.classes, 6)
    return F.normalize(beliefs, p=1)


@pytest.mark.parametrize(("seed", "send"), [(0, True), (1, True), (2, False)])
def test_label_propagation_is_the_fixed_point_of_the_iteration(seed, send):
    records = random_records(seed)
    pipeline, schema, train = fitted_graph(with_weights(records, seed) if seed == 1 else records)
    model, new = build("lp", schema, smoothing=1e-7, send=send), new_articles(pipeline, seed)
    model.fit(train, None)
    graphs = [flat_graph(schema, train.graph.batch(), one, send) for one in each_alone(pipeline, seed)]
    beliefs = torch.cat([propagate(train, edges)[article] for _, edges, article in graphs])
    expected = torch.where(beliefs.any(dim=1, keepdim=True), beliefs, model.prior)
    assert_close(model(new).exp(), expected)

    rounding = build("lp", schema, smoothing=1e-7, send=send, rounded=True)
    rounding.fit(train, None)
    assert ((rounding(new).argmax(dim=1) - expected @ torch.arange(6.0)).abs() <= 0.5001).all()


def test_label_propagation_follows_links_between_nodes():
    _, schema, train = rich_graph(0)
    model, batch = build("lp", schema), train.graph.batch()
    model.fit(train, None)
    assert_close(model.beliefs, propagate(train, flat_graph(schema, batch)[1])[len(train) :])


def test_majority_gives_the_commonest_class():
    pipeline, schema, train = fitted_graph(random_records(1, 60))
    model = build("majority", schema)
    model.fit(train, None)
    assert set(model(new_articles(pipeline, 0)).argmax(dim=1).tolist()) == {
        train.targets.classes.mode()[0].item()
    }


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_svm_and_linear_give_scikit_learns_answers(task):
    pipeline, schema, train = fitted_graph(with_weights(random_records(0, 80), 0), task)
    svm, linear = build("svm", schema, c=0.5), build("linear", schema, c=0.5)
    batch, new, classes = train.graph.batch(), new_articles(pipeline, 0), train.targets.classes
    svm.fit(train, None)
    linear.fit(train, None)

    old_texts, new_texts = (part.features[ARTICLE][0].to_dense() for part in (batch, new))
    margins = svm(new).diff(dim=1)[:, 0] if task == "binary" else svm(new)
    expected = LinearSVC(C=0.5, random_state=0).fit(old_texts, classes).decision_function(new_texts)
    np.testing.assert_allclose(margins, expected, atol=2e-3)

    def inputs(part):
        blocks = [part.features[ARTICLE][0].to_dense()]
        for kind, edges in part.edges.items():
            which = part.known[kind][:, None] == torch.arange(schema.sizes[kind])
            links = edges.to_dense().index_put((edges.articles, edges.nodes), edges.strengths)
            blocks.append(F.normalize(links) @ torch.cat([which, part.features[kind][0].to_dense()], 1))
            blocks.append((links.sum(dim=1) / edges.degrees.clamp(min=1))[:, None])
        return torch.cat(blocks, dim=1).double()

    expected = LogisticRegression(C=0.5, tol=1e-8).fit(inputs(batch), classes).predict_proba(inputs(new))
    np.testing.assert_allclose(linear(new).softmax(dim=1), expected, atol=2e-3)


def test_validation_chooses_c_and_a_refit_keeps_it():
    _, schema, train = fitted_graph(random_records(0, 80), "binary")
    opposite = LabelledGraph(train.graph, Targets(1 - train.targets.classes, train.targets.labels))
    trusting, wary = build("svm", schema), build("svm", schema)
    trusting.fit(train, train)
    wary.fit(train, opposite)
    assert wary.options.c == C_GRID[0]
    assert trusting.options.c >= 10
    refitted = build("svm", schema, **trusting.options.model_dump())
    refitted.fit(train, None)
    assert_close(refitted.state(), trusting.state())


@pytest.mark.parametrize(("a", "b"), [(1, 1), (3, 0.5)])
def test_random_walks_step_along_edges_by_their_weights(a, b):
    adjacency = scipy.sparse.csr_array(np.array([[0, a, 1, b], [a, 0, 1, 0], [1, 1, 0, 0], [b, 0, 0, 0]]))
    rng = np.random.default_rng(0)
    starts = adjacency.indices[link_drawer(adjacency, rng)(0, adjacency.nnz, 8000)]
    walks = random_walks(adjacency, starts, 6, rng)
    steps = np.zeros((4, 4))
    np.add.at(steps, (walks[:, :-1], walks[:, 1:]), 1)
    np.testing.assert_allclose(steps / steps.sum(), adjacency.toarray() / adjacency.sum(), rtol=0.1)


def two_camps():
    """Articles whose label follows the camp of their subjects, and whose text says nothing."""
    return Records.of(
        Record("news", label, {"subject": [f"{label} {number}" for number in chosen]})
        for label in ("false", "true")
        for chosen in itertools.combinations(range(8), 3)
    )


@pytest.mark.parametrize("name", ["deepwalk", "line"])
def test_embeddings_tell_two_communities_apart(name):
    _, schema, train = fitted_graph(two_camps(), "binary")
    model = build(name, schema, width=16)
    model.fit(train, None)
    assert torch.equal(model(train.graph.batch()).argmax(dim=1), train.targets.classes)
    for half in model.embeddings.chunk(2, dim=1):  # for LINE, each order on its own
        similarity = F.normalize(half) @ F.normalize(half).T
        assert similarity[:8, :8].mean() > similarity[:8, 8:].mean() + 0.2


@pytest.mark.parametrize("name", ["deepwalk", "line", "lp"])
def test_a_node_that_no_article_has_takes_after_its_neighbours(name):
    near = [(f"by {label}", f"{label} {number}") for label in ("false", "true") for number in range(8)]
    pipeline, schema, train = fitted_graph(
        two_camps().with_nodes(links={("subject", "near", "subject"): near}), "binary"
    )
    model = build(name, schema, **({} if name == "lp" else {"width": 16}))
    model.fit(train, None)
    new = Records.of(Record("news", nodes={"subject": [f"by {label}"]}) for label in ("false", "true"))
    assert torch.equal(model(pipeline.transform(new).batch()).argmax(dim=1), train.targets.classes[[0, -1]])


def test_only_the_first_order_of_line_draws_linked_nodes_together():
    _, schema, train = fitted_graph(random_records(0, 150, {"subject": (1, 1)}))
    links = known_links(train.graph.batch(), schema)
    adjacency = scipy.sparse.block_array([[None, links], [links.T, None]], format="csr")
    vectors = build("line", schema, width=32, samples=200).embed(adjacency, np.random.default_rng(0))
    first, second = ((half * (adjacency @ half)).sum() / adjacency.nnz for half in np.hsplit(vectors, 2))
    assert first > 0.5 > second


@pytest.mark.parametrize("degrees", [{}, dict.fromkeys("abcd", (0, 9))], ids=["no types", "four types"])
@pytest.mark.parametrize("name", BASELINES)
def test_odd_schemas_and_an_absent_class(name, degrees):
    records = random_records(0, 40, degrees)
    records = records.take(np.flatnonzero((records.articles["label"] != "false").to_numpy()))
    featurizer = {"fakedetector": "words"}.get(name, "tfidf")
    pipeline, schema, train = fitted_graph(records, featurizer=featurizer)
    model = build(name, schema)
    model.fit(train, train)
    if not model.one_shot:
        for rows in (None, np.array([3])):
            targets = train.targets if rows is None else train.targets.take(torch.tensor(rows))
            model.loss(train.graph.batch(rows), targets).backward()
        assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)
    model.eval().freeze(train)
    logits = model(pipeline.transform(random_records(1, 10, degrees)).batch())
    assert logits.shape == (10, 6)
    assert logits.isfinite().all()
