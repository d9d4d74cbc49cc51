"""LINE: Tang and others, "LINE: Large-scale Information Network Embedding".

Its second order is skip-gram with negative sampling on the graph's edges. Its first order is the same, with
one vector for each node in place of two. A random walk that starts on an edge drawn by weight goes on drawing
edges by weight, so walks with a window of 1 are LINE's edge sampling.
"""

import math
from typing import Annotated

import numpy as np
import scipy.sparse
from pydantic import Field

from fakehin.config.options import Tune
from fakehin.models.baselines.embedding import NetworkEmbedding, link_drawer, random_walks, skip_gram

_STEPS = 20


class LINE(NetworkEmbedding):
    """LINE: embeddings of first- and second-order proximity side by side, then logistic regression."""

    class Options(NetworkEmbedding.Options):
        samples: Annotated[int, Field(ge=1, le=10_000), Tune(10, 200, log=True)] = 40
        """How often each link is drawn in each direction, on average."""
        negatives: int = Field(5, ge=1, le=100)
        """Negative samples for each link."""

    def embed(self, adjacency: scipy.sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
        options = self.options
        count = math.ceil(options.samples * adjacency.nnz / 2 / _STEPS)
        starts = adjacency.indices[link_drawer(adjacency, rng)(0, adjacency.nnz, count)]
        walks, nodes = random_walks(adjacency, starts, _STEPS + 1, rng), adjacency.shape[0]
        settings = {"window": 1, "negative": options.negatives, "sample": 0}
        first = skip_gram(walks, nodes, rng, tied=True, vector_size=options.width // 2, **settings)
        second = skip_gram(walks, nodes, rng, vector_size=options.width - options.width // 2, **settings)
        return np.hstack([first, second])
