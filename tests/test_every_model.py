"""Every registered model through `fit`, `test` and `predict`, under the rules that hold for all of them."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch

import fakehin
from fakehin.config import Config
from fakehin.data.datasets.synthetic import synthesize
from fakehin.data.loading import load_data
from fakehin.inference.trained_model import TrainedModel
from fakehin.plugins import registry
from fakehin.training.experiment import Experiment
from fakehin.training.fit import Run

BUILT_IN = [
    name for name in registry.names("model") if registry.origin("model", name)["distribution"] == "fakehin"
]
MODELS = [name for name in BUILT_IN if name != "albert"]
SMALLER = {"gcn": {"width": 16}, "deepwalk": {"walks": 1, "width": 8}, "line": {"samples": 2, "width": 8}}
NODES = {"creator": "creator", "subject": "subjects"}
ARTICLES, HELD_OUT = 200, 30


def quick(name):
    return {
        "model": {"name": name, **SMALLER.get(name, {})},
        "train": {"max_epochs": 2, "accelerator": "cpu"},
    }


def fit(name, path, out, **settings):
    data = {"name": "table", "path": path, "split_column": "split", "nodes": NODES}
    return fakehin.fit(data, out=out, **quick(name), **settings)


def probabilities(predictor, articles):
    return predictor.predict(articles).select(f"p_{name}" for name in predictor.task.classes).to_numpy()


@pytest.fixture(scope="module")
def table():
    parts = ["train"] * (ARTICLES - 2 * HELD_OUT) + ["val"] * HELD_OUT + ["test"] * HELD_OUT
    rows = pl.concat(synthesize(ARTICLES, 0)).select("text", "label", "creator", "subjects")
    return rows.with_columns(split=pl.Series(parts))


@pytest.mark.parametrize("name", MODELS)
def test_fit_test_and_predict_keep_the_four_rules(name, table, tmp_path):
    held_out = table.tail(HELD_OUT)
    table.write_csv(tmp_path / "a.csv")
    fitted = fit(name, tmp_path / "a.csv", tmp_path / "a")
    tested = fakehin.test(fitted.checkpoint)
    assert (tested["n"], tested["accuracy"]) == (HELD_OUT, fitted.metrics["accuracy"])

    # A checkpoint is whole and safe.
    (tmp_path / "a.csv").unlink()
    assert torch.load(fitted.checkpoint, weights_only=True)
    predictor = fakehin.load(fitted.checkpoint)
    right = predictor.predict(held_out.drop("label"))["predicted"] == held_out["label"]
    assert right.mean() == pytest.approx(tested["accuracy"], abs=1e-5)

    # A prediction does not depend on the rows beside it, even those that share an unseen node.
    strangers = held_out.head(2).with_columns(creator=pl.lit("Nobody Known"), text=pl.Series(["", "zzz"]))
    new = pl.concat([held_out, strangers])
    together = probabilities(predictor, new)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    np.testing.assert_allclose(probabilities(predictor, new.reverse())[::-1], together, atol=1e-5)
    for row in (0, 1, -2, -1):
        np.testing.assert_allclose(probabilities(predictor, new[[row]])[0], together[row], atol=1e-5)

    # The same seed gives the same model, whatever the test rows say.
    others = held_out.with_columns(pl.col("label", "creator").reverse(), text=pl.col("text") + " leaked")
    pl.concat([table.head(-HELD_OUT), others]).write_csv(tmp_path / "b.csv")
    again = fit(name, tmp_path / "b.csv", tmp_path / "b")
    np.testing.assert_array_equal(probabilities(again.predictor, new), together)


def test_one_shot_models_predict_without_the_libraries_that_fitted_them(table, tmp_path):
    table.write_csv(tmp_path / "a.csv")
    fitted = [
        fit(name, tmp_path / "a.csv", tmp_path / name, refit=True) for name in ("liwc", "linear", "line")
    ]
    script = (
        "import sys, fakehin\n"
        "for path in sys.argv[1:]: fakehin.load(path).predict_one('Taxes rose', {'subject': 'taxes'})\n"
        "assert not {'sklearn', 'gensim', 'empath', 'lightning'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *(run.checkpoint for run in fitted)], check=True)


@pytest.mark.parametrize("dataset", ["politifact", "buzzfeed", "fakenewsnet-politifact", "fakedes"])
def test_every_model_runs_on_every_real_dataset(dataset, real_data):
    """On a few of the rows, with the data read once, and no files written."""
    base = {"data": dataset, "split": {"train_ratio": 0.1}}
    data = load_data(Config.layered(base).data)
    for name in MODELS:
        experiment = Experiment.plan(Config.layered(base, quick(name)), data)
        new = data.records.take(experiment.split.test[:8])
        trained = Run(experiment).train_one(experiment.jobs()[0]).trained
        restored = TrainedModel.from_state(trained.state(), experiment.task)
        together = trained.logits(trained.pipeline.transform(new))
        alone = restored.logits(restored.pipeline.transform(new.take(np.array([7]))))
        assert together.isfinite().all(), name
        np.testing.assert_allclose(alone.softmax(dim=1), together[7:].softmax(dim=1), atol=1e-5, err_msg=name)
