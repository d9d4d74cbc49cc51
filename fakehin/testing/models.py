"""The checks of a model."""

from contextlib import suppress

import numpy as np
import torch

from fakehin.config import Choice, Config
from fakehin.config.layers import Settings
from fakehin.data.records import Records
from fakehin.errors import UserError
from fakehin.graph.batch import Batch, Targets
from fakehin.graph.hin import LabelledGraph, NewsHIN
from fakehin.inference.trained_model import TrainedModel
from fakehin.models.base import Model
from fakehin.testing.gradients import check_gradients
from fakehin.testing.learners import LearnerTrial
from fakehin.testing.trial import Outputs, expect, expect_picklable, expect_same
from fakehin.training.experiment import Fold

_STEPS = 3


class ModelTrial(LearnerTrial):
    OUTPUT = "logits"

    def outputs(self, member: TrainedModel, graph: NewsHIN) -> Outputs:
        return list(member.logits(graph).numpy())

    def member(self, config: Config, fold: Fold) -> TrainedModel:
        return self._trained(config, fold, fold.val)

    def _trained(self, config: Config, fold: Fold, val: LabelledGraph | None) -> TrainedModel:
        """The hooks in the order that training calls them, but with few steps and no Lightning."""
        member = super().member(config, fold)
        model = member.model
        model.fit(fold.train, val)
        chosen = Choice(name=config.model.name, **model.options.model_dump(mode="json"))
        member.config = config.model_copy(update={"model": chosen})
        if not model.one_shot:
            optimizer = torch.optim.Adam(model.train().parameter_groups(), config.train.lr)
            batch = _first_batch(fold.train, config)
            for step in range(_STEPS):
                torch.manual_seed(step)
                optimizer.zero_grad()
                if (loss := model.loss(*batch)).requires_grad:  # if not, that is for `gradients` to say
                    loss.backward()
                    optimizer.step()
            with torch.no_grad():
                model.eval().freeze(fold.train)
        return member

    def _before_steps(self) -> Model:
        """A new model, as it stands when gradient descent begins."""
        fold, member = self.learned
        model = super().member(member.config, fold).model
        model.fit(fold.train, fold.val)
        return model

    def shapes(self) -> None:
        self._expect_shapes(self.learned.member, Records.of(self.rows))
        self._expect_shapes(self.learned.member, Records.of(self.rows[:1]))

    @torch.no_grad()
    def _expect_shapes(self, member: TrainedModel, records: Records) -> None:
        batch, model = member.pipeline.transform(records).batch(), member.model.eval()
        logits, wanted = model(batch), [len(batch), model.schema.num_classes]
        expect(
            torch.is_tensor(logits) and logits.is_floating_point(), "`forward` must give a tensor of floats."
        )
        expect(
            list(logits.shape) == wanted,
            f"The logits have the shape {list(logits.shape)}, and [articles, classes] is {wanted}.",
        )
        self.expect_finite(logits.float().numpy(), "ordinary articles")
        if (attention := model.attention(batch)) is not None:
            expect(
                attention.types.shape == batch.present.shape
                and all(len(of) == len(batch.edges[t].nodes) for t, of in attention.neighbours.items()),
                "`attention` must give [1 + node types, articles] weights, and [edges] for each node type.",
            )

    def gradients(self) -> None:
        if self.plugin.one_shot:
            return
        fold, member = self.learned
        model = self._before_steps()
        expect(
            any(parameter.requires_grad for parameter in model.parameters()),
            "The model has no parameters to train. If `fit` does all the learning, set one_shot = True.",
        )
        batch = _first_batch(fold.train, member.config)
        check_gradients(model.train(), lambda: model.loss(*batch))

    def held_out_labels(self) -> None:
        """Test labels never reach a model, but validation labels do, and may only choose its options."""
        fold, member = self.learned
        rows = self.sample.part("val")
        expect_same(
            self.score(rows),
            self.score(rows, self._trained(member.config, fold, None)),
            "With the options that it chose and no validation rows, the model gives other logits. `fit` may "
            "use `val` only to choose options, and must record them in `self.options`.",
        )

    def unfamiliar_schema(self) -> None:
        beneath: Settings = {"task": "binary"}
        if "featurizer" not in self.plugin.defaults and {"sparse", "tokens"} <= set(self.plugin.accepts):
            beneath["featurizer"] = ["tfidf", "words"]
        sample = self.sample.unfamiliar()
        self._expect_shapes(self.learn(sample, beneath).member, Records.of(sample.part("test")))
        with suppress(UserError):  # a model of the graph alone may refuse data that has none
            sample = self.sample.unfamiliar(node_types=False)
            self._expect_shapes(self.learn(sample).member, Records.of(sample.part("test")))

    def several_devices(self) -> None:
        if not self.plugin.one_shot:
            expect_picklable(self._before_steps())


def _first_batch(train: LabelledGraph, config: Config) -> tuple[Batch, Targets]:
    rows = np.arange(len(train))[: config.train.batch_size]
    return train.graph.batch(rows), train.targets.take(torch.from_numpy(rows))
