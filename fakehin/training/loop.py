"""Running epochs under Lightning, alone or with DDP."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from fakehin.config import Config
from fakehin.graph.hin import LabelledGraph
from fakehin.models.base import Model
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.module import Classifier
from fakehin.training.progress import Progress
from fakehin.training.team import Seat, outlast_signals


class SeatEnvironment(LightningEnvironment):
    """Tells Lightning that the processes exist already, each as a node with one device."""

    def __init__(self, seat: Seat) -> None:
        super().__init__()
        self.seat = seat

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self.seat.rank

    def local_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """Leaves the launcher's variables be, where the base class would delete WORLD_SIZE."""


def run_epochs(
    seat: Seat,
    model: Model,
    config: Config,
    graphs: tuple[LabelledGraph, LabelledGraph | None],
    progress: Progress,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Train on from where `progress` stands, until it is finished."""
    settings, device = config.train, seat.device
    data = NewsDataModule(*graphs, config, seat, progress)
    strategy: Any = "auto"
    if seat.ranks > 1:
        strategy = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False)
    if seat.rank:
        callbacks = [LambdaCallback(on_train_start=lambda *_: outlast_signals())]
    with _without_chatter():
        trainer = Trainer(
            accelerator=device.type,
            devices=1 if device.type == "cpu" else [device.index],
            num_nodes=seat.ranks,
            strategy=strategy,
            plugins=[SeatEnvironment(seat)],
            precision=settings.precision,
            max_epochs=settings.max_epochs - progress.epoch,
            accumulate_grad_batches=settings.accumulate,
            deterministic=None if device.type == "cpu" else "warn",
            callbacks=list(callbacks),
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer.fit(Classifier(model.train(), config, data, seat, progress), datamodule=data)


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
