"""The optimizer, the schedule and the class weights that a config asks for."""

import math
from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import Trainer
from torch import Tensor

from fakehin.config import TrainConfig
from fakehin.data.labels import Task
from fakehin.errors import unknown

MOMENTUM = 0.9
_DECAYS: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


def configure(groups: list[dict[str, Any]], settings: TrainConfig, trainer: Trainer) -> Any:
    """What `configure_optimizers` returns."""
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "sgd": torch.optim.SGD}[settings.optimizer]
    options: dict[str, Any] = {"momentum": MOMENTUM} if settings.optimizer == "sgd" else {}
    # A fused step unscales the gradients itself, which is too late for clipping.
    fused = trainer.precision == "32-true" or not trainer.gradient_clip_val
    optimizer = kind(groups, settings.lr, weight_decay=settings.weight_decay, fused=fused, **options)
    warmup, decay = settings.warmup_steps, _DECAYS[settings.schedule]
    if settings.schedule == "constant" and not warmup:
        return optimizer
    steps = math.inf if settings.schedule == "constant" else trainer.estimated_stepping_batches

    def factor(step: int) -> float:
        return (
            (step + 1) / warmup if step < warmup else decay(min((step - warmup) / max(steps - warmup, 1), 1))
        )

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


def class_weights(settings: TrainConfig, task: Task, classes: Tensor) -> Tensor | None:
    """A weight for each class, scaled so that the training articles' mean weight is 1."""
    asked, counts = settings.class_weights, classes.bincount(minlength=len(task.classes))
    if asked is None:
        return None
    if asked == "balanced":
        weights = 1 / counts.clamp(min=1)
    elif strangers := [name for name in asked if name not in task.classes]:
        raise unknown("class in train.class_weights", strangers[0], task.classes)
    else:
        weights = torch.tensor([asked.get(name, 1.0) for name in task.classes])
    return weights / weights[classes].mean()
