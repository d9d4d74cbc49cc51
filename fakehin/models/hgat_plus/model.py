"""hgat-plus: linear messages from an article's text, nodes and precedents, joined by attention.

Of HGAT it keeps the two levels, neighbours within a type and then the types, a projection for each type,
and schema-level attention. The projections are solved for, not descended to, and neighbours count alike.

N articles, S sources (the text, each node type, the precedents), L labels, K = L - 1 numbers in a message.
"""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn

from fakehin.data.folds import text_groups
from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph, NewsHIN
from fakehin.graph.schema import Schema
from fakehin.models.base import Attention, Model
from fakehin.models.hgat_plus.fusion import Fusion
from fakehin.models.hgat_plus.opinions import Opinions, pool
from fakehin.models.hgat_plus.precedents import DensePrecedents, Precedents, SparsePrecedents
from fakehin.plugins import base
from fakehin.plugins.base import State

INNER_FOLDS = 8
SAMPLE_ROWS = 20_000
"""Enough rows to choose the variances on, and to train the attention on."""


class HGATPlus(Model):
    """The one to pick: text, nodes and similar past claims, each trusted as far as the data bears out."""

    accepts = ("sparse", "dense")
    one_shot = cpu_only = True
    takes_extras = True
    without_texts = {"precedents": 0}
    defaults = {"featurizer": [{"name": "tfidf", "max_terms": 100_000, "sublinear": True}, "phrases"]}

    class Options(base.Options):
        precedents: int = Field(30_000, ge=0)
        """The most training articles whose features are kept, to compare new articles with."""
        attention: bool = True
        """Whether the sources' weights are learned, or all alike."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        labels = len(schema.task.labels.names)
        self.opinions = Opinions(schema, labels - 1)
        self.precedents = self._no_precedents()
        self.fusion = Fusion(2 + len(schema.node_types), labels)
        self.fusion.attend.requires_grad_(self.options.attention)
        membership = nn.functional.one_hot(torch.tensor(schema.task.class_of_label)).T.float()
        self.membership: Tensor = nn.Buffer(membership, persistent=False)  # [classes, L]

    def forward(self, batch: Batch) -> Tensor:
        logits = self.fusion(self._messages(batch, self.opinions(batch)))
        return (logits + self.membership.log()[..., None]).logsumexp(1).T

    def attention(self, batch: Batch) -> Attention:
        """Each type's and neighbour's share in moving the scores. Precedents count for the article itself."""
        opinions = self.opinions(batch)
        messages = self._messages(batch, opinions)
        weighted = self.fusion.weights(messages)[:, None] * messages
        weighted[0] += weighted[-1]
        of_types = self._pull(weighted[:-1]) * batch.present
        neighbours = {}
        for node_type, edges in batch.edges.items():
            pulls = self._pull(opinions[node_type].T)
            neighbours[node_type] = pulls[edges.nodes] / (edges @ pulls[:, None])[edges.articles, 0]
        return Attention(of_types / of_types.sum(0), neighbours)

    @torch.no_grad()
    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        """Everything is chosen on the training rows, so `val` is left to calibration."""
        graph, labels = train.graph, train.targets.labels
        targets = self.fusion.encode(labels)
        places = _shuffled_places(graph)
        order = np.argsort(places, kind="stable")
        sample, remembered = order[:SAMPLE_ROWS], order[::-1][: self.options.precedents].copy()

        regression = self.opinions.regression(graph.batch())
        variances = regression.take(sample).choose_variances(targets[sample], self._variance_groups())
        finders = list(cast(Iterable[Precedents], self.precedents))
        for precedents, features in zip(finders, graph.nodes[ARTICLE].features, strict=True):
            precedents.remember(features[remembered])

        def learn(without: np.ndarray) -> None:
            used = torch.tensor(~np.isin(places, places[without])).float()[:, None]
            weight = regression.solve(targets, variances, used)
            self.opinions.adopt(regression, weight)
            residuals = targets - regression.predict(weight)
            for precedents in finders:
                precedents.adopt(residuals[remembered], used[remembered])

        # The attention must learn from messages such as new articles get, made without their own labels.
        direct, recalled = [], []
        for rows in np.split(sample, np.flatnonzero(np.diff(places[sample] // (1 / INNER_FOLDS))) + 1):
            learn(without=rows)
            batch = graph.batch(rows)
            direct.append(self._direct(batch, self.opinions(batch)))
            recalled.append(self._recalled(batch))
        learn(without=sample[:0])
        messages = torch.cat(direct, dim=2)
        kept = self._keep_best_precedents(torch.cat(recalled, dim=2), targets[sample].T - messages.sum(0))
        self.fusion.fit(torch.cat([messages, kept[None]]), labels[sample])

    def load_state(self, state: State) -> None:
        """A model of format 1 was fitted without damping."""
        super().load_state({"fusion.damped": torch.tensor(False), **state})

    def _messages(self, batch: Batch, opinions: dict[str, Tensor]) -> Tensor:
        """[S, K, N]."""
        return torch.cat([self._direct(batch, opinions), self._recalled(batch).sum(0, keepdim=True)])

    def _direct(self, batch: Batch, opinions: dict[str, Tensor]) -> Tensor:
        """[S - 1, K, N]: the messages of the text and of each node type."""
        pooled = [pool(opinions[node_type], batch.edges[node_type]) for node_type in self.schema.node_types]
        return torch.stack([message.T for message in (opinions[ARTICLE], *pooled)])

    def _recalled(self, batch: Batch) -> Tensor:
        """[featurizers, K, N]: the message of the precedents that each of the articles' featurizers finds."""
        pairs = zip(self.precedents, batch.features[ARTICLE], strict=True)
        return torch.stack([precedents(features).T for precedents, features in pairs])

    def _keep_best_precedents(self, recalled: Tensor, unexplained: Tensor) -> Tensor:
        """Forget all but those that explain most, and scale these by least squares. Gives their message."""
        agreement = (recalled * unexplained).sum((1, 2))
        gains = ((agreement + 1) / (recalled.square().sum((1, 2)) + 1)).clamp(min=0)  # near 1 if rows are few
        best = int((gains * agreement).argmax())
        kept, self.precedents = cast(Precedents, self.precedents[best]), self._no_precedents()
        kept.votes[:, :-1] *= gains[best]
        self.precedents[best] = kept
        return gains[best] * recalled[best]

    def _no_precedents(self) -> nn.ModuleList:
        width = len(self.schema.task.labels.names) - 1
        kinds = {"sparse": SparsePrecedents, "dense": DensePrecedents}
        return nn.ModuleList(kinds[space.kind](width) for space in self.schema.features[ARTICLE])

    def _variance_groups(self) -> Tensor:
        """On a scale, how true and how extreme a claim is each have their own variances."""
        labels = self.schema.task.labels
        return torch.arange(len(labels.names) - 1).clamp(max=2 if labels.ordered else 0)

    def _pull(self, messages: Tensor) -> Tensor:
        """How far messages, [..., K, N], draw the classes' logits apart."""
        mix = nn.functional.normalize(self.membership * self.fusion.shares, p=1)
        readout = mix @ self.fusion.readout
        return ((readout - readout.mean(0)) @ messages).square().sum(-2).sqrt() + 1e-9


def _shuffled_places(graph: NewsHIN) -> np.ndarray:
    """A random place in [0, 1) for each article. Copies of a text share one, as they share a split."""
    groups = text_groups(pl.DataFrame({"id": "", "text": graph.nodes[ARTICLE].texts}))
    count = int(groups.max()) + 1
    return torch.randperm(count).numpy()[groups] / count
