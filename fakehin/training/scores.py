"""The torchmetrics metric behind the logged scores."""

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from fakehin.evaluation import metrics
from fakehin.inference.trained_model import TrainedModel
from fakehin.metric_names import METRICS
from fakehin.models.ops import cross_entropy
from fakehin.training.loaders import Shard


class HeldOutScores(Metric):
    """Gathers each article's logits once, from all batches and ranks, and scores them together."""

    rows: list[Tensor]
    logits: list[Tensor]
    classes: list[Tensor]

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        for name in ("rows", "logits", "classes"):
            self.add_state(name, [], dist_reduce_fx="cat")
        self._latest: dict[str, float] = {}

    def update(self, logits: Tensor, shard: Shard) -> None:
        self.rows.append(torch.as_tensor(shard.rows, device=logits.device))
        self.logits.append(logits)
        self.classes.append(shard.targets.classes[: len(logits)])

    def compute(self) -> tuple[Tensor, Tensor]:
        """The logits and the classes, in the order of the graph's articles."""
        if isinstance(self.rows, list) and len(self.rows) == 1:
            return self.logits[0].cpu(), self.classes[0].cpu()
        order = dim_zero_cat(self.rows).argsort()
        return dim_zero_cat(self.logits)[order].cpu(), dim_zero_cat(self.classes)[order].cpu()

    def gather(self) -> tuple[Tensor, Tensor]:
        logits, classes = self.compute()
        self.reset()
        return torch.atleast_2d(logits), torch.atleast_1d(classes)  # torchmetrics squeezes a lone number

    def score(
        self, part: str, logits: Tensor, classes: Tensor, trained: TrainedModel, weights: Tensor | None = None
    ) -> dict[str, float]:
        """The loss and the `METRICS`, by the keys that they are logged under."""
        scores = metrics.basic_scores(trained.model.schema.task, classes.numpy(), trained.classify(logits))
        scores["loss"] = cross_entropy(logits, classes, weights).item()
        self._latest = {f"{part}_{name}": scores[name] for name in ("loss", *METRICS)}
        return self._latest

    def take_latest(self) -> dict[str, float]:
        latest, self._latest = self._latest, {}
        return latest
