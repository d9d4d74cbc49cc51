"""Random numbers that follow from a run's seed, and leave the caller's as they were."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

CPU = torch.device("cpu")


def seed(device: torch.device, *position: int) -> None:
    """Seed from a position in training, so that a resumed run draws what an unbroken one would."""
    number = hash(position) % 2**32
    torch.default_generator.manual_seed(number)  # `torch.manual_seed` would reseed every other device too
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(number)


def remember(device: torch.device) -> Callable[[], None]:
    """A function that puts the generators back as they are now."""
    modules = [torch] if device.type == "cpu" else [torch, torch.get_device_module(device)]
    states = [module.get_rng_state() for module in modules]

    def restore() -> None:
        for module, state in zip(modules, states, strict=True):
            module.set_rng_state(state)

    return restore


@contextmanager
def seeded(*position: int, device: torch.device = CPU) -> Iterator[None]:
    restore = remember(device)
    try:
        seed(device, *position)
        yield
    finally:
        restore()
