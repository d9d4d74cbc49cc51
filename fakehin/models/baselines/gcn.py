"""GCN: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks"."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from fakehin.config.options import Tune
from fakehin.models import ops
from fakehin.models.baselines.homogeneous import Receivers, TwoLayers
from fakehin.plugins import base

_BLOCK_ENTRIES = 2**17


class GCN(TwoLayers):
    """Two layers of graph convolution, blind to the types of nodes."""

    class Options(base.Options):
        width: Annotated[int, Field(ge=1, le=4096), Tune(16, 512, log=True)] = 512
        """The width of the hidden layer."""
        dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.5
        """Dropout of the hidden layer."""

    def messages(self, projected: list[Tensor], edges: Receivers, degrees: Tensor) -> Tensor:
        hidden = _convolve(torch.cat(projected), edges, degrees)
        return Readout.apply(hidden, self.hidden_bias, self.classify, self.options.dropout * self.training)

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return _convolve(messages, edges, degrees)


def _convolve(states: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
    scales = degrees.rsqrt()
    weights = scales[edges.span].index_select(0, edges.rows) * scales.index_select(0, edges.columns)
    return edges.weighted_product(weights, states)


class Readout(torch.autograd.Function):
    """`dropout(relu(hidden + bias)) @ matrix.T`, which overwrites `hidden` forwards and again backwards.

    At a width of 512 the time goes on memory, so it works on blocks of rows that fit the CPU's cache.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, bias: Tensor, matrix: Tensor, rate: float) -> Tensor:
        ctx.rows = max(_BLOCK_ENTRIES // len(bias) if hidden.is_cpu else len(hidden), 1)
        ctx.scale = 1 / (1 - rate)
        outputs = []
        for block in hidden.split(ctx.rows):
            block.copy_(ops.dropout(block.add_(bias).relu_(), rate))
            outputs.append(ops.read(matrix, block))
        ctx.save_for_backward(hidden, matrix)
        return torch.cat(outputs, dim=1).T.float()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, matrix = ctx.saved_tensors
        bias_grad, matrix_grad = torch.zeros_like(matrix[0]), torch.zeros_like(matrix)
        for block, block_grad in zip(hidden.split(ctx.rows), grad.split(ctx.rows), strict=True):
            matrix_grad.addmm_(block_grad.T, block)
            bias_grad += block.sign_().mul_((block_grad * ctx.scale) @ matrix).sum(dim=0)
        return hidden, bias_grad, matrix_grad, None
