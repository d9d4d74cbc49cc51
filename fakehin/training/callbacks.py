"""The progress bar and saving. Epochs can last milliseconds, so both run on a timer."""

import signal
import threading
import time
from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from fakehin.errors import Interrupted
from fakehin.training.module import Classifier


class Bar(Callback):
    INTERVAL = 0.1

    def __init__(self, update: Callable[..., None]) -> None:
        self._update, self._due = update, 0.0

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self.INTERVAL
        progress, batches = module.progress, module.data.train_batches.count
        status = f"epoch {progress.epoch + 1}" + (
            f", batch {progress.batch + 1}/{batches}" if batches > 1 else ""
        )
        if progress.history and "val_loss" in (last := progress.history[-1]):
            status += f"  val loss {last['val_loss']:.4f}  accuracy {last['val_accuracy']:.3f}"
        # The end is where early stopping would come if nothing improved any more.
        end = min(module.settings.max_epochs, progress.best_epoch + module.settings.patience)
        self._update(completed=progress.epoch + progress.batch / batches, total=end, status=status)


class Saver(Callback):
    """Saves between optimizer steps: every few seconds, at the end, and before stopping on a signal.

    A handler only notes its signal. Saving from inside one would catch a step half done.
    """

    INTERVAL = 5.0
    LARGEST_SHARE_OF_TIME = 0.1

    def __init__(self, save: Callable[[], None]) -> None:
        self._save = save
        self._due = time.monotonic() + self.INTERVAL
        self._signal: int | None = None

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):  # Lightning restores the old handlers
                signal.signal(number, self._note)

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        due = self._signal or time.monotonic() >= self._due
        if due and module.progress.batch % module.settings.accumulate == 0:
            self._save_now(trainer, module)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        _record_optimizer(trainer, module)
        if self._signal:
            self._save_now(trainer, module)

    def _note(self, number: int, frame: object) -> None:
        if self._signal:  # asked twice
            raise Interrupted(number)
        self._signal = number

    def _save_now(self, trainer: Trainer, module: Classifier) -> None:
        started = time.monotonic()
        if all(parameter.isfinite().all() for parameter in module.parameters()):
            _record_optimizer(trainer, module)
            module.model.eval()
            with torch.no_grad():
                module.model.freeze(module.data.train)
            self._save()
            module.model.train()
        if self._signal:
            raise Interrupted(self._signal, "Carry on with the same --out and --resume.")
        self._due = started + max(self.INTERVAL, (time.monotonic() - started) / self.LARGEST_SHARE_OF_TIME)


def _record_optimizer(trainer: Trainer, module: Classifier) -> None:
    module.progress.optimizer = trainer.optimizers[0].state_dict()
    module.progress.precision = trainer.precision_plugin.state_dict()
