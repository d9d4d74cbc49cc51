"""A dataset's News-HIN, for those who train outside fakehin."""

from typing import Any

from fakehin.config import Config
from fakehin.data.arguments import ConfigSource, read_settings
from fakehin.data.loading import load_data
from fakehin.graph.hin import LabelledGraph
from fakehin.training.experiment import Experiment, Fold, Job


def load_graphs(
    data: Any = None, *, config: ConfigSource = None, **settings: Any
) -> tuple[LabelledGraph, LabelledGraph | None, LabelledGraph]:
    """The training, validation and test graphs that `fakehin.fit` would give HGAT, from the same arguments.

    Vocabularies are fitted on the training articles, and no graph holds another's articles.
    """
    asked = Config.layered({"model": "hgat"}, read_settings(config, data=data, **settings))
    experiment = Experiment.plan(asked, load_data(asked.data))
    fold = Fold(Job(experiment.config, experiment.split), experiment.data.records, experiment.task)
    return fold.train, fold.val, fold.test
