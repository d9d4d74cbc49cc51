"""The leak audit: which parts of a dataset predict the label suspiciously well?

Each clue is scored by cross-validation, against always guessing the commonest label and against the text.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import binom
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from fakehin.console import progress
from fakehin.data.audit import clues
from fakehin.data.audit.clues import Clue
from fakehin.data.folds import deal, numbered
from fakehin.data.labels import Labels
from fakehin.data.records import Records

_SAMPLE, _FEWEST_TEXTS, _MOST_LABELS, _FOLDS = 5000, 30, 12, 5
# A clue is suspicious if it fixes this share of a rival's errors, and by more than chance would.
_OVER_MAJORITY, _OVER_TEXT, _FOR_BOOKKEEPING = 0.5, 0.15, 0.25
_STANDARD_ERRORS = 3
_GAP_PURITY, _GAP_CHANCE = 0.9, 0.01


def find_leaks(records: Records, labels: Labels, text_groups: np.ndarray) -> dict[str, Any]:
    """`leaks`, the suspicious findings, and `audit`, every score; which is None if labels are too few."""
    rows = _sample(records.articles["label"])
    if len(np.unique(text_groups[rows])) < _FEWEST_TEXTS or records.articles["label"][rows].n_unique() < 2:
        return {"leaks": [], "audit": None}
    sample = records.take(rows)
    with progress("Looking for leaks") as update:
        judge = _Judge(sample, labels, text_groups[rows])
        findings = []
        for clue in clues.single_clues(sample, rows):
            update(status=clue.names[0])
            findings.append(judge.weigh(clue))
        numeric = clues.numeric_columns(sample)
        for family in clues.families(list(numeric)):
            findings.append(judge.weigh(clues.joint_clue({name: numeric[name] for name in family})))
        # One leaking column would incriminate any group that it joined.
        resolved = {name for finding in findings if finding["why"] for name in finding["names"]}
        rest = {name: values for name, values in numeric.items() if name not in resolved}
        if len(rest) > 1 and all(finding["names"] != list(rest) for finding in findings):
            findings.append(judge.weigh(clues.joint_clue(rest)))

    findings.sort(key=lambda finding: finding["accuracy"])
    best = {(finding["kind"], *finding["names"]): finding for finding in findings}  # ids are read two ways
    findings = sorted(best.values(), key=lambda finding: -finding["accuracy"])
    labels_view = judge.views[0]
    return {
        "leaks": [found for found in findings if found["why"]] + _telling_gaps(records, labels),
        "audit": {
            "rows": len(rows),
            "majority_accuracy": labels_view.majority.mean().item(),
            "text_accuracy": labels_view.hits(judge.from_text).mean().item(),
            "scores": [{key: found[key] for key in ("kind", "names", "accuracy")} for found in findings],
        },
    }


def _sample(labels: pl.Series) -> np.ndarray:
    common = labels.drop_nulls().value_counts().sort("count", labels.name).tail(_MOST_LABELS)[labels.name]
    rows = np.flatnonzero(labels.is_in(common.implode()).fill_null(False).to_numpy())
    return np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLE])


@dataclass(frozen=True, eq=False)
class _View:
    """One question to ask of a guess: is the label right, or at least its side of fake and real?"""

    name: str
    classes: tuple[str, ...]
    class_of_label: np.ndarray
    truth: np.ndarray

    @classmethod
    def every(cls, labels: Labels, column: pl.Series) -> list["_View"]:
        present, codes = np.unique(labels.codes(column), return_inverse=True)
        names = tuple(labels.names[code] for code in present)
        views = [cls("the label", names, np.arange(len(names)), codes)]
        side = np.array([name in labels.real for name in names], dtype=int)
        if len(names) > 2 and {*names} <= {*labels.fake, *labels.real} and 0 < side.mean() < 1:
            views.append(cls("fake or real", ("fake", "real"), side, side[codes]))
        return views

    @property
    def majority(self) -> np.ndarray:
        return self.truth == np.bincount(self.truth).argmax()

    def hits(self, label_scores: np.ndarray) -> np.ndarray:
        return (label_scores @ np.eye(len(self.classes))[self.class_of_label]).argmax(axis=1) == self.truth


class _Judge:
    """Scores clues on the same folds, in which copies and near copies stay together."""

    def __init__(self, records: Records, labels: Labels, text_groups: np.ndarray) -> None:
        self.views = _View.every(labels, records.articles["label"])
        codes = self.views[0].truth
        self.indicators = np.eye(codes.max() + 1)[codes]
        self.folds = PredefinedSplit(deal(numbered(text_groups), codes, _FOLDS, 0).astype(int))
        self.from_text = self._guess(clues.text_clue(records))

    def weigh(self, clue: Clue) -> dict[str, Any]:
        guesses = self._guess(clue)
        reasons = (self._suspicion(clue, view, view.hits(guesses)) for view in self.views)
        accuracy = self.views[0].hits(guesses).mean().item()
        why = next(filter(None, reasons), None)
        return {"kind": clue.kind, "names": list(clue.names), "accuracy": accuracy, "why": why}

    def _guess(self, clue: Clue) -> np.ndarray:
        return cross_val_predict(clue.model, clue.features, self.indicators, cv=self.folds)

    def _suspicion(self, clue: Clue, view: _View, hits: np.ndarray) -> str | None:
        text = view.hits(self.from_text)
        enough = _FOR_BOOKKEEPING if clue.kind in ("id", "row_order") else _OVER_MAJORITY
        # Prose, such as a headline, may fairly do as well as the text does.
        too_good = not clue.is_prose and _beats(hits, view.majority, enough)
        if too_good or (_beats(hits, text, _OVER_TEXT) and _beats(hits, view.majority, _OVER_TEXT)):
            return (
                f"predicts {view.name} in {hits.mean():.0%} of articles, against {text.mean():.0%} "
                f"for the text and {view.majority.mean():.0%} for the commonest answer"
            )
        return None


def _beats(hits: np.ndarray, rival: np.ndarray, share_of_errors: float) -> bool:
    gain = hits.sum() - rival.sum()
    chance = _STANDARD_ERRORS * np.sqrt(np.sum(hits != rival))
    return bool(gain > chance and gain >= share_of_errors * np.sum(~rival))


def _telling_gaps(records: Records, labels: Labels) -> list[dict[str, Any]]:
    """Gaps, or rare filled cells, that nearly always go with one label: too few rows to move an accuracy."""
    labelled = records.articles["label"].is_not_null().to_numpy()
    views = _View.every(labels, records.articles["label"].drop_nulls())
    findings = []
    for name, missing in clues.gaps(records).items():
        cases = {"with no": missing[labelled], "that have": ~missing[labelled]}
        reasons = (_purity(view, rows, f"{state} {name}") for view in views for state, rows in cases.items())
        if why := next(filter(None, reasons), None):
            findings.append({"kind": "missing", "names": [name], "accuracy": None, "why": why})
    return findings


def _purity(view: _View, rows: np.ndarray, which: str) -> str | None:
    counts = np.bincount(view.truth[rows], minlength=1)
    top, total = counts.argmax(), counts.sum()
    usual = np.mean(view.truth == top)
    chance = len(view.classes) * binom.sf(counts[top] - 1, total, usual)
    if chance < _GAP_CHANCE and counts[top] / total >= max(_GAP_PURITY, (1 + usual) / 2):
        return f"{counts[top]:,} of the {total:,} articles {which} are {view.classes[top]}"
    return None
