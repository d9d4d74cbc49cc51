"""From each member's probabilities to an ensemble's."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from fakehin.config import Config


def vote(probabilities: Sequence[np.ndarray], texts: pl.Series, config: Config) -> np.ndarray:
    """A soft vote averages the probabilities. A hard one gives each class's share of the members' picks.

    A tie goes to the class that a hash of the seed and the text chooses, which gets half a vote more.
    """
    stacked = np.stack(probabilities)
    if config.ensemble.vote == "soft" or len(stacked) == 1:
        return stacked.mean(axis=0)
    votes = np.eye(stacked.shape[2])[stacked.argmax(axis=2)].sum(axis=0)
    leaders = votes == votes.max(axis=1, keepdims=True)
    for row in np.flatnonzero(leaders.sum(axis=1) > 1).tolist():
        tied = np.flatnonzero(leaders[row])
        draw = int.from_bytes(hashlib.sha256(f"{config.seed}:{texts[row]}".encode()).digest()[:8])
        votes[row, tied[draw % len(tied)]] += 0.5
    return votes / votes.sum(axis=1, keepdims=True)
