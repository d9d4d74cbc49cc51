"""The design's four rules, through the whole product."""

import csv
import json
import random
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch

import fakehin
from fakehin.config import Choice
from fakehin.data.loading import load_data
from fakehin.inference.checkpoint import Checkpoint

QUICK = {"max_epochs": 6}
NODES = {"creator": {"column": "creator", "profile_columns": ["job"]}, "subject": "subjects"}


def table(seed=0, rows=240):
    """A synthetic table with its own split, where one creator's profile differs from row to row."""
    rng = random.Random(seed)
    words = [f"word{number}" for number in range(80)]
    return [
        {
            "id": f"r{row}",
            "text": " ".join(rng.choices(words, k=8)),
            "label": rng.choice(["false", "half-true", "true"]),
            "creator": f"creator {rng.randrange(60 if row < 160 else 90)}",
            "job": rng.choice(["mayor", "blogger", "senator"]),
            "subjects": ";".join(rng.sample(words[:12], rng.randrange(4))),
            "part": "train" if row < 160 else "val" if row < 200 else "test",
        }
        for row in range(rows)
    ]


def fit(rows, folder, **settings):
    folder.mkdir()
    pl.DataFrame(rows).write_csv(folder / "data.csv")
    data = {"name": folder / "data.csv", "nodes": NODES, "split_column": "part"}
    return fakehin.fit(data, "hgat", out=folder / "run", **{"train": QUICK} | settings)


def probabilities(fitted, rows):
    return fitted.predictor.predict(rows).drop("id", "predicted").to_numpy()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fit(table(), tmp_path_factory.mktemp("rules") / "base")


def test_1_test_rows_and_their_labels_change_no_other_prediction(fitted, tmp_path):
    rows, others = table(), table(seed=1)
    for row in range(210, 240):
        rows[row] = others[row] | {"text": f"brand new words {row}", "label": "true"}
    changed = fit(rows, tmp_path / "changed")

    np.testing.assert_array_equal(probabilities(changed, rows[:210]), probabilities(fitted, rows[:210]))


def test_1_validation_rows_choose_only_when_to_stop(fitted, tmp_path):
    rows = table()
    rows[160:200] = table(seed=1)[160:200]
    changed = fit(rows, tmp_path / "changed")

    ours, theirs = (Checkpoint.load(run.folder / "last.ckpt").members[0] for run in (changed, fitted))
    torch.testing.assert_close(ours["model"], theirs["model"], atol=0, rtol=0)
    assert ours["index/creator"] == theirs["index/creator"]


def test_1_ids_and_row_order_are_not_features(tmp_path):
    rows = table()
    shuffled = [
        row | {"id": f"{row['label']}-{n}"} for n, row in enumerate(random.Random(0).sample(rows, 240))
    ]
    plain = {"model.dropout": 0}  # dropout draws by position
    runs = fit(rows, tmp_path / "a", **plain), fit(shuffled, tmp_path / "b", **plain)

    np.testing.assert_allclose(*(probabilities(run, rows) for run in runs), atol=1e-4)


def test_2_a_prediction_depends_on_no_other_row(fitted):
    rows = table()[200:]
    rows += [rows[0] | {"creator": "a stranger", "job": job} for job in ("mayor", "blogger")]
    together = probabilities(fitted, rows)

    alone = np.concatenate([probabilities(fitted, [row]) for row in rows])
    np.testing.assert_allclose(alone, together, atol=1e-5)
    np.testing.assert_allclose(probabilities(fitted, rows[::-1])[::-1], together, atol=1e-5)


def test_2_a_known_node_keeps_its_profile_and_an_unseen_one_brings_its_own(fitted):
    row = table()[0]
    known, unseen = (
        probabilities(fitted, [row | {"creator": name, "job": job} for job in ("mayor", "blogger")])
        for name in (row["creator"].upper(), "a stranger")
    )
    np.testing.assert_allclose(*known, atol=1e-6)
    assert np.abs(unseen[0] - unseen[1]).max() > 1e-4


def test_2_batch_size_changes_no_prediction(fitted):
    (member,) = fitted.predictor.members
    graph = member.pipeline.transform(load_data(Choice(**fitted.config.data.model_dump())).records)
    with torch.no_grad():
        by_size = [torch.cat([member.model(b) for b in graph.batches(size=size)]) for size in (7, 1000)]
    torch.testing.assert_close(*by_size, atol=1e-5, rtol=0)


def test_2_test_and_predict_agree(fitted):
    rows = table()[200:]
    predicted = fitted.predictor.predict(rows)["predicted"]
    right = np.mean([row["label"] == label for row, label in zip(rows, predicted, strict=True)])
    assert fakehin.test(fitted.checkpoint)["accuracy"] == pytest.approx(right, abs=1e-6)


def test_3_a_checkpoint_is_whole_and_safe(tmp_path):
    fitted, rows = fit(table(), tmp_path / "gone"), table(seed=2)[-5:]
    expected = fitted.predictor.predict(rows)["p_fake"].to_list()
    shutil.copy(fitted.checkpoint, tmp_path / "only.ckpt")
    shutil.rmtree(tmp_path / "gone")
    pl.DataFrame(rows).drop("label").write_csv(tmp_path / "new.csv")

    assert torch.load(tmp_path / "only.ckpt", weights_only=True)["format_version"] == 2
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "fakehin",
        "predict",
        "--ckpt",
        "only.ckpt",
        "new.csv",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    found = [float(row["p_fake"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert found == pytest.approx(expected, abs=1e-5)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "torch" in imported
    assert not imported & {"lightning", "torchmetrics", "sklearn"}


def test_3_a_new_process_repeats_the_figures_of_fit(fitted):
    command = [sys.executable, "-m", "fakehin", "test", "--ckpt", fitted.checkpoint, "--json"]
    scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {"n", "accuracy", "precision", "recall", "f1", "majority", "confusion"} <= scores.keys()
    assert scores == {key: fitted.metrics[key] for key in scores}


@pytest.mark.parametrize("batch_size", [None, 50])
def test_4_the_same_seed_gives_the_same_result(batch_size, tmp_path):
    rows, train = table(), QUICK | {"batch_size": batch_size}
    first, again, other = (
        fit(rows, tmp_path / name, seed=seed, train=train) for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    np.testing.assert_array_equal(probabilities(first, rows), probabilities(again, rows))
    assert not np.allclose(probabilities(first, rows), probabilities(other, rows))


def test_4_folds_have_a_seed_of_their_own_and_serve_both_tasks(tmp_path):
    def held_out(name, **settings):
        run = fit(table(), tmp_path / name, **{"split": {"fold": 3}, "train": {"max_epochs": 1}} | settings)
        return Checkpoint.load(run.checkpoint).provenance.split.test.tolist()

    rows = held_out("a")
    assert held_out("b", task="binary", seed=7) == rows
    assert held_out("c", split={"fold": 3, "seed": 7}) != rows
