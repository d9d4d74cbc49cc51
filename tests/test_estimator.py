"""`NewsEstimator` in scikit-learn's own tools."""

import pickle

import numpy as np
import pandas
import pytest
from planted import planted
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from fakehin import NewsEstimator

ROWS = pandas.DataFrame(planted(240).to_dicts())
X, Y = ROWS.drop(columns="label"), ROWS["label"]


@pytest.fixture(autouse=True)
def _nothing_is_written_or_printed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    yield
    assert (list(tmp_path.iterdir()), capfd.readouterr()) == ([], ("", ""))


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_cross_validation(scoring):
    estimator = NewsEstimator(nodes={"creator": "creator"})
    assert is_classifier(estimator)
    assert cross_val_score(estimator, X, Y, cv=2, scoring=scoring).min() > 0.9


def test_a_grid_search_reaches_nested_options():
    estimator = NewsEstimator("hgat", train={"max_epochs": 15})
    search = GridSearchCV(estimator, {"train__lr": [1e-9, 0.05], "model__heads": [2]}, cv=2).fit(X, Y)
    (member,) = search.best_estimator_.predictor_.members
    assert (member.config.train.lr, member.config.train.max_epochs, member.model.options.heads) == (
        0.05,
        15,
        2,
    )
    assert (
        estimator.get_params()
        == clone(estimator).get_params()
        == NewsEstimator("hgat", train={"max_epochs": 15}).get_params()
    )


@pytest.mark.parametrize(
    "names",
    [
        (1, 0),
        (False, True),
        ("A", "A-"),
        ("true", "false"),
        ("real", "fake"),
        (7, 3, 5),
        ("true", "false", "half-true"),
    ],
)
def test_any_labels_come_back_as_they_were_given(names):
    y = np.array(names)[np.arange(90) % len(names)]
    texts = [f"word{row % len(names)} again{row}" for row in range(90)]
    fitted = pickle.loads(pickle.dumps(NewsEstimator("linear", refit=True).fit(texts, y)))
    np.testing.assert_array_equal(fitted.classes_, np.unique(y))
    np.testing.assert_array_equal(fitted.predict(texts), y)
    np.testing.assert_allclose(fitted.predict_proba(texts).sum(axis=1), 1)


def test_the_usual_slips_get_the_usual_errors():
    with pytest.raises(NotFittedError):
        NewsEstimator().predict(X)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        NewsEstimator().fit(X, Y[:10])
