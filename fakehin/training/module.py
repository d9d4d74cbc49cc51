"""The LightningModule, which trains any model."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from fakehin.config import Config
from fakehin.errors import RunError
from fakehin.models.base import Model
from fakehin.models.ops import cross_entropy
from fakehin.training.datamodule import NewsDataModule, Share
from fakehin.training.progress import Progress
from fakehin.training.team import Seat


def seed_torch(device: torch.device, *position: int) -> None:
    """Seed from a position in training, so that a resumed run draws what an unbroken one would."""
    seed = hash(position) % 2**32
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)  # spares the wait for every other backend
    else:
        torch.manual_seed(seed)


class Classifier(LightningModule):
    """Steps, validates, keeps the best weights in memory and stops early, all recorded in `progress`."""

    def __init__(
        self, model: Model, config: Config, data: NewsDataModule, seat: Seat, progress: Progress
    ) -> None:
        super().__init__()
        self.model, self.data, self.seat, self.progress = model, data, seat, progress
        self.settings, self.seed = config.train, config.seed
        # A batch may leave any parameter unused, so DDP must look for such. It warns if it finds none.
        self.never_used = torch.nn.Parameter(torch.zeros(1))

    def configure_optimizers(self) -> Any:
        settings, progress = self.settings, self.progress
        groups = self.model.parameter_groups()
        optimizer = torch.optim.Adam(groups, settings.lr, weight_decay=settings.weight_decay, fused=True)
        if progress.optimizer:
            optimizer.load_state_dict(progress.optimizer)
            self.trainer.precision_plugin.load_state_dict(progress.precision)
        if not settings.warmup_steps:
            return optimizer
        steps_per_epoch = math.ceil(self.data.train_batches.count / settings.accumulate)
        taken = progress.epoch * steps_per_epoch + progress.batch // settings.accumulate
        warmup = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min(1, (taken + step + 1) / settings.warmup_steps)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": warmup, "interval": "step"}}

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: torch.optim.Optimizer) -> None:
        # As `optimizer.zero_grad()`, whose compiler and profiler hooks take 2% of an epoch of HGAT.
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    def training_step(self, share: Share) -> Tensor:
        progress = self.progress
        seed_torch(self.seat.device, self.seed, progress.epoch, progress.batch, self.seat.rank)
        loss = self.model.loss(share.batch, share.targets)
        (total,) = self._summed_over_ranks(loss.item() * share.count)
        progress.loss_sum += self._finite(total, "training")
        # DDP and accumulation average over equal parts, so each part is weighed by its share of the rows.
        accumulate = self.settings.accumulate
        weight = (
            share.count
            * self.seat.ranks
            * accumulate
            / self.data.train_batches.rows_in_step(progress.batch, accumulate)
        )
        progress.batch += 1
        return loss if weight == 1 else loss * weight

    def on_train_epoch_end(self) -> None:
        # Validating here spares the set-up of Lightning's own loop, which costs more than HGAT's pass.
        progress, val = self.progress, self.data.val
        loss, right = self._summed_over_ranks(*self.validate())
        figures = {"epoch": progress.epoch + 1, "train_loss": progress.loss_sum / len(self.data.train)}
        score = -math.inf  # with nothing to validate on, the latest weights are the best
        if val is not None:
            figures["val_loss"] = self._finite(loss / len(val), "validation")
            figures["val_accuracy"] = right / len(val)
            score = figures["val_loss"] if self.settings.monitor == "loss" else -figures["val_accuracy"]
        progress.history.append(figures)
        progress.epoch, progress.batch, progress.loss_sum = progress.epoch + 1, 0, 0.0
        if score < progress.best_score or val is None:
            progress.best_epoch, progress.best_score = progress.epoch, score
            progress.best_weights = self.model.state()
        self.trainer.should_stop = progress.finished(self.settings)

    @torch.no_grad()
    def validate(self) -> tuple[float, float]:
        """Freeze the model, and give the summed loss and the right answers on this rank's validation rows."""
        self.model.eval()
        self.model.freeze(self.data.train)
        loss = right = 0.0
        for share in self.data.val_batches:
            if share.count:
                with self.trainer.precision_plugin.forward_context():
                    logits = self.model(share.batch)
                loss += cross_entropy(logits, share.targets.classes).item() * share.count
                right += (logits.T.max(0).indices == share.targets.classes).sum().item()
        self.model.train()
        return loss, right

    def _summed_over_ranks(self, *values: float) -> Sequence[float]:
        if self.seat.ranks == 1:
            return values
        sums = torch.tensor(values, dtype=torch.float64)
        torch.distributed.all_reduce(sums)
        return sums.tolist()

    def _finite(self, loss: float, part: str) -> float:
        if not math.isfinite(loss):
            raise Diverged(
                f"The {part} loss became {loss} in epoch {self.progress.epoch + 1}. Lower train.lr."
            )
        return loss


class Diverged(RunError):
    """The loss is no longer a number."""
