"""HAN: Wang and others, "Heterogeneous Graph Attention Network".

The schema gives a meta-path for each node type: article, node, article. It gives another for each relation
between nodes: article, node, neighbour, article. Pairs grow with the square of a node's degree, so each node
leads to a random few articles. An article is always its own neighbour.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import scipy.sparse
import torch
from pydantic import Field
from torch import Tensor, nn

from fakehin.config.options import Tune
from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models import ops
from fakehin.models.base import Model
from fakehin.models.baselines.gat import AttentionOptions, GraphAttention
from fakehin.models.inductive import draw_seed, once, whole

NOBODY = -1


class HAN(Model):
    """Attention over the articles that each meta-path reaches, then over the meta-paths."""

    featurized = "articles"
    reads = ("links", "numbers", "vectors", "node_links")
    needs_links = True

    class Options(AttentionOptions):
        semantic_width: int = Field(8, ge=1, le=4096)
        """The width of attention over meta-paths."""
        neighbours: Annotated[int, Field(ge=1, le=10_000), Tune(1, 32, log=True)] = 4
        """The most articles that one node leads to."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.first_steps = [*schema.node_types, *(receiver for *_, receiver in schema.relations)]
        options, paths = self.options, max(len(self.first_steps), 1)
        width = options.heads * options.width
        self.project = schema.projection(ARTICLE, width)
        self.attend = nn.ModuleList(
            GraphAttention(options.heads, options.width, options) for _ in range(paths)
        )
        self.semantic_transform = nn.Linear(width, options.semantic_width)
        self.semantic_attention = nn.Parameter(
            nn.init.xavier_uniform_(torch.empty(1, options.semantic_width))
        )
        self.classify = nn.Linear(width, schema.num_classes)
        self.seed: Tensor = nn.Buffer(torch.tensor(draw_seed()))
        self.path_weights: Tensor = nn.Buffer(torch.full((paths,), 1 / paths))
        self.article_states: Tensor = nn.Buffer(torch.zeros(schema.sizes[ARTICLE], width))
        self.members: Any = nn.ModuleList(
            Members(schema.sizes[kind], options.neighbours) for kind in self.first_steps
        )

    def forward(self, batch: Batch) -> Tensor:
        states = self.project(batch.features[ARTICLE])
        if self.training:
            found = self._along(self.meta_paths(batch), states)
            weights = self._weigh(found)
        else:
            found = self._along(self._paths_to_training(batch), torch.cat([states, self.article_states]))
            weights = self.path_weights
        logits: Any = sum(
            ops.read(weight * self.classify.weight, z) for weight, z in zip(weights, found, strict=True)
        )
        return (logits + self.classify.bias[:, None]).T

    @torch.no_grad()
    def freeze(self, train: LabelledGraph) -> None:
        """Semantic attention averages over the articles at hand, so the training graph's is kept."""
        batch = whole(train.graph, self.seed.device)
        self.article_states.copy_(self.project(batch.features[ARTICLE]))
        self.path_weights.copy_(self._weigh(self._along(self.meta_paths(batch), self.article_states)))
        samples = _samples(batch, self.schema, int(self.seed), self.options.neighbours)
        for members, (node_type, sample) in zip(self.members, samples, strict=True):
            members.articles[batch.known[node_type]] = torch.as_tensor(sample, device=batch.device)

    def meta_paths(self, batch: Batch) -> list[SparseMatrix]:
        """[articles, articles] for each meta-path, within the batch."""
        return _paths_within(batch, self.schema, int(self.seed), self.options.neighbours) or [batch.loops]

    def _paths_to_training(self, batch: Batch) -> list[SparseMatrix]:
        """[articles, the same articles and then the training graph's] for each meta-path."""
        size, paths = len(batch) + len(self.article_states), []
        for members, node_type in zip(self.members, self.first_steps, strict=True):
            reached = members.articles[batch.known[node_type]]
            reached = torch.where(reached == NOBODY, NOBODY, reached + len(batch))
            paths.append(_meta_path(batch.edges[node_type], reached.numpy(force=True), size))
        return paths or [SparseMatrix(scipy.sparse.eye_array(len(batch), size, format="csr"), batch.device)]

    def _along(self, paths: Sequence[SparseMatrix], states: Tensor) -> list[Tensor]:
        layers = zip(self.attend, paths, strict=True)
        return [attend(states, edges, slice(edges.shape[0])).relu() for attend, edges in layers]

    def _weigh(self, found: Sequence[Tensor]) -> Tensor:
        transform = self.semantic_transform
        keys = [(ops.read(transform.weight, z) + transform.bias[:, None]).tanh().mean(dim=1) for z in found]
        return (torch.stack(keys) * self.semantic_attention).sum(dim=1).softmax(dim=0)


class Members(nn.Module):
    """The training articles that each node leads to on one meta-path. The last row serves unseen nodes."""

    def __init__(self, nodes: int, most: int) -> None:
        super().__init__()
        self.articles: Tensor = nn.Buffer(torch.full((nodes + 1, most), NOBODY, dtype=torch.int32))


@once
def _samples(batch: Batch, schema: Schema, seed: int, most: int) -> list[tuple[str, np.ndarray]]:
    """For each meta-path, its first node type and the articles that each node of that type leads to."""
    rng = np.random.default_rng(seed)
    own = {kind: _sample(edges.to_scipy(), most, rng) for kind, edges in batch.edges.items()}
    samples = list(own.items())
    for sender, relation, receiver in schema.relations:
        reached = batch.node_edges[sender, relation, receiver].to_scipy() @ _onward(own[sender], len(batch))
        samples.append((receiver, _sample(reached.T, most, rng)))
    return samples


def _sample(matrix: scipy.sparse.sparray, most: int, rng: np.random.Generator) -> np.ndarray:
    """From [articles, nodes] to [nodes, most]: some of each node's articles, padded with `NOBODY`."""
    links = matrix.tocoo()
    order = np.lexsort((rng.random(links.nnz), links.col))
    nodes, articles = links.col[order], links.row[order]
    places = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    sample, kept = np.full((links.shape[1], most), NOBODY, np.int32), places < most
    sample[nodes[kept], places[kept]] = articles[kept]
    return sample


def _onward(sample: np.ndarray, size: int) -> scipy.sparse.csr_array:
    """A sample as a matrix: [nodes, size]."""
    real = sample != NOBODY
    offsets = np.concatenate([[0], real.sum(axis=1).cumsum()], dtype=np.int32)
    return scipy.sparse.csr_array(
        (np.ones(offsets[-1], np.float32), sample[real], offsets), (len(real), size)
    )


@once
def _paths_within(batch: Batch, schema: Schema, seed: int, most: int) -> list[SparseMatrix]:
    samples = _samples(batch, schema, seed, most)
    return [_meta_path(batch.edges[kind], sample, len(batch)) for kind, sample in samples]


def _meta_path(edges: SparseMatrix, reached: np.ndarray, size: int) -> SparseMatrix:
    """[articles, size]: each article itself, and those that its nodes reach. Only the pattern counts."""
    loops = scipy.sparse.eye_array(edges.shape[0], size, dtype=np.float32, format="csr")
    return SparseMatrix(edges.to_scipy() @ _onward(reached, size) + loops, edges.device)
