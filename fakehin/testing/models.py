"""The checks of a model."""

from contextlib import suppress
from dataclasses import replace

import torch

from fakehin.config.layers import Settings
from fakehin.data.records import Records
from fakehin.errors import UserError
from fakehin.graph.hin import NewsHIN
from fakehin.inference.trained_model import TrainedModel
from fakehin.models.base import Model
from fakehin.testing.gradients import check_gradients
from fakehin.testing.learners import LearnerTrial
from fakehin.testing.trial import Outputs, expect, expect_picklable, expect_same
from fakehin.training.experiment import NO_ROWS
from fakehin.training.loaders import Shard
from fakehin.training.module import NewsClassifier


class ModelTrial(LearnerTrial):
    OUTPUT = "logits"

    def outputs(self, member: TrainedModel, graph: NewsHIN) -> Outputs:
        return list(member.logits(graph).numpy())

    def _before_steps(self) -> tuple[Model, Shard]:
        """A new model, as it stands when gradient descent begins, and its first batch."""
        data = self.featurized
        (module := NewsClassifier(config=data.config.model_dump(mode="json"))).build(data)
        return module.model, next(iter(data.train_dataloader()))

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
        model, shard = self._before_steps()
        expect(
            any(parameter.requires_grad for parameter in model.parameters()),
            "The model has no parameters to train. If `fit` does all the learning, set one_shot = True.",
        )
        check_gradients(model.train(), lambda: model.loss(shard.batch, shard.targets))

    def held_out_labels(self) -> None:
        """Test labels never reach a model, but validation labels do, and may only choose its options."""
        data, member = self.learned
        rows, unseen = self.sample.part("val"), replace(data.split, val=NO_ROWS)
        expect_same(
            self.score(rows),
            self.score(rows, self.fit(replace(data.experiment, config=member.config, split=unseen)).member),
            "With the options that it chose and no validation rows, the model gives different logits. "
            "`fit` may use `val` only to choose options, and must record them in `self.options`.",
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
            expect_picklable(self._before_steps()[0])
