"""Every model on CUDA, against the CPU's results. `make gpu-test` runs these, and they need no network."""

import os

import numpy as np
import polars as pl
import pytest
import torch
from encoders import POSITIONS, tiny_albert
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import LambdaCallback
from test_every_model import BUILT_IN, SMALLER

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.graph import hin
from fakehin.plugins import registry

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEMO, NEW = {"name": "demo", "articles": 400}, pl.concat(synthesize(60, 1))
CASES = [
    *BUILT_IN,
    "hgat with a frozen encoder",
    "hgat with a fine-tuned encoder",
    "hgat-plus with a frozen encoder",
]
STEPPED = [case for case in CASES if not registry.load("model", case.split()[0]).one_shot]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    encoder = {
        "name": "albert",
        "encoder": tiny_albert(tmp_path_factory.mktemp("albert")),
        "max_length": POSITIONS,
    }

    def call(case, accelerator, dropout=True, **settings):
        name = case.split()[0]
        model = {"name": name, **SMALLER.get(name, {})}
        if not dropout and "dropout" in registry.load("model", name).Options.model_fields:
            model["dropout"] = 0  # each kind of device has random numbers of its own
        if "encoder" in case or name == "albert":
            settings["featurizer"] = encoder | {"fine_tune": "frozen" not in case, "cache": False}
        train = {"max_epochs": 3, "batch_size": 100, "accelerator": accelerator}
        return fakehin.fit(DEMO, model, config={"train": train}, **settings)

    return call


def probabilities(run, accelerator, rows=NEW):
    return fakehin.load(run.checkpoint, accelerator).predict(rows)[:, 3:].to_numpy()


@pytest.mark.parametrize("case", CASES)
def test_training_testing_and_predicting_match_the_cpu(case, fit):
    cpu, gpu = (fit(case, accelerator, dropout=False) for accelerator in ("cpu", "gpu"))
    together = probabilities(gpu, "gpu")
    np.testing.assert_allclose(together, probabilities(cpu, "cpu"), atol=5e-3)
    np.testing.assert_allclose(together, probabilities(gpu, "cpu"), atol=1e-5)
    np.testing.assert_allclose(together[7:8], probabilities(gpu, "gpu", NEW[7]), atol=1e-5)
    assert fakehin.test(gpu.checkpoint, accelerator="gpu")["confusion"] == gpu.metrics["confusion"]
    assert fakehin.load(gpu.checkpoint, "gpu").explain_one(NEW["text"][0]).reason


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("case", STEPPED)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(case, precision, fit):
    unbroken = fit(case, "gpu", precision=precision)
    begun = fit(case, "gpu", precision=precision, max_epochs=1)
    resumed = fakehin.fit(out=begun.folder, resume=True, max_epochs=3)
    ours, theirs = (run.predictor.members[0].model.state() for run in (resumed, unbroken))
    torch.testing.assert_close(ours, theirs, atol=0, rtol=0)
    np.testing.assert_allclose(probabilities(resumed, "gpu"), probabilities(unbroken, "gpu"), atol=1e-7)


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("case", STEPPED)
def test_half_precision_follows_full_precision(case, precision, fit):
    runs = (
        fit(case, "cpu", dropout=False),
        fit(case, "gpu", dropout=False, precision=precision, gradient_clip_val=99),
    )
    np.testing.assert_allclose(
        *(pl.read_csv(run.folder / "history.csv")["val_loss"] for run in runs), atol=0.05
    )


@pytest.mark.parametrize("name", ["hgat", "gcn", "gat", "han", "fakedetector"])
def test_mini_batches_bound_the_memory(name, monkeypatch):
    monkeypatch.setattr(hin, "ONE_BATCH_ARTICLES", 1000)
    monkeypatch.setattr(hin, "MINI_BATCH_ARTICLES", 1024)

    def run(articles, accelerator):
        peaks = []

        def reset(*_):
            torch.cuda.reset_peak_memory_stats()
            peaks.append(torch.cuda.memory_allocated())

        watcher = LambdaCallback(
            on_train_start=reset, on_train_end=lambda *_: peaks.append(torch.cuda.max_memory_allocated())
        )
        settings = {
            "max_epochs": 2,
            "accelerator": accelerator,
            "callbacks": watcher,
            "train.batch_size": 1024,
        }
        fitted = fakehin.fit(DEMO | {"articles": articles}, {"name": name, "dropout": 0}, **settings)
        return fitted, peaks[1] - peaks[0]

    (cpu, _), (gpu, _), (_, small), (_, large) = (
        run(*how) for how in [(4000, "cpu"), (4000, "gpu"), (4000, "gpu"), (32_000, "gpu")]
    )
    np.testing.assert_allclose(probabilities(gpu, "gpu"), probabilities(cpu, "cpu"), atol=5e-3)
    assert large < 3 * small, "eight times the articles bring more nodes and words, but no larger batch"


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "albert"])
def test_a_users_own_trainer(name):
    data, model = (
        fakehin.NewsDataModule(DEMO),
        fakehin.NewsClassifier({"name": name, **SMALLER.get(name, {})}),
    )
    trainer = Trainer(
        accelerator="gpu", devices=1, max_epochs=2, enable_progress_bar=False, enable_model_summary=False
    )
    trainer.fit(model, data)
    (scores,) = trainer.test(model, data, ckpt_path="best", verbose=False)
    on_cpu = fakehin.test(trainer.checkpoint_callback.best_model_path, accelerator="cpu")
    assert scores["test_accuracy"] == pytest.approx(on_cpu["accuracy"])


def test_the_callers_gpu_is_left_as_it_was(fit):
    def process():
        flags = torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.benchmark
        return torch.cuda.get_rng_state().tolist(), flags, os.environ.get("CUBLAS_WORKSPACE_CONFIG")

    before = process()
    fit("hgat", "gpu")
    assert process() == before


def test_running_out_of_memory_is_called_by_its_name(fit, cli, monkeypatch):
    run = fit("hgat", "cpu")
    monkeypatch.setattr(
        torch.nn.Module,
        "to",
        lambda self, device: self if str(device) == "cpu" else torch.empty(2**42, device=device),
    )
    for command in (["predict", "--text", "Taxes rose."], ["explain", "--text", "Taxes rose."], ["report"]):
        done = cli(*command, "--ckpt", run.checkpoint)
        assert (done.status, "ran out of memory" in done.err) == (1, True)
        assert cli(*command, "--ckpt", run.checkpoint, "--accelerator", "cpu").status == 0
