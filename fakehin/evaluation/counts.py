"""The scores of verdicts, from counts: of the fake class in a binary task, and macro averages otherwise."""

import numpy as np

from fakehin.data.labels import Task


def scores_from_counts(
    task: Task, right: np.ndarray, actual: np.ndarray, called: np.ndarray
) -> dict[str, np.ndarray]:
    """The `METRICS`, from each class's counts. Each is [classes], or [classes, samples] for many at once."""
    by_class = {
        "precision": right / np.maximum(called, 1),
        "recall": right / np.maximum(actual, 1),
        "f1": 2 * right / np.maximum(actual + called, 1),
    }
    present = np.maximum((actual + called > 0).sum(axis=0), 1)
    return {"accuracy": right.sum(axis=0) / np.maximum(actual.sum(axis=0), 1)} | {
        name: values[task.fake_classes[0]] if task.name == "binary" else values.sum(axis=0) / present
        for name, values in by_class.items()
    }
