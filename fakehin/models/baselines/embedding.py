"""What DeepWalk and LINE share: random walks, gensim's skip-gram, and logistic regression on the result."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import scipy.sparse
import torch
from pydantic import Field
from torch import Tensor, nn

from fakehin.config.options import Tune
from fakehin.errors import require
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph, Matrix
from fakehin.graph.schema import Schema
from fakehin.models.baselines.shallow import Shallow
from fakehin.models.inductive import averaging, draw_seed, known_links, node_links, table_size


class NetworkEmbedding(Shallow):
    """Embeds the training graph, whatever its nodes' types, and reads no text.

    A new article has no embedding, so every article is represented by the mean of its known nodes'.
    """

    featurized = "none"
    reads = ("links", "weights", "node_links")
    needs_links = True
    usual_c = 3.0

    class Options(Shallow.Options):
        width: Annotated[int, Field(ge=2, le=4096), Tune(16, 256, log=True)] = 128
        """The width of a node's embedding."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.embeddings: Tensor = nn.Buffer(torch.zeros(table_size(schema), self.options.width))

    def embed(self, adjacency: scipy.sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
        """[nodes, width] for a symmetric adjacency matrix."""
        raise NotImplementedError

    def fit(self, train: LabelledGraph, val: LabelledGraph | None) -> None:
        batch = train.graph.batch()
        links = known_links(batch, self.schema)
        if links.nnz:
            adjacency = scipy.sparse.block_array([[None, links], [links.T, node_links(batch)]], format="csr")
            vectors = self.embed(adjacency, np.random.default_rng(draw_seed()))
            self.embeddings.copy_(torch.from_numpy(vectors[len(train) :]))
        super().fit(train, val)

    def inputs(self, batch: Batch) -> Matrix:
        return averaging(known_links(batch, self.schema)) @ self.embeddings.numpy(force=True)


def random_walks(
    adjacency: scipy.sparse.csr_array, starts: np.ndarray, length: int, rng: np.random.Generator
) -> np.ndarray:
    """[starts, length] nodes. All the walks take each step together."""
    steps, offsets, draw = [starts], adjacency.indptr, link_drawer(adjacency, rng)
    for _ in range(length - 1):
        steps.append(adjacency.indices[draw(offsets[steps[-1]], offsets[steps[-1] + 1])])
    return np.stack(steps, axis=1, dtype=np.int32)


def link_drawer(adjacency: scipy.sparse.csr_array, rng: np.random.Generator) -> Callable[..., np.ndarray]:
    """Like `rng.integers` for the positions of entries, but each is as likely as its weight."""
    if (adjacency.data == 1).all():
        return rng.integers
    bounds = np.append(0, adjacency.data.cumsum(dtype=np.float64))

    def draw(low: Any, high: Any, size: int | None = None) -> np.ndarray:
        points = rng.uniform(bounds[low], bounds[high], size)
        return np.minimum(bounds.searchsorted(points, "right"), high) - 1

    return draw


def skip_gram(
    walks: np.ndarray, nodes: int, rng: np.random.Generator, *, tied: bool = False, **settings: Any
) -> np.ndarray:
    """A unit vector for each node, or zero if no walk visits it. If `tied`, it is its context vector too."""
    seed = int(rng.integers(2**31))
    model = require("gensim.models", "baselines").Word2Vec(  # repeatable only with one worker
        sg=1, min_count=1, workers=1, seed=seed, **settings
    )
    visited, visits = np.unique(walks, return_counts=True)
    model.build_vocab_from_freq(dict(zip(visited.tolist(), visits.tolist(), strict=True)))
    if tied:
        model.syn1neg = model.wv.vectors
    model.train(_Sentences(walks), total_examples=len(walks), epochs=1)
    vectors = np.zeros((nodes, model.vector_size), np.float32)
    vectors[model.wv.index_to_key] = model.wv.get_normed_vectors()
    return vectors


class _Sentences:
    """Walks as lists, one at a time. gensim refuses a generator."""

    def __init__(self, walks: np.ndarray) -> None:
        self.walks = walks

    def __iter__(self) -> Any:
        return map(np.ndarray.tolist, self.walks)
