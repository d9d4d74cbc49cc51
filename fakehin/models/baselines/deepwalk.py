"""DeepWalk: Perozzi, Al-Rfou and Skiena, "DeepWalk: Online Learning of Social Representations"."""

from typing import Annotated

import numpy as np
import scipy.sparse
from pydantic import Field

from fakehin.config.options import Tune
from fakehin.models.baselines.embedding import NetworkEmbedding, random_walks, skip_gram


class DeepWalk(NetworkEmbedding):
    """DeepWalk: skip-gram on random walks through the graph, then logistic regression."""

    class Options(NetworkEmbedding.Options):
        walks: int = Field(10, ge=1, le=1000)
        """Walks from each node."""
        length: int = Field(30, ge=2, le=1000)
        """The nodes in one walk."""
        window: Annotated[int, Field(ge=1, le=100), Tune(2, 10)] = 5
        """The most steps between two nodes that count as a pair."""
        negatives: int = Field(1, ge=1, le=100)
        """Negative samples for each pair of nodes."""
        subsample: bool = True
        """Skip some visits to hubs, as word2vec does with common words."""

    def embed(self, adjacency: scipy.sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
        options, linked = self.options, np.flatnonzero(np.diff(adjacency.indptr))
        starts = np.concatenate([rng.permutation(linked) for _ in range(options.walks)])
        walks = random_walks(adjacency, starts, options.length, rng)
        settings = {"vector_size": options.width, "window": options.window, "negative": options.negatives}
        mean_share = 1 / len(linked)  # gensim thins out what is visited well above this
        return skip_gram(walks, adjacency.shape[0], rng, sample=mean_share * options.subsample, **settings)
