"""Scores: of the fake class for a binary task, and macro averages otherwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fakehin.data.labels import Task
from fakehin.evaluation.baselines import CHANCE, best_constant, with_baselines
from fakehin.evaluation.counts import scores_from_counts
from fakehin.evaluation.intervals import area, counts_by_score, intervals, ranked_classes, top_precision
from fakehin.inference.trained_model import TrainedModel
from fakehin.metric_names import METRICS

CALIBRATION_BINS = 10


def basic_scores(
    task: Task, targets: np.ndarray, predicted: np.ndarray, each_class: bool = False
) -> dict[str, Any]:
    """`n` and the four `METRICS`, from each article's true and predicted class."""
    counted = targets[targets == predicted], targets, predicted
    right, actual, called = (np.bincount(each, minlength=len(task.classes)) for each in counted)
    return {"n": len(targets)} | rounded(scores_from_counts(task, right, actual, called, each_class))


def compared_scores(
    task: Task, targets: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    """`n`, and all that models are compared on."""
    scores = basic_scores(task, targets, predicted, each_class=True)
    return scores | {"roc_auc": roc_auc(task, targets, probabilities)}


def constant_scores(task: Task, targets: np.ndarray) -> dict[str, Any]:
    """For each of the `compared_scores`, the most that one answer for all these rows gets."""
    classes = range(len(task.classes))
    answers = [basic_scores(task, targets, np.full_like(targets, one), each_class=True) for one in classes]
    best = {name: max(scores[name] for scores in answers) for name in answers[0]}
    return best | {"roc_auc": CHANCE if np.ptp(targets) else None}


def probability_scores(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """How well the probabilities rank, and how far they are from meaning what they say.

    The calibration error is that of `p_fake` in a binary task, and otherwise of the likeliest class.
    """
    judged = task.fake_classes[0] if task.name == "binary" else probabilities.argmax(axis=1)
    said, happened = probabilities[np.arange(len(targets)), judged], targets == judged
    bins = np.minimum(said * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    scores = {"calibration_error": np.abs(np.bincount(bins, said - happened)).sum() / len(targets)}
    if task.name == "binary":
        scores["top_precision"] = top_precision(*counts_by_score(said, happened))
    return {"roc_auc": roc_auc(task, targets, probabilities)} | rounded(scores)


def roc_auc(task: Task, targets: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Each present class's against the rest, averaged. None if only one class is present."""
    if not np.ptp(targets):
        return None
    ranked = (counts_by_score(probabilities[:, one], targets == one) for one in ranked_classes(task, targets))
    return rounded(np.mean([area(*counts) for counts in ranked]))


def confusion_matrix(task: Task, targets: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The true class down, and the predicted one across."""
    size = len(task.classes)
    return np.bincount(targets * size + predicted, minlength=size**2).reshape(size, size)


def score(
    task: Task, targets: np.ndarray, probabilities: np.ndarray, class_counts: Sequence[int]
) -> dict[str, Any]:
    """The basic scores, the best constant answer's, training's commonest class's, and the confusion."""
    predicted, commonest = task.decide(probabilities), int(np.argmax(class_counts))
    majority = basic_scores(task, targets, np.full_like(targets, commonest))
    confusion = confusion_matrix(task, targets, predicted)
    return basic_scores(task, targets, predicted) | {
        "task": task.name,
        "best_constant": best_constant(task.name, task.classes, confusion.sum(axis=1)),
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


def rounded(scores: Any) -> Any:
    """With every fraction in them at six decimals."""
    if isinstance(scores, dict):
        return {name: rounded(inner) for name, inner in scores.items()}
    if isinstance(scores, list):
        return [rounded(inner) for inner in scores]
    return round(float(scores), 6) if isinstance(scores, float) else scores
