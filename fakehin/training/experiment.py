"""A config applied to data: the task, the split, and the members that there are to train."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fakehin.config import Config
from fakehin.config.layers import merge
from fakehin.data.labels import Task
from fakehin.data.loading import Data
from fakehin.data.splits import Split, inner_splits, make_split, resolve_split
from fakehin.errors import UserError
from fakehin.inference.archive import Archive
from fakehin.inference.checkpoint import Checkpoint, ModelState, Provenance
from fakehin.inference.fingerprint import changes, fingerprint
from fakehin.inference.trained_model import TrainedModel
from fakehin.training.resolve import resolve

NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Job:
    """One member to train: its settings and its rows."""

    config: Config
    split: Split


@dataclass(frozen=True, eq=False)
class Experiment:
    """`config` is resolved: it leaves nothing to a default."""

    config: Config
    data: Data
    task: Task
    split: Split
    _provenance: dict[bool, Provenance] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def plan(cls, config: Config, data: Data, rows: Split | None = None) -> "Experiment":
        """`rows` take the place of the split that the config asks for."""
        task = Task.choose(config.task, data.dataset.labels)
        task.labels.codes(data.records.articles["label"].drop_nulls())  # refuses undeclared labels
        if config.threshold and task.name != "binary":
            raise UserError("A threshold parts fake from real, so it needs --task binary.")
        split = resolve_split(data.records, config.split)
        config = resolve(config, data).model_copy(
            update={"data": data.choice, "task": task.name, "split": split}
        )
        experiment = cls(config, data, task, rows or make_split(data.records, split))
        if np.count_nonzero(experiment.class_counts) < 2:
            raise UserError("The training rows are all of one class, so there is nothing to learn.")
        return experiment

    def jobs(self) -> list[Job]:
        """One job, or an ensemble's: each of its configs on each of its folds."""
        config, ensemble = self.config, self.config.ensemble
        splits = [self.split]
        if ensemble.folds:
            splits = inner_splits(self.data.records, self.split, ensemble.folds, config.split.seed)
        return [Job(member, split) for split in splits for member in config.members()]

    def refit_job(self, job: Job, chosen: TrainedModel) -> Job:
        """Every labelled row, with the settings and the number of epochs that validation chose.

        A member of an ensemble over folds still leaves its own fold to the others, or all would be alike.
        """
        epochs = {"train": {"max_epochs": max(chosen.best_epoch, 1)}}
        config = Config.parse(merge(chosen.config.model_dump(mode="json"), epochs))
        val = NO_ROWS if self.config.ensemble.folds else job.split.val
        return Job(
            config, Split(np.sort(np.concatenate([job.split.train, val, job.split.test])), NO_ROWS, NO_ROWS)
        )

    def checkpoint(
        self, members: list[ModelState], refitted: bool, metrics: dict[str, Any] | None = None
    ) -> Checkpoint:
        return Checkpoint(self.config, self.task, self.provenance(refitted), members, metrics, refitted)

    def differences(self, checkpoint: Checkpoint) -> list[str]:
        """What is not as it was in the data that a checkpoint was trained on."""
        splits = zip(vars(self.split).values(), vars(checkpoint.provenance.split).values(), strict=True)
        return (
            changes(checkpoint.provenance.fingerprint, self.fingerprint)
            + ["the split"] * (not all(np.array_equal(*pair) for pair in splits))
            + ["the labels or their sides"] * (self.task != checkpoint.task)
        )

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        return fingerprint(self.data.records, self.config)

    def targets(self, rows: np.ndarray) -> np.ndarray:
        return self.task.targets(self.data.records.articles["label"].gather(rows))

    @cached_property
    def class_counts(self) -> list[int]:
        return np.bincount(self.targets(self.split.train), minlength=len(self.task.classes)).tolist()

    def provenance(self, refitted: bool) -> Provenance:
        """Worked out once, since every save holds it."""
        if refitted not in self._provenance:
            split, digests = self.split, self.data.records.row_digests()
            used = np.concatenate([split.train, split.val, split.test if refitted else NO_ROWS])
            trained = used if refitted or self.config.ensemble.folds else split.train
            self._provenance[refitted] = Provenance(
                self.fingerprint,
                split,
                digests[used],
                self.class_counts,
                self.data.dataset.state(),
                self._archive(trained[np.argsort(digests[trained])], used),  # as good as shuffled
            )
        return self._provenance[refitted]

    def _archive(self, rows: np.ndarray, used: np.ndarray) -> Archive:
        config, records = self.config, self.data.records
        nodes = [member.nodes for member in config.members()]
        in_use = [node_type for node_type in records.links if any(of.get(node_type) for of in nodes)]
        return Archive.collect(records, rows, used, self.task.labels, in_use, config)
