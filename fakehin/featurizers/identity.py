from collections.abc import Sequence

import numpy as np
import scipy.sparse

from fakehin.featurizers.base import Featurizer
from fakehin.graph.index import positions
from fakehin.plugins.base import State


class Identity(Featurizer):
    """One feature for each node that training saw. An unseen node has none."""

    kind = "sparse"
    reads = "keys"

    def fit(self, texts: Sequence[str]) -> None:
        self.load_state({"keys": sorted(set(texts))})

    def transform(self, texts: Sequence[str]) -> scipy.sparse.csr_array:
        columns = positions(self._column, texts).astype(np.int32)
        seen = columns >= 0
        offsets = np.concatenate([[0], seen.cumsum()], dtype=np.int32)
        entries = (np.ones(offsets[-1], np.float32), columns[seen], offsets)
        return scipy.sparse.csr_array(entries, shape=(len(texts), self.dim))

    def state(self) -> State:
        return {"keys": list(self._column)}

    def load_state(self, state: State) -> None:
        self._column = {key: column for column, key in enumerate(state["keys"])}
        self.dim = len(self._column)
