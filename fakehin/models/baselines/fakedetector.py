"""A reconstruction of FakeDetector: Zhang, Dong and Yu, "FakeDetector: Effective Fake News Detection with
Deep Diffusive Neural Network".

Articles and nodes each depend on the other's states. That cycle is unrolled once: articles alone, then
nodes from their articles, then articles from their nodes. States are [width, nodes].
"""

from collections.abc import Sequence
from typing import Annotated, Any

import scipy.sparse
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import one_hot

from fakehin.config.options import Tune
from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch, Edges, Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models import ops
from fakehin.models.base import Model
from fakehin.models.baselines.hybrid import HybridFeatures, Texts
from fakehin.models.inductive import SendOptions, averaging, in_blocks, once, recall, whole


def _apply(layer: Any, states: Tensor) -> Tensor:
    return torch.addmm(layer.bias[:, None], layer.weight, states)


class GatedDiffusiveUnit(nn.Module):
    """Joins a node's own features x with up to two inputs from its neighbours.

    For each input z, one gate gives an adjusted z', and another chooses between the results with z and z'.
    """

    def __init__(self, own_width: int, width: int, inputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(own_width, width)
        self.gates = nn.ModuleList(nn.Linear(own_width + inputs * width, 2 * width) for _ in range(inputs))
        self.updates: Any = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(inputs))

    def forward(self, own: Tensor, inputs: Sequence[Tensor] = ()) -> Tensor:
        """With no inputs, the state that inputs of zero would give."""
        joined, sums, choices = torch.cat([own, *inputs]), [_apply(self.own, own)], []
        for gates, update, z in zip(self.gates, self.updates, inputs, strict=False):
            adjust, choose = _apply(gates, joined).sigmoid().float().chunk(2)
            terms = update.weight @ z, update.weight @ (adjust * z)
            sums = [partial + term for term in terms for partial in sums]
            choices.append(choose)
        states = [total.tanh().float() for total in sums]
        for choose in choices:
            states = [z.lerp(adjusted, choose) for z, adjusted in zip(states[::2], states[1::2], strict=True)]
        return states[0]


class NodeKind(nn.Module):
    """One node type's features, unit and classifier. Tokens get hybrid features, and others a projection.

    `frozen` has the mean state of each training node's articles, or without `send` the node's own state.
    """

    def __init__(self, schema: Schema, node_type: str, inputs: int, options: Any) -> None:
        super().__init__()
        self.name, self.spaces, self.options = node_type, schema.features[node_type], options
        width = options.width
        self.readers: Any = nn.ModuleList(
            HybridFeatures(space.dim, width) if space.kind == "tokens" else space.projection(2 * width)
            for space in self.spaces
        )
        self.unit = GatedDiffusiveUnit(2 * width, width, inputs)
        self.classify = nn.Linear(width, schema.num_classes)
        self.frozen: Tensor = nn.Buffer(
            torch.zeros(0 if node_type == ARTICLE else schema.sizes[node_type], width)
        )
        if options.send:
            self.degrees: Tensor = nn.Buffer(torch.zeros(len(self.frozen)))

    def choose_words(self, batch: Batch, classes: Tensor) -> None:
        for position, reader in enumerate(self.readers):
            if isinstance(reader, HybridFeatures):
                reader.choose_words(self._texts(batch, position), classes, self.options.words)

    def features(self, batch: Batch) -> Tensor:
        first, *others = (
            reader(self._texts(batch, position)) if isinstance(reader, HybridFeatures) else reader(item).T
            for position, (reader, item) in enumerate(
                zip(self.readers, batch.features[self.name], strict=True)
            )
        )
        return ops.dropout(sum(others, first).contiguous(), self.options.dropout * self.training)

    def sums_for_new(self, batch: Batch, articles: Tensor) -> Tensor:
        """[articles, width]: the sum of each one's nodes' states, were it alone added to training's."""
        own, edges, known = self.features(batch), batch.edges[self.name], batch.known[self.name]
        if not self.options.send:
            return edges @ recall(self.frozen, known, self.unit(own).T)
        means = recall(self.frozen, known, self.frozen.new_zeros(len(known), self.options.width))
        shares = 1 / (recall(self.degrees, known, self.degrees.new_zeros(len(known))) + 1)
        sums = torch.zeros_like(articles)
        for article, node in in_blocks(self.options.width, edges.articles, edges.nodes):
            heard = means[node].lerp(articles[article], shares[node, None])
            sums.index_add_(0, article, self.unit(own.index_select(1, node), [heard.T]).T)
        return sums

    def logits(self, states: Tensor) -> Tensor:
        return _apply(self.classify, states).T

    def _texts(self, batch: Batch, position: int) -> Texts:
        return _texts(batch, self.name, position, self.spaces[position].dim, self.options.steps)


class FakeDetector(Model):
    """A reconstruction of FakeDetector: word counts and a GRU, diffused through gated units."""

    needs_links = True
    defaults = {
        "featurizer": {"name": "words", "max_terms": 5000, "max_tokens": 1000},
        "train": {"weight_decay": 0.002},
    }

    class Options(SendOptions):
        width: Annotated[int, Field(ge=1, le=1024), Tune(8, 32, log=True)] = 12
        """The width of word embeddings, the GRU and the nodes' states."""
        words: Annotated[int, Field(ge=0), Tune(20, 2000, log=True)] = 200
        """How many label-correlated words are counted."""
        steps: int = Field(48, ge=1, le=10_000)
        """How many words the GRU reads."""
        dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.4
        """Dropout of each node's own features."""
        node_loss: Annotated[float, Field(ge=0), Tune(0.0, 1.0)] = 1.0
        """The weight of the other nodes' losses beside the articles'."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.articles = NodeKind(schema, ARTICLE, min(len(schema.node_types), 2), self.options)
        self.nodes: Any = nn.ModuleList(NodeKind(schema, kind, 1, self.options) for kind in schema.node_types)

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        batch = whole(train.graph, self.articles.frozen.device)
        classes = train.targets.classes.to(batch.device)
        self.articles.choose_words(batch, classes)
        for kind in self.nodes:
            if len(kind.frozen):
                kind.choose_words(batch, self.node_classes(batch.edges[kind.name], classes))

    def forward(self, batch: Batch) -> Tensor:
        own = self.articles.features(batch)
        if self.training:
            return self._classify(batch, own, self._diffuse(batch, own))
        articles = self.articles.unit(own).T.contiguous()
        sums, inputs = [kind.sums_for_new(batch, articles) for kind in self.nodes], []
        for part in self._parts():
            degrees: Any = sum(batch.edges[kind].degrees for kind in self.schema.node_types[part])
            inputs.append(torch.stack(sums[part]).sum(dim=0).T / degrees.clamp(min=1))
        return self.articles.logits(self.articles.unit(own, inputs))

    def loss(self, batch: Batch, targets: Targets) -> Tensor:
        own = self.articles.features(batch)
        nodes = self._diffuse(batch, own)
        loss = ops.cross_entropy(self._classify(batch, own, nodes), targets.classes)
        # Summed over every node of the graph, and scaled by the number of articles.
        for kind, states in zip(self.nodes, nodes, strict=True):
            classes = self.node_classes(batch.edges[kind.name], targets.classes)
            total = nn.functional.cross_entropy(kind.logits(states), classes, reduction="sum")
            loss = loss + self.options.node_loss * total / len(batch)
        return loss

    @torch.no_grad()
    def freeze(self, train: LabelledGraph) -> None:
        batch = whole(train.graph, self.articles.frozen.device)
        articles = self.articles.unit(self.articles.features(batch)).T
        for kind in self.nodes:
            known, mean = batch.known[kind.name], _mean_of_articles(batch, kind.name)
            if self.options.send:
                kind.frozen[known], kind.degrees[known] = mean @ articles, mean.offsets.diff().float()
            else:
                kind.frozen[known] = kind.unit(kind.features(batch), [(mean @ articles).T]).T

    def node_classes(self, edges: Edges, classes: Tensor) -> Tensor:
        """The rounded mean of each node's articles' classes, or the commonest if they are not a scale."""
        votes = edges.T @ one_hot(classes, self.schema.num_classes)
        if not self.schema.task.labels.ordered:
            return votes.argmax(dim=1)
        places = torch.arange(self.schema.num_classes, device=votes.device)
        return ((votes * places).sum(dim=1) / votes.sum(dim=1)).round().long()

    def _diffuse(self, batch: Batch, own: Tensor) -> list[Tensor]:
        articles = self.articles.unit(own).T
        return [
            kind.unit(kind.features(batch), [(_mean_of_articles(batch, kind.name) @ articles).T])
            for kind in self.nodes
        ]

    def _parts(self) -> list[slice]:
        """The unit's inputs are the mean states of the first type, such as creators, and of the others."""
        return [part for part in (slice(1), slice(1, None)) if self.schema.node_types[part]]

    def _classify(self, batch: Batch, own: Tensor, nodes: Sequence[Tensor]) -> Tensor:
        types = self.schema.node_types
        inputs = [
            (_mean_of_nodes(batch, types[part]) @ torch.cat(list(nodes[part]), dim=1).T).T
            for part in self._parts()
        ]
        return self.articles.logits(self.articles.unit(own, inputs))


@once
def _texts(batch: Batch, node_type: str, position: int, vocabulary: int, steps: int) -> Texts:
    tokens = batch.features[node_type][position]
    assert isinstance(tokens, Tensor)
    return Texts(tokens, vocabulary, steps)


@once
def _mean_of_articles(batch: Batch, node_type: str) -> SparseMatrix:
    return SparseMatrix(averaging(batch.edges[node_type].to_scipy().T), batch.device)


@once
def _mean_of_nodes(batch: Batch, node_types: tuple[str, ...]) -> SparseMatrix:
    links = scipy.sparse.hstack([batch.edges[kind].to_scipy() for kind in node_types])
    return SparseMatrix(averaging(links), batch.device)
