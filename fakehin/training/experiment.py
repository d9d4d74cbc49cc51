"""A config applied to data: the task, the split, and the members that there are to train."""

import json
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from fakehin.config import Config
from fakehin.config.layers import merge
from fakehin.data.labels import Task
from fakehin.data.loading import Data
from fakehin.data.records import ARTICLE, Records
from fakehin.data.splits import Split, inner_splits, make_split, resolve_split
from fakehin.errors import UserError
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph.batch import Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.inference.archive import Archive
from fakehin.inference.checkpoint import Provenance
from fakehin.inference.trained_model import TrainedModel, choose_device
from fakehin.training.resolve import resolve

NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Job:
    """One member to train: its settings and its rows."""

    config: Config
    split: Split


class Fold:
    """A pipeline fitted on a split's training rows, and the graph of each part, built once."""

    def __init__(self, job: Job, records: Records, task: Task) -> None:
        self.split, self.task, self._records = job.split, task, records
        self.pipeline = Pipeline(job.config).to(choose_device(job.config.train.accelerator))
        training = records.take(job.split.train)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(job.config.split.seed)
            self.train = LabelledGraph(self.pipeline.fit(training), self._targets(training))
        spaces = self.pipeline.featurizers[ARTICLE]
        if spaces and not any(space.dim for space in spaces):
            raise UserError("The training texts give no features. Is the text column the right one?")

    @cached_property
    def val(self) -> LabelledGraph | None:
        return self._held_out(self.split.val) if len(self.split.val) else None

    @cached_property
    def test(self) -> LabelledGraph:
        return self._held_out(self.split.test)

    def _held_out(self, rows: np.ndarray) -> LabelledGraph:
        records = self._records.take(rows)
        return LabelledGraph(self.pipeline.transform(records), self._targets(records))

    def _targets(self, records: Records) -> Targets:
        labels = self.task.labels.codes(records.articles["label"])
        return Targets(torch.tensor(self.task.class_of_label[labels]), torch.tensor(labels))


@dataclass(eq=False)
class FoldCache:
    """Lets jobs with the same rows and features share a fold. Only the latest rows' folds are kept."""

    _rows: tuple[object, ...] = ()
    _folds: dict[str, Fold] = field(default_factory=dict)

    def get(self, job: Job, records: Records, task: Task) -> Fold:
        rows = (records, task, *(part.tobytes() for part in vars(job.split).values()))
        if rows != self._rows:
            self._rows, self._folds = rows, {}
        features = json.dumps(
            job.config.model_dump(mode="json", include={"featurizer", "nodes", "text_version"})
        )
        if features not in self._folds:
            self._folds[features] = Fold(job, records, task)
        return self._folds[features]


@dataclass(frozen=True, eq=False)
class Experiment:
    """`config` is resolved: it leaves nothing to a default."""

    config: Config
    data: Data
    task: Task
    split: Split
    _provenance: dict[bool, Provenance] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def plan(cls, config: Config, data: Data) -> "Experiment":
        task = Task.choose(config.task, data.dataset.labels)
        task.labels.codes(data.records.articles["label"].drop_nulls())  # refuses undeclared labels
        split = resolve_split(data.records, config.split)
        config = resolve(config, data).model_copy(
            update={"data": data.choice, "task": task.name, "split": split}
        )
        experiment = cls(config, data, task, make_split(data.records, split))
        if np.count_nonzero(experiment.class_counts) < 2:
            raise UserError("The training rows are all of one class, so there is nothing to learn.")
        return experiment

    def jobs(self) -> list[Job]:
        """One job, or an ensemble's: each of its configs on each of its folds."""
        config, ensemble = self.config, self.config.ensemble
        splits = [self.split]
        if ensemble.folds:
            splits = inner_splits(self.data.records, self.split, ensemble.folds, config.split.seed)
        shared = config.model_dump(mode="json", exclude={"ensemble"})
        configs = [Config.parse(shared | member) for member in ensemble.members or [{}]]
        return [Job(member, split) for split in splits for member in configs]

    def refit_job(self, chosen: TrainedModel) -> Job:
        """Every labelled row, with the settings and the number of epochs that validation chose."""
        epochs = {"train": {"max_epochs": max(chosen.best_epoch, 1)}}
        config = Config.parse(merge(chosen.config.model_dump(mode="json"), epochs))
        return Job(config, Split(np.sort(np.concatenate(list(vars(self.split).values()))), NO_ROWS, NO_ROWS))

    def targets(self, rows: np.ndarray) -> np.ndarray:
        return self.task.targets(self.data.records.articles["label"].gather(rows))

    @cached_property
    def class_counts(self) -> list[int]:
        return np.bincount(self.targets(self.split.train), minlength=len(self.task.classes)).tolist()

    def provenance(self, refitted: bool) -> Provenance:
        """Worked out once, since every save holds it."""
        if refitted not in self._provenance:
            split, (fingerprint, digests) = self.split, self._digests
            used = np.concatenate([split.train, split.val, split.test if refitted else NO_ROWS])
            trained = used if refitted or self.config.ensemble.folds else split.train
            self._provenance[refitted] = Provenance(
                fingerprint,
                split,
                digests[used],
                self.class_counts,
                self.data.dataset.state(),
                self._archive(trained[np.argsort(digests[trained])]),  # as good as shuffled
            )
        return self._provenance[refitted]

    def _archive(self, rows: np.ndarray) -> Archive:
        config, records = self.config, self.data.records
        nodes = [member["nodes"] for member in config.ensemble.members] or [config.nodes]
        in_use = [node_type for node_type in records.links if any(of.get(node_type) for of in nodes)]
        return Archive.collect(
            records, rows, self.task.labels, in_use, config.keep_texts, config.text_version
        )

    @cached_property
    def _digests(self) -> tuple[str, np.ndarray]:
        return self.data.records.fingerprint(), self.data.records.row_digests()
