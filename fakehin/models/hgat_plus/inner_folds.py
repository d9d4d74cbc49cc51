"""Messages such as new articles get, made for training articles without their own labels or their copies'.

N training rows, R of them held out in turn, K numbers in a message.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from fakehin.data.folds import numbered, text_groups
from fakehin.data.records import ARTICLE
from fakehin.graph.hin import Matrix, NewsHIN
from fakehin.models.hgat_plus.precedents import Precedents
from fakehin.models.hgat_plus.regression import Regression
from fakehin.models.hgat_plus.ridge import MANY_ROWS

SAMPLE_ROWS = 8000
"""Enough rows to train the fusion on."""
CHOOSING_ROWS = 2000
"""Enough rows to tell which featurizer finds the best precedents."""


class HeldOut(NamedTuple):
    """`parts` has [R, K] for each term. `levels` and `recalled`, the precedents' message, are [K, R]."""

    rows: np.ndarray
    parts: Sequence[Tensor]
    levels: Tensor
    recalled: Tensor
    precedents_by: int


def shuffled_places(graph: NewsHIN) -> np.ndarray:
    """A random place between 0 and 1 for each article. Copies of a text share one, as they share a split."""
    groups = text_groups(pl.DataFrame({"id": "", "text": graph.nodes[ARTICLE].texts}))
    count = int(groups.max()) + 1
    return (torch.randperm(count).numpy()[groups] + 0.5) / count


def cross_fit(
    regression: Regression,
    weights: Tensor,
    places: np.ndarray,
    finders: Mapping[int, Precedents],
    features: Sequence[Matrix],
    most_precedents: int,
) -> HeldOut:
    """Also fills the `finders`, one for each of some `features`, and picks the one that explains most.

    `weights` are the whole regression's. A fold cannot start from them, for they hold its labels.
    """
    targets, recency = regression.targets, regression.recency[:, 0].numpy()
    sample, remembered = _draw(1 - places, recency, SAMPLE_ROWS), _draw(places, recency, most_precedents)
    folds = _folds(places, sample, recency)
    for index, finder in finders.items():
        finder.remember(features[index][remembered])

    def adopt(weights: Tensor, used: Tensor) -> Tensor:
        parts = torch.stack(regression.ridge.parts(weights))
        for finder in finders.values():
            finder.adopt((targets - parts.sum(0))[remembered], used[remembered])
        return parts

    rows, own = [], []
    found: dict[int, list[Tensor]] = {index: [] for index in finders}
    used = torch.tensor(folds[:, None] != np.unique(folds[sample])).float()
    for others, of_fold in zip(used.split(1, dim=1), regression.solve_folds(used), strict=True):
        rows.append(sample[others[sample, 0].numpy() == 0])
        own.append(adopt(of_fold, others)[:, rows[-1]])
        for index in found:
            found[index].append(finders[index].recall(features[index][rows[-1]]))
        held_out, parts = np.concatenate(rows), torch.cat(own, dim=1)
        gains = {index: _gain(torch.cat(of), targets[held_out] - parts.sum(0)) for index, of in found.items()}
        best = max(gains, key=lambda index: gains[index][1])
        if len(held_out) >= CHOOSING_ROWS:
            found = {best: found[best]}
    adopt(weights, torch.ones(len(targets), 1))
    gain, terms = gains[best][0], len(regression.names)
    finders[best].votes[:, :-1] *= gain
    return HeldOut(
        held_out, list(parts[:terms]), parts[terms:].sum(0).T, gain * torch.cat(found[best]).T, best
    )


def _gain(recalled: Tensor, unexplained: Tensor) -> tuple[float, float]:
    """The factor that fits the one to the other, which is near 1 if rows are few, and what that explains."""
    agreement = float((recalled * unexplained).sum())
    gain = max((agreement + 1) / (float(recalled.square().sum()) + 1), 0)
    return gain, gain * agreement


def _draw(uniform: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """A weighted sample of rows, without replacement (Efraimidis and Spirakis, 2006)."""
    return np.argsort(-np.log(uniform) / weights, kind="stable")[:count]


def _folds(places: np.ndarray, sample: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fold of each row in the sample and of its copies, and -1 for the others.

    A fold has an eighth of all the weight, or up to a quarter where rows are many.
    """
    count = np.ceil(weights[sample].sum() / len(places) * (8 if len(places) < MANY_ROWS else 4) - 1e-3)
    folds, held_out = np.full(len(places), -1), np.isin(places, places[sample])
    folds[held_out] = numbered(places[held_out]) % max(int(count), 1)
    return folds
