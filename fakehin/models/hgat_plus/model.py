"""hgat-plus: linear messages from an article's text, nodes and precedents, joined by attention.

Of HGAT it keeps the two levels, neighbours within a type and then the types, a projection for each type,
and schema-level attention. The projections are solved for, not descended to.

N articles, S sources (the text, each node type, the precedents), L labels, K = L - 1 numbers in a message.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, cast

import numpy as np
import torch
from pydantic import Field, ValidationError, ValidationInfo, field_validator
from torch import Tensor, nn

from fakehin import console
from fakehin.data.records import ARTICLE
from fakehin.errors import UserError, listing
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.models.base import Attention, Model
from fakehin.models.hgat_plus import drift, inner_folds
from fakehin.models.hgat_plus.fusion import Fusion
from fakehin.models.hgat_plus.opinions import Opinions, Term
from fakehin.models.hgat_plus.precedents import DensePrecedents, Precedents, SparsePrecedents
from fakehin.models.hgat_plus.regression import Regression
from fakehin.models.hgat_plus.validation import VALIDATION_ROWS, Search
from fakehin.plugins import base
from fakehin.plugins.base import State

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_EXPECTED = {
    "precedents_by": "a featurizer's position, counting from 0",
    "trust": "a factor above 0 for each term, such as {publisher: 0.1}",
    "half_life": "a number of days above 0, or null to ignore the dates",
}


class HGATPlus(Model):
    """The one to pick: text, nodes and similar past claims, each trusted as far as the data bears out."""

    accepts = ("sparse", "dense")
    reads = ("links", "weights", "kinds", "times", "numbers", "vectors", "node_links", "dates")
    one_shot = cpu_only = True
    takes_extras = True
    without_texts = {"precedents": 0}
    defaults = {"featurizer": [{"name": "tfidf", "max_terms": 100_000, "sublinear": True}, "phrases"]}

    class Options(base.Options):
        """`fit` replaces each "auto" with what it chose, which a refit then follows."""

        precedents: int = Field(30_000, ge=0)
        """The most training articles whose features are kept, to compare new articles with."""
        precedents_by: Literal["auto"] | Annotated[int, Field(ge=0)] = "auto"
        """Which of the articles' featurizers finds them, counting from 0."""
        attention: bool = True
        """Whether the sources' weights are learned, or all alike."""
        fusion: Literal["auto", "learned", "plain"] = "auto"
        """Plain fusion adds the messages up as they are, with no attention and no learned readout."""
        trust: Literal["auto"] | dict[str, Positive] = "auto"
        """Factors on the variances of the terms that it names, such as `{publisher: 0.1}`."""
        half_life: Literal["auto"] | Positive | None = "auto"
        """The days in which a training row loses half its weight. With null, dates are ignored."""

        @field_validator(*_EXPECTED, mode="wrap")
        @classmethod
        def _one_message(cls, value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
            try:
                return validate(value)
            except ValidationError:  # it would have a line for each member of the union
                raise ValueError(f"give auto, or {_EXPECTED[str(info.field_name)]}.") from None

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        labels = len(schema.task.labels.names)
        self.opinions = Opinions(schema, labels - 1)
        self.precedents = self._no_precedents()
        self.fusion = Fusion(2 + len(schema.node_types), labels, self.options.attention)
        membership = nn.functional.one_hot(torch.tensor(schema.task.class_of_label)).T.float()
        self.membership: Tensor = nn.Buffer(membership, persistent=False)  # [classes, L]

    def forward(self, batch: Batch) -> Tensor:
        logits = self.fusion(self._messages(batch, self.opinions.terms(batch)))
        return (logits + self.membership.log()[..., None]).logsumexp(1).T

    def attention(self, batch: Batch) -> Attention:
        """Each type's and neighbour's share in moving the scores. Precedents count for the article itself."""
        terms = self.opinions.terms(batch)
        messages = self._messages(batch, terms)
        weighted = self.fusion.weights(messages)[:, None] * messages
        weighted[0] += weighted[-1]
        of_types = self._pull(weighted[:-1]) * batch.present
        neighbours = {}
        for node_type, edges in batch.edges.items():
            pulls = self._pull(self.opinions.by_edge(terms, node_type, edges))
            totals = pulls.new_zeros(len(batch)).index_add(0, edges.articles, pulls)
            neighbours[node_type] = pulls / totals[edges.articles]
        return Attention(of_types / of_types.sum(0), neighbours)

    @torch.no_grad()
    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        """Weights come from the training rows alone. `val` says how far they hold for other stories."""
        places, labels = inner_folds.shuffled_places(train.graph), train.targets.labels
        terms, targets = self.opinions.survey(train.graph.batch()), self.fusion.encode(labels)
        regression = Regression.of(terms, targets, self._ages(train, val, places), places, self._groups())
        search = Search(regression.given(self.options.half_life, self._given_trust(terms)))
        if val is not None:
            rows = torch.randperm(len(val))[:VALIDATION_ROWS].sort().values
            val_batch, val_labels = val.graph.batch(rows.numpy()), val.targets.labels[rows]
            val_terms, codes = self.opinions.terms(val_batch), self.fusion.codes
            search.score_on(val_terms, codes[val_labels] - codes[labels].mean(0))
            if self.options.half_life == "auto":
                search.shorten_half_life()
            if self.options.trust == "auto":
                search.lower_trust()
        self._choose(half_life=search.best.half_life, trust=search.best.trust)
        self._learn(train, terms, places, search.best, search.weights)
        if self.options.fusion == "auto":
            kept = val is None or self.fusion.validate(self._messages(val_batch, val_terms), val_labels)
            self._choose(fusion="learned" if kept else "plain")

    def load_state(self, state: State) -> None:
        """A model of format 1 was fitted without damping, and what it lacks does nothing untrained."""
        if "fusion.level" not in state:
            state = {**self.state(), "fusion.damped": torch.tensor(False), **state}
        super().load_state(state)

    def _choose(self, **chosen: Any) -> None:
        self.options = self.options.model_copy(update=chosen)

    def _learn(
        self,
        train: LabelledGraph,
        terms: list[Term],
        places: np.ndarray,
        regression: Regression,
        weights: Tensor,
    ) -> None:
        """Take on the regression's weights, then learn the precedents and the fusion from inner folds."""
        self.opinions.adopt(*regression.of_terms(weights))
        self.fusion.level = regression.level(weights)
        finders, features = self._finders(), train.graph.nodes[ARTICLE].features
        folds = inner_folds.cross_fit(regression, weights, places, finders, features, self.options.precedents)
        self.precedents[folds.precedents_by] = finders[folds.precedents_by]
        self._choose(precedents_by=folds.precedents_by)
        if self.options.fusion != "plain":
            messages = self.opinions.by_source(terms, folds.parts, len(folds.rows)), folds.recalled[None]
            self.fusion.fit(torch.cat(messages), train.targets.labels[folds.rows], folds.levels)

    def _messages(self, batch: Batch, terms: Sequence[Term]) -> Tensor:
        """[S, K, N]."""
        pairs = zip(self.precedents, batch.features[ARTICLE], strict=True)
        recalled = torch.stack([precedents(features).T for precedents, features in pairs])
        return torch.cat([self.opinions(terms), recalled.sum(0, keepdim=True)])

    def _ages(self, train: LabelledGraph, val: LabelledGraph | None, places: np.ndarray) -> np.ndarray | None:
        """Those of the training rows, if there is drift to follow."""
        if self.options.half_life is None or train.dates is None:
            return None
        if self.options.half_life == "auto":
            if val is not None and not drift.come_later(val.dates, train.dates):
                return None
            if any(drift.give_labels_away(train.dates, each.numpy(), places) for each in train.targets):
                console.warn(
                    "The dates nearly give the labels away, as if each label had been collected at its own "
                    "time, so hgat-plus ignores them. If that is real drift, set model.half_life in days."
                )
                return None
        return drift.ages(train.dates)

    def _given_trust(self, terms: Sequence[Term]) -> dict[str, float]:
        trust = {} if self.options.trust == "auto" else self.options.trust
        names = dict.fromkeys(term.name for term in terms)
        if strangers := [name for name in trust if name not in names]:
            console.warn(f"model.trust names {listing(strangers)}, but the terms are {listing(names)}.")
        return trust

    def _finders(self) -> dict[int, Precedents]:
        """Empty precedents for each featurizer to try. A few numbers do not tell one claim from another."""
        spaces, asked = self.schema.features[ARTICLE], self.options.precedents_by
        usable = [index for index, space in enumerate(spaces) if space.reads != "numbers"]
        if asked not in ("auto", *usable):
            raise UserError(f"model.precedents_by must be auto, or one of {listing(map(str, usable))}.")
        empty = self._no_precedents()
        return {index: cast(Precedents, empty[index]) for index in usable if asked in ("auto", index)}

    def _no_precedents(self) -> nn.ModuleList:
        width = len(self.schema.task.labels.names) - 1
        kinds = {"sparse": SparsePrecedents, "dense": DensePrecedents}
        return nn.ModuleList(kinds[space.kind](width) for space in self.schema.features[ARTICLE])

    def _groups(self) -> Tensor:
        """On a scale, how true and how extreme a claim is each have their own variances."""
        labels = self.schema.task.labels
        return torch.arange(len(labels.names) - 1).clamp(max=2 if labels.ordered else 0)

    def _pull(self, messages: Tensor) -> Tensor:
        """How far messages, [..., K, N], draw the classes' logits apart."""
        mix = nn.functional.normalize(self.membership * self.fusion.shares, p=1)
        readout = mix @ self.fusion.readout
        return ((readout - readout.mean(0)) @ messages).square().sum(-2).sqrt() + 1e-9
