"""Faster linear layers on a CPU, where an encoder spends four fifths of its time in them.

torch gives float32 products to MKL. On some processors oneDNN is twice as fast, and on others no faster.
"""

import timeit
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

CLEAR_GAIN = 1.3
"""So that a machine makes the same choice every time."""


class OneDnnLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        plain = not inputs.is_cpu or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
        if plain or not onednn_is_faster():
            return super().forward(inputs)
        return _onednn(inputs, self.weight, self.bias)


def use_onednn(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = OneDnnLinear


@cache
def onednn_is_faster() -> bool:
    inputs, weight = torch.ones(512, 384), torch.ones(384, 384)

    def seconds(product: Callable[..., Tensor]) -> float:
        return min(timeit.repeat(lambda: product(inputs, weight, None), number=1, repeat=15))

    try:
        return seconds(nn.functional.linear) > CLEAR_GAIN * seconds(_onednn)
    except (AttributeError, RuntimeError):  # this torch has no such operator
        return False


def _onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The public way, `to_mkldnn`, loses the gain in copying."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
