"""The LightningDataModule, which serves the News-HIN of each part of a split."""

import json
from functools import cached_property
from typing import Any, Self, cast

import torch
from lightning.pytorch import LightningDataModule

from fakehin import console
from fakehin.config import Config
from fakehin.config.layers import Settings
from fakehin.data.arguments import ConfigSource, read_settings
from fakehin.data.labels import Task
from fakehin.data.loading import Data, load_data
from fakehin.data.records import ARTICLE, Records
from fakehin.data.splits import Split
from fakehin.errors import UserError, listing
from fakehin.evaluation.held_out import unused_rows
from fakehin.featurizers.pipeline import Pipeline
from fakehin.graph.batch import Targets
from fakehin.graph.hin import LabelledGraph, NewsHIN
from fakehin.inference import storage
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.predictor import Articles, Predictor
from fakehin.inference.trained_model import choose_device
from fakehin.models.hgat import HGAT
from fakehin.plugins import registry
from fakehin.training.experiment import Experiment
from fakehin.training.loaders import ShardLoader
from fakehin.training.reading import READABLE

ONE_SHOT_SAMPLE = 256
"""A model that is fitted in one shot takes one step, which only measures its loss on this many articles."""


class NewsDataModule(LightningDataModule):
    """Reads, splits and featurizes articles. It takes `fakehin.fit`'s data and settings.

    The features are those that the trainer's `NewsClassifier` asks for, fitted on the training rows.
    `predict` holds new articles for `Trainer.predict`, which otherwise gets the test rows.
    """

    experiment: Experiment
    split: Split
    config: Config
    pipeline: Pipeline

    def __init__(
        self,
        data: Any = None,
        *,
        predict: Articles | None = None,
        config: ConfigSource = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.settings, self.new_articles = read_settings(config, data=data, **settings), predict
        self.prepare_data_per_node = False  # the first rank featurizes, and sends the others its graphs
        self._planned_for: Settings | None = None
        self._planned_already = False
        self._featurized: dict[str, tuple[Pipeline, dict[str, LabelledGraph]]] = {}
        self._trained_elsewhere: Checkpoint | None = None

    @classmethod
    def of(cls, experiment: Experiment, split: Split | None = None) -> Self:
        """For data that has been read and split. The models must bring resolved configs."""
        module = cls()
        module.experiment, module.split, module._planned_already = experiment, split or experiment.split, True
        return module

    def prepare_data(self) -> None:
        if not self.trainer or self.trainer.state.fn == "fit":
            self.featurize(self._model_settings())

    def setup(self, stage: str = "fit") -> None:
        """Only `fit` fits featurizers. The other stages use those of the trained model."""
        if self.trainer and stage != "fit":
            return
        if self.trainer and self.trainer.world_size > 1:
            key, strategy = self._plan(self._model_settings()), self.trainer.strategy
            if strategy.reduce_boolean_decision(key not in self._featurized, all=False):
                self._featurized[key] = strategy.broadcast(self._featurized.get(key))  # type: ignore[assignment]
        self.featurize(self._model_settings())

    def featurize(self, model_settings: Settings) -> None:
        """Fit what such a model reads on the training rows, unless an earlier model read the same."""
        key = self._plan(model_settings)
        if key not in self._featurized:
            training = self.experiment.data.records.take(self.split.train)
            pipeline = Pipeline(self.config).to(self._device())
            with torch.random.fork_rng(devices=[]), console.progress("Featurizing"):
                torch.default_generator.manual_seed(self.config.split.seed)
                train = _labelled(pipeline.fit(training), self.experiment.task, training)
            if (spaces := pipeline.featurizers[ARTICLE]) and not any(space.dim for space in spaces):
                raise UserError("The training texts give no features. Is the text column the right one?")
            self._featurized[key] = pipeline, {"train": train}
        (self.pipeline, self._graphs), self._trained_elsewhere = self._featurized[key], None
        self.graph("val")

    def graph(self, part: str) -> LabelledGraph | None:
        """The graph of "train", "val" or "test", or None if that part has no rows."""
        rows, task = getattr(self.split, part), self.experiment.task
        if part not in self._graphs and len(rows):
            records = self.experiment.data.records.take(rows)
            if checkpoint := self._trained_elsewhere:
                task = task if task.name == "binary" else checkpoint.task  # fake or real goes across scales
                if part == "test" and self.experiment.differences(checkpoint):
                    records = unused_rows(records, checkpoint.provenance)
            with console.progress("Featurizing"), torch.inference_mode(False):  # a graph outlives its stage
                self._graphs[part] = _labelled(self.pipeline.transform(records), task, records)
        return self._graphs.get(part)

    def check_continues(self, checkpoint: Checkpoint) -> None:
        """Weights can be trained further only on the rows and the features that they began with."""
        saved = checkpoint.members[-1]
        states = Pipeline(Config.parse(saved["member"]["config"]), saved).state()
        fresh = self.pipeline.state()
        changed = self.experiment.differences(checkpoint) or [
            f"the fitted {part.partition('/')[0]}"
            for part, state in states.items()
            if not storage.same(state, fresh.get(part, {}))
        ]
        if changed:
            raise UserError(
                f"Training cannot carry on, since this has changed: {listing(dict.fromkeys(changed))}."
            )

    def train_dataloader(self) -> ShardLoader:
        train, config = self._graphs["train"], self.config
        if registry.load("model", str(config.model.name)).one_shot:
            return ShardLoader(train, ONE_SHOT_SAMPLE, self.trainer, config.seed, most=ONE_SHOT_SAMPLE)
        return ShardLoader(train, config.train.batch_size, self.trainer, config.seed)

    def val_dataloader(self) -> ShardLoader | list[ShardLoader]:
        return self._held_out("val")

    def test_dataloader(self) -> ShardLoader | list[ShardLoader]:
        return self._held_out("test")

    def predict_dataloader(self) -> ShardLoader | list[ShardLoader]:
        if self.new_articles is None:
            return self._held_out("test")
        predictor = Predictor(self._classifier.to_checkpoint(), "cpu")
        trained = self._classifier.trained
        graph = trained.pipeline.to(self._device()).transform(Records.join(predictor.read(self.new_articles)))
        unknown = torch.full((len(graph),), -1)
        return ShardLoader(
            LabelledGraph(graph, Targets(unknown, unknown)), trained.config.train.batch_size, self.trainer
        )

    @cached_property
    def data(self) -> Data:
        return load_data(Config.layered(self.settings).data)

    def _held_out(self, part: str) -> ShardLoader | list[ShardLoader]:
        if self.trainer and self._classifier.trained.pipeline is not getattr(self, "pipeline", None):
            trained, self._trained_elsewhere = self._classifier.trained, self._classifier.to_checkpoint()
            self._plan(
                {"model": "majority"} | ({} if self._planned_already else {"task": trained.config.task})
            )
            self.config, self.pipeline, self._graphs = trained.config, trained.pipeline.to(self._device()), {}
        graph = self.graph(part)
        return [] if graph is None else ShardLoader(graph, self.config.train.batch_size, self.trainer)

    def _plan(self, model_settings: Settings) -> str:
        """Resolve the config for a model. Gives all that decides its graphs."""
        if self._planned_already:
            self.config = Config.parse(model_settings)
        else:
            if model_settings != self._planned_for:
                asked = Config.layered(self.settings, model_settings)
                if asked.refit or asked.threshold or asked.ensemble.folds or asked.ensemble.members:
                    raise UserError("For an ensemble, a refit or a threshold, use fakehin.fit.")
                self.experiment, self._planned_for = Experiment.plan(asked, self.data), model_settings
            self.config, self.split = self.experiment.config, self.experiment.split
        return json.dumps(self.config.model_dump(mode="json", exclude={"data", "model", "train", "seed"}))

    def _model_settings(self) -> Settings:
        """With no trainer, the graphs are HGAT's unless the settings name a model."""
        return self._classifier.settings if self.trainer else {"model": self.settings.get("model", "hgat")}

    @property
    def _classifier(self) -> Any:
        assert self.trainer
        return self.trainer.lightning_module

    def _device(self) -> torch.device:
        if self.trainer and not self._planned_already:
            return self.trainer.strategy.root_device
        return choose_device(self.config.train.accelerator)

    def __getstate__(self) -> dict[str, Any]:
        return registry.with_plugins(vars(self))


class _ReadsEverything(HGAT):
    reads = ("links", *READABLE)


def load_graphs(
    data: Any = None, *, config: ConfigSource = None, **settings: Any
) -> tuple[LabelledGraph, LabelledGraph | None, LabelledGraph]:
    """The training, validation and test graphs that `fakehin.fit` would give HGAT, from the same arguments.

    Unless a model is named, they also hold the weights, attributes and other things that HGAT ignores.
    Vocabularies are fitted on the training articles, and no graph holds another's articles.
    """
    module = NewsDataModule(data, config=config, **settings)
    module.settings |= {"refit": False, "threshold": None, "ensemble": {}}
    with registry.borrowed(_ReadsEverything) as name:
        module.settings.setdefault("model", name)
        module.setup()
    return cast(Any, tuple(map(module.graph, ("train", "val", "test"))))


def _labelled(graph: NewsHIN, task: Task, records: Records) -> LabelledGraph:
    labels, dates = task.labels.codes(records.articles["label"]), records.articles["date"]
    targets = Targets(torch.tensor(task.class_of_label[labels]), torch.tensor(labels))
    return LabelledGraph(graph, targets, dates.to_numpy() if dates.count() else None)
