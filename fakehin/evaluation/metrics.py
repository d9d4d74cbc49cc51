"""Scores, from torchmetrics: of the fake class for a binary task, and macro averages otherwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torchmetrics.functional import classification

from fakehin.data.labels import Task
from fakehin.evaluation.counts import scores_from_counts
from fakehin.evaluation.intervals import counts_by_score, intervals, top_precision
from fakehin.evaluation.names import METRICS
from fakehin.inference.trained_model import TrainedModel

CALIBRATION_BINS = 15


def basic_scores(task: Task, targets: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """`n` and the four `METRICS`, from each article's true and predicted class."""
    pair = torch.tensor(predicted), torch.tensor(targets)
    matrix = classification.multiclass_confusion_matrix(*pair, len(task.classes), validate_args=False).numpy()
    scores = scores_from_counts(task, matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0))
    return {"n": len(targets)} | {name: round(float(value), 6) for name, value in scores.items()}


def probability_scores(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """How well the probabilities rank, and how far they are from meaning what they say.

    ROC AUC is each present class's against the rest, averaged, and None if only one class is present.
    """
    predicted, actual = torch.tensor(probabilities), torch.tensor(targets)
    present, fake = np.unique(targets), task.fake_classes
    areas = [
        classification.binary_auroc(predicted[:, index], (actual == index).long(), validate_args=False)
        for index in (() if len(present) < 2 else fake if task.name == "binary" else present)
    ]
    scores = {
        "roc_auc": torch.stack(areas).mean() if areas else None,
        "calibration_error": classification.multiclass_calibration_error(
            predicted, actual, len(task.classes), n_bins=CALIBRATION_BINS, validate_args=False
        ),
    }
    if task.name == "binary":
        counts = counts_by_score(probabilities[:, fake[0]], targets == fake[0])
        scores["top_precision"] = torch.tensor(top_precision(*counts))
    return _rounded(scores)


def score(
    task: Task, targets: np.ndarray, probabilities: np.ndarray, class_counts: Sequence[int]
) -> dict[str, Any]:
    """The basic scores, those of always answering training's commonest class, and the confusion matrix."""
    predicted, commonest = probabilities.argmax(axis=1), int(np.argmax(class_counts))
    majority = basic_scores(task, targets, np.full_like(targets, commonest))
    confusion = classification.multiclass_confusion_matrix(
        torch.tensor(predicted), torch.tensor(targets), len(task.classes)
    )
    return basic_scores(task, targets, predicted) | {
        "task": task.name,
        "majority": {"class": task.classes[commonest]} | {name: majority[name] for name in METRICS},
        "classes": list(task.classes),
        "confusion": confusion.tolist(),
    }


def full_score(
    task: Task, targets: np.ndarray, probabilities: np.ndarray, class_counts: Sequence[int]
) -> dict[str, Any]:
    """What `fit` and `test` give: `score`, `probability_scores` and bootstrap intervals."""
    scored = task, targets, probabilities
    return score(*scored, class_counts) | probability_scores(*scored) | {"intervals": intervals(*scored)}


def remarks(members: Sequence[TrainedModel]) -> dict[str, str]:
    """What the models say about their own scores, if anything."""
    said = dict.fromkeys(member.model.remark for member in members)
    return {"remark": " ".join(filter(None, said))} if any(said) else {}


def _rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        name: round(value.item(), 6) if torch.is_tensor(value) else value for name, value in scores.items()
    }
