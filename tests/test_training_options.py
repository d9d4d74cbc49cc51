"""What `fit` takes beside its data: optimizers, schedules, weights, monitors, loggers and callbacks."""

import json

import numpy as np
import polars as pl
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from planted import planted

import fakehin

DEMO = {"name": "demo", "articles": 300}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def history(run):
    return pl.read_csv(run.folder / "history.csv")


@pytest.mark.parametrize(
    ("optimizer", "schedule", "factors"),
    [
        ("AdamW", "cosine", [0.5, 1, 1, (1 + 0.5**0.5) / 2, 0.5, (1 - 0.5**0.5) / 2]),
        ("SGD", "linear", [0.5, 1, 1, 0.75, 0.5, 0.25]),
    ],
)
def test_the_optimizer_follows_its_schedule(optimizer, schedule, factors):
    seen = []
    note = LambdaCallback(
        on_before_optimizer_step=lambda _, __, o: seen.append((type(o), o.param_groups[0]["lr"]))
    )
    train = {
        "optimizer": optimizer.lower(),
        "schedule": schedule,
        "warmup_steps": 2,
        "batch_size": 120,
        "lr": 0.1,
    }
    run = fakehin.fit(DEMO, "hgat", train=train, max_epochs=3, callbacks=[note])
    assert {kind for kind, _ in seen} == {getattr(torch.optim, optimizer)}
    assert [rate for _, rate in seen] == pytest.approx(np.multiply(factors, 0.1))
    with pytest.raises(fakehin.UserError, match="max_epochs was 3"):
        fakehin.fit(out=run.folder, resume=True, max_epochs=9)


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_gradients_are_clipped(precision):
    norms = []

    def note(_, module, *__):
        norms.append(
            torch.nn.utils.get_total_norm([p.grad for p in module.parameters() if p.grad is not None])
        )

    settings = {"gradient_clip_val": 1e-3, "precision": precision, "max_epochs": 2}
    run = fakehin.fit(DEMO, "hgat", callbacks=LambdaCallback(on_train_batch_end=note), **settings)
    assert (norms, run.config.train.gradient_clip_val) == (pytest.approx([1e-3] * 2, rel=1e-2), 1e-3)


def test_class_weights_are_torchs():
    losses = []

    def note(trainer, module, shard, _):
        classes = shard.targets.classes
        weights = len(classes) / 6 / classes.bincount()
        losses.append(torch.nn.functional.cross_entropy(module(shard), classes, weights).item())

    watcher, train = LambdaCallback(on_train_batch_start=note), {"class_weights": "balanced", "max_epochs": 3}
    run = fakehin.fit(DEMO, {"name": "hgat", "dropout": 0}, train=train, callbacks=watcher)
    assert history(run)["train_loss"].to_list() == pytest.approx(losses, abs=1e-5)


@pytest.mark.parametrize("model", ["hgat", "hgat-plus", "svm", "fakedetector"])
def test_a_heavy_class_is_answered_more_often(model):
    settings = {"data": DEMO, "model": model, "task": "binary", "train.max_epochs": 15}
    plain, heavy = (fakehin.fit(**settings, **{"train.class_weights": w}) for w in (None, {"fake": 20}))
    called = [np.sum(run.metrics["confusion"], axis=0)[0] for run in (plain, heavy)]
    assert called[1] > called[0] + 3
    assert fakehin.test(heavy.checkpoint)["confusion"] == heavy.metrics["confusion"]


@pytest.mark.parametrize(
    ("monitor", "column", "sign"), [("f1", "val_f1", 1), ("train_loss", "train_loss", -1)]
)
def test_any_logged_metric_chooses_the_best_epoch(monitor, column, sign):
    run = fakehin.fit(DEMO, "hgat", train={"monitor": monitor, "patience": 4, "max_epochs": 25})
    assert run.metrics["best_epoch"] == [(history(run)[column] * sign).arg_max() + 1]


def test_a_metric_of_the_users_own_can_be_the_monitor():
    mine = LambdaCallback(on_train_epoch_end=lambda t, module: module.log("gap", abs(t.current_epoch - 2.0)))
    run = fakehin.fit(DEMO, "hgat", train={"monitor": "gap", "mode": "min", "patience": 2}, callbacks=[mine])
    assert (run.metrics["best_epoch"], len(history(run))) == ([3], 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train.monitor": "val_f2"}, "Did you mean 'val_f1'"),
        ({"train.class_weights": {"flase": 2}}, "Did you mean 'false'"),
        ({"calbacks": []}, "Did you mean 'callbacks'"),
        ({"logger": "tensorbord"}, "'tensorboard'"),
    ],
)
def test_a_slip_is_explained(settings, message):
    with pytest.raises(fakehin.UserError, match=message):
        fakehin.fit(DEMO, "hgat", **settings)


def test_callbacks_loggers_and_trainer_arguments_pass_through():
    best, logger = ModelCheckpoint("saves", monitor="val_loss"), CSVLogger("logs")
    run = fakehin.fit(DEMO, "hgat", callbacks=[best], logger=logger, max_steps=4)
    logged = pl.read_csv(f"{logger.log_dir}/metrics.csv")
    assert logged["val_loss"].drop_nulls().to_list() == pytest.approx(
        history(run)["val_loss"].to_list(), abs=1e-5
    )
    assert (len(history(run)), logged["test_f1"].max()) == (4, run.metrics["f1"])
    assert fakehin.test(best.best_model_path)["confusion"] == run.metrics["confusion"]


def test_each_member_meets_a_fresh_callback():
    stopper = EarlyStopping("val_loss", patience=2, min_delta=9)
    run = fakehin.fit(DEMO, "hgat", ensemble={"folds": 2}, refit=True, callbacks=[stopper])
    assert history(run).filter(pl.col("member") <= 2)["epoch"].to_list() == [1, 2, 3] * 2
    first, second = (member.model.classify.weight for member in run.predictor.members)
    assert not torch.equal(first, second)


def from_csv(folder):
    return pl.read_csv(folder / "logs/version_0/metrics.csv")["val_loss"].drop_nulls().to_list()


def from_tensorboard(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return [
        event.value for event in EventAccumulator(str(folder / "logs/member_1")).Reload().Scalars("val_loss")
    ]


def from_mlflow(folder):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder}/logs/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("fakehin").experiment_id])
    assert (run.info.status, run.data.params["train/lr"], "test_f1" in run.data.metrics) == (
        "FINISHED",
        "0.01",
        True,
    )
    return [metric.value for metric in client.get_metric_history(run.info.run_id, "val_loss")]


@pytest.mark.parametrize("read", [from_csv, from_tensorboard, from_mlflow])
def test_a_named_logger_gets_every_epoch(read, tmp_path, cli, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    flags = ["--model", "hgat", "--max-epochs", 3, "--set", "data.articles=300", "--json"]
    done = cli("fit", *flags, "--logger", read.__name__.removeprefix("from_"), "--out", "run")
    assert json.loads(done.out)["best_epoch"]
    assert read(tmp_path / "run") == pytest.approx(
        pl.read_csv("run/history.csv")["val_loss"].to_list(), abs=1e-5
    )
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("kind", ["polars", "pandas", "dicts"])
def test_a_frame_is_as_good_as_its_file(kind):
    import pandas

    table = planted(120).rename({"text": "Claim"})
    table.write_csv("table.csv")
    frame = {"polars": table, "pandas": pandas.DataFrame(table.to_dicts()), "dicts": table.to_dicts()}[kind]
    columns = {"text_column": "Claim", "node": {"creator": "creator"}}
    ours, theirs = (fakehin.fit(data, "linear", **columns) for data in (frame, "table.csv"))
    assert ours.metrics == theirs.metrics
    assert fakehin.test(ours.checkpoint, frame) == fakehin.test(theirs.checkpoint)
    with pytest.raises(fakehin.UserError, match="Pass it again"):
        fakehin.test(ours.checkpoint)
    ours, theirs = (
        fakehin.benchmark(data, "linear", fold=0, **columns).rows[0] for data in (frame, "table.csv")
    )
    assert ours["runs"][0]["key"] == theirs["runs"][0]["key"]
