"""fakehin as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from fakehin import console
from fakehin.config import Config
from fakehin.config.layers import merge
from fakehin.data.arguments import read_settings
from fakehin.data.labels import FAKE_OR_REAL, POLITIFACT_SCALE
from fakehin.data.loading import load_data
from fakehin.data.records import Records
from fakehin.data.splits import Split
from fakehin.data.tables.in_memory import frame_of
from fakehin.inference.predictor import Predictor
from fakehin.training.experiment import NO_ROWS, Experiment
from fakehin.training.fit import Run

_LABEL = "label (y)"


class NewsEstimator(ClassifierMixin, BaseEstimator):
    """A classifier over a data frame, a list of dicts or a list of texts. It writes no files.

    `nodes` gives each node type's column, as in `{"creator": "Speaker"}`. The other parameters are keys of
    the config, and `config` holds any more. A tenth of the rows choose when to stop, and calibrate.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        text_column: str | list[str] = "text",
        nodes: dict[str, Any] | None = None,
        featurizer: Any = None,
        train: dict[str, Any] | None = None,
        refit: bool = False,
        seed: int = 0,
        config: Any = None,
    ) -> None:
        self.model, self.text_column, self.nodes, self.featurizer = model, text_column, nodes, featurizer
        self.train, self.refit, self.seed, self.config = train, refit, seed, config

    def set_params(self, **params: Any) -> Self:
        """Options are nested as in a pipeline: `model__heads`, `train__lr`."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for key in filter(lambda key: "__" in key, params):
            section = key.partition("__")[0]
            below = read_settings(None, **{section: self.get_params(deep=False).get(section)})
            super().set_params(**merge(below, {key.replace("__", "."): params[key]}))
        return self

    def fit(self, X: Any, y: Any) -> Self:
        y, frame = column_or_1d(y), frame_of(X)
        check_classification_targets(y)
        check_consistent_length(range(len(frame)), y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._labels = [str(label) for label in self.classes_]
        if not any(set(self._labels) <= set(known.names) for known in (POLITIFACT_SCALE, FAKE_OR_REAL)):
            self._labels = [f"class {code}" for code in range(len(self.classes_))]
        settings = self.get_params(deep=False)
        config, nodes = settings.pop("config"), settings.pop("nodes")
        frame = frame.with_columns(pl.Series(_LABEL, self._labels).gather(codes))
        sides = (
            {"fake_label": self._labels[:1], "real_label": self._labels[1:]} if len(self._labels) == 2 else {}
        )
        given = read_settings(config, data=frame, label_column=_LABEL, node=nodes, **settings, **sides)
        asked = Config.layered(given, {"task": None})
        with console.silenced():
            experiment = Experiment.plan(asked, load_data(asked.data))
            split = experiment.split  # scikit-learn holds out the test rows
            experiment = replace(
                experiment, split=Split(np.union1d(split.train, split.test), split.val, NO_ROWS)
            )
            self.predictor_ = Predictor(Run(experiment).complete(), asked.train.accelerator)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """[articles, classes], in the order of `classes_`."""
        check_is_fitted(self)
        predictor = self.predictor_
        probabilities = predictor.probabilities(Records.join(predictor.read(frame_of(X))))
        probabilities = probabilities[:, predictor.task.targets(pl.Series(self._labels))]
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        probabilities, task = self.predict_proba(X), self.predictor_.task
        if task.threshold is None:
            return self.classes_[probabilities.argmax(axis=1)]
        order = task.targets(pl.Series(self._labels)).argsort()
        return self.classes_[order[task.decide(probabilities[:, order])]]
