"""Sharing orders among processes. Each takes a whole fold, so that it featurizes it once."""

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

from fakehin import console, registry
from fakehin.benchmarking.plan import Order, Plan
from fakehin.benchmarking.store import Failure, Finished
from fakehin.member import choose_device

if TYPE_CHECKING:
    from fakehin.benchmarking.runner import Runner

MOST_BY_DEFAULT = 4
"""Each worker holds its own libraries, data and fold, which is about a gigabyte on LIAR."""
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


# Otherwise glibc hands large tensors back after each epoch, which costs GCN a quarter of its time.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_DIED = Failure("Its process died. If memory ran out, use fewer --workers.")

Result = Finished | Failure


def count_workers(plan: Plan, orders: list[Order]) -> int:
    """One on a GPU, and otherwise as many as the cores allow. Torch's count heeds OMP_NUM_THREADS."""
    if any(source.file is None and not source.distribution for source in _sources(plan, orders)):
        return 1  # a class from a notebook is known to this process alone
    on_gpu = any(choose_device(order.config.train.accelerator).type != "cpu" for order in orders)
    by_default = 1 if on_gpu else min(torch.get_num_threads() // plan.suite.threads, MOST_BY_DEFAULT)
    return max(1, min(plan.suite.workers or by_default, len(orders)))


def _sources(plan: Plan, orders: list[Order]) -> list[registry.Source]:
    configs = {id(order.search): order.config for order in orders}.values()  # one for each model
    used = {plugin for config in configs for plugin in config.plugins()}
    used |= {("dataset", str(data.choice.name)) for data in plan.data.values()}
    return [registry.find(kind, name) for kind, name in used]


def carry_out(
    plan: Plan, folds: list[list[Order]], workers: int
) -> Generator[tuple[Order, Result], None, None]:
    """Each order with its result, as it comes."""
    if workers > 1:
        yield from _in_workers(folds, [_Worker(plan.suite.threads) for _ in range(workers)])
        return
    from fakehin.benchmarking.runner import Runner

    runner = Runner(plan.suite.threads, plan.data)
    for orders in folds:
        for order in orders:
            yield order, runner(order)


class _Worker:
    """A process, and the rest of the fold that it is working through."""

    def __init__(self, threads: int) -> None:
        self.threads, self.orders = threads, deque[Order]()
        self.start()

    def start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor  # unlike Python's, it does not rerun __main__

        self.process = ProcessPoolExecutor(
            max_workers=1,
            initializer=_settle_in,
            initargs=(os.getpid(), registry.loaded_files()),
            env=dict.fromkeys(_THREAD_LIMITS, str(self.threads)) | _KEEP_MEMORY,
        )


def _in_workers(folds: list[list[Order]], workers: list[_Worker]) -> Iterator[tuple[Order, Result]]:
    unbegun, said = deque(folds), set()
    running: dict[Future, tuple[_Worker, Order]] = {}

    def feed(worker: _Worker) -> None:
        if not worker.orders:
            # With no fold left to begin, help whoever has most of one to go.
            longest = max((other.orders for other in workers), key=len)
            worker.orders = deque(unbegun.popleft()) if unbegun else longest
        if worker.orders:
            order = worker.orders.popleft()
            running[worker.process.submit(_work, order, worker.threads)] = worker, order

    try:
        for worker in workers:
            feed(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, order = running.pop(future)
                try:
                    result, messages = future.result()
                except BrokenExecutor:
                    result, messages = _DIED, ""
                    worker.start()
                feed(worker)
                if messages and messages not in said:
                    said.add(messages)
                    console.note(messages)
                yield order, result
    finally:
        for worker in workers:
            worker.process.shutdown(kill_workers=True)


def _settle_in(parent: int, plugin_files: list[Path]) -> None:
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


def _work(order: Order, threads: int) -> tuple[Result, str]:
    """Messages go back with the result, since the terminal is the parent's."""
    console.stderr.file = messages = io.StringIO()
    return _own_runner(threads)(order), messages.getvalue().strip()
