"""The LightningDataModule: each rank's share of each batch, built once where that pays."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from lightning.pytorch import LightningDataModule

from fakehin.config import Config
from fakehin.graph.batch import Batch, Targets
from fakehin.graph.hin import LabelledGraph
from fakehin.training.progress import Progress
from fakehin.training.team import Seat

REUSED_FROM = 1024
"""Batches this large keep their articles from epoch to epoch. Smaller ones are drawn afresh."""


class Share:
    """One rank's part of a batch. Opaque to Lightning, which would otherwise walk through its tensors.

    `count` of its articles are this rank's to score.
    """

    def __init__(self, batch: Batch, targets: Targets, count: int, device: torch.device) -> None:
        self.batch, self.targets, self.count = batch.to(device), targets.to(device), count


class Batches:
    """An epoch's batches. Given `progress`, they are shuffled and start from where it stands.

    There is no `__len__`: Lightning would remember that of a resumed, shorter epoch.
    """

    def __init__(
        self, part: LabelledGraph, config: Config, seat: Seat, progress: Progress | None = None
    ) -> None:
        self._part, self._seed, self._seat, self._progress = part, config.seed, seat, progress
        size = config.train.batch_size or part.graph.batch_size()
        self.count = math.ceil(len(part) / size)
        self._reused = self.count == 1 or size >= REUSED_FROM
        self._size = size
        self._built: dict[int, Share] = {}

    def __iter__(self) -> Iterator[Share]:
        epoch, start = (self._progress.epoch, self._progress.batch) if self._progress else (0, 0)
        self._order = self._shuffled(self.count, epoch).tolist()
        rows = None
        for index in self._order[start:]:
            share = self._built.get(index)
            if share is None:
                rows = self._shuffled(len(self._part), 0 if self._reused else epoch) if rows is None else rows
                share = self._build(np.sort(rows[index * self._size : (index + 1) * self._size]))
                if self._reused:
                    self._built[index] = share
            yield share

    def rows_in_step(self, position: int, accumulate: int) -> int:
        """How many articles, on all ranks, share an optimizer step with this epoch's batch at `position`."""
        first = position - position % accumulate
        sizes = (len(self._part) - index * self._size for index in self._order[first : first + accumulate])
        return sum(min(size, self._size) for size in sizes)

    def _shuffled(self, count: int, epoch: int) -> np.ndarray:
        if self._progress is None or count == 1:
            return np.arange(count)
        return np.random.default_rng([self._seed, epoch, count]).permutation(count)

    def _build(self, rows: np.ndarray) -> Share:
        graph, targets = self._part.graph, self._part.targets
        own = rows[self._seat.rank :: self._seat.ranks]
        if len(own) == len(graph):
            return Share(graph.batch(), targets, len(own), self._seat.device)
        taken = own if len(own) else rows[:1]  # a rank with no rows must still join in, with no weight
        return Share(graph.batch(taken), targets.take(torch.from_numpy(taken)), len(own), self._seat.device)


class NewsDataModule(LightningDataModule):
    def __init__(
        self, train: LabelledGraph, val: LabelledGraph | None, config: Config, seat: Seat, progress: Progress
    ) -> None:
        super().__init__()
        self.train, self.val = train, val
        self.train_batches = Batches(train, config, seat, progress)
        self.val_batches: Iterable[Share] = [] if val is None else Batches(val, config, seat)

    def train_dataloader(self) -> Batches:
        return self.train_batches
