"""What can be scored without reading an article, and whether a model does better than that.

All of it follows from the confusion matrix and the ROC AUC, so recorded scores can be judged too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import bdtrc, ndtr

from fakehin.data.labels import FAKE

LEVEL = 0.025
"""How often luck alone may pass for a lead: one side of a 95% interval."""
CHANCE = 0.5
"""The ROC AUC of a random order."""


def with_baselines(scores: dict[str, Any]) -> dict[str, Any]:
    """`scores` with `best_constant`, `beats_constant`, `beats_chance` and `caution`, which words them."""
    confusion = np.array(scores["confusion"])
    counts, span = confusion.sum(axis=1), scores.get("intervals", {}).get("roc_auc", [1])
    scores = scores | {
        "best_constant": best_constant(scores["task"], scores["classes"], counts),
        "beats_constant": beats_constant(confusion),
        "beats_chance": beats_chance(scores.get("roc_auc"), counts) and span[0] > CHANCE,
    }
    return scores | {"caution": _caution(scores)}


def best_constant(task: str, classes: Sequence[str], counts: np.ndarray) -> dict[str, Any]:
    """The most that one answer for every row can score in each metric, and under `answers` which it is.

    `counts` has the scored rows of each class. Training's commonest class may be rare among them.
    """
    commonest = int(counts.argmax())
    # Only the fake class is scored in a binary task. In a macro average, every other class scores 0.
    answer, averaged = (classes.index(FAKE), 1) if task == "binary" else (commonest, np.count_nonzero(counts))
    shares = counts / counts.sum()
    best = {
        "accuracy": (commonest, shares[commonest]),
        "precision": (answer, shares[answer] / averaged),
        "recall": (answer, (shares[answer] > 0) / averaged),
        "f1": (answer, 2 * shares[answer] / (1 + shares[answer]) / averaged),
    }
    answers = {name: classes[index] for name, (index, _) in best.items()}
    return {name: round(float(score), 6) for name, (_, score) in best.items()} | {"answers": answers}


def beats_constant(confusion: np.ndarray) -> bool:
    """Whether accuracy is above the best constant's by more than luck: McNemar's exact test."""
    commonest = confusion.sum(axis=1).argmax()
    won = np.trace(confusion) - confusion[commonest, commonest]
    lost = confusion[commonest].sum() - confusion[commonest, commonest]
    return bool(won > lost and bdtrc(won - 1, won + lost, 0.5) < LEVEL)


def beats_chance(roc_auc: float | None, counts: np.ndarray) -> bool | None:
    """Whether a random order seldom ranks as well: Mann and Whitney's test. None for rows of one class."""
    if roc_auc is None:
        return None
    present, rows = counts[counts > 0].astype(float), counts.sum()
    variances = (rows + 1) / (12 * present * (rows - present))
    # Of the mean over classes. One of their areas follows from the others, and two classes share one.
    variance = variances.mean() / (len(present) - 1)
    return bool(ndtr((CHANCE - roc_auc) / np.sqrt(variance)) < LEVEL)


def _caution(scores: dict[str, Any]) -> str | None:
    constant = scores["best_constant"]
    always = f"always answering {constant['answers']['accuracy']!r}"
    if constant["accuracy"] == 1:
        return f"No model can beat {always} on these rows, which are all of that class."
    hedge = "not clearly" if scores["accuracy"] > constant["accuracy"] else "no"
    verdicts = f"{hedge} better than {always} "
    verdicts += f"(accuracy {scores['accuracy']:.3f} against {constant['accuracy']:.3f})"
    area = scores.get("roc_auc")
    hedge = "" if scores["beats_chance"] else "not clearly " if (area or 0) > CHANCE else "no "
    ranking = f"its ranking is {hedge}better than chance" + ("" if area is None else f" (ROC AUC {area:.3f})")
    match scores["beats_constant"], scores["beats_chance"]:
        case False, True:
            return (
                f"On these rows the model's verdicts are {verdicts}, but {ranking}. "
                "Use it to order claims, and not to label them."
            )
        case False, _:
            return f"On these rows the model is {verdicts}, and {ranking}."
        case True, False:
            return f"On these rows the model is more accurate than {always}, but {ranking}."
    if scores["f1"] <= constant["f1"]:
        return (
            "On these rows the model beats any constant answer in accuracy and ranking, but not in F1: "
            f"{scores['f1']:.3f} against {constant['f1']:.3f} "
            f"for always answering {constant['answers']['f1']!r}."
        )
    return None
