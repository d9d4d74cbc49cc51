"""Format 1 kept its own record of a run's progress. This is that record in Lightning's terms."""

from importlib.metadata import version
from typing import Any

import torch

from fakehin.inference import storage


def as_lightning_state(contents: dict[str, Any]) -> dict[str, Any]:
    """The keys that `Trainer.fit(ckpt_path=...)` would miss in a file's contents."""
    if not contents.get("resume"):
        return {}
    progress, member = contents["resume"]["progress"], storage.unpack(contents["members"][-1])
    settings, optimizer = member["member"]["config"]["train"], progress["optimizer"]
    epoch, batch = progress["epoch"], progress["batch"]
    step = max((int(state["step"]) for state in optimizer["state"].values()), default=0)

    def tracker(completed: int, running: bool = False) -> dict[str, int]:
        begun = completed + running
        return {"ready": begun, "started": begun, "processed": completed, "completed": completed}

    epochs, steps = tracker(epoch, running=batch > 0), {"ready": step, "completed": step}
    batches = {
        "total": tracker(step) | {"ready": step + 1},
        "current": tracker(batch),
        "is_last_batch": False,
    }
    none = {"ready": 0, "started": 0, "completed": 0}
    fit_loop = {
        "epoch_progress": {"total": epochs, "current": epochs},
        "epoch_loop.state_dict": {"_batches_that_stepped": step},
        "epoch_loop.batch_progress": batches,
        "epoch_loop.automatic_optimization.optim_progress": {
            "optimizer": {
                "step": {"total": steps, "current": steps},
                "zero_grad": {"total": none, "current": none},
            }
        },
    }
    best = {
        "wait_count": epoch - progress["best_epoch"],
        "stopped_epoch": 0,
        "best_score": torch.tensor(progress["best_score"] * (1 if settings["monitor"] == "loss" else -1)),
        "best_epoch": progress["best_epoch"],
        "weights": storage.pack(progress["best_weights"]),
    }
    return {
        "pytorch-lightning_version": version("lightning"),
        "loops": {"fit_loop": fit_loop},
        "optimizer_states": [optimizer],
        "lr_schedulers": [{"last_epoch": step, "lr_lambdas": []}],
        "MixedPrecision": progress["precision"],
        "callbacks": {"KeepBest": best},
        "epoch_loss": progress["loss_sum"],
    }
