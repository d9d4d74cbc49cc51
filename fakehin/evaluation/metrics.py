"""Scores, from torchmetrics: of the fake class for a binary task, and macro averages otherwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torchmetrics.functional import classification

from fakehin.data.labels import Task
from fakehin.evaluation.baselines import best_constant, with_baselines
from fakehin.evaluation.counts import scores_from_counts
from fakehin.evaluation.intervals import counts_by_score, intervals, top_precision
from fakehin.inference.trained_model import TrainedModel
from fakehin.metric_names import METRICS

CALIBRATION_BINS = 10


def basic_scores(task: Task, targets: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """`n` and the four `METRICS`, from each article's true and predicted class."""
    counted = targets[targets == predicted], targets, predicted
    scores = scores_from_counts(task, *(np.bincount(each, minlength=len(task.classes)) for each in counted))
    return {"n": len(targets)} | {name: round(float(value), 6) for name, value in scores.items()}


def probability_scores(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """How well the probabilities rank, and how far they are from meaning what they say.

    The calibration error is that of `p_fake` in a binary task, and otherwise of the likeliest class.
    """
    scores: dict[str, Any] = {"roc_auc": roc_auc(task, targets, probabilities)}
    judged = task.fake_classes[0] if task.name == "binary" else probabilities.argmax(axis=1)
    said, happened = probabilities[np.arange(len(targets)), judged], targets == judged
    scores["calibration_error"] = classification.binary_calibration_error(
        torch.tensor(said), torch.tensor(happened).long(), CALIBRATION_BINS, validate_args=False
    )
    if task.name == "binary":
        scores["top_precision"] = torch.tensor(top_precision(*counts_by_score(said, happened)))
    return _rounded(scores)


def roc_auc(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Each present class's against the rest, averaged. None if only one class is present."""
    predicted, actual, present = torch.tensor(probabilities), torch.tensor(targets), np.unique(targets)
    if len(present) < 2:
        return None
    areas = [
        classification.binary_auroc(predicted[:, index], (actual == index).long(), validate_args=False)
        for index in (task.fake_classes if task.name == "binary" else present)
    ]
    return round(torch.stack(areas).mean().item(), 6)


def score(
    task: Task, targets: np.ndarray, probabilities: np.ndarray, class_counts: Sequence[int]
) -> dict[str, Any]:
    """The basic scores, the best constant answer's, training's commonest class's, and the confusion."""
    predicted, commonest = task.decide(probabilities), int(np.argmax(class_counts))
    majority = basic_scores(task, targets, np.full_like(targets, commonest))
    confusion = classification.multiclass_confusion_matrix(
        torch.tensor(predicted), torch.tensor(targets), len(task.classes)
    )
    return basic_scores(task, targets, predicted) | {
        "task": task.name,
        "best_constant": best_constant(task.name, task.classes, confusion.sum(1).numpy()),
        "majority": {"class": task.classes[commonest]} | {name: majority[name] for name in METRICS},
        "classes": list(task.classes),
        "confusion": confusion.tolist(),
    }


def full_score(
    task: Task, targets: np.ndarray, probabilities: np.ndarray, class_counts: Sequence[int]
) -> dict[str, Any]:
    """What `fit` and `test` give: `score`, `probability_scores`, intervals, and any `caution`."""
    scored = task, targets, probabilities
    scores = score(*scored, class_counts) | probability_scores(*scored) | {"intervals": intervals(*scored)}
    return with_baselines(scores | ({} if task.threshold is None else {"threshold": task.threshold}))


def remarks(members: Sequence[TrainedModel]) -> dict[str, str]:
    """What the models say about their own scores, if anything."""
    said = dict.fromkeys(member.model.remark for member in members)
    return {"remark": " ".join(filter(None, said))} if any(said) else {}


def _rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        name: round(value.item(), 6) if torch.is_tensor(value) else value for name, value in scores.items()
    }
