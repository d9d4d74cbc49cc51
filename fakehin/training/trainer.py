"""Training one member."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import SingleDeviceStrategy

from fakehin import console
from fakehin.config import Choice, Config
from fakehin.member import Member, choose_device
from fakehin.plugin import State
from fakehin.training.calibration import fit_temperature
from fakehin.training.callbacks import Bar, Saver
from fakehin.training.datamodule import NewsDataModule, Seat
from fakehin.training.experiment import Fold
from fakehin.training.module import Classifier, Diverged, seed_torch
from fakehin.training.progress import Progress

Save = Callable[[Member, Progress, bool], None]
"""Takes a member with its latest weights, its progress, and whether training could go on from there."""


def train(
    config: Config,
    fold: Fold,
    save: Save | None = None,
    resume: tuple[State, Progress] | None = None,
    callbacks: Sequence[Callback] = (),
) -> Member:
    """Train a member on a fold, and return it calibrated, with its best weights.

    `save` is called now and then, and at the end. `resume` takes back the weights and progress that it got.
    """
    seat = Seat(device=choose_device(config.train.accelerator))
    with torch.random.fork_rng(devices=[]), console.progress(f"Training {config.model.name}") as update:
        seed_torch(seat.device, config.seed)
        member = Member.untrained(config, fold.task, fold.pipeline).to(seat.device)
        model, progress = member.model, resume[1] if resume else Progress()
        model.fit(fold.train, fold.val)
        chosen = Choice(name=config.model.name, **model.options.model_dump(mode="json"))
        member.config, member.history = config.model_copy(update={"model": chosen}), progress.history
        if resume:
            model.load_state(resume[0])
        if not model.one_shot and not progress.finished(config.train):
            watchers = [
                Bar(update),
                *([Saver(lambda: save(member, progress, True))] if save else []),
                *callbacks,
            ]
            data = NewsDataModule(fold.train, fold.val, config, seat, progress)
            try:
                run_epochs(Classifier(model.train(), config, data, seat, progress), watchers)
            except Diverged as error:
                if not (save and progress.best_weights):
                    raise
                save(member, progress, False)
                raise Diverged(f"{error} best.ckpt keeps the best weights so far.") from None
        member.to(seat.device).model.eval()
        if save:
            save(member, progress, True)
        if progress.best_weights:
            model.load_state(progress.best_weights)
        member.best_epoch = progress.best_epoch
        if fold.val is not None:
            member.temperature = fit_temperature(member.logits(fold.val.graph), fold.val.targets.classes)
    return member


def run_epochs(module: Classifier, callbacks: list[Callback], **cluster: Any) -> None:
    settings, device = module.settings, module.seat.device
    alone = {"strategy": SingleDeviceStrategy(device), "plugins": [LightningEnvironment()], "devices": 1}
    with _without_chatter():
        trainer = Trainer(
            **(cluster or alone),
            accelerator=device.type,
            precision=settings.precision,
            max_epochs=settings.max_epochs - module.progress.epoch,
            accumulate_grad_batches=settings.accumulate,
            deterministic=None if device.type == "cpu" else "warn",
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer.fit(module, datamodule=module.data)


@contextmanager
def _without_chatter() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"lightning\.")
        try:
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
