"""Real runs of the installed command on two CPU processes, over gloo."""

import json
import sys

import polars as pl
import pytest
import torch
from encoders import tiny_albert
from processes import FAKEHIN, finish, free_port, output, start

import fakehin
from fakehin.inference.checkpoint import Checkpoint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

# 81 rows in batches of 40 leave one row for two ranks. Validation and test have 15 and 11.
SETTINGS = {"model": {"name": "hgat", "dropout": 0}, "train": {"max_epochs": 3, "batch_size": 40}}
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    from fakehin.cli import run

    folder = tmp_path_factory.mktemp("devices")
    with pytest.raises(SystemExit):
        run(["data", "synth", "--articles", "107", "--out", str(folder / "data.csv")])
    parts = pl.Series("part", ["train"] * 81 + ["val"] * 15 + ["test"] * 11)
    pl.read_csv(folder / "data.csv").with_columns(parts).write_csv(folder / "data.csv")
    data = {"name": folder / "data.csv", "nodes": {"creator": "creator", "subject": "subjects"}}
    return fakehin.fit(
        data | {"split_column": "part"}, config=SETTINGS, out=folder / "run", **{"train.accelerator": "cpu"}
    )


def replay(alone, out):
    return ["fit", "--config", alone.folder / "config.yaml", "--out", out, "--json"]


def assert_same_training(folder, alone):
    ours, theirs = (Checkpoint.load(run / "last.ckpt").members[0] for run in (folder, alone.folder))
    torch.testing.assert_close(ours["model"], theirs["model"], atol=1e-4, rtol=0)
    for epoch, expected in zip(ours["member"]["history"], theirs["member"]["history"], strict=True):
        assert epoch == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rows", [1, 11])
def test_two_ranks_give_the_scores_of_one(rows, alone, tmp_path, cli):
    pl.read_csv(alone.config.data.options["path"]).tail(rows).write_csv(tmp_path / "held.csv")
    expected = fakehin.test(alone.checkpoint, tmp_path / "held.csv")
    done = cli("test", "--ckpt", alone.checkpoint, "--data", tmp_path / "held.csv", "--devices", 2, "--json")

    assert expected["n"] == rows
    assert json.loads(done.out) == expected


def test_two_torchrun_nodes(alone, tmp_path):
    meeting = ["--nnodes=2", "--nproc-per-node=1", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *meeting, "--no-python"]
    nodes = [
        start(*replay(alone, tmp_path), program=[*torchrun, f"--node-rank={rank}", FAKEHIN], **LOOPBACK)
        for rank in (0, 1)
    ]
    first, second = map(output, nodes)

    assert (json.loads(first)["confusion"], second) == (alone.metrics["confusion"], "")
    assert_same_training(tmp_path, alone)


def test_slurm_tasks_train_every_kind_of_model(alone, tmp_path):
    """The variables of `srun -n 2` are set by hand. One ensemble holds a model of every kind."""
    encoder = {"name": "albert", "encoder": str(tiny_albert(tmp_path / "encoder"))}
    plain = ["hgat", "gcn", "gat", "han", "fakedetector", "textcnn", "fasttext", "svm", "hgat-plus"]
    settings = [{"model": name} for name in plain] + [
        {"model": "albert", "featurizer": encoder},
        {"model": "hgat", "featurizer": [encoder, "lexicon"]},
        {"model": "hgat", "featurizer": encoder | {"fine_tune": True}},
    ]
    models, members = [member["model"] for member in settings], json.dumps(settings)
    data = ["--data", "demo", "--set", "data.articles=200", "--max-epochs", 2, "--accelerator", "cpu"]
    slurm = {
        "SLURM_NTASKS": "2",
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_NODELIST": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
    }
    command = ["fit", *data, "--set", f"ensemble.members={members}", "--out", tmp_path, "--json"]
    tasks = [start(*command, SLURM_PROCID=rank, SLURM_LOCALID=rank, **slurm, **LOOPBACK) for rank in "01"]
    first, second = map(finish, tasks)

    assert (first.returncode, second.returncode, second.out, second.err) == (0, 0, "", ""), first.err
    assert "[rank" not in first.err
    assert [member.config.model.name for member in fakehin.load(tmp_path / "best.ckpt").members] == models
    assert fakehin.test(tmp_path / "best.ckpt")["confusion"] == json.loads(first.out)["confusion"]


SCRIPT = """
import os, sys, fakehin
print("started")
before = dict(os.environ)
run = fakehin.fit(config=sys.argv[1], out=sys.argv[2], devices=2)
assert not {"MASTER_PORT", "GLOO_SOCKET_IFNAME"} & os.environ.keys() - before.keys()
print(run.metrics["confusion"])
"""
OWN_TRAINER = """
import sys, lightning, fakehin
from fakehin.featurizers.pipeline import Pipeline

fit = Pipeline.fit
Pipeline.fit = lambda *arguments: print("featurized", flush=True) or fit(*arguments)
if __name__ == "__main__":
    data, model = fakehin.NewsDataModule(config=sys.argv[1]), fakehin.NewsClassifier()
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    best = lightning.pytorch.callbacks.ModelCheckpoint(sys.argv[2], "last")
    ranks = {"accelerator": "cpu", "devices": 2, "strategy": sys.argv[3]}
    trainer = lightning.Trainer(max_epochs=3, callbacks=best, **ranks, **quiet)
    trainer.fit(model, data)
    if sys.argv[3] == "ddp_spawn":
        trainer = lightning.Trainer(accelerator="cpu", enable_checkpointing=False, **quiet)
    (scores,) = trainer.test(model, data, verbose=False)
    if trainer.is_global_zero:
        print(scores["test_f1"])
"""


def test_two_ranks_take_the_steps_that_one_takes_and_the_script_is_not_run_again(alone, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    arguments = tmp_path / "script.py", alone.folder / "config.yaml", tmp_path / "run"
    process = start(*arguments, program=[sys.executable])

    assert output(process) == f"started\n{alone.metrics['confusion']}\n"
    assert [line.split()[0] for line in process.err.splitlines()].count("Training") == 1
    assert_same_training(tmp_path / "run", alone)


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_a_users_own_trainer_on_two_ranks(strategy, alone, tmp_path):
    (tmp_path / "script.py").write_text(OWN_TRAINER)
    arguments = tmp_path / "script.py", alone.folder / "config.yaml", tmp_path, strategy
    said, f1 = output(start(*arguments, program=[sys.executable], **LOOPBACK)).split()
    assert (said, float(f1)) == ("featurized", pytest.approx(fakehin.test(alone.folder / "last.ckpt")["f1"]))
    assert_same_training(tmp_path, alone)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_a_clear_error(cli, tmp_path):
    done = cli("fit", "--accelerator", "gpu", "--out", tmp_path)
    assert (done.status, "--accelerator cpu" in done.err) == (2, True)
