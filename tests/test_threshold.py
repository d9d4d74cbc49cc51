"""A binary model's threshold: how it is chosen, and that every answer follows it."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.data.labels import FAKE_OR_REAL, Task
from fakehin.evaluation.threshold import choose_threshold

ROWS = pl.concat(synthesize(400, 0))
SETTINGS = {"data": ROWS, "model": "linear", "task": "binary"}


@pytest.mark.parametrize("metric", ["accuracy", "precision", "recall", "f1"])
@pytest.mark.parametrize("seed", range(4))
def test_no_other_threshold_scores_better(metric, seed):
    rng = np.random.default_rng(seed)
    p_fake = rng.uniform(0.05, 0.95, 40).round(1 + seed % 2)
    fake = rng.random(40) < p_fake**2
    chosen = choose_threshold(
        Task("binary", FAKE_OR_REAL), metric, 1 - fake, np.stack([p_fake, 1 - p_fake], 1)
    )

    def score(threshold):
        options = {} if metric == "accuracy" else {"zero_division": 0}
        return getattr(metrics, f"{metric}_score")(fake, p_fake >= threshold, **options)

    assert score(chosen) == pytest.approx(max(map(score, {*p_fake, 1.0})))


@pytest.mark.parametrize("extra", [{}, {"ensemble": {"folds": 3}}, {"threshold": 0.2}])
def test_every_answer_follows_the_stored_threshold(extra, tmp_path):
    run = fakehin.fit(**SETTINGS | {"threshold": "recall"} | extra, out=tmp_path / "run")
    threshold, predictor = run.metrics["threshold"], fakehin.load(run.checkpoint)
    given = predictor.predict(ROWS)
    assert ((given["p_fake"] >= threshold) == (given["predicted"] == "fake")).all()
    assert given["p_fake"].is_between(threshold, 0.5).any()
    assert [claim.predicted for claim in predictor.explain(ROWS.head(20))] == given["predicted"].head(
        20
    ).to_list()
    tested = fakehin.test(run.checkpoint, ROWS)
    assert (tested["confusion"], tested["threshold"]) == (run.metrics["confusion"], threshold)


def test_test_rows_have_no_say_and_a_refit_keeps_it(tmp_path):
    rows = ROWS.with_columns(part=pl.Series(["train", "train", "val", "test"] * 100))
    flipped = rows.with_columns(label=pl.when(part="test").then(pl.col("label").reverse()).otherwise("label"))
    settings = SETTINGS | {"threshold": "f1", "data.split_column": "part"}
    one = fakehin.fit(**settings | {"data": rows}, out=tmp_path / "a")
    other = fakehin.fit(**settings | {"data": flipped}, refit=True, out=tmp_path / "b")
    assert one.metrics["threshold"] == other.predictor.task.threshold != 0.5


def test_a_benchmark_scores_as_fit_does(tmp_path):
    settings = SETTINGS | {"threshold": "recall", "fold": 0}
    fitted = fakehin.fit(**settings, out=tmp_path / "run").metrics
    done = fakehin.benchmark(settings.pop("data"), settings.pop("model"), **settings, out=tmp_path / "all")
    called = (pl.read_csv(done.folder / "predictions.csv")["predicted"] == "fake").sum()
    assert (done.rows[0]["f1"], called) == (fitted["f1"], np.sum(fitted["confusion"], axis=0)[0])


def test_it_needs_a_binary_task():
    with pytest.raises(fakehin.UserError, match="--task binary"):
        fakehin.fit("demo", threshold="f1")
