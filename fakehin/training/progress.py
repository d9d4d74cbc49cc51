"""How far one member's training has come. With the weights, this is all that resuming needs."""

import math
from dataclasses import dataclass, field
from typing import Any

from fakehin.config import TrainConfig
from fakehin.plugins.base import State


@dataclass(eq=False)
class Progress:
    """No random state is kept: each step seeds itself from its own position."""

    epoch: int = 0
    batch: int = 0
    loss_sum: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float = math.inf
    best_weights: State = field(default_factory=dict)
    optimizer: dict[str, Any] = field(default_factory=dict)
    precision: dict[str, Any] = field(default_factory=dict)

    def finished(self, settings: TrainConfig) -> bool:
        return self.epoch >= settings.max_epochs or self.epoch - self.best_epoch >= settings.patience
