"""One trained model with its pipeline. A checkpoint holds one, or an ensemble's several."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor

from fakehin.config import Config, TrainConfig
from fakehin.data.labels import Task
from fakehin.errors import UserError, unknown
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph.hin import NewsHIN
from fakehin.models.base import Model
from fakehin.models.seen_labels import OnSeenLabels
from fakehin.plugins import registry
from fakehin.plugins.base import State

ACCELERATORS = get_args(TrainConfig.model_fields["accelerator"].annotation)


def choose_device(accelerator: str = "auto", index: int = 0) -> torch.device:
    """The accelerator's current device, which Lightning sets for each rank, if it has more than `index`."""
    if accelerator not in ACCELERATORS:
        raise unknown("accelerator", accelerator, ACCELERATORS)
    if accelerator == "cpu" or (accelerator == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    apple = accelerator == "mps" or (accelerator == "gpu" and torch.backends.mps.is_available())
    kind, count = ("MPS", torch.mps.device_count()) if apple else ("CUDA", torch.cuda.device_count())
    if index >= count:
        raise UserError(
            f"This needs {index + 1} {kind} device(s), and torch finds {count}. "
            "Ask for fewer, or use --accelerator cpu."
        )
    return torch.device("mps", 0) if apple else torch.device("cuda", torch.cuda.current_device())


@dataclass(eq=False)
class TrainedModel:
    """`temperature` is its calibrator: logits are divided by it. `best_epoch` counts from 1.

    `class_weights` scale the probabilities of a model whose loss could not take them.
    `refit_temperature` is the temperature for a refit of it, if that differs, and is not stored.
    """

    config: Config
    pipeline: Pipeline
    model: Model
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    seen_labels: list[str] | None = None
    temperature: float = 1.0
    class_weights: list[float] | None = None
    refit_temperature: float | None = None

    @classmethod
    def untrained(
        cls, config: Config, task: Task, pipeline: Pipeline, seen_labels: list[str] | None = None
    ) -> "TrainedModel":
        """`seen_labels` are the only ones that the model is to know of, if not all the task's."""
        create, schema = partial(registry.create, "model", config.model), pipeline.schema(task)
        model = OnSeenLabels(create, schema, seen_labels) if seen_labels else create(schema)
        return cls(config, pipeline, model, seen_labels=seen_labels)

    @classmethod
    def from_state(cls, states: Mapping[str, State], task: Task) -> "TrainedModel":
        about = dict(states["member"])
        config = Config.parse(about.pop("config"))
        pipeline = Pipeline(config, states)
        with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's random numbers
            model = cls.untrained(config, task, pipeline, about.get("seen_labels")).model
        model.load_state(states["model"])
        return cls(config, pipeline, model.eval(), **about)

    def state(self, weights: State | None = None) -> dict[str, State]:
        """The state of each part, with `weights` in place of the model's own if they are given."""
        about: dict[str, Any] = {
            "config": self.config.model_dump(mode="json"),
            "history": self.history,
            "best_epoch": self.best_epoch,
            "seen_labels": self.seen_labels,
            "temperature": self.temperature,
            "class_weights": self.class_weights,
        }
        return {"member": about, "model": weights or self.model.state(), **self.pipeline.state()}

    @property
    def device(self) -> torch.device:
        return next(chain(self.model.parameters(), self.model.buffers()), torch.empty(0)).device

    def to(self, device: torch.device) -> "TrainedModel":
        self.model.to("cpu" if self.model.cpu_only else device)
        self.pipeline.to(device)
        return self

    @torch.no_grad()
    def logits(self, graph: NewsHIN, rows: np.ndarray | None = None) -> Tensor:
        """[articles, classes] for the articles at `rows`, or all, before calibration."""
        if self.model.training:
            self.model.eval()
        batches, device = graph.batches(rows, self.config.train.batch_size), self.device
        parts = [self.model(batch.to(device)).float().cpu() for batch in batches]
        return torch.cat(parts) if parts else torch.empty(0, self.model.schema.num_classes)

    def probabilities(self, logits: Tensor) -> np.ndarray:
        calibrated = logits.double() / self.temperature
        if self.class_weights:
            calibrated += torch.tensor(self.class_weights).log()
        return calibrated.softmax(dim=1).numpy()

    def classify(self, logits: Tensor) -> np.ndarray:
        return (self.probabilities(logits) if self.class_weights else logits.numpy()).argmax(axis=1)
