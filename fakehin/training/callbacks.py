"""The callbacks of `fakehin.fit`. Epochs can last milliseconds, so the bar and the saves run on timers."""

import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping

from fakehin import console
from fakehin.config import TrainConfig
from fakehin.errors import Diverged, unknown
from fakehin.inference import storage
from fakehin.inference.checkpoint import Checkpoint, ModelState
from fakehin.metric_names import METRICS
from fakehin.plugins.base import State
from fakehin.training.folder import BEST, LAST, RunFolder


class KeepBest(EarlyStopping):
    """Early stopping that keeps the best weights in memory, and ends on them."""

    state_key = "KeepBest"

    def __init__(self, settings: TrainConfig) -> None:
        monitor = f"val_{settings.monitor}" if settings.monitor in ("loss", *METRICS) else settings.monitor
        mode = settings.mode or ("min" if monitor.endswith(("loss", "error")) else "max")
        super().__init__(monitor, patience=settings.patience, mode=mode, check_on_train_epoch_end=True)
        self.best_epoch = 0
        self.best_weights: State = {}

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        trainer.should_stop = self.wait_count >= self.patience  # a resumed run may have ended already

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        epochs = trainer.current_epoch + 1
        if not trainer.enable_validation or epochs % (trainer.check_val_every_n_epoch or 1):
            return
        if self.monitor not in trainer.callback_metrics:
            logged = {*trainer.callback_metrics, *module.trained.history[-1]} - {"epoch"}
            raise unknown("metric for train.monitor", self.monitor, sorted(logged))
        before = self.best_score
        super().on_train_epoch_end(trainer, module)
        if self.best_score is not before:
            self.best_epoch, self.best_weights = epochs, module.model.state()

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if self.best_weights:
            module.load_weights(self.best_weights, self.best_epoch)

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        if module.val_logits is None:  # a resumed run with no epoch left has skipped `on_train_end`
            self.on_train_end(trainer, module)
            module.calibrate()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "best_epoch": self.best_epoch,
            "weights": storage.pack(self.best_weights),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state | {"patience": self.patience})
        self.best_epoch, self.best_weights = state["best_epoch"], storage.unpack(state["weights"])


class Bar(Callback):
    INTERVAL = 0.1

    def __init__(self, best: KeepBest) -> None:
        self._best, self._due, self._open = best, 0.0, ExitStack()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._due = 0.0 if trainer.is_global_zero else float("inf")
        if trainer.is_global_zero:
            self._update = self._open.enter_context(
                console.progress(f"Training {module.trained.config.model.name}")
            )

    def on_train_batch_start(self, trainer: Trainer, module: Any, shard: Any, position: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self.INTERVAL
        epoch, batches, history = trainer.current_epoch, trainer.num_training_batches, module.trained.history
        status = f"epoch {epoch + 1}" + (f", batch {position + 1}/{batches}" if batches > 1 else "")
        end = trainer.max_epochs or 0
        if history and "val_loss" in history[-1]:
            status += f"  val loss {history[-1]['val_loss']:.4f}  accuracy {history[-1]['val_accuracy']:.3f}"
            end = min(end, self._best.best_epoch + self._best.patience)  # if nothing improves any more
        self._update(completed=epoch + position / batches, total=end, status=status)

    def teardown(self, *_: Any, **__: Any) -> None:
        self._open.close()

    on_exception = teardown


class Stopped(SystemExit):
    """A signal has ended training, between two steps."""


class StopOnSignal(Callback):
    """A handler only notes its signal. Acting inside one would catch a step half done."""

    def __init__(self) -> None:
        self._signal, self._alone = 0, True

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._alone = trainer.world_size == 1
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):  # Lightning restores the old handlers
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, self._note)

    def on_train_batch_start(self, trainer: Trainer, module: Any, shard: Any, position: int) -> None:
        if position % trainer.accumulate_grad_batches == 0:
            self._act(trainer, module, self.is_due())

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._act(trainer, module, due=True)

    def is_due(self) -> bool:
        return False

    def save(self, trainer: Trainer, module: Any) -> None:
        pass

    def _act(self, trainer: Trainer, module: Any, due: bool) -> None:
        number = self._signal
        if not self._alone:  # all ranks save together, and stop together
            number, due = module.all_gather(torch.tensor([number, due])).amax(0).tolist()
        if number or due:
            self.save(trainer, module)
        if number:
            raise Stopped(128 + number)

    def _note(self, number: int, frame: object) -> None:
        if self._signal and self._alone:  # asked twice. A rank may hear one request from two sides.
            raise Stopped(128 + number)
        self._signal = number


@dataclass
class RunSoFar:
    """The members that are `finished` and, during a refit, the `earlier` ones with their `metrics`."""

    finished: list[ModelState] = field(default_factory=list)
    earlier: list[ModelState] = field(default_factory=list)
    metrics: dict[str, Any] | None = None

    @property
    def trained(self) -> int:
        return len(self.earlier) + len(self.finished)


class Saver(StopOnSignal):
    """Writes last.ckpt and best.ckpt: every few seconds, at the end, and before stopping on a signal."""

    INTERVAL = 5.0
    LARGEST_SHARE_OF_TIME = 0.1

    def __init__(self, folder: RunFolder, best: KeepBest, so_far: RunSoFar) -> None:
        super().__init__()
        self._folder, self._best, self._so_far = folder, best, so_far

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        super().on_train_start(trainer, module)
        self._due = time.monotonic() + self.INTERVAL

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, trainer: Trainer, module: Any) -> None:
        started = time.monotonic()
        if all(parameter.isfinite().all() for parameter in module.parameters()):
            self._save_best(trainer, module)
            trainer.save_checkpoint(self._folder.path / LAST, weights_only=False)
        self._due = started + max(self.INTERVAL, (time.monotonic() - started) / self.LARGEST_SHARE_OF_TIME)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        if trainer.is_global_zero:
            checkpoint.update(self._whole(module.to_checkpoint(checkpoint["state_dict"])).to_dict())

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        if isinstance(exception, Diverged):
            self._save_best(trainer, module)

    def _save_best(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            latest, best = self._whole(module.to_checkpoint()), self._best
            self._folder.write_progress(latest)
            if best.best_weights:  # a refit has none, and half of one is no one's best
                member = replace(module.trained, best_epoch=best.best_epoch).state(best.best_weights)
                replace(latest, members=[*latest.members[:-1], member]).save(self._folder.path / BEST)

    def _whole(self, own: Checkpoint) -> Checkpoint:
        run = self._so_far
        return replace(own, members=run.finished + own.members, earlier=run.earlier, metrics=run.metrics)
