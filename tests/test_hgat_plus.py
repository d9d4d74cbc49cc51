"""hgat-plus on synthetic data with a planted cause, and its parts against their equations."""

import random
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import torch
from graphs import fitted_graph, random_records
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import fakehin
from fakehin.config import Config
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.data.loading import load_data
from fakehin.data.records import Record, Records
from fakehin.featurizers.phrases import Phrases
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.hgat_plus import precedents
from fakehin.models.hgat_plus.fusion import Fusion
from fakehin.models.hgat_plus.model import HGATPlus
from fakehin.training.resolve import resolve

LABELS = POLITIFACT_SCALE.names
WORDS = [f"word{number}" for number in range(60)]


def trained(records, task="multiclass", **options):
    pipeline, schema, graph = fitted_graph(Records.of(records), task)
    torch.manual_seed(0)
    model = HGATPlus(schema, HGATPlus.Options(**options))
    model.fit(graph, None)
    return model.eval(), lambda new: pipeline.transform(Records.of(new)).batch()


@torch.no_grad()
def chances(records, new, task="multiclass", **options):
    model, batch = trained(records, task, **options)
    return model(batch(new)).softmax(1).numpy()


def of_the_label(probabilities, records):
    return probabilities[np.arange(len(records)), [LABELS.index(record.label) for record in records]]


def claims(seed, count, label=None):
    """Random words, creators and subjects. `label` decides from the creator's number, or else chance does."""
    rng = random.Random(seed)
    creators = [rng.randrange(12) for _ in range(count)]
    return [
        Record(
            " ".join(rng.sample(WORDS, 8)),
            rng.choice(LABELS) if label is None else label(creator),
            {"creator": [f"person{creator}"], "subject": rng.sample(WORDS[:9], 2)},
        )
        for creator in creators
    ]


def by_creator(creator):
    return LABELS[creator % 6]


@pytest.mark.parametrize("sample_rows", [20_000, 100])
def test_it_finds_the_node_type_that_decides(sample_rows, monkeypatch):
    monkeypatch.setattr("fakehin.models.hgat_plus.inner_folds.SAMPLE_ROWS", sample_rows)
    monkeypatch.setattr("fakehin.models.hgat_plus.regression.VARIANCE_ROWS", sample_rows)
    new = claims(1, 50, by_creator)
    model, batch = trained(claims(0, 400, by_creator))
    with torch.no_grad():
        probabilities, attention = model(batch(new)).softmax(1).numpy(), model.attention(batch(new))
    assert of_the_label(probabilities, new).min() > 0.8
    assert attention.types[1].min() > 0.8
    np.testing.assert_allclose(attention.types.sum(0), 1, atol=1e-5)
    np.testing.assert_allclose(attention.neighbours["subject"].view(-1, 2).sum(1), 1, atol=1e-5)


def test_the_neighbour_that_decides_gets_the_attention():
    def sided(records):
        sides = ["dove" if record.label in LABELS[:3] else "hawk" for record in records]
        return [
            replace(r, nodes={"subject": [s, *r.nodes["subject"]]})
            for r, s in zip(records, sides, strict=True)
        ]

    model, batch = trained(sided(claims(0, 300)), "binary")
    weights = model.attention(batch(sided(claims(1, 20)))).neighbours["subject"].view(-1, 3)
    assert (weights.argmax(1) == 0).all()  # edges are in order of name


@pytest.mark.parametrize("copies", [1, 3])
def test_labels_drawn_by_chance_teach_it_nothing(copies):
    """Were a message made with its own article's label, or a copy's, the model would be sure and wrong."""
    new = claims(1, 300)
    loss = -np.log(of_the_label(chances(claims(0, 300) * copies, new), new)).mean()
    assert loss < np.log(6) + 0.12


def test_a_reworded_claim_gets_the_verdict_of_its_precedents():
    rng = random.Random(0)

    def reworded(record):
        return Record(" ".join([*rng.sample(record.text.split(), 7), rng.choice(WORDS)]), record.label)

    originals = claims(0, 300)
    past, new = [reworded(record) for record in originals * 2], [reworded(record) for record in originals]
    assert (of_the_label(chances(past, new), new) > 0.5).mean() > 0.8
    assert of_the_label(chances(past, new, precedents=0), new).mean() < 0.4


def test_lacking_a_node_is_no_evidence():
    past = [replace(r, nodes={}) if r.label == "false" else r for r in claims(0, 300)]
    model, batch = trained(past)
    bare = batch([Record("word1 word2")])
    assert not model.opinions(model.opinions.terms(bare))[1:].any()
    assert model.attention(bare).types[:, 0].tolist() == [1, 0, 0]


def test_the_binary_task_learns_from_every_label():
    past, new = claims(0, 200, by_creator), claims(1, 20)
    np.testing.assert_allclose(
        chances(past, new, "binary")[:, 0], chances(past, new)[:, :3].sum(1), atol=1e-5
    )


def test_the_order_of_rows_changes_nothing():
    past, new = claims(0, 200), claims(1, 20)
    np.testing.assert_allclose(chances(past[::-1], new), chances(past, new), atol=5e-3)


@pytest.mark.parametrize("seed", range(12))
def test_odd_little_graphs_give_probabilities(seed):
    past = list(random_records(seed, 2 + seed, {"creator": (0, seed % 2), "subject": (0, 4)}))
    if seed % 3 == 0:
        past = [replace(record, text="the same") for record in past]
    new = [*random_records(99, 5), Record("")]
    np.testing.assert_allclose(chances(past, new, precedents=seed).sum(1), 1, atol=1e-5)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_precedents_follow_their_equation(kind, monkeypatch):
    monkeypatch.setattr(precedents, "COMMONEST", 25)
    monkeypatch.setattr(precedents, "BUDGET", 10**12)
    monkeypatch.setattr(precedents, "_PART_ROWS", 4)
    rng = np.random.default_rng(0)
    old, new = ((rng.random((rows, 6)) * (rng.random((rows, 6)) < 0.5)).astype("f4") for rows in (30, 9))
    old[:, 0] = new[:, 0] = 0.5  # in too many articles to be indexed
    residuals, used = rng.normal(size=(30, 2)).astype("f4"), (rng.random((30, 1)) < 0.8).astype("f4")
    if kind == "sparse":
        module, stored, asked = precedents.SparsePrecedents(2), *map(scipy.sparse.csr_array, (old, new))
        asked, units = SparseMatrix(asked), [m / np.linalg.norm(m, axis=1, keepdims=True) for m in (new, old)]
        weights = (units[0][:, 1:] @ units[1][:, 1:].T) ** 4 * used.T
    else:
        module, stored, asked = precedents.DensePrecedents(2), old, torch.tensor(new)
        weights = cosine_similarity(new - old.mean(0), old - old.mean(0)).clip(0) ** 6 * used.T
    module.remember(stored)
    module.adopt(torch.tensor(residuals), torch.tensor(used))
    np.testing.assert_allclose(module(asked), weights @ residuals / (1 + weights.sum(1))[:, None], atol=1e-5)


def test_a_long_text_finds_its_copy_by_its_rarer_terms(monkeypatch):
    monkeypatch.setattr(precedents, "BUDGET", 20)
    old = np.hstack([np.ones((8, 2)), np.eye(8).repeat(2, axis=1)]).astype("f4")  # two terms are in all eight
    module, residuals = precedents.SparsePrecedents(8), torch.eye(8)
    module.remember(scipy.sparse.csr_array(old))
    module.adopt(residuals, torch.ones(8, 1))
    np.testing.assert_allclose(module.recall(scipy.sparse.csr_array(old)), residuals / 2, atol=1e-5)


def test_a_term_is_looked_up_if_its_weight_pays_for_its_uses(monkeypatch):
    monkeypatch.setattr(precedents, "BUDGET", 20)
    old = np.eye(2, dtype="f4").repeat(8, axis=0)  # each term is in eight articles
    module = precedents.SparsePrecedents(2)
    module.remember(scipy.sparse.csr_array(old))
    module.adopt(torch.tensor(old), torch.ones(16, 1))
    new = np.array([[1, 1], [2, 1], [1, 2]], "f4")  # the lighter term's part is 4 of the 20
    assert (module.recall(scipy.sparse.csr_array(new)) > 0).tolist() == [[1, 1], [1, 0], [0, 1]]


def test_attention_learns_to_pass_over_a_source_of_noise():
    torch.manual_seed(0)
    fusion, labels = Fusion(sources=2, labels=3), torch.randint(3, (500,))
    targets = fusion.encode(labels)
    np.testing.assert_allclose(targets.T @ targets / 500, np.eye(2), atol=0.02)
    messages = torch.stack([torch.randn(2, 500), (targets.T + torch.randn(2, 500)) / 2])
    fusion.fit(messages, labels)
    noise, signal = fusion.weights(messages).mean(1)
    assert signal > 4 * noise


def test_phrases_are_runs_of_words_and_marks_with_digits_masked():
    texts = ["Says 45% lost jobs!", "says 12% lost, says who?", "假新闻 día"]
    tokens = ["^ says 00 % lost jobs !", "^ says 00 % lost , says who ?", "^ 假 新 闻 día"]
    peer = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 3), sublinear_tf=True)
    phrases = Phrases(Phrases.Options(min_texts=1))
    phrases.fit(texts)
    np.testing.assert_allclose(
        phrases.transform(texts).toarray(), peer.fit_transform(tokens).toarray(), atol=1e-6
    )


def test_a_few_texts_get_the_phrases_that_many_do():
    texts = [record.text for record in claims(0, 60)]
    phrases = Phrases()
    phrases.fit(texts[:40])
    new = ["", "Unheard of!", *texts[30:]]
    np.testing.assert_allclose(
        phrases.transform(new[:5]).toarray(), phrases.transform(new)[:5].toarray(), atol=1e-6
    )


@pytest.fixture(scope="module")
def demo():
    data = load_data(Config.layered({"data.name": "demo", "data.articles": 50}).data)
    data.dataset.extra_nodes = {"tag": {"name": "column", "column": "subjects"}}
    return data


@pytest.mark.parametrize(
    ("model", "asked", "expected"),
    [
        ("hgat-plus", None, [("tfidf", 100_000), ("phrases", 200_000)]),
        ("hgat-plus", "tfidf", [("phrases", 200_000), ("tfidf", 100_000)]),
        ("hgat-plus", "identity", [("tfidf", 100_000), ("phrases", 200_000), ("identity", None)]),
        ("hgat-plus", {"max_terms": 9}, [("tfidf", 9), ("phrases", 9)]),
        ("hgat", {"max_terms": 9}, [("tfidf", 9)]),
        ("hgat", "phrases", [("phrases", 200_000)]),
    ],
)
def test_featurizers_asked_for_join_its_own_and_replay(model, asked, expected, demo):
    resolved = resolve(Config.layered({"model": model, "featurizer": asked}), demo)
    assert [(choice.name, choice.options.get("max_terms")) for choice in resolved.featurizer] == expected
    assert resolve(resolved, demo).model_dump() == resolved.model_dump()


def test_only_a_model_that_takes_extras_gets_the_extra_nodes(demo):
    assert resolve(Config.layered({"model": "hgat-plus"}), demo).nodes["tag"].name == "column"
    assert resolve(Config.layered({"model": "hgat-plus", "nodes.tag": None}), demo).nodes["tag"] is None
    assert "tag" not in resolve(Config.layered({"model": "hgat"}), demo).nodes


def test_liars_context_counts_but_may_be_left_out(real_data, tmp_path, capfd):
    fitted = fakehin.fit("politifact", "hgat-plus", task="binary", split={"train_ratio": 0.1}, out=tmp_path)
    capfd.readouterr()
    bare = fitted.predictor.predict_one("Taxes have doubled.")
    mailed = fitted.predictor.predict_one("Taxes have doubled.", {"context": "a chain email"})
    assert mailed["p_fake"] > bare["p_fake"]
    assert "context" not in capfd.readouterr().err
