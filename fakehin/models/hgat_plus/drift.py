"""Following drift: old rows count for less, and the labels' base rate may have shifted of late.

Dates only decide what training makes of each row. A new article is scored as of the newest of them.
"""

import numpy as np
import polars as pl
import torch
from torch import Tensor

from fakehin.models.hgat_plus.ridge import Block

MOST_AGREEMENT = 0.4
"""Cohen's kappa between the labels of consecutive rows. A share that jumps from 20% to 80% gives 0.36."""
STRAYS = 0.005
"""This share of the dates, at either end, may be slips of the pen."""
FADES = np.array([1 / 16, 1 / 8, 1 / 4])
"""The half-lives of a shift in the base rate, as shares of the time that the rows span."""
CLEAR_SHIFT = 3
"""In standard errors."""


def ages(dates: np.ndarray | None) -> np.ndarray | None:
    """Days before the newest date, or None if they are all alike. An undated row has the median age."""
    if dates is None or np.isnat(dates).all():
        return None
    days = _days(dates)
    first, middle, last = np.nanquantile(days, [STRAYS, 0.5, 1 - STRAYS], method="nearest")
    return last - np.nan_to_num(days, nan=middle).clip(first, last) if first < last else None


def come_later(dates: np.ndarray | None, than: np.ndarray) -> bool:
    """Whether most of these dates follow nearly all the others, as new articles' will."""
    if dates is None or np.isnat(dates).all():
        return False
    return bool(np.nanmedian(_days(dates)) >= np.nanquantile(_days(than), 0.9))


def give_labels_away(dates: np.ndarray, labels: np.ndarray, places: np.ndarray) -> bool:
    """Whether labels come in runs, as they do where each was collected at its own time.

    `places` are random but shared by copies. So copies count once, and a day's rows are in no set order.
    """
    rows = pl.DataFrame({"date": dates, "place": places, "label": labels}).drop_nulls()
    runs = rows.sort(rows.columns).unique("place", keep="first", maintain_order=True)["label"].to_numpy()
    if len(runs) < 2:
        return False
    chance = np.square(np.bincount(runs) / len(runs)).sum()
    return bool((runs[1:] == runs[:-1]).mean() - chance > MOST_AGREEMENT * (1 - chance))


def recency(ages: np.ndarray, half_life: float) -> Tensor:
    """Each row's weight, [N, 1]. Their mean is 1, so the priors weigh as much as ever."""
    weights = 0.5 ** (ages / half_life).clip(max=30)
    return torch.tensor(weights / weights.mean()).float()[:, None]


def shift(ages: np.ndarray, targets: Tensor) -> Block | None:
    """Features that are 0 today and tend to 1 in the past, so that the base rate can move towards today's.

    Unlike a random walk's, their curves keep up with a trend and pass over a busy week. There are none
    unless recent `targets` clearly differ from the rest, or a small desk would follow its last few verdicts.
    """
    features = (1 - 0.5 ** (ages[:, None] / ages.max() / FADES)).astype(np.float32)
    centred, squares = torch.tensor(features - features.mean(0)).T, targets.square()
    # The first is too small where a rare label is absent of late, and the second where it came in a burst.
    variances = torch.maximum(centred.square() @ squares, centred.square().sum(1).outer(squares.mean(0)))
    clear = (centred @ targets).abs() > CLEAR_SHIFT * variances.sqrt()
    return Block(features, np.ones(len(ages))) if clear.any() else None


def _days(dates: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(dates), np.nan, dates.astype(np.int64))
