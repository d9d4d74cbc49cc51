"""Scoring articles on several devices. No row is padded or repeated, so the figures are one device's."""

import numpy as np
import torch.distributed as dist

from fakehin.data.records import Records
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.predictor import Predictor
from fakehin.training.team import Seat, Team


def probabilities_together(team: Team, predictor: Predictor, records: Records) -> np.ndarray:
    if team.seat.ranks == 1:
        return predictor.probabilities(records)
    return team.together(_score_share, predictor.checkpoint, records, predictor=predictor)


def _score_share(
    seat: Seat, checkpoint: Checkpoint, records: Records, predictor: Predictor | None = None
) -> np.ndarray:
    predictor = predictor or Predictor(checkpoint, "cpu")
    for member in predictor.members:
        member.to(seat.device)
    rows = np.array_split(np.arange(len(records)), seat.ranks)[seat.rank]
    own = predictor.probabilities(records.take(rows))
    shares = [own] * seat.ranks
    dist.all_gather_object(shares, own)
    return np.concatenate(shares)
