"""A label that only a test row has moves no prediction."""

import numpy as np
import polars as pl
import pytest

import fakehin
from fakehin.data.datasets.synthetic import synthesize

ROWS = pl.concat(synthesize(120, 0)).with_columns(
    split=pl.Series(np.repeat(["train", "val", "test"], [90, 20, 10]))
)
THREE = {"pants-fire": "false", "mostly-false": "false", "mostly-true": "true"}
TWO = THREE | {"half-true": "true"}


def with_and_without(stranger, merged, folder, model, **settings):
    """Predictions from saved models, of tables that differ in the last test row's label."""
    rows = ROWS.with_columns(pl.col("label").replace(merged))
    for name, last in (("with", stranger), ("without", "false")):
        path = folder / f"{name}.csv"
        rows.with_columns(label=rows["label"].clone().scatter(len(rows) - 1, last)).write_csv(path)
        table = {"name": "table", "path": path, "split_column": "split", "nodes": {"creator": "creator"}}
        table |= {"fake_labels": ["false", stranger]}
        fitted = fakehin.fit(table, model, out=folder / name, train={"max_epochs": 3}, **settings)
        assert fakehin.test(fitted.checkpoint)["confusion"] == fitted.metrics["confusion"]
        yield fakehin.load(fitted.checkpoint).predict(rows.tail(10))


def assert_same(first, second):
    shared = [name for name in second.columns if name.startswith("p_") and name in first.columns]
    assert "p_fake" in shared
    np.testing.assert_allclose(first[shared], second[shared], atol=1e-6)


@pytest.mark.parametrize("model", ["hgat-plus", "hgat", "fakedetector", "lp", "svm", "majority"])
@pytest.mark.parametrize("stranger", ["pants-fire", "satire"])
def test_a_further_class(model, stranger, tmp_path):
    first, second = with_and_without(stranger, THREE, tmp_path, model)
    assert_same(first, second)
    assert first[f"p_{stranger}"].max() == 0


@pytest.mark.parametrize("model", ["hgat-plus", "fakedetector"])
@pytest.mark.parametrize("merged", [TWO, THREE], ids=["two", "three"])
def test_a_further_label_of_a_binary_task(model, merged, tmp_path):
    assert_same(*with_and_without("satire", merged, tmp_path, model, task="binary"))


def test_a_third_label_that_changes_the_default_task(tmp_path):
    assert_same(*with_and_without("pants-fire", TWO, tmp_path, "hgat-plus"))
