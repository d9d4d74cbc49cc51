"""A whole run on stock Trainers: train each member, score the held-out rows, refit if asked, and save."""

from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint as CheckpointCallback, ProgressBar
from lightning.pytorch.plugins import CheckpointIO, ClusterEnvironment, TorchCheckpointIO

from fakehin import console
from fakehin.config import Config
from fakehin.data.labels import Task
from fakehin.data.splits import Split
from fakehin.errors import Diverged
from fakehin.evaluation import metrics
from fakehin.evaluation.threshold import choose_threshold
from fakehin.inference import storage
from fakehin.inference.checkpoint import Checkpoint, ModelState
from fakehin.inference.migrations.progress import as_lightning_state
from fakehin.inference.trained_model import TrainedModel, choose_device
from fakehin.inference.voting import vote
from fakehin.metric_names import METRICS
from fakehin.plugins import registry
from fakehin.training import cluster, isolation, randomness
from fakehin.training.callbacks import Bar, KeepBest, Saver, StopOnSignal
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.experiment import Experiment, Job
from fakehin.training.folder import BEST, LAST, RunFolder
from fakehin.training.loggers import create_logger
from fakehin.training.module import NewsClassifier

OWN_CALLBACKS = (Bar, KeepBest, StopOnSignal)


class SafeCheckpointIO(TorchCheckpointIO):
    """Saves that are whole or absent, and loads that run no code and take any release's files."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        storage.write(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        contents = storage.read(Path(path))
        return contents | as_lightning_state(contents)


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
        self.experiment, self.folder, self.trainer_arguments = experiment, folder, trainer_arguments
        self.data = data or NewsDataModule.of(experiment)
        self.trainer: Trainer | None = None
        self._callback_states = [
            deepcopy(c.state_dict()) for c in _listed(trainer_arguments.get("callbacks"))
        ]
        self._saved = last.earlier + last.members if last else []  # in the order of training
        self._earlier: list[ModelState] = []  # the members before a refit
        self._finished: list[ModelState] = []
        self._metrics: dict[str, Any] | None = None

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
            if labelled := self.data.graph("test"):
                test.append(trained.probabilities(trained.logits(labelled.graph)))
            self._keep(trained)
        task, threshold = experiment.task, experiment.config.threshold
        held_out = np.concatenate([self._vote(opinions, split.val) for split, opinions in val.items()])
        if isinstance(
            threshold, str
        ):  # over folds, each row has the opinion of the members that it did not train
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
        experiment, outcome = self.experiment, self.train()
        if len(outcome.test):
            self._metrics = self._score(outcome)
            self._log_test_scores(self._metrics)
        if experiment.config.refit:
            self.refit(outcome.members)
        checkpoint = experiment.checkpoint(self._finished, bool(self._earlier), self._metrics)
        checkpoint = replace(checkpoint, task=outcome.task)
        if self.folder and cluster.is_global_zero():
            checkpoint.save(self.folder.path / BEST)
            self.folder.write_progress(replace(checkpoint, earlier=self._earlier))
            self.folder.write_metrics(self._metrics or {})
        if self.trainer:  # the other ranks learn where it is, once it is there
            self.folder = self.trainer.strategy.broadcast(self.folder)
        return checkpoint

    def refit(self, members: list[TrainedModel]) -> list[TrainedModel]:
        """Train each member anew on all parts of the split, with what its validation rows chose."""
        self._earlier, self._finished, refitted = self._finished, [], []
        for job, chosen in zip(self.experiment.jobs(), members, strict=True):
            trained = self.train_one(self.experiment.refit_job(job, chosen)).trained
            refitted.append(replace(trained, temperature=chosen.temperature))
            self._keep(refitted[-1])
        return refitted

    def train_one(self, job: Job) -> NewsClassifier:
        if self.data.split is not job.split:
            self.data = NewsDataModule.of(self.experiment, job.split)
        module = NewsClassifier(config=job.config.model_dump(mode="json"))
        model = registry.load("model", str(job.config.model.name))
        saved = self._saved[len(self._earlier) + len(self._finished) :]
        device = choose_device(job.config.train.accelerator)
        if saved[1:] or (saved and model.one_shot):  # it has finished
            self.data.featurize(module.settings)
            module.restore(self.experiment.checkpoint(saved[:1], False))
            module.build(self.data)
            module.calibrate()
        else:
            with randomness.seeded(job.config.seed, device=device), isolation.isolated():
                self._fit(module, job.config, model, saved[0]["member"]["history"] if saved else None)
        module.trained.to(device)
        return module

    def _fit(self, module: NewsClassifier, config: Config, model: Any, history: list[Any] | None) -> None:
        self.trainer = trainer = Trainer(**self._arguments(config, model, len(history or ())))
        if not trainer.loggers and all(isinstance(each, OWN_CALLBACKS) for each in trainer.callbacks):  # type: ignore[attr-defined]
            module.only_logged = getattr(trainer.early_stopping_callback, "monitor", "")
        if isolation.spawns(trainer.strategy):  # once, here, and not in each process
            self.data.featurize(module.settings)
            module.build(self.data)
            trainer.on_spawn = isolation.QUIET  # type: ignore[attr-defined]
        last = None if history is None or not self.folder else self.folder.path / LAST
        sent = [*registry.classes_of(config), *map(type, [*trainer.callbacks, *trainer.loggers])]  # type: ignore[attr-defined]
        advice = "The run is saved. Carry on with the same --out and --resume." if self.folder else ""
        try:
            isolation.launch(
                lambda: trainer.fit(module, datamodule=self.data, ckpt_path=last),
                trainer.strategy,
                sent,
                advice,
            )
        except Diverged as error:
            kept = self.folder and not self._earlier and (self.folder.path / BEST).exists()
            raise Diverged(
                f"{error} best.ckpt keeps the best weights so far." if kept else str(error)
            ) from None
        finally:
            self.data.trainer = None

    def _arguments(self, config: Config, model: Any, epochs_done: int) -> dict[str, Any]:
        settings, given = config.train, dict(self.trainer_arguments)
        theirs, plugins = (_listed(given.pop(name, None)) for name in ("callbacks", "plugins"))
        for callback, state in zip(theirs, self._callback_states, strict=True):
            if self._finished or self._earlier:  # one member's early stopping must not be the next one's
                callback.load_state_dict(deepcopy(state))
        if not (validates := bool(len(self.data.split.val))):
            theirs = [c for c in theirs if not str(getattr(c, "monitor", "")).startswith("val_")]
        accelerator = "cpu" if model.cpu_only and not cluster.is_launched() else settings.accelerator
        arguments = cluster.device_arguments(accelerator, 1 if model.one_shot else settings.devices)
        best, so_far = KeepBest(settings), (self._finished, self._earlier, self._metrics)
        ours: list[Any] = [Saver(self.folder, best, so_far) if self.folder else StopOnSignal()]
        has_bar = given.get("enable_progress_bar") or any(isinstance(c, ProgressBar) for c in theirs)
        if not model.one_shot:
            ours += [best] * validates + [Bar(best)] * (console.shows_progress() and not has_bar)
        # With "warn", attention keeps its faster and irregular backward pass. A plugin may have no other way.
        built_in = all(cls.__module__.startswith("fakehin.") for cls in registry.classes_of(config))
        determinism = None if arguments["accelerator"] != "cuda" else built_in or "warn"
        if settings.logger and self.folder and cluster.is_global_zero():
            number = len(self._earlier) + len(self._finished) + 1
            arguments["logger"] = create_logger(settings.logger, self.folder.path, number)
        return {
            "logger": False,
            "precision": "32-true" if model.one_shot else settings.precision,
            "max_epochs": 1 if model.one_shot else max(settings.max_epochs, epochs_done),
            "accumulate_grad_batches": settings.accumulate,
            "gradient_clip_val": settings.gradient_clip_val,
            "deterministic": determinism,
            "num_sanity_val_steps": 0,
            "limit_val_batches": None if validates else 0,
            "enable_checkpointing": any(isinstance(callback, CheckpointCallback) for callback in theirs),
            "enable_progress_bar": bool(has_bar),
            "enable_model_summary": False,
            "default_root_dir": self.folder and self.folder.path,
            **arguments,
            "callbacks": [*theirs, *ours],
            "plugins": _overridden([*arguments["plugins"], SafeCheckpointIO()], plugins),
            **given,
        }

    def _keep(self, trained: TrainedModel) -> None:
        self._finished.append(trained.state())

    def _score(self, outcome: Outcome) -> dict[str, Any]:
        experiment = self.experiment
        task, split, counts = outcome.task, experiment.split, experiment.class_counts
        scores = metrics.full_score(task, experiment.targets(split.test), outcome.test, counts)
        if outcome.val is not None:
            scores["val"] = metrics.score(task, experiment.targets(split.val), outcome.val, counts)
        scores |= metrics.remarks(outcome.members)
        return scores | {"best_epoch": [member.best_epoch for member in outcome.members]}

    def _log_test_scores(self, scores: dict[str, Any]) -> None:
        if self.trainer:
            for logger in self.trainer.loggers:
                logger.log_metrics(
                    {f"test_{name}": scores[name] for name in METRICS}, self.trainer.global_step
                )
                logger.finalize("success")


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _overridden(ours: list[Any], theirs: list[Any]) -> list[Any]:
    """A Trainer takes one plugin of each kind."""
    kinds = tuple(
        kind for kind in (CheckpointIO, ClusterEnvironment) if any(isinstance(p, kind) for p in theirs)
    )
    return [plugin for plugin in ours if not isinstance(plugin, kinds)] + theirs
