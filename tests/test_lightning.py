"""`NewsDataModule` and `NewsClassifier` in a user's own Trainer."""

import sys
from pathlib import Path

import lightning as L
import numpy as np
import polars as pl
import pytest
import torch
from encoders import POSITIONS, tiny_albert
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from planted import FILLER, SIDES, planted
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score
from test_every_model import BUILT_IN, SMALLER

import fakehin
from fakehin import NewsClassifier, NewsDataModule

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
DEMO = {"name": "demo", "articles": 300}
KEYS = ("loss", "accuracy", "precision", "recall", "f1")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def data():
    return NewsDataModule(DEMO, task="multiclass")


def trainer(**arguments):
    quiet = {
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "accelerator": "cpu",
        "logger": False,
    }
    return L.Trainer(**quiet | {"max_epochs": 3} | arguments)


def trained(data, model=None, **arguments):
    model = model or NewsClassifier("hgat")
    trainer(**{"enable_checkpointing": "callbacks" in arguments} | arguments).fit(model, datamodule=data)
    return model


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_model_learns_a_planted_signal_and_leaves_a_whole_checkpoint(name, tmp_path, cli):
    planted().write_csv("planted.csv")
    data = NewsDataModule("planted.csv", node={"creator": "creator"})
    settings = {"batch_size": 32} if name in ("fasttext", "textcnn") else {}
    if name == "albert":
        encoder = tiny_albert(tmp_path / "encoder", words=[*FILLER, *SIDES["fake"], *SIDES["real"]])
        settings = {
            "featurizer": {"encoder": encoder, "max_length": POSITIONS},
            "lr": 1e-2,
            "warmup_steps": 5,
            "batch_size": 32,
        }
    model = NewsClassifier({"name": name, **SMALLER.get(name, {})}, **settings)
    best = ModelCheckpoint(monitor="val_f1", mode="max")
    own = trainer(
        max_epochs=8 if settings else 25,
        callbacks=[EarlyStopping("val_loss"), best],
        logger=CSVLogger("logs"),
    )
    own.fit(model, datamodule=data)
    (scores,) = own.test(model, datamodule=data, ckpt_path="best", verbose=False)

    assert set(scores) == {f"test_{key}" for key in KEYS}
    logged = pl.read_csv("logs/lightning_logs/version_0/metrics.csv").columns
    assert {"train_loss", *(f"val_{key}" for key in KEYS)} <= set(logged)
    assert (scores["test_accuracy"] < 0.6) if name == "majority" else (scores["test_accuracy"] > 0.85)
    assert "state_dict" in torch.load(best.best_model_path, weights_only=True)
    assert fakehin.test(best.best_model_path)["f1"] == pytest.approx(scores["test_f1"])
    for command in ("predict", "explain"):
        assert cli(command, "--ckpt", best.best_model_path, "--text", "The war was new.").status == 0


@pytest.mark.parametrize(("task", "average"), [("binary", "binary"), ("multiclass", "macro")])
def test_the_logged_scores_are_scikit_learns(task, average):
    data = NewsDataModule(DEMO, task=task)
    model = trained(data, NewsClassifier("hgat", batch_size=7))
    (scores,) = trainer().test(model, data, verbose=False)
    classes = data.graph("test").targets.classes
    pair = classes.numpy(), torch.cat(trainer().predict(model, data)).argmax(1).numpy()
    options = {"average": average, "zero_division": 0} | ({"pos_label": 0} if task == "binary" else {})
    expected = [
        accuracy_score(*pair),
        *(f(*pair, **options) for f in (precision_score, recall_score, f1_score)),
    ]
    assert [scores[f"test_{key}"] for key in KEYS[1:]] == pytest.approx(expected, abs=1e-5)
    logits = model.eval()(data.graph("test").graph.batch())
    assert scores["test_loss"] == pytest.approx(torch.nn.functional.cross_entropy(logits, classes).item())


def test_one_article_is_enough_to_validate_and_to_test_on():
    table = planted(40).with_columns(split=pl.Series(["train"] * 38 + ["val", "test"]))
    data = NewsDataModule(table, **{"data.split_column": "split"})
    (scores,) = trainer().test(trained(data), data, verbose=False)
    assert scores["test_accuracy"] in (0, 1)


def test_fit_takes_the_steps_of_a_stock_trainer(data):
    ours = trained(data, NewsClassifier("hgat", batch_size=64), max_epochs=4)
    run = fakehin.fit(DEMO, "hgat", train={"batch_size": 64, "max_epochs": 4, "accelerator": "cpu"})
    theirs = NewsClassifier.load_from_checkpoint(run.folder / "last.ckpt")
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)
    for model, path in (
        (NewsClassifier.load_from_checkpoint(run.checkpoint), None),
        (NewsClassifier(), run.checkpoint),
    ):
        (scores,) = trainer().test(model, data, ckpt_path=path, verbose=False)
        assert scores["test_accuracy"] == pytest.approx(run.metrics["accuracy"])


@pytest.mark.parametrize("saving", [{"every_n_epochs": 1}, {"every_n_train_steps": 3}])
@pytest.mark.parametrize("name", ["hgat", "gcn"])
def test_ckpt_path_resumes_to_the_same_weights(name, saving, data):
    def model():
        return NewsClassifier({"name": name, "width": 8}, batch_size=50, schedule="cosine", warmup_steps=4)

    whole = trained(data, model(), callbacks=[ModelCheckpoint("saves", save_top_k=-1, **saving)])
    for path in sorted(Path("saves").iterdir())[:2]:
        resumed = model()
        trainer(enable_checkpointing=False).fit(resumed, NewsDataModule(DEMO), ckpt_path=path)
        torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
        assert resumed.trained.history == whole.trained.history
    with pytest.raises(fakehin.UserError, match="the split"):
        trainer().fit(model(), NewsDataModule(DEMO, fold=3), ckpt_path=path)


def test_a_loaded_model_keeps_its_own_features_and_is_not_tested_on_its_own_rows(data):
    best = ModelCheckpoint()
    trained(data, callbacks=[best])
    model, new = NewsClassifier.load_from_checkpoint(best.best_model_path), ["Taxes rose.", "Jobs fell."]
    given = torch.cat(trainer().predict(model, NewsDataModule(predict=new)))
    np.testing.assert_allclose(given, fakehin.load(best.best_model_path).predict(new)[:, 3:], atol=1e-6)

    other = NewsDataModule(DEMO, fold=3)
    trainer().test(model, other, verbose=False)
    assert 0 < len(other.graph("test")) == len(np.intersect1d(other.split.test, data.split.test))


def test_a_subclass_brings_its_own_optimizer_and_metric(data):
    class Mine(NewsClassifier):
        def __init__(self, rate=0.5):
            super().__init__("hgat")
            self.save_hyperparameters()

        def configure_optimizers(self):
            optimizer = torch.optim.SGD(self.parameters(), self.hparams.rate)
            return [optimizer], [torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 2)]

    rates, best = [], ModelCheckpoint()
    note = LambdaCallback(
        on_train_epoch_start=lambda t, _: rates.append(t.optimizers[0].param_groups[0]["lr"])
    )
    trained(data, Mine(0.2), callbacks=[note, best])
    assert rates == pytest.approx([0.2, 0.1, 0])
    assert Mine.load_from_checkpoint(best.best_model_path).hparams.rate == 0.2


def test_clipping_and_precision_are_the_trainers(data):
    norms, types = [], set()

    class Watched(NewsClassifier):
        def training_step(self, *arguments):
            types.add((torch.ones(1, 1) @ torch.ones(1, 1)).dtype)
            return super().training_step(*arguments)

        def on_train_batch_end(self, *_):
            norms.append(
                torch.nn.utils.get_total_norm([p.grad for p in self.parameters() if p.grad is not None])
            )

    trained(data, Watched("hgat"), gradient_clip_val=1e-3, precision="bf16-mixed")
    assert (types, norms) == ({torch.bfloat16}, pytest.approx([1e-3] * 3, rel=1e-2))
    trained(data, NewsClassifier("hgat-plus"), precision="bf16-mixed")


def test_seed_everything_seeds_the_model(data, monkeypatch):
    weights = []
    for seed in "112":
        monkeypatch.setenv("PL_GLOBAL_SEED", seed)
        weights.append(trained(data, max_epochs=1).model.classify.weight)
    assert [torch.equal(weights[0], other) for other in weights[1:]] == [True, False]


def test_loading_imports_nothing_that_the_file_names(data, tmp_path, monkeypatch):
    best = ModelCheckpoint()
    trained(data, callbacks=[best])
    (tmp_path / "planted_code.py").write_text("def build(*_): raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    contents = torch.load(best.best_model_path, weights_only=True)
    contents["hyper_parameters"]["_instantiator"] = "planted_code.build"
    torch.save(contents, "odd.ckpt")
    assert NewsClassifier.load_from_checkpoint("odd.ckpt").model.options.width == 12
    assert "planted_code" not in sys.modules


def test_a_released_checkpoint_loads_as_a_module():
    path = Path(__file__).parent / "fixtures" / "format-1" / "hgat-plus.ckpt"
    claims = path.with_name("claims.csv")
    given = torch.cat(
        trainer().predict(NewsClassifier.load_from_checkpoint(path), NewsDataModule(predict=claims))
    )
    np.testing.assert_allclose(given, fakehin.load(path).predict(claims)[:, -given.shape[1] :], atol=1e-6)
    with pytest.raises(fakehin.UserError, match="ensemble"):
        NewsClassifier.load_from_checkpoint(path.with_name("others.ckpt"))


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda data: NewsClassifier("hgat", max_epochs=3), "The Trainer"),
        (lambda data: trainer().test(NewsClassifier("hgat"), data), "has not been trained"),
        (lambda data: trained(data, NewsClassifier("hgta")), "Did you mean 'hgat'"),
        (lambda data: trained(NewsDataModule(DEMO, refit=True)), "use fakehin.fit"),
        (lambda data: trained(data, precision="64-true"), "bf16-mixed"),
    ],
)
def test_a_slip_is_explained(slip, message, data):
    with pytest.raises(fakehin.UserError, match=message):
        slip(data)


def test_the_public_names_are_listed_and_built_in_models_can_be_subclassed(data):
    from fakehin.models import HGAT

    class Narrow(HGAT):
        class Options(HGAT.Options):
            width: int = 2

    assert {"NewsClassifier", "NewsDataModule", "NewsEstimator", "fit", "load"} <= set(dir(fakehin))
    assert all(getattr(package, name) for package in (fakehin, fakehin.models) for name in dir(package))
    assert {getattr(fakehin.models, name) for name in dir(fakehin.models)} == {
        fakehin.plugins.registry.load("model", name) for name in BUILT_IN
    }
    with fakehin.plugins.registry.borrowed(Narrow):
        assert trained(data, NewsClassifier(Narrow)).model.classify.in_features == 2
