"""Fine-tuning a tiny ALBERT, alone and through HGAT, with accumulation and mixed precision."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from encoders import POSITIONS, TEXTS, WORDS, directly, tiny_albert
from graphs import fitted_graph
from safetensors.torch import load_file

import fakehin
from fakehin.config import Config
from fakehin.data.loading import load_data
from fakehin.data.records import Record, Records
from fakehin.errors import UserError
from fakehin.featurizers.encoder.network import Encoder
from fakehin.inference.checkpoint import Checkpoint
from fakehin.models.albert import AlbertClassifier
from fakehin.training.experiment import Experiment

DEMO = {"name": "demo", "articles": 120}
SHARED_LAYER = "encoder.albert_layer_groups.0.albert_layers.0.ffn.weight"
YETI = Path(__file__).parents[1] / "configs" / "yeti"


@pytest.fixture(scope="module")
def albert(tmp_path_factory):
    return tiny_albert(tmp_path_factory.mktemp("albert"))


@pytest.fixture(scope="module")
def easy(tmp_path_factory):
    """A table in which one word of five gives the label away."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("easy") / "easy.csv"
    fake = rng.random(240) < 0.5
    texts = [
        " ".join(rng.permutation([WORDS[int(is_fake)], *rng.choice(WORDS[2:30], 4)])) for is_fake in fake
    ]
    pl.DataFrame({"text": texts, "label": np.where(fake, "fake", "real")}).write_csv(path)
    return path


def tuning(encoder, **options):
    return {"name": "albert", "encoder": encoder, "fine_tune": True, "max_length": POSITIONS} | options


def weights(run, name):
    state = Checkpoint.load(run.folder / "last.ckpt").members[0]["model"]
    (found,) = (value for key, value in state.items() if key.endswith(name))
    return found


def planned(**settings):
    config = Config.layered({"data": DEMO}, settings)
    return Experiment.plan(config, load_data(config.data))


@pytest.mark.parametrize("head", ["last_three", "pooler"])
def test_the_heads_match_transformers(head, albert):
    records = Records.of(Record(text, "true", {}) for text in TEXTS[:8])
    _, schema, train = fitted_graph(records, "binary", tuning(albert))
    model = AlbertClassifier(schema, AlbertClassifier.Options(head=head)).eval()

    read = [
        torch.cat([layer[:, 0] for layer in out.hidden_states[-3:]], 1)
        if head == "last_three"
        else out.pooler_output
        for out in directly(albert, TEXTS[:8])
    ]
    torch.testing.assert_close(model(train.graph.batch()), model.classify(torch.cat(read)), atol=1e-5, rtol=0)


def test_the_defaults_are_the_papers():
    config = planned(model="albert").config
    (featurizer,) = config.featurizer
    steps = ["fine_tune", "lowercase", "strip_punctuation", "strip_digits"]

    assert (config.train.batch_size, config.train.lr, config.train.warmup_steps) == (16, 1e-5, 100)
    assert (featurizer.encoder, featurizer.max_length, featurizer.lr) == ("albert/albert-base-v2", 512, None)
    assert all(featurizer.options[step] for step in steps)


@pytest.mark.parametrize("featurizer", ["albert", "multilingual", {"max_length": 64}])
def test_the_model_fine_tunes_whichever_encoder_is_named(featurizer):
    (resolved,) = planned(model="albert", featurizer=featurizer).config.featurizer
    assert resolved.fine_tune
    assert resolved.lr is None


@pytest.mark.parametrize("path", sorted(YETI.iterdir()), ids=lambda path: path.stem)
def test_the_papers_configs_run(path, albert, tmp_path):
    small = {
        "featurizer.encoder": albert,
        "featurizer.layers": 4,
        "train.max_epochs": 1,
        "train.batch_size": 64,
    }
    run = fakehin.fit(DEMO | {"articles": 60}, config=path, out=tmp_path, **small)
    members = [member.config for member in run.predictor.members]
    rows = {(member.model.head, member.featurizer[0].stop_words) for member in members}

    assert len(members) == {"vote-four-rows": 4, "vote-five-folds": 5}.get(path.stem, 1)
    assert len(rows) == (4 if path.stem == "vote-four-rows" else 1)


@pytest.mark.parametrize(
    "train", [{}, {"precision": "bf16-mixed"}, {"precision": "16-mixed", "batch_size": 16, "accumulate": 2}]
)
def test_the_encoder_learns(train, albert, easy, tmp_path):
    train = {"lr": 3e-3, "warmup_steps": 5, "max_epochs": 8, "batch_size": 32} | train
    run = fakehin.fit(easy, "albert", featurizer=tuning(albert, lr=None), train=train, out=tmp_path)
    before = load_file(f"{albert}/model.safetensors")

    assert run.metrics["accuracy"] >= 0.9
    for name in (SHARED_LAYER, "embeddings.word_embeddings.weight"):
        assert weights(run, name).dtype == torch.float32
        assert (weights(run, name) - before[name]).abs().max() > 1e-2


def test_through_hgat_the_encoder_has_its_own_rate(albert, tmp_path):
    # Adam's first step moves every weight by the rate itself.
    one_step = {"max_epochs": 1, "batch_size": 1000, "lr": 0.01}
    run = fakehin.fit(DEMO, "hgat", featurizer=tuning(albert, lr=1e-4), train=one_step, out=tmp_path / "a")
    other = fakehin.fit(config=run.folder / "config.yaml", train={"lr": 0.03}, out=tmp_path / "b")
    moved = weights(run, SHARED_LAYER) - load_file(f"{albert}/model.safetensors")[SHARED_LAYER]

    assert moved.abs().max().item() == pytest.approx(1e-4, rel=0.01)
    torch.testing.assert_close(weights(run, SHARED_LAYER), weights(other, SHARED_LAYER))
    gap = weights(run, "classify.bias") - weights(other, "classify.bias")
    assert gap.abs().max().item() == pytest.approx(0.02, rel=0.01)


def test_warm_up_counts_optimizer_steps(albert, tmp_path, monkeypatch):
    rates, step = [], torch.optim.Adam.step

    def recorded(self, *arguments, **named):
        rates.append([group["lr"] for group in self.param_groups])
        return step(self, *arguments, **named)

    monkeypatch.setattr(torch.optim.Adam, "step", recorded)
    train = {"max_epochs": 2, "batch_size": 20, "accumulate": 2, "warmup_steps": 4, "lr": 1e-3}
    fakehin.fit(DEMO, "albert", featurizer=tuning(albert, lr=1e-4), train=train, out=tmp_path)
    np.testing.assert_allclose(np.sort(rates), np.outer([0.25, 0.5, 0.75, 1, 1, 1], [1e-4, 1e-3]))


@pytest.mark.parametrize("model", ["albert", "hgat"])
@pytest.mark.parametrize("batch_size", [32, 45])  # 96 rows, in equal batches or not
def test_accumulated_batches_take_the_step_of_one_large_batch(model, batch_size, albert, tmp_path):
    def first_moments(name, **train):
        settings = {"featurizer": tuning(albert), "train": train | {"max_epochs": 1}, "out": tmp_path / name}
        run = fakehin.fit(DEMO, {"name": model, "dropout": 0}, **settings)
        states = torch.load(run.folder / "last.ckpt")["optimizer_states"][0]["state"].values()
        return [(state["step"], state["exp_avg"]) for state in states]

    whole, parts = (
        first_moments("whole", batch_size=96),
        first_moments("parts", batch_size=batch_size, accumulate=3),
    )
    torch.testing.assert_close(parts, whole, atol=1e-6, rtol=1e-4)


def test_mixed_precision_trains_in_bf16_and_predicts_in_fp32(albert, tmp_path, monkeypatch):
    seen, pool = [], Encoder._pool

    def recorded(self, tokens):
        seen.append((self.training, (torch.ones(1, 1) @ torch.ones(1, 1)).dtype))
        return pool(self, tokens)

    settings = {
        "featurizer": tuning(albert),
        "nodes.subject.featurizer": tuning(albert),
        "train.max_epochs": 2,
    }
    full = fakehin.fit(DEMO, "hgat", out=tmp_path / "full", **settings)
    monkeypatch.setattr(Encoder, "_pool", recorded)
    mixed = fakehin.fit(DEMO, "hgat", out=tmp_path / "mixed", **settings, **{"train.precision": "bf16-mixed"})
    losses = [pl.read_csv(run.folder / "history.csv")["train_loss"] for run in (full, mixed)]

    assert {dtype for training, dtype in seen if training} == {torch.bfloat16}
    assert seen[-1] == (False, torch.float32)
    np.testing.assert_allclose(*losses, atol=0.03)


@pytest.mark.parametrize("model", ["albert", "hgat"])
def test_a_fine_tuned_checkpoint_needs_no_other_file(model, albert, tmp_path, cli, monkeypatch):
    copy = shutil.copytree(albert, tmp_path / "encoder")
    featurizer = tuning(str(copy), stop_words="english", long_texts="chunks", max_length=8)
    run = fakehin.fit(DEMO, model, featurizer=featurizer, train={"max_epochs": 1}, out=tmp_path / "run")
    shutil.rmtree(copy)
    monkeypatch.delattr("stop_words.get_stop_words")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It went online."))

    tested = cli("test", "--ckpt", run.checkpoint, "--json")
    assert json.loads(tested.out)["calibration_error"] == pytest.approx(
        run.metrics["calibration_error"], abs=1e-5
    )
    predicted = cli("predict", "--ckpt", run.checkpoint, "--text", TEXTS[0])
    assert (predicted.status, predicted.err) == (0, "")


def test_a_resumed_run_ends_like_an_unbroken_one(albert, tmp_path):
    settings = {"featurizer": tuning(albert), "train.accumulate": 4, "train.precision": "bf16-mixed"}
    unbroken = fakehin.fit(DEMO, "albert", out=tmp_path / "a", **settings, **{"train.max_epochs": 2})
    fakehin.fit(DEMO, "albert", out=tmp_path / "b", **settings, **{"train.max_epochs": 1})
    resumed = fakehin.fit(out=tmp_path / "b", resume=True, train={"max_epochs": 2})
    assert torch.equal(weights(resumed, SHARED_LAYER), weights(unbroken, SHARED_LAYER))


def test_a_run_that_predicts_one_class_says_so_and_nothing_else(tmp_path, cli, recwarn):
    blind = tiny_albert(tmp_path / "blind", initializer_range=0.0)
    flags = [
        "--set",
        f"featurizer={json.dumps(tuning(blind))}",
        "--set",
        "data.articles=120",
        "--max-epochs",
        1,
    ]
    done = cli("fit", "--model", "albert", *flags, "--out", tmp_path / "run", "--json")

    assert done.status == 0
    assert "no better than always answering" in json.loads(done.out)["caution"]
    assert {line.split()[0] for line in done.err.splitlines()} <= {"Training", "albert", "Warning:", "Saved"}
    assert not recwarn.list


@pytest.mark.parametrize(
    ("featurizer", "message"),
    [("words", "takes one encoder"), ("tfidf", "takes tokens"), ({"pooling": "mean"}, "Set model.head")],
)
def test_features_that_albert_cannot_use(featurizer, message, albert, tmp_path):
    featurizer = featurizer if isinstance(featurizer, str) else tuning(albert, **featurizer)
    with pytest.raises(UserError, match=message):
        fakehin.fit(DEMO, "albert", featurizer=featurizer, out=tmp_path)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_layers_stops_at_an_earlier_hidden_state(fine_tune, albert, tmp_path):
    featurizer = tuning(albert, layers=2, fine_tune=fine_tune, scale="none")
    _, schema, train = fitted_graph(
        Records.of(Record(text, "true", {}) for text in TEXTS[:8]), "binary", featurizer
    )
    given = train.graph.batch().features["article"][0]
    given = schema.features["article"][0].encoder("mean").eval()(given) if fine_tune else given
    expected = torch.cat([out.hidden_states[2].mean(1) for out in directly(albert, TEXTS[:8])])
    torch.testing.assert_close(given, expected, atol=1e-5, rtol=0)
    run = fakehin.fit(DEMO, "hgat", featurizer=featurizer, max_epochs=1, out=tmp_path)
    assert fakehin.test(run.checkpoint)["confusion"] == run.metrics["confusion"]
