"""Whether gradient descent can train a module."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from fakehin.errors import listing
from fakehin.testing.trial import expect


def check_gradients(module: nn.Module, loss: Callable[[], Tensor]) -> None:
    """Every parameter that affects the loss gets a finite gradient. One that affects nothing may get none."""

    def seeded_loss() -> Tensor:
        torch.default_generator.manual_seed(0)
        return loss()

    parameters = {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}
    value = seeded_loss()
    expect(value.ndim == 0 and value.isfinite(), "The loss is not one finite number.")
    expect(value.requires_grad, "No gradient flows from the loss. Look for detach(), no_grad() or numpy.")
    found = torch.autograd.grad(value, list(parameters.values()), allow_unused=True)
    gradients = dict(zip(parameters, found, strict=True))
    wild = [
        name for name, got in gradients.items() if got is not None and not got.to_dense().isfinite().all()
    ]
    expect(not wild, f"The gradients of {listing(wild, 5)} hold NaN or infinity.")
    sparse = [name for name, got in gradients.items() if got is not None and got.is_sparse]
    expect(not sparse, f"The gradients of {listing(sparse, 5)} are sparse, and Adam needs dense ones.")

    cut_off = []
    with torch.no_grad():
        value = seeded_loss()
        for name in (name for name, got in gradients.items() if got is None):
            original = parameters[name].clone()
            parameters[name].add_(torch.randn_like(original))
            cut_off += [] if torch.allclose(seeded_loss(), value) else [name]
            parameters[name].copy_(original)
    expect(
        not cut_off,
        f"The loss depends on {listing(cut_off, 5)}, which no gradient reaches. Look for detach(), no_grad() "
        "or numpy, or set requires_grad to False.",
    )
