"""Which of Lightning's launchers and cluster environments a run takes. Lightning is imported late."""

import os
import sys
from typing import Any

from fakehin.errors import UserError


def is_launched() -> bool:
    """Whether torchrun or srun started this process as one of several. A batch script or a shell is alone."""
    if "RANK" in os.environ:
        return _number("WORLD_SIZE") > 1
    return _number("SLURM_STEP_NUM_TASKS") > 1 and "SLURM_PTY_PORT" not in os.environ


def is_global_zero() -> bool:
    """Whether this is the process that owns the run's folder and its output."""
    if is_launched():
        return _number("RANK", "SLURM_PROCID") == 0
    return _number("LOCAL_RANK") == _number("NODE_RANK") == 0


def device_arguments(accelerator: str, devices: int) -> dict[str, Any]:
    """For a Trainer or a Fabric. It sets environment variables, so call it within `isolated`."""
    import torch
    from lightning.pytorch.plugins import environments

    from fakehin.inference.trained_model import choose_device

    kind, ranks = choose_device(accelerator).type, devices
    environment: Any = environments.LightningEnvironment()
    if is_launched() and "RANK" in os.environ:
        environment = environments.TorchElasticEnvironment()
        ranks, devices = _number("WORLD_SIZE"), _number("LOCAL_WORLD_SIZE", "WORLD_SIZE")
    elif is_launched():
        ranks, devices = _describe_slurm_step(shared_gpus=kind == "cuda" and torch.cuda.device_count() > 1)
        environment = environments.SLURMEnvironment(auto_requeue=False)
    elif devices > (most := max(os.cpu_count() or 1, 8)) and kind == "cpu":
        raise UserError(f"--devices {devices} is more than this machine can use. Ask for {most} at most.")
    elif devices > 1 and sys.platform == "linux":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # one machine's ranks talk within that machine
    choose_device(accelerator, devices - 1)
    strategy = "auto" if ranks == 1 else "ddp" if is_launched() else "ddp_spawn"
    placement = {"devices": devices, "num_nodes": ranks // devices, "plugins": [environment]}
    return {"accelerator": kind, "strategy": strategy, **placement}


def _describe_slurm_step(shared_gpus: bool) -> tuple[int, int]:
    """Lightning wants --ntasks-per-node, which `srun -n` does not set. Gives all tasks, and a node's."""
    tasks, nodes = _number("SLURM_STEP_NUM_TASKS"), _number("SLURM_STEP_NUM_NODES", "SLURM_NNODES") or 1
    if not shared_gpus:  # each task has just its own device, so it may as well be a node
        nodes = tasks
        os.environ.update(SLURM_LOCALID="0", SLURM_NODEID=os.environ["SLURM_PROCID"])
    if tasks % nodes:
        raise UserError(f"{tasks} tasks do not share {nodes} machines evenly. Use --ntasks-per-node.")
    os.environ.update(
        SLURM_NTASKS=str(tasks), SLURM_NNODES=str(nodes), SLURM_NTASKS_PER_NODE=str(tasks // nodes)
    )
    return tasks, tasks // nodes


def _number(*names: str) -> int:
    return next((int(os.environ[name]) for name in names if os.environ.get(name)), 0)
