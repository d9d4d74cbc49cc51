"""The checks of a featurizer, and of the module that it gives a model."""

from typing import get_args

import numpy as np
import scipy.sparse
import torch

from fakehin.config.layers import Settings
from fakehin.data.records import ARTICLE, Records
from fakehin.errors import listing
from fakehin.featurizers.base import Featurizer
from fakehin.graph.hin import PADDING, NewsHIN
from fakehin.graph.schema import FeatureKind
from fakehin.inference.trained_model import TrainedModel
from fakehin.testing.gradients import check_gradients
from fakehin.testing.learners import LearnerTrial
from fakehin.testing.trial import Outputs, expect, expect_picklable, expect_same

_WIDTH = 5


class FeaturizerTrial(LearnerTrial):
    OUTPUT = "features"

    def outputs(self, member: TrainedModel, graph: NewsHIN) -> Outputs:
        """Each article's features, and HGAT's logits, which test the featurizer's projection."""
        features = graph.nodes[ARTICLE].features[0]
        rows = features.toarray() if scipy.sparse.issparse(features) else features
        unpadded = [row if row.dtype.kind == "f" else row[row != PADDING] for row in rows]
        return list(zip(unpadded, member.logits(graph).numpy(), strict=True))

    def prepare(self) -> None:
        kinds = get_args(FeatureKind)
        featurizer = self.plugin(self.plugin.Options.parse(self._options(), "featurizer"))
        expect(
            featurizer.kind in kinds, f"`kind` is {featurizer.kind!r}, and must be one of {listing(kinds)}."
        )
        super().prepare()

    def _options(self) -> Settings:
        return {key: value for key, value in self.settings["featurizer"].items() if key != "name"}

    @property
    def _featurizer(self) -> Featurizer:
        return self.featurized.pipeline.featurizers[ARTICLE][0]

    def shapes(self) -> None:
        featurizer, graph = self._featurizer, self.featurized.pipeline.transform(Records.of(self.rows))
        features = graph.nodes[ARTICLE].features[0]
        if featurizer.kind == "tokens":
            expect(len(features) == len(graph), f"{len(graph)} texts gave {len(features)} rows of tokens.")
            expect(
                ((features >= PADDING) & (features < featurizer.dim)).all(),
                f"Token ids must be below `dim`, which is {featurizer.dim}, and be padded with {PADDING}.",
            )
            expect((np.diff((features == PADDING).astype(int)) >= 0).all(), "Padding must follow the tokens.")
        with torch.no_grad():
            projected = featurizer.projection(_WIDTH).eval()(graph.batch().features[ARTICLE][0])
        expect(
            projected.shape == (len(graph), _WIDTH),
            f"`projection({_WIDTH})` gave the shape {list(projected.shape)} for {len(graph)} texts.",
        )
        self.expect_finite(self.expected, "ordinary articles")

    def gradients(self) -> None:
        projection = self._featurizer.projection(_WIDTH).train()
        features = self.learned.train.graph.batch(np.arange(8)).features[ARTICLE][0]
        if any(parameter.requires_grad for parameter in projection.parameters()):
            check_gradients(projection, lambda: (projection(features) - 1).square().mean())

    def held_out_labels(self) -> None:
        """A featurizer sees no labels, so check instead that it learns nothing from held-out texts."""
        member = self.learn(self.sample).member
        member.pipeline.transform(Records.of(self.sample.part("val")))
        untouched = self.learn(self.sample).member
        expect_same(
            self.score(self.rows, untouched),
            self.score(self.rows, member),
            "`transform` learns from the held-out texts that it is given. Learn only in `fit`.",
        )

    def unfamiliar_schema(self) -> None:
        """On the nodes' names, which are few and short, and on articles with no node of that type."""
        sample = self.sample.unfamiliar() if self._featurizer.reads in ("texts", "keys") else self.sample
        nodes = {kind: {"featurizer": self.settings["featurizer"]} for kind in list(sample.node_types)[:1]}
        member = self.learn(sample, {"nodes": nodes}).member
        self.expect_finite(self.score(sample.part("test"), member), "nodes' names")
        self.expect_finite(self.score(sample.awkward()[:1], member), "an article with no nodes")

    def several_devices(self) -> None:
        expect_picklable((self._featurizer, self._featurizer.projection(_WIDTH)))
