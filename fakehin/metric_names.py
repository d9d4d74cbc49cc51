"""The scores' keys, what they are called, and what they are set against."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

Metric = Literal["accuracy", "precision", "recall", "f1"]
METRICS: tuple[str, ...] = get_args(Metric)
"""The scores of verdicts that are logged in training."""
COMPARED = (*METRICS, "macro_f1", "roc_auc")
"""What a benchmark reports, and then the F1 of each class."""
CLASS_F1 = "f1:"
"""Before a class's name."""

NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "top_precision": "top-10% precision",
    "calibration_error": "calibration error",
}


def compared(classes: Iterable[str]) -> list[str]:
    return [*COMPARED, *(CLASS_F1 + name for name in classes)]


def name_of(metric: str) -> str:
    return {**NAMES, "macro_f1": "macro F1"}.get(metric) or f"F1 {metric.removeprefix(CLASS_F1)}"


def references(scores: dict[str, Any]) -> dict[str, tuple[float, str]]:
    """For each metric that has one, the best score to be had without reading an article, and how."""
    constant = scores["best_constant"]
    marks = {name: (constant[name], f"always {answer}") for name, answer in constant["answers"].items()}
    # A random tenth of a queue has the share of fakes that all of it has.
    return marks | {"roc_auc": (0.5, "chance"), "top_precision": (constant["precision"], "chance")}
