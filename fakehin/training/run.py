"""A whole run: train each member, score them on the held-out rows, refit if asked, and save as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from lightning.pytorch import Callback

from fakehin import console
from fakehin.config import Config
from fakehin.errors import UserError, listing
from fakehin.evaluation import metrics
from fakehin.evaluation.calibration import fit_temperature
from fakehin.files import write_text
from fakehin.inference.checkpoint import Checkpoint, ModelState, Resume
from fakehin.inference.trained_model import TrainedModel, choose_device
from fakehin.inference.voting import vote
from fakehin.training.experiment import Experiment, Fold, FoldCache, Job
from fakehin.training.folder import BEST, CONFIG, LAST, RunFolder
from fakehin.training.progress import Progress
from fakehin.training.team import Team
from fakehin.training.trainer import train

FREE_ON_RESUME = {"train": {"max_epochs", "patience", "accelerator", "devices"}}


@dataclass(frozen=True, eq=False)
class Outcome:
    """The trained members, and their probabilities on the held-out rows.

    An ensemble over folds has learned from the validation rows, so it has no `val`.
    """

    members: list[TrainedModel]
    val: np.ndarray | None
    test: np.ndarray


class Run:
    """With no folder, nothing is saved."""

    def __init__(
        self,
        experiment: Experiment,
        folder: RunFolder | None = None,
        folds: FoldCache | None = None,
        callbacks: Sequence[Callback] = (),
        team: Team | None = None,
    ) -> None:
        self.experiment, self.folder, self.folds = experiment, folder, folds or FoldCache()
        self.callbacks, self.team = callbacks, team
        self._earlier: list[ModelState] = []  # the members before a refit
        self._finished: list[ModelState] = []
        self._saved: list[ModelState] = []  # what last.ckpt held, in the order of training
        self._saved_progress = Progress()
        self._metrics: dict[str, Any] | None = None

    def train(self) -> Outcome:
        """Train and calibrate every member, and score the held-out rows."""
        experiment = self.experiment
        members, val, test = [], [], []
        for job in experiment.jobs():
            fold = self._fold(job)
            member = self._train(job, fold)
            members.append(member)
            if fold.val is not None:
                logits = member.logits(fold.val.graph)
                member.temperature = fit_temperature(logits, fold.val.targets.classes)
                if not experiment.config.ensemble.folds:
                    val.append(member.probabilities(logits))
            test.append(member.probabilities(member.logits(fold.test.graph)))
            self._keep(member)
        texts = experiment.data.records.articles["text"]
        return Outcome(
            members,
            vote(val, texts.gather(experiment.split.val), experiment.config) if val else None,
            vote(test, texts.gather(experiment.split.test), experiment.config),
        )

    def complete(self) -> Checkpoint:
        """Train, score, refit if the config says so, and leave the files of a finished run."""
        assert self.folder is not None
        outcome = self.train()
        self._metrics = self._score(outcome)
        if self.experiment.config.refit:
            self._refit(outcome.members)
        checkpoint = self._checkpoint(self._finished)
        checkpoint.save(self.folder.path / BEST)
        self.folder.write_log(self._earlier + self._finished)
        self.folder.write_metrics(self._metrics)
        return checkpoint

    def resume(self, last: Checkpoint) -> None:
        """Carry on from `last`, which must come from the same data and settings."""
        if last.provenance.fingerprint != self.experiment.provenance(False).fingerprint:
            raise UserError(
                "The data has changed since this run began, so it cannot resume. Use a new --out."
            )
        if changed := _differences(last.config, self.experiment.config):
            raise UserError(f"This run began with other settings: {listing(changed)}. Use a new --out.")
        assert last.resume is not None
        self._saved = last.resume.earlier + last.members
        self._saved_progress = Progress(**last.resume.progress)

    def _fold(self, job: Job) -> Fold:
        with console.progress("Featurizing"):
            return self.folds.get(job, self.experiment.data.records, self.experiment.task)

    def _train(self, job: Job, fold: Fold) -> TrainedModel:
        saved = self._saved[len(self._earlier) + len(self._finished) :]
        if len(saved) > 1:  # it had finished, since a later member had begun
            return TrainedModel.from_state(saved[0], fold.task).to(
                choose_device(job.config.train.accelerator)
            )
        resume = (saved[0]["model"], self._saved_progress) if saved else None
        return train(job.config, fold, self._save if self.folder else None, resume, self.callbacks, self.team)

    def _keep(self, member: TrainedModel) -> None:
        if self.folder:
            self._finished.append(member.state())

    def _refit(self, chosen: list[TrainedModel]) -> None:
        self._earlier, self._finished = self._finished, []
        for member in chosen:
            job = self.experiment.refit_job(member)
            self._keep(replace(self._train(job, self._fold(job)), temperature=member.temperature))

    def _score(self, outcome: Outcome) -> dict[str, Any]:
        experiment = self.experiment
        task, split, counts = experiment.task, experiment.split, experiment.class_counts
        scores = metrics.full_score(task, experiment.targets(split.test), outcome.test, counts)
        if outcome.val is not None:
            scores["val"] = metrics.score(task, experiment.targets(split.val), outcome.val, counts)
        scores |= metrics.remarks(outcome.members)
        return scores | {"best_epoch": [member.best_epoch for member in outcome.members]}

    def _checkpoint(self, members: list[ModelState], resume: Resume | None = None) -> Checkpoint:
        experiment, refitted = self.experiment, bool(self._earlier)
        provenance = experiment.provenance(refitted)
        return Checkpoint(
            experiment.config, experiment.task, provenance, members, self._metrics, refitted, resume
        )

    def _save(self, member: TrainedModel, progress: Progress, resumable: bool) -> None:
        assert self.folder is not None
        write_text(self.folder.path / CONFIG, self.experiment.config.to_yaml())
        if progress.best_weights and not self._earlier:  # a refit half done is no one's best
            best = replace(member, best_epoch=progress.best_epoch).state(progress.best_weights)
            self._checkpoint([*self._finished, best]).save(self.folder.path / BEST)
        if resumable:
            members = [*self._finished, member.state()]
            self._checkpoint(members, Resume(vars(progress), self._earlier)).save(self.folder.path / LAST)
            self.folder.write_log(self._earlier + members)


def _differences(before: Config, now: Config) -> list[str]:
    """The settings that differ, but for those that may. The data is known by its fingerprint instead."""
    excluded: Any = {"data": True, **FREE_ON_RESUME, "ensemble": {"members": {"__all__": FREE_ON_RESUME}}}
    old, new = (dict(_flat(config.model_dump(mode="json", exclude=excluded))) for config in (before, now))
    return [
        f"{key} was {old.get(key)}, not {new.get(key)}" for key in old | new if old.get(key) != new.get(key)
    ]


def _flat(value: Any, key: str = "") -> list[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        return [(key.lstrip("."), value)]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for name, inner in items for pair in _flat(inner, f"{key}.{name}")]
