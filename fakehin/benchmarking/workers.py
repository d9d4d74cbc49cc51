"""Sharing runs among processes. Each takes a whole fold, so that it featurizes it once."""

import gc
import io
import multiprocessing
import os
import pickle
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from fakehin import console
from fakehin.benchmarking.plan import Plan, RunSpec
from fakehin.benchmarking.store import Failure, Finished
from fakehin.config import Config
from fakehin.inference.trained_model import choose_device
from fakehin.plugins import registry
from fakehin.training import isolation
from fakehin.training.reading import ATTRIBUTES

MOST_BY_DEFAULT = 4
"""Each worker holds its own libraries, data and fold, which is about a gigabyte on LIAR."""
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
# Otherwise glibc hands large tensors back after each epoch, which costs GCN a quarter of its time.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_DIED = Failure("Its process died. If memory ran out, use fewer --workers.")

Result = Finished | Failure


def results_of(plan: Plan, specs: list[RunSpec]) -> Generator[tuple[RunSpec, Result], None, None]:
    """Each run with its result, as it comes."""
    folds: dict[str, deque[RunSpec]] = defaultdict(deque)
    for spec in specs:
        folds[spec.fold].append(spec)
    if (count := _count_workers(plan, specs)) > 1:
        yield from _in_workers(plan, deque(folds.values()), count)
        return
    from fakehin.benchmarking.runner import Runner

    runner = Runner(plan.threads, plan.data)
    for spec in chain(*folds.values()):
        yield spec, runner(spec)


def _count_workers(plan: Plan, specs: list[RunSpec]) -> int:
    """One on a GPU, and otherwise as many as the cores allow. Torch's count heeds OMP_NUM_THREADS."""
    configs = {id(spec.search): spec.config for spec in specs}.values()  # one for each model
    used = {plugin for config in configs for plugin in registry.used_by(config)}
    if any(
        not (source.file or source.distribution) for source in (registry.find(*plugin) for plugin in used)
    ):
        return 1  # a class from a notebook is known to this process alone
    on_gpu = any(_uses_gpu(member) for config in configs for member in config.members())
    by_default = 1 if on_gpu else min(torch.get_num_threads() // plan.threads, MOST_BY_DEFAULT)
    return max(1, min(plan.workers or by_default, len(specs)))


def _uses_gpu(config: Config) -> bool:
    """Only an encoder of texts may featurize on a GPU, and some models say that they have no use for one."""
    choices = [
        *(config.featurizer or ()),
        *(c for node in config.nodes.values() if node for c in node.featurizer or ()),
    ]
    featurizers = [registry.create("featurizer", choice) for choice in choices]
    encodes = any(each.kind != "sparse" and each.reads not in ATTRIBUTES for each in featurizers)
    on_cpu = registry.load("model", str(config.model.name)).cpu_only and not encodes
    return not on_cpu and choose_device(config.train.accelerator).type != "cpu"


class _Worker:
    """A process, the run that it is busy with, and the rest of that fold."""

    def __init__(self, plan: Plan, specs: deque[RunSpec]) -> None:
        context, threads = multiprocessing.get_context("spawn"), plan.threads
        self.specs, (self.pipe, theirs) = specs, context.Pipe()
        self.process = context.Process(target=_serve, args=[theirs, threads])
        with isolation.isolated(), isolation.without_main([]), theirs:
            os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)) | _KEEP_MEMORY)
            self.process.start()
            self._data = pickle.dumps(registry.with_plugins({"data": plan.data}))

    def begin(self, spec: RunSpec) -> None:
        self.spec = spec
        if self._data:  # not at the start, when it would hold up the next process
            self.pipe.send_bytes(self._data)
            self._data = b""
        self.pipe.send(spec)


def _in_workers(plan: Plan, unbegun: deque[deque[RunSpec]], count: int) -> Iterator[tuple[RunSpec, Result]]:
    workers, said = [_Worker(plan, deque()) for _ in range(count)], set()
    busy: dict[Any, _Worker] = {}

    def feed(worker: _Worker) -> None:
        if not worker.specs:
            # With no fold left to begin, help whoever has most of one to go.
            worker.specs = unbegun.popleft() if unbegun else max((other.specs for other in workers), key=len)
        if worker.specs:
            busy[worker.pipe] = worker
            with suppress(ConnectionError):  # reading its answer will say so
                worker.begin(worker.specs.popleft())

    try:
        for worker in workers:
            feed(worker)
        while busy:
            worker = busy.pop(wait(busy)[0])
            spec = worker.spec
            try:
                result, messages = worker.pipe.recv()
            except (EOFError, ConnectionError):
                result, messages = _DIED, ""
                workers.append(worker := _Worker(plan, worker.specs))
            feed(worker)
            if messages and messages not in said:
                said.add(messages)
                console.note(messages)
            yield spec, result
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()


def _serve(pipe: Connection, threads: int) -> None:
    """A worker's program. Messages go back with each result, since the terminal is the parent's."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends its workers
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    gc.disable()  # the imports make a million lasting objects, which every collection would walk
    from fakehin.benchmarking.runner import Runner

    gc.freeze()
    gc.enable()
    runner = Runner(threads, pipe.recv()["data"])
    while True:
        console.stderr.file = messages = io.StringIO()
        pipe.send((runner(pipe.recv()), messages.getvalue().strip()))


def _leave_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)
