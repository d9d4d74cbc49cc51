"""Sharing specs among processes. Each takes a whole fold, so that it featurizes it once."""

import gc
import io
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from fakehin import console
from fakehin.benchmarking.plan import Plan, RunSpec
from fakehin.benchmarking.store import Failure, Finished
from fakehin.inference.trained_model import choose_device
from fakehin.plugins import registry

if TYPE_CHECKING:
    from fakehin.benchmarking.runner import Runner

MOST_BY_DEFAULT = 4
"""Each worker holds its own libraries, data and fold, which is about a gigabyte on LIAR."""
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


# Otherwise glibc hands large tensors back after each epoch, which costs GCN a quarter of its time.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_DIED = Failure("Its process died. If memory ran out, use fewer --workers.")

Result = Finished | Failure


def count_workers(plan: Plan, specs: list[RunSpec]) -> int:
    """One on a GPU, and otherwise as many as the cores allow. Torch's count heeds OMP_NUM_THREADS."""
    if any(source.file is None and not source.distribution for source in _sources(plan, specs)):
        return 1  # a class from a notebook is known to this process alone
    on_gpu = any(choose_device(spec.config.train.accelerator).type != "cpu" for spec in specs)
    by_default = 1 if on_gpu else min(torch.get_num_threads() // plan.benchmark.threads, MOST_BY_DEFAULT)
    return max(1, min(plan.benchmark.workers or by_default, len(specs)))


def _sources(plan: Plan, specs: list[RunSpec]) -> list[registry.PluginSource]:
    configs = {id(spec.search): spec.config for spec in specs}.values()  # one for each model
    used = {plugin for config in configs for plugin in registry.used_by(config)}
    used |= {("dataset", str(data.choice.name)) for data in plan.data.values()}
    return [registry.find(kind, name) for kind, name in used]


def carry_out(
    plan: Plan, folds: list[list[RunSpec]], workers: int
) -> Generator[tuple[RunSpec, Result], None, None]:
    """Each spec with its result, as it comes."""
    if workers > 1:
        yield from _in_workers(folds, [_Worker(plan.benchmark.threads) for _ in range(workers)])
        return
    from fakehin.benchmarking.runner import Runner

    runner = Runner(plan.benchmark.threads, plan.data)
    for specs in folds:
        for spec in specs:
            yield spec, runner(spec)


class _Worker:
    """A process, and the rest of the fold that it is working through."""

    def __init__(self, threads: int) -> None:
        self.threads, self.specs = threads, deque[RunSpec]()
        self.start()

    def start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor  # unlike Python's, it does not rerun __main__

        self.process = ProcessPoolExecutor(
            max_workers=1,
            initializer=_initialize,
            initargs=(os.getpid(), registry.loaded_files()),
            env=dict.fromkeys(_THREAD_LIMITS, str(self.threads)) | _KEEP_MEMORY,
        )


def _in_workers(folds: list[list[RunSpec]], workers: list[_Worker]) -> Iterator[tuple[RunSpec, Result]]:
    unbegun, said = deque(folds), set()
    running: dict[Future, tuple[_Worker, RunSpec]] = {}

    def feed(worker: _Worker) -> None:
        if not worker.specs:
            # With no fold left to begin, help whoever has most of one to go.
            longest = max((other.specs for other in workers), key=len)
            worker.specs = deque(unbegun.popleft()) if unbegun else longest
        if worker.specs:
            spec = worker.specs.popleft()
            running[worker.process.submit(_work, spec, worker.threads)] = worker, spec

    try:
        for worker in workers:
            feed(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, spec = running.pop(future)
                try:
                    result, messages = future.result()
                except BrokenExecutor:
                    result, messages = _DIED, ""
                    worker.start()
                feed(worker)
                if messages and messages not in said:
                    said.add(messages)
                    console.note(messages)
                yield spec, result
    finally:
        for worker in workers:
            worker.process.shutdown(kill_workers=True)


def _initialize(parent: int, plugin_files: list[Path]) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends its workers
    threading.Thread(target=leave_with_parent, daemon=True).start()
    for path in plugin_files:
        registry.load_file(path)


@cache
def _own_runner(threads: int) -> "Runner":
    gc.disable()  # the imports make a million lasting objects, which every collection would walk
    from fakehin.benchmarking.runner import Runner

    gc.freeze()
    gc.enable()
    return Runner(threads)


def _work(spec: RunSpec, threads: int) -> tuple[Result, str]:
    """Messages go back with the result, since the terminal is the parent's."""
    console.stderr.file = messages = io.StringIO()
    return _own_runner(threads)(spec), messages.getvalue().strip()
