"""A whole run on stock Trainers: train each member, score the held-out rows, refit if asked, and save."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from lightning.pytorch import Trainer

from fakehin.config import Config
from fakehin.data.labels import Task
from fakehin.data.splits import Split
from fakehin.errors import Diverged
from fakehin.evaluation import metrics
from fakehin.evaluation.calibration import fit_temperature
from fakehin.evaluation.threshold import choose_threshold
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.trained_model import TrainedModel, choose_device
from fakehin.inference.voting import vote
from fakehin.metric_names import METRICS
from fakehin.plugins import registry
from fakehin.training import cluster, isolation, randomness
from fakehin.training.callbacks import Bar, KeepBest, RunSoFar, StopOnSignal
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.experiment import Experiment, Job
from fakehin.training.folder import BEST, LAST, RunFolder
from fakehin.training.module import NewsClassifier
from fakehin.training.trainers import TrainerFactory

OWN_CALLBACKS = (Bar, KeepBest, StopOnSignal)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The trained members, and their probabilities on the held-out rows.

    An ensemble over folds has learned from the validation rows, so it has no `val`.
    """

    members: list[TrainedModel]
    task: Task
    val: np.ndarray | None
    test: np.ndarray


class Run:
    """With no folder, nothing is saved. `trainer_arguments` override those that the config gives."""

    def __init__(
        self,
        experiment: Experiment,
        folder: RunFolder | None = None,
        trainer_arguments: Mapping[str, Any] = {},
        data: NewsDataModule | None = None,
        last: Checkpoint | None = None,
    ) -> None:
        self.experiment, self.folder, self.data = experiment, folder, data or NewsDataModule.of(experiment)
        self.trainer: Trainer | None = None
        self._trainers, self._so_far = TrainerFactory(trainer_arguments), RunSoFar()
        self._saved = last.earlier + last.members if last else []  # in the order of training

    def train(self) -> Outcome:
        """Train and calibrate every member, and score the held-out rows."""
        experiment, members = self.experiment, []
        val: dict[Split, list[np.ndarray]] = defaultdict(list)
        test: list[np.ndarray] = []
        for job in experiment.jobs():
            module = self.train_one(job)
            members.append(trained := module.trained)
            if labelled := self.data.graph("val"):
                logits = trained.logits(labelled.graph) if module.val_logits is None else module.val_logits
                val[job.split].append(trained.probabilities(logits))
                if trained.temperature != 1 and labelled.dates is not None and "dates" in trained.model.reads:
                    # A refit will have learned any new base rate that these rows brought.
                    classes = labelled.targets.classes
                    trained.refit_temperature = fit_temperature(logits, classes, any_base_rate=True)
            if labelled := self.data.graph("test"):
                test.append(trained.probabilities(trained.logits(labelled.graph)))
            self._so_far.finished.append(trained.state())
        task, threshold = experiment.task, experiment.config.threshold
        held_out = np.concatenate([self._vote(opinions, split.val) for split, opinions in val.items()])
        if isinstance(threshold, str):  # over folds, a row is judged by the members that it did not train
            targets = experiment.targets(np.concatenate([split.val for split in val]))
            threshold = choose_threshold(task, threshold, targets, held_out)
        return Outcome(
            members,
            replace(task, threshold=threshold),
            None if experiment.config.ensemble.folds else held_out,
            self._vote(test, experiment.split.test) if test else np.empty((0, len(task.classes))),
        )

    def _vote(self, opinions: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        return vote(
            opinions, self.experiment.data.records.articles["text"].gather(rows), self.experiment.config
        )

    def complete(self) -> Checkpoint:
        """Train, score, refit if the config says so, and leave the files of a finished run."""
        experiment, outcome, run = self.experiment, self.train(), self._so_far
        if len(outcome.test):
            run.metrics = self._score(outcome)
            self._log_test_scores(run.metrics)
        if experiment.config.refit:
            self.refit(outcome.members)
        checkpoint = experiment.checkpoint(run.finished, bool(run.earlier), run.metrics)
        checkpoint = replace(checkpoint, task=outcome.task)
        if self.folder and cluster.is_global_zero():
            checkpoint.save(self.folder.path / BEST)
            self.folder.write_progress(replace(checkpoint, earlier=run.earlier))
            self.folder.write_metrics(run.metrics or {})
        if self.trainer:  # the other ranks learn where it is, once it is there
            self.folder = self.trainer.strategy.broadcast(self.folder)
        return checkpoint

    def refit(self, members: list[TrainedModel]) -> list[TrainedModel]:
        """Train each member anew on all parts of the split, with what its validation rows chose."""
        run, refitted = self._so_far, []
        run.earlier, run.finished = run.finished, []
        for job, chosen in zip(self.experiment.jobs(), members, strict=True):
            trained = self.train_one(self.experiment.refit_job(job, chosen)).trained
            refitted.append(replace(trained, temperature=chosen.refit_temperature or chosen.temperature))
            run.finished.append(refitted[-1].state())
        return refitted

    def train_one(self, job: Job) -> NewsClassifier:
        if self.data.split is not job.split:
            self.data = NewsDataModule.of(self.experiment, job.split)
        module = NewsClassifier(config=job.config.model_dump(mode="json"))
        model, saved = registry.load("model", str(job.config.model.name)), self._saved[self._so_far.trained :]
        device = choose_device(job.config.train.accelerator)
        if saved[1:] or (saved and model.one_shot):  # it has finished
            self.data.featurize(module.settings)
            module.restore(self.experiment.checkpoint(saved[:1], False))
            module.build(self.data)
            module.calibrate()
        else:
            with randomness.seeded(job.config.seed, device=device), isolation.isolated():
                self._fit(module, job.config, saved[0]["member"]["history"] if saved else None)
        module.trained.to(device)
        return module

    def _fit(self, module: NewsClassifier, config: Config, history: list[Any] | None) -> None:
        validates, done = len(self.data.split.val) > 0, len(history or ())
        self.trainer = trainer = self._trainers.create(config, self.folder, self._so_far, validates, done)
        if not trainer.loggers and all(isinstance(each, OWN_CALLBACKS) for each in trainer.callbacks):  # type: ignore[attr-defined]
            module.only_logged = getattr(trainer.early_stopping_callback, "monitor", "")
        if isolation.spawns(trainer.strategy):  # once, here, and not in each process
            self.data.featurize(module.settings)
            module.build(self.data)
            trainer.on_spawn = isolation.QUIET  # type: ignore[attr-defined]
        last = None if history is None or not self.folder else self.folder.path / LAST
        sent = [*registry.classes_of(config), *map(type, [*trainer.callbacks, *trainer.loggers])]  # type: ignore[attr-defined]
        advice = "The run is saved. Carry on with the same --out and --resume." if self.folder else ""
        work = partial(trainer.fit, module, datamodule=self.data, ckpt_path=last)
        try:
            isolation.launch(work, trainer.strategy, sent, advice)
        except Diverged as error:
            kept = self.folder and not self._so_far.earlier and (self.folder.path / BEST).exists()
            raise Diverged(f"{error}{' best.ckpt keeps the best weights so far.' * bool(kept)}") from None
        finally:
            self.data.trainer = None

    def _score(self, outcome: Outcome) -> dict[str, Any]:
        experiment = self.experiment
        task, split, counts = outcome.task, experiment.split, experiment.class_counts
        scores = metrics.full_score(task, experiment.targets(split.test), outcome.test, counts)
        if outcome.val is not None:
            scores["val"] = metrics.score(task, experiment.targets(split.val), outcome.val, counts)
        scores |= metrics.remarks(outcome.members)
        return scores | {"best_epoch": [member.best_epoch for member in outcome.members]}

    def _log_test_scores(self, scores: dict[str, Any]) -> None:
        if trainer := self.trainer:
            for logger in trainer.loggers:
                logger.log_metrics({f"test_{name}": scores[name] for name in METRICS}, trainer.global_step)
                logger.finalize("success")
