"""GCN: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks"."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from fakehin import plugin
from fakehin.models import ops
from fakehin.models.homogeneous import Receivers, TwoLayers
from fakehin.plugin import Tune


class GCN(TwoLayers):
    """Two layers of graph convolution, blind to the types of nodes."""

    class Options(plugin.Options):
        width: Annotated[int, Field(ge=1, le=4096), Tune(16, 512, log=True)] = 512
        dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.5
        """Dropout of the hidden layer."""

    def messages(self, projected: list[Tensor], edges: Receivers, degrees: Tensor) -> Tensor:
        hidden = _convolve(torch.cat(projected), edges, degrees).add_(self.hidden_bias).relu_()
        return ops.read(self.classify, ops.dropout(hidden, self.options.dropout * self.training)).T

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return _convolve(messages, edges, degrees)


def _convolve(states: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
    scales = degrees.rsqrt()
    weights = scales[edges.span].index_select(0, edges.rows) * scales.index_select(0, edges.columns)
    return edges.weighted_product(weights, states)
