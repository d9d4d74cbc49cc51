"""Faster linear layers on a CPU, where an encoder spends four fifths of its time in them."""

import torch
from torch import Tensor, nn


class OneDnnLinear(nn.Linear):
    """torch gives float32 products to MKL, which on AMD's processors has half the speed of oneDNN."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(inputs)
        if torch.is_grad_enabled():
            return super().forward(inputs.to_mkldnn()).to_dense()
        # This one copies nothing, but has no gradient.
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def use_onednn(network: nn.Module) -> None:
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        for module in network.modules():
            if type(module) is nn.Linear:
                module.__class__ = OneDnnLinear
