"""No lost work: kills, signals, a dead rank, a full disk and a loss that turns NaN."""

import errno
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import polars as pl
import pytest
import torch
from encoders import tiny_albert
from planted import planted
from processes import children, finish, is_alive, start, wait_for

import fakehin
from fakehin.errors import RunError
from fakehin.inference.checkpoint import Checkpoint
from fakehin.models.hgat import HGAT
from fakehin.training.callbacks import Saver

linux = pytest.mark.skipif(sys.platform != "linux", reason="watches processes through /proc")

TRAIN = {"max_epochs": 12, "patience": 3, "batch_size": 50, "accumulate": 2, "warmup_steps": 9, "lr": 0.05}
SETTINGS = {
    "data": {"name": "demo", "articles": 300},
    "model": "hgat",
    "train": TRAIN | {"accelerator": "cpu"},
}

# HGAT, made slow from its 17th step on, so that a test can stop it in the middle of an epoch.
SLOW_PLUGIN = """
import os, pathlib, time
from fakehin.models.hgat import HGAT
from fakehin.training.callbacks import Saver

if "STARTED" in os.environ:
    Saver.INTERVAL = 0.01
    Saver.LARGEST_SHARE_OF_TIME = 1

class Slow(HGAT):
    steps = 0

    def loss(self, batch, targets):
        self.steps += 1
        if "STARTED" in os.environ and self.steps > 16:
            pathlib.Path(os.environ["STARTED"]).touch()
            time.sleep(0.5)
        return super().loss(batch, targets)
"""


class Crash(BaseException):
    pass


def assert_same_run(folder, unbroken):
    for name in ("best.ckpt", "last.ckpt"):
        ours, theirs = (Checkpoint.load(run / name).members for run in (folder, unbroken))
        torch.testing.assert_close([m["model"] for m in ours], [m["model"] for m in theirs], atol=0, rtol=0)
    for name in ("history.csv", "metrics.json"):
        assert (folder / name).read_text() == (unbroken / name).read_text()


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """As in the processes that these tests start, so that results match to the bit."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return fakehin.fit(config=SETTINGS, out=tmp_path_factory.mktemp("unbroken")).folder


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    (folder / "slow.py").write_text(SLOW_PLUGIN)
    (folder / "config.yaml").write_text(json.dumps(SETTINGS | {"model": "slow"}))
    return ["fit", "--config", folder / "config.yaml", "--plugin", folder / "slow.py"]


def started(slow, tmp_path, *flags):
    process = start(*slow, "--out", tmp_path / "run", *flags, STARTED=str(tmp_path / "started"))
    wait_for((tmp_path / "started").exists, process)
    return process


@linux
@pytest.mark.parametrize(("number", "status"), [(9, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes_to_the_same_result(number, status, slow, unbroken, tmp_path, cli):
    process = started(slow, tmp_path)
    assert "Another run is writing" in cli(*slow, "--out", tmp_path / "run", "--resume").err
    process.send_signal(number)

    assert finish(process).returncode == status
    assert "Traceback" not in process.err
    assert torch.load(tmp_path / "run" / "last.ckpt")["epoch"] >= 2
    assert not (tmp_path / "run" / "metrics.json").exists()
    assert cli(*slow, "--out", tmp_path / "run", "--resume").status == 0
    assert_same_run(tmp_path / "run", unbroken)


@linux
@pytest.mark.parametrize(
    ("victim", "number", "status"), [("rank", 9, 1), ("command", 9, -9), ("command", 15, 143)]
)
def test_no_process_outlives_a_stopped_one(victim, number, status, slow, tmp_path, cli):
    process = started(slow, tmp_path, "--devices", 2)
    ranks = [pid for pid in children(process) if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    assert len(ranks) == 2
    os.kill(ranks[1] if victim == "rank" else process.pid, number)

    assert finish(process).returncode == status
    assert "Traceback" not in process.err
    wait_for(lambda: not any(map(is_alive, ranks)))
    assert cli(*slow, "--out", tmp_path / "run", "--resume", "--devices", 1).status == 0


@pytest.mark.parametrize("extra", [{}, {"refit": True}, {"ensemble": {"folds": 2}, "refit": True}])
def test_a_crash_at_any_step_resumes_to_the_same_result(extra, tmp_path, monkeypatch):
    settings, loss, steps, crash_at = SETTINGS | extra, HGAT.loss, [], None

    def counted(*arguments):
        steps.append(1)
        if len(steps) == crash_at:
            raise Crash
        return loss(*arguments)

    monkeypatch.setattr(HGAT, "loss", counted)
    whole, total = fakehin.fit(config=settings, out=tmp_path / "whole").folder, len(steps)
    monkeypatch.setattr(Saver, "INTERVAL", 0)
    monkeypatch.setattr(Saver, "LARGEST_SHARE_OF_TIME", 1e9)
    crash_at, crashes = total // 5 + 2, 0
    while not (tmp_path / "run" / "metrics.json").exists():
        steps.clear()
        try:
            fakehin.fit(config=settings, out=tmp_path / "run", resume=True)
        except Crash:
            crashes += 1
        assert crashes < 10, "resuming starts again from the beginning"

    assert crashes >= 3
    assert_same_run(tmp_path / "run", whole)


def test_resume_may_train_for_longer_but_change_nothing_else(unbroken, tmp_path):
    fakehin.fit(config=SETTINGS, out=tmp_path, train={"max_epochs": 2})
    refusals = {
        "model.heads": "model.heads was 1, not 2",
        "seed": "seed was 0",
        "data.seed": "data has changed",
    }
    for key, message in refusals.items():
        with pytest.raises(fakehin.UserError, match=message):
            fakehin.fit(out=tmp_path, resume=True, **{key: 2})

    fakehin.fit(out=tmp_path, resume=True, train={"max_epochs": 12})
    assert_same_run(tmp_path, unbroken)


def test_a_full_disk_stops_the_run_and_spoils_nothing(tmp_path, monkeypatch, cli):
    fakehin.fit(config=SETTINGS, out=tmp_path, train={"max_epochs": 2})
    before = {path.name: path.read_bytes() for path in tmp_path.glob("*.ckpt")}

    def fill(path, contents):
        with path.open("wb") as file:
            file.write(contents[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill)
    done = cli("fit", "--out", tmp_path, "--resume", "--max-epochs", 4)

    assert (done.status, "No space left" in done.err) == (1, True)
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.ckpt*")} == before


def test_a_nan_loss_stops_the_run_and_keeps_the_best_weights(tmp_path, monkeypatch):
    healthy = fakehin.fit(config=SETTINGS, out=tmp_path / "healthy", train={"max_epochs": 3})
    loss, steps = HGAT.loss, iter(range(1000))
    monkeypatch.setattr(HGAT, "loss", lambda *given: loss(*given) * (1 if next(steps) < 17 else torch.nan))

    with pytest.raises(RunError, match=r"became nan in epoch 4.*best\.ckpt keeps"):
        fakehin.fit(config=SETTINGS, out=tmp_path / "run")
    assert fakehin.test(tmp_path / "run" / "best.ckpt")["confusion"] == healthy.metrics["confusion"]


def test_a_run_that_an_earlier_release_began_resumes_to_the_same_result(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "unfinished-format-1", tmp_path / "run")
    expected = pl.read_csv(folder / "unbroken-history.csv")
    fakehin.fit(out=folder, resume=True)
    ours = pl.read_csv(folder / "history.csv")[expected.columns]
    torch.testing.assert_close(ours.to_torch(), expected.to_torch(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("keep_last", [True, False])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data.split_column": "other"}, "the split"),
        ({"fake_label": "b", "real_label": "a"}, "their sides"),
        ({"data": "edited.csv"}, "the column venue"),
    ],
)
def test_resume_refuses_other_data(change, message, keep_last, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = pl.Series(["train", "train", "val", "test"] * 30)
    rows = planted(120).with_columns(
        pl.col("label").replace({"fake": "a", "real": "b"}),
        split=parts,
        other=parts.reverse(),
        venue="creator",
    )
    rows.write_csv("rows.csv")
    rows.with_columns(pl.col("venue").reverse()).write_csv("edited.csv")
    rows.with_columns(pl.col("creator").reverse()).write_csv("unread.csv")
    settings = {"data.split_column": "split", "nodes.venue": "column", "fake_label": "a", "real_label": "b"}
    run = fakehin.fit("rows.csv", "hgat", out="run", max_epochs=2, **settings)
    if not keep_last:
        (run.folder / "last.ckpt").unlink()
    before = run.checkpoint.read_bytes()
    with pytest.raises(fakehin.UserError, match=message):
        fakehin.fit(out="run", resume=True, **change)
    assert run.checkpoint.read_bytes() == before
    assert fakehin.fit("unread.csv", out="run", resume=True).metrics == run.metrics
    if not keep_last:
        with pytest.raises(fakehin.UserError, match="cannot train on"):
            fakehin.fit(out="run", resume=True, max_epochs=9)
        assert run.checkpoint.read_bytes() == before


@pytest.mark.parametrize("model", ["hgat", "linear"])
def test_a_changed_encoder_is_neither_resumed_nor_reused(model, tmp_path):
    settings = SETTINGS | {
        "model": model,
        "featurizer": {"name": "transformer", "encoder": tiny_albert(tmp_path / "e")},
    }

    def key():
        done = fakehin.benchmark(config=settings, fold=0, max_epochs=1, out=tmp_path / "benchmark")
        return done.rows[0]["runs"][0]["key"]

    run, before = fakehin.fit(config=settings, max_epochs=1, out=tmp_path / "run"), key()
    assert fakehin.fit(out=run.folder, resume=True).metrics == run.metrics
    tiny_albert(tmp_path / "e", initializer_range=0.5)
    with pytest.raises(fakehin.UserError, match="the fitted featurizer"):
        fakehin.fit(out=run.folder, resume=True, max_epochs=2)
    assert key() != before
