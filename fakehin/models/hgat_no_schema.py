from torch import Tensor

from fakehin.graph.batch import Batch
from fakehin.models.hgat import HGAT


class HGATNoSchema(HGAT):
    """HGAT without schema-level attention: the types that an article has all weigh the same."""

    def type_weights(self, batch: Batch, scores: Tensor) -> Tensor:
        return (batch.present / batch.present.sum(0))[:, None]
