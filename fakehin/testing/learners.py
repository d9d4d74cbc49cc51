"""The checks of the plugins that learn from training articles: models, featurizers and node types."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch

from fakehin.config import Config
from fakehin.config.layers import Settings
from fakehin.data.loading import load_data
from fakehin.data.records import Record, Records
from fakehin.graph.hin import LabelledGraph, NewsHIN
from fakehin.inference.trained_model import TrainedModel
from fakehin.testing.samples import Sample
from fakehin.testing.trial import Outputs, Trial, expect, expect_same, stored
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.experiment import Experiment, Job
from fakehin.training.fit import Run

STEPS = 3


class Learned(NamedTuple):
    data: NewsDataModule
    member: TrainedModel

    @property
    def train(self) -> LabelledGraph:
        return cast(LabelledGraph, self.data.graph("train"))


class LearnerTrial(Trial):
    """Trains a whole model with the plugin in it. HGAT and TF-IDF fill the other roles."""

    OUTPUT: ClassVar[str]
    """What messages call the plugin's output for an article."""

    def outputs(self, member: TrainedModel, graph: NewsHIN) -> Outputs:
        raise NotImplementedError

    def prepare(self) -> None:
        self.plan(self.sample)

    @cached_property
    def sample(self) -> Sample:
        """The synthetic demo, unless the settings name other data."""
        asked = Config.parse(self.settings)
        return Sample.of(load_data(asked.data)) if "data" in self.settings else Sample.demo()

    def plan(self, sample: Sample, beneath: Settings | None = None) -> Experiment:
        given = {key: value for key, value in self.settings.items() if key not in ("data", "split")}
        return Experiment.plan(
            Config.layered({"model": "hgat", "train.accelerator": "cpu"}, beneath or {}, given), sample.data
        )

    def learn(self, sample: Sample, beneath: Settings | None = None) -> Learned:
        return self.fit(self.plan(sample, beneath))

    @cached_property
    def featurized(self) -> NewsDataModule:
        """The featurized sample, which no model has trained on."""
        data = NewsDataModule.of(self.plan(self.sample))
        data.featurize(data.experiment.config.model_dump(mode="json"))
        return data

    def fit(self, experiment: Experiment) -> Learned:
        """As `fakehin.fit` does, for a few steps."""
        run = Run(experiment, trainer_arguments={"max_steps": STEPS, "limit_val_batches": 0})
        trained = run.train_one(Job(experiment.config, experiment.split)).trained
        return Learned(run.data, trained)

    def score(self, rows: Sequence[Record], member: TrainedModel | None = None) -> Outputs:
        member = member or self.learned.member
        return self.outputs(member, member.pipeline.transform(Records.of(rows)))

    @cached_property
    def learned(self) -> Learned:
        return self.learn(self.sample)

    @cached_property
    def rows(self) -> list[Record]:
        return self.sample.part("test")

    @cached_property
    def expected(self) -> Outputs:
        return self.score(self.rows)

    def repeatability(self) -> None:
        expect_same(
            self.expected,
            self.score(self.rows),
            f"The same articles got different {self.OUTPUT} the second time. Draw no random numbers and "
            "learn nothing outside training.",
        )
        expect_same(
            self.expected,
            self.score(self.rows, self.learn(self.sample).member),
            f"Training twice with one seed gave different {self.OUTPUT}. Draw random numbers from torch, "
            "which fakehin seeds, or from a generator with a fixed seed.",
        )

    def save_and_load(self) -> None:
        data, member = self.learned
        states = {part: stored(state) for part, state in member.state().items()}
        torch.default_generator.manual_seed(1)
        expect_same(
            self.expected,
            self.score(self.rows, TrainedModel.from_state(states, data.experiment.task)),
            f"The {self.OUTPUT} changed after saving and loading. Everything learned must be in `state()`, "
            "which for a torch module is its registered parameters and buffers.",
        )

    def batch_independence(self) -> None:
        message = f"An article's {self.OUTPUT} depend on which other articles are scored with it."
        few = [*self.score(self.rows[:1]), *self.score(self.rows[1:2]), *self.score(self.rows[2:7])]
        expect_same(self.expected[:7], few, message)
        crowd = self.score([*self.rows, *self.sample.part("val"), *self.rows[:3]])
        expect_same(self.expected, crowd[: len(self.rows)], message)

    def row_order(self) -> None:
        order = np.random.default_rng(0).permutation(len(self.rows))
        expect_same(
            [self.expected[at] for at in order],
            self.score([self.rows[at] for at in order]),
            f"An article's {self.OUTPUT} depend on its place among the rows.",
        )

    def missing_neighbours(self) -> None:
        rows = self.sample.awkward()
        cases = "articles with no nodes, with unseen nodes, or with an empty or odd text"
        for member in (self.learned.member, self.learn(self.sample.with_gaps()).member):
            together = self.score(rows, member)
            self.expect_finite(together, cases)
            alone = [self.score([row], member)[0] for row in rows]
            self.expect_finite(alone, cases)

    def expect_finite(self, outputs: Any, of: str) -> None:
        if isinstance(outputs, list | tuple):
            for part in outputs:
                self.expect_finite(part, of)
        elif isinstance(outputs, np.ndarray):
            expect(np.isfinite(outputs).all(), f"The {self.OUTPUT} of {of} hold NaN or infinity.")
