"""Scoring articles on several devices. No row is padded or repeated, so the figures are one device's."""

from functools import partial
from typing import Any

import numpy as np
import torch
from lightning.fabric import Fabric

from fakehin.data.records import Records
from fakehin.inference.predictor import Predictor
from fakehin.plugins import registry
from fakehin.training import cluster, isolation


def probabilities(predictor: Predictor, records: Records, accelerator: str, devices: int) -> np.ndarray:
    found = torch.zeros(len(records), len(predictor.task.classes), dtype=torch.float64).share_memory_()
    with isolation.isolated():
        fabric = Fabric(**cluster.device_arguments(accelerator, devices))
        job = registry.with_plugins({"quiet": isolation.QUIET, "checkpoint": predictor.checkpoint})
        work = partial(_score_shard, job, records, found)
        sent = registry.classes_of(predictor.checkpoint.config)
        isolation.launch(partial(fabric.launch, work), fabric.strategy, sent)
    return found.numpy()


def _score_shard(job: dict[str, Any], records: Records, found: torch.Tensor, fabric: Fabric) -> None:
    predictor, own = Predictor(job["checkpoint"], "cpu"), torch.zeros_like(found)
    for member in predictor.members:
        member.to(fabric.device)
    rows = np.array_split(np.arange(len(records)), fabric.world_size)[fabric.global_rank]
    own[rows] = torch.from_numpy(predictor.probabilities(records.take(rows)))
    found.copy_(fabric.all_reduce(own, reduce_op="sum"))  # type: ignore[arg-type]
