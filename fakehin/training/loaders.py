"""What the data loaders yield: each rank's shard of each batch, built once where that pays."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Trainer

from fakehin.graph.batch import Batch, Targets
from fakehin.graph.hin import LabelledGraph

REUSED_FROM = 1024
"""Batches this large keep their articles from epoch to epoch. Smaller ones are drawn afresh."""


class Shard:
    """One rank's part of a batch. `rows` are the positions of its articles in their graph.

    Every rank must take every step, so one with no `rows` gets an article that counts for nothing.
    """

    def __init__(self, batch: Batch, targets: Targets, rows: np.ndarray, resident: bool = False) -> None:
        self.batch, self.targets, self.rows = batch, targets, rows
        self._copies: dict[torch.device, Shard] | None = {} if resident else None

    def to(self, device: torch.device) -> "Shard":
        """Lightning calls this for each step. Only a graph's sole batch stays on the device."""
        if device == self.batch.device:
            return self
        copies = {} if self._copies is None else self._copies
        if device not in copies:
            copies[device] = Shard(self.batch.to(device), self.targets.to(device), self.rows)
        return copies[device]


class ShardLoader:
    """A graph's batches. With a `seed` they are shuffled, and follow the trainer's progress.

    `most` limits an epoch to so many articles.
    """

    def __init__(
        self,
        part: LabelledGraph,
        batch_size: int | None,
        trainer: Trainer | None,
        seed: int | None = None,
        most: int | None = None,
    ) -> None:
        self._part, self._trainer, self._seed = part, trainer, seed
        self._rank, self._ranks = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
        self._size = min(len(part), most or len(part))
        self.batch_size = batch_size or part.graph.batch_size()
        self._reused = len(self) == 1 or self.batch_size >= REUSED_FROM
        self._built: dict[int, Shard] = {}

    def __len__(self) -> int:
        return math.ceil(self._size / self.batch_size)

    def __iter__(self) -> Iterator[Shard]:
        epoch = start = 0
        if self._trainer and self._seed is not None:
            epoch = self._trainer.current_epoch
            start = (
                self._trainer.fit_loop.epoch_loop.batch_progress.current.ready
                if self._trainer.training
                else 0
            )
        self._order, rows = self._shuffled(len(self), epoch).tolist(), None
        for index in self._order[start:]:
            shard = self._built.get(index)
            if shard is None:
                rows = self._shuffled(len(self._part), 0 if self._reused else epoch) if rows is None else rows
                shard = self._build(np.sort(rows[index * self.batch_size : (index + 1) * self.batch_size]))
                if self._reused:
                    self._built[index] = shard
            yield shard

    def rows_in_step(self, position: int, accumulate: int) -> int:
        """How many articles, on all ranks, share an optimizer step with this epoch's batch at `position`."""
        first = position - position % accumulate
        starts = (index * self.batch_size for index in self._order[first : first + accumulate])
        return sum(min(self._size - start, self.batch_size) for start in starts)

    def state_dict(self) -> dict[str, Any]:
        """This tells Lightning that an epoch can be resumed. Its own progress is all the state there is."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass

    def _shuffled(self, count: int, epoch: int) -> np.ndarray:
        if self._seed is None or count == 1:
            return np.arange(count)
        return np.random.default_rng([self._seed, epoch, count]).permutation(count)

    def _build(self, rows: np.ndarray) -> Shard:
        graph, targets = self._part.graph, self._part.targets
        own = rows[self._rank :: self._ranks]
        taken = own if len(own) else rows[:1]
        batch = graph.batch(None if len(own) == len(graph) else taken)
        return Shard(batch, targets.take(torch.from_numpy(taken)), own, resident=len(self) == 1)
