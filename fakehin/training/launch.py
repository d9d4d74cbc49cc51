"""Whether torchrun or SLURM started this process as one of several, and which one it is."""

import os
from typing import NamedTuple


class Placement(NamedTuple):
    rank: int
    ranks: int
    local_rank: int


def placement() -> Placement | None:
    environment = os.environ
    for names in (
        ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
    ):
        if all(name in environment for name in names):
            found = Placement(*(int(environment[name]) for name in names))
            interactive_shell = names[0] != "RANK" and "SLURM_PTY_PORT" in environment
            return found if found.ranks > 1 and not interactive_shell else None
    return None


def is_follower() -> bool:
    """Whether another process does this run's reading, writing and printing."""
    found = placement()
    return found is not None and found.rank > 0
