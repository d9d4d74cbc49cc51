"""DDP waits for a gradient of every parameter, and a batch may leave some unused.

`find_unused_parameters` would see to that, but a user's own strategy need not have it.
"""

from typing import Any

import torch
from lightning.pytorch.strategies import Strategy
from torch import Tensor


class UnusedParameters:
    def __init__(self, module: torch.nn.Module) -> None:
        self._parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        self._used: set[Tensor] = set()

    def touch(self, loss: Tensor) -> Tensor:
        """The same loss, from which every parameter gets a gradient."""
        used, seen = set(), set()
        waiting: list[Any] = [loss.grad_fn]
        while waiting:
            if (node := waiting.pop()) is not None and node not in seen:
                seen.add(node)
                used.add(getattr(node, "variable", None))
                waiting += [earlier for earlier, _ in node.next_functions]
        self._used |= used  # type: ignore[arg-type]
        return loss + 0 * sum(parameter.sum() for parameter in self._parameters if parameter not in used)

    def drop_gradients(self, strategy: Strategy) -> None:
        """As on one device, the optimizer passes over what no rank has used since the last step."""
        own = torch.tensor(
            [float(each in self._used) for each in self._parameters], device=strategy.root_device
        )
        for parameter, uses in zip(
            self._parameters, strategy.reduce(own, reduce_op="sum").tolist(), strict=True
        ):
            parameter.grad = parameter.grad if uses else None
        self._used.clear()
