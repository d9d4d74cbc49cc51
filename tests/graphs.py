"""Small random graphs, for tests of models."""

import random

import numpy as np
import torch

from fakehin.config import Config
from fakehin.data.labels import POLITIFACT_SCALE, Task
from fakehin.data.records import Record, Records
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph.batch import Targets
from fakehin.graph.hin import LabelledGraph

WORDS = [f"word{number}" for number in range(30)]


def random_records(seed, articles=25, degrees=None):
    """`degrees` gives the fewest and the most nodes of each type that an article has."""
    rng = random.Random(seed)
    degrees = {"creator": (0, 1), "subject": (0, 4)} if degrees is None else degrees
    return Records.of(
        Record(
            " ".join(rng.choices(WORDS, k=rng.randint(1, 8))),
            rng.choice(POLITIFACT_SCALE.names),
            {kind: rng.sample(WORDS[:9], rng.randint(*bounds)) for kind, bounds in degrees.items()},
        )
        for _ in range(articles)
    )


def fitted_graph(records, task="multiclass", featurizer="tfidf"):
    """The pipeline, the schema and the labelled training graph of `records`."""
    nodes = {kind: {"name": "linked", "featurizer": featurizer} for kind in records.links}
    pipeline = Pipeline(Config.parse({"featurizer": featurizer, "nodes": nodes}))
    graph, task = pipeline.fit(records), Task(task, POLITIFACT_SCALE)
    labels = POLITIFACT_SCALE.codes(records.articles["label"])
    targets = Targets(torch.tensor(np.asarray(task.class_of_label)[labels]), torch.tensor(labels))
    return pipeline, pipeline.schema(task), LabelledGraph(graph, targets)
