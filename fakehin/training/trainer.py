"""Training one member."""

from collections.abc import Callable, Sequence

import torch
from lightning.pytorch import Callback

from fakehin import console
from fakehin.config import Choice, Config
from fakehin.inference.trained_model import TrainedModel
from fakehin.models.seen_labels import seen_labels
from fakehin.plugins.base import State
from fakehin.training.callbacks import Bar, Saver
from fakehin.training.experiment import Fold
from fakehin.training.loop import run_epochs
from fakehin.training.module import Diverged, seed_torch
from fakehin.training.progress import Progress
from fakehin.training.team import Team

Save = Callable[[TrainedModel, Progress, bool], None]
"""Takes a member with its latest weights, its progress, and whether training could go on from there."""


def train(
    config: Config,
    fold: Fold,
    save: Save | None = None,
    resume: tuple[State, Progress] | None = None,
    callbacks: Sequence[Callback] = (),
    team: Team | None = None,
) -> TrainedModel:
    """Train a member on a fold, and return it with its best weights.

    `save` is called now and then, and at the end. `resume` takes back the weights and progress that it got.
    """
    team = team or Team(config.train.accelerator)
    with torch.random.fork_rng(devices=[]), console.progress(f"Training {config.model.name}") as update:
        seed_torch(team.seat.device, config.seed)
        seen = seen_labels(fold.task, fold.train, fold.val)
        member = TrainedModel.untrained(config, fold.task, fold.pipeline, seen)
        model, progress = member.model, resume[1] if resume else Progress()
        model.fit(fold.train, fold.val)
        chosen = Choice(name=config.model.name, **model.options.model_dump(mode="json"))
        member.config, member.history = config.model_copy(update={"model": chosen}), progress.history
        if resume:
            model.load_state(resume[0])
        if not model.one_shot and not progress.finished(config.train):
            savers = [Saver(lambda: save(member, progress, True))] if save else []
            work = (model, config, (fold.train, fold.val), progress)
            try:
                team.together(run_epochs, *work, callbacks=[Bar(update), *savers, *callbacks])
            except Diverged as error:
                if not (save and progress.best_weights):
                    raise
                save(member, progress, False)
                raise Diverged(f"{error} best.ckpt keeps the best weights so far.") from None
        member.to(team.seat.device).model.eval()
        if save:
            save(member, progress, True)
        if progress.best_weights:
            model.load_state(progress.best_weights)
        member.best_epoch = progress.best_epoch
    return member
