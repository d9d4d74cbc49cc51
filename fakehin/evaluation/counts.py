"""The scores of verdicts, from counts: of the fake class in a binary task, and macro averages otherwise."""

import numpy as np

from fakehin.data.labels import Task
from fakehin.metric_names import CLASS_F1


def scores_from_counts(
    task: Task, right: np.ndarray, actual: np.ndarray, called: np.ndarray, each_class: bool = False
) -> dict[str, np.ndarray]:
    """The `METRICS`, from each class's counts. Each is [classes], or [classes, samples] for many at once.

    `each_class` adds the F1 of every class, and their macro average.
    """
    by_class = {
        "precision": right / np.maximum(called, 1),
        "recall": right / np.maximum(actual, 1),
        "f1": 2 * right / np.maximum(actual + called, 1),
    }
    present = np.maximum((actual + called > 0).sum(axis=0), 1)
    scores = {"accuracy": right.sum(axis=0) / np.maximum(actual.sum(axis=0), 1)} | {
        name: values[task.fake_classes[0]] if task.name == "binary" else values.sum(axis=0) / present
        for name, values in by_class.items()
    }
    if each_class:
        scores["macro_f1"] = by_class["f1"].sum(axis=0) / present
        scores |= {CLASS_F1 + name: f1 for name, f1 in zip(task.classes, by_class["f1"], strict=True)}
    return scores
