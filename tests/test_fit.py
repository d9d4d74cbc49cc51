"""`fit`, `test` and `predict`, as a user runs them."""

import csv
import json
import logging
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
import yaml

import fakehin
from fakehin.inference.checkpoint import Checkpoint

SMALL = ["--model", "hgat", "--set", "data.articles=400", "--max-epochs", "5"]
COLUMNS = ["--node", "creator=creator", "--node", "subject=subjects", "--model", "hgat", "--max-epochs", "8"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fakehin.fit("demo", "hgat", out=tmp_path_factory.mktemp("fit") / "run")


@pytest.fixture
def verdicts(tmp_path, cli):
    assert cli("data", "synth", "--articles", 400, "--out", tmp_path / "verdicts.csv").status == 0
    return tmp_path / "verdicts.csv"


def test_fit_learns_and_stops_early_at_its_best_epoch(fitted):
    history = pl.read_csv(fitted.folder / "history.csv")
    (best,) = fitted.metrics["best_epoch"]

    assert fitted.metrics["accuracy"] > fitted.metrics["majority"]["accuracy"] + 0.05
    assert history["val_loss"].arg_min() + 1 == best == len(history) - 10
    assert fitted.metrics["val"]["accuracy"] == pytest.approx(history["val_accuracy"][best - 1], abs=1e-5)
    assert json.loads((fitted.folder / "metrics.json").read_text()) == fitted.metrics
    files = {"best.ckpt", "last.ckpt", "config.yaml", "metrics.json", "history.csv"}
    assert {path.name for path in fitted.folder.iterdir()} == files


@pytest.mark.parametrize(
    "train", [{"batch_size": 128}, {"batch_size": 1024}, {"batch_size": 64, "accumulate": 4}]
)
def test_several_batches_an_epoch_learn_too(train, tmp_path):
    scores = fakehin.fit(
        "demo", "hgat", task="binary", train=train | {"max_epochs": 12}, out=tmp_path
    ).metrics
    assert scores["accuracy"] > scores["majority"]["accuracy"] + 0.05


def test_the_saved_config_replays_the_run(fitted, tmp_path, cli):
    done = cli("fit", "--config", fitted.folder / "config.yaml", "--out", tmp_path, "--json")
    assert json.loads(done.out) == fitted.metrics | {"checkpoint": str(tmp_path / "best.ckpt")}


def test_flags_override_the_file_and_set_overrides_both(tmp_path, cli):
    (tmp_path / "c.yaml").write_text(
        "model: {name: hgat, heads: 2}\nseed: 1\ntrain: {lr: 0.02, max_epochs: 9}"
    )
    flags = ["--seed", 2, "--set", "model.width=4", "--set", "nodes.subject=null", "--set", "train.lr=1e-3"]
    assert cli("fit", "--config", tmp_path / "c.yaml", *SMALL, *flags, "--out", tmp_path / "run").status == 0

    config = yaml.safe_load((tmp_path / "run" / "config.yaml").read_text())
    assert (config["model"]["heads"], config["model"]["width"], config["seed"]) == (2, 4, 2)
    assert (config["train"]["lr"], config["train"]["max_epochs"], config["nodes"]["subject"]) == (
        0.001,
        5,
        None,
    )


def test_output_is_tidy_and_each_run_gets_a_folder(tmp_path, cli, monkeypatch, recwarn, caplog):
    monkeypatch.chdir(tmp_path)
    with caplog.at_level(logging.INFO):
        first, _ = cli("fit", *SMALL), cli("fit", *SMALL)

    assert re.findall(r"(?m)^\w+", first.err) == ["Training", "Warning", "Warning", "Saved"]  # few rows
    assert all(word in first.out for word in ("accuracy", "best constant", "Confusion"))
    assert not [record for record in caplog.records if record.name.startswith("lightning")]
    assert not [warning for warning in recwarn if warning.category is UserWarning]
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    assert len(list(tmp_path.glob("runs/*/best.ckpt"))) == 2


def test_a_run_is_never_overwritten(fitted, cli):
    before = fitted.checkpoint.read_bytes()
    done = cli("fit", "--out", fitted.folder)
    assert (done.status, fitted.checkpoint.read_bytes()) == (2, before)
    assert "already holds a run" in done.err


def test_predict_scores_unknown_and_missing_nodes(fitted, tmp_path, cli):
    (tmp_path / "new.csv").write_text(
        "text,creator,subjects\nTaxes rose.,Nobody Known,moon;cheese\nHello,,\n"
    )
    rows = list(
        csv.DictReader(cli("predict", "--ckpt", fitted.checkpoint, tmp_path / "new.csv").out.splitlines())
    )

    classes = fitted.predictor.task.classes
    assert list(rows[0]) == ["id", "predicted", "p_fake", *(f"p_{name}" for name in classes)]
    assert [row["id"] for row in rows] == ["1", "2"]
    for row in rows:
        chances = [float(row[f"p_{name}"]) for name in classes]
        assert (sum(chances), sum(chances[:3])) == pytest.approx((1, float(row["p_fake"])), abs=1e-5)
        assert row["predicted"] == classes[np.argmax(chances)]

    nodes = ["--with", "creator=Nobody Known", "--with", "subject=moon", "--with", "subject=cheese"]
    one = cli("predict", "--ckpt", fitted.checkpoint, "--text", "Taxes rose.", *nodes).out
    assert float(next(csv.DictReader(one.splitlines()))["p_fake"]) == pytest.approx(
        float(rows[0]["p_fake"]), abs=1e-5
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "hgta"], "Did you mean 'hgat'?"),
        (["--data", "politifcat"], "Did you mean 'politifact'?"),
        (["--data", "absent.csv"], "absent.csv"),
        (["--featurizer", "tfdif"], "Did you mean 'tfidf'?"),
        (["--model", "hgat", "--set", "model.haeds=2"], "Did you mean 'heads'?"),
        (["--model", "hgat", "--set", "model.heads=0"], "model.heads cannot be 0"),
        (["--set", "train.rate=1"], "Unknown train option 'rate'"),
        (["--set", "modle=hgat"], "Did you mean 'model'?"),
        (["--set", "nodes.craetor.featurizer=identity"], "Did you mean 'creator'?"),
        (["--set", "nonsense"], "KEY=VALUE"),
        (["--config", "absent.yaml"], "Cannot read absent.yaml"),
        (["--task", "ternary"], "'binary' or 'multiclass'"),
        (["--split", "random"], "unseen:NODE_TYPE"),
        (["--fold", "10"], "split.fold cannot be 10"),
        (["--text-column", "Claim"], "Add --data"),
        (["--resume"], "--out"),
        (["--devices", "0"], "train.devices cannot be 0"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(arguments, message, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("fit", *arguments)
    assert (done.status, done.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.err


def test_a_task_that_the_data_cannot_support(tmp_path, cli):
    rows = [{"text": f"claim number{n}", "label": ["fake", "real"][n % 2]} for n in range(60)]
    pl.DataFrame(rows).write_csv(tmp_path / "two.csv")
    done = cli("fit", "--data", tmp_path / "two.csv", "--task", "multiclass")
    assert done.status == 2
    assert "only two labels" in done.err


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("command", [["test"], ["predict", "--text", "Hello"]])
def test_a_bad_checkpoint_exits_2(command, fitted, tmp_path, cli):
    whole = fitted.checkpoint.read_bytes()
    (tmp_path / "truncated").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "flipped").write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("id,text\n")
    torch.save({"state_dict": {}}, tmp_path / "lightning")
    torch.save({"format": "fakehin", "format_version": 1}, tmp_path / "hollow")
    torch.save({"format": "fakehin", "format_version": 99}, tmp_path / "future")
    torch.save({"format": "fakehin", "trap": Trap(tmp_path / "sprung")}, tmp_path / "pickled")
    messages = {"absent": "No such file", "future": "Upgrade fakehin", "pickled": "pickled code"}
    messages |= dict.fromkeys(["truncated", "flipped", "empty", "hollow"], "truncated or damaged")
    messages |= dict.fromkeys(["text", "lightning"], "not a fakehin checkpoint")

    for name, message in messages.items():
        done = cli(*command, "--ckpt", tmp_path / name)
        assert (name, done.status, message in done.err) == (name, 2, True)
    assert not (tmp_path / "sprung").exists()


def test_test_never_scores_rows_that_the_model_learned_from(verdicts, tmp_path, cli):
    fitted = json.loads(cli("fit", "--data", verdicts, *COLUMNS, "--out", tmp_path / "run", "--json").out)
    test = ["test", "--ckpt", fitted["checkpoint"], "--json"]
    rows = pl.read_csv(verdicts)
    rows.write_csv(tmp_path / "copy.csv", separator=";")
    assert json.loads(cli(*test, "--data", tmp_path / "copy.csv").out)["confusion"] == fitted["confusion"]

    news = rows.head(7).with_columns(text=pl.col("text").str.replace("percent", "points"))
    pl.concat([news, rows]).write_csv(verdicts)
    changed = cli(*test)
    assert (changed.status, "has changed" in changed.err) == (2, True)
    assert json.loads(cli(*test, "--data", verdicts).out)["n"] == fitted["n"] + 7
    verdicts.unlink()
    assert cli(*test).status == 2


def test_refit_learns_from_every_row_and_keeps_the_held_out_scores(verdicts, tmp_path, cli):
    plain, refitted = (
        json.loads(cli("fit", "--data", verdicts, *COLUMNS, *flags, "--out", tmp_path / name, "--json").out)
        for name, flags in (("plain", []), ("refit", ["--refit"]))
    )
    (member,) = fakehin.load(refitted["checkpoint"]).members
    assert refitted["confusion"] == plain["confusion"]
    assert (member.pipeline.training_articles, [len(member.history)]) == (400, plain["best_epoch"])

    for data in ([], ["--data", verdicts]):
        scores = json.loads(cli("test", "--ckpt", refitted["checkpoint"], *data, "--json").out)
        assert (scores["recorded"], scores["accuracy"]) == (True, plain["accuracy"])
    pl.read_csv(verdicts).tail(50).write_csv(tmp_path / "old.csv")
    assert cli("test", "--ckpt", refitted["checkpoint"], "--data", tmp_path / "old.csv").status == 2


def test_scores_by_group_add_up(fitted):
    scores = fakehin.test(fitted.checkpoint, by="Creator")
    groups = scores["by"].values()
    assert sum(group["n"] for group in groups) == scores["n"]
    assert sum(g["n"] * g["accuracy"] for g in groups) == pytest.approx(
        scores["n"] * scores["accuracy"], abs=0.01
    )
    with pytest.raises(fakehin.UserError, match="Unknown column 'mood'"):
        fakehin.test(fitted.checkpoint, by="mood")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fakehin", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "lightning", "polars", "numpy", "sklearn"}


@pytest.mark.parametrize(("task", "least"), [("multiclass", 0.265), ("binary", 0.64)])
def test_accuracy_on_liar(task, least, real_data, tmp_path):
    runs = [fakehin.fit("politifact", "hgat", task=task, seed=n, out=tmp_path / str(n)) for n in range(5)]
    assert least <= np.mean([run.metrics["accuracy"] for run in runs]) < least + 0.06  # more would be a leak
    assert len(Checkpoint.load(runs[0].checkpoint).provenance.split.test) == 1283
    assert len(runs[0].predictor.predict(real_data / "liar" / "test.tsv")) == 1283
