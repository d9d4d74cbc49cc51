"""Running Lightning from a library. A Trainer takes its process for its own, so this hands it back."""

import logging
import multiprocessing
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import torch
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from fakehin import console, errors
from fakehin.errors import RunError, UserError
from fakehin.plugins.registry import OnUnpickling

LOST = "A process of this run has died. What was saved is whole: carry on with --resume."
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LOGS = ("lightning.pytorch", "lightning.fabric", "torch.multiprocessing.spawn")
# Advice on choices that fakehin has made, and that its user cannot act on.
_ADVICE = (
    r"GPU available but not used|The `srun` command is available|The number of training batches"
    r"|Experiment logs directory .* exists|`isinstance\(treespec, LeafSpec\)`"
)


def quieten() -> None:
    """Leave out Lightning's running commentary. Its warnings stay."""
    for name, level in zip(_LOGS, (logging.WARNING, logging.WARNING, logging.ERROR), strict=True):
        logging.getLogger(name).setLevel(level)
    warnings.filterwarnings("ignore", _ADVICE)


QUIET = OnUnpickling(quieten)
"""Send this along to quieten a spawned process too."""


@contextmanager
def isolated() -> Iterator[None]:
    """Put back the environment, torch's switches, log levels and signal handlers."""
    with ExitStack() as undo, warnings.catch_warnings():
        for log in map(logging.getLogger, _LOGS):
            undo.callback(log.setLevel, log.level)
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        undo.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        filling = torch.utils.deterministic.fill_uninitialized_memory  # type: ignore[attr-defined]
        undo.callback(setattr, torch.utils.deterministic, "fill_uninitialized_memory", filling)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        quieten()
        yield


def launch(work: Callable[[], Any], strategy: Any, sent: list[type], advice: str = "") -> None:
    """Call a Trainer or a Fabric, and raise what ended it, in this process or in one that it spawned.

    `sent` are the classes that those processes need. A signal ends up with the handler that it
    would have met, once the run has saved, so Ctrl-C raises KeyboardInterrupt.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if in_main_thread}
    heard: list[int] = []
    others = set(multiprocessing.active_children())

    def pass_on(number: int, frame: object) -> None:
        heard.append(number)
        for process in set(multiprocessing.active_children()) - others:
            process.kill() if heard[1:] else process.terminate()

    try:
        with ExitStack() as undo:
            for number, handler in handlers.items():
                undo.callback(signal.signal, number, handler or signal.SIG_DFL)
            if spawns(strategy):
                undo.enter_context(without_main(sent))
                for number in handlers:
                    signal.signal(number, pass_on)
            work()
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # which Lightning turns into an exit
            raise stop.__context__ from None
        if stop.code not in [128 + number for number in _SIGNALS]:
            raise
        heard.append(int(stop.code or 0) - 128)
    except (ProcessExitedException, ProcessRaisedException, RuntimeError) as error:
        if not heard:
            raise _cause(error) from error
    if heard:
        if advice:
            console.note(advice)
        signal.raise_signal(heard[0])
        raise RunError(f"Stopped by {signal.Signals(heard[0]).name}.")


@contextmanager
def without_main(sent: list[type]) -> Iterator[None]:
    """A spawned process first runs its parent's script again. Spare it that, unless it needs the script."""
    main = sys.modules["__main__"]
    if not (needed := [cls.__name__ for cls in sent if cls.__module__ == "__main__"]):
        sys.modules["__main__"] = ModuleType("__main__")
    elif not hasattr(main, "__file__"):
        raise UserError(
            f"Other processes cannot see {needed[0]}, from a notebook. Put it in a file, or use one device."
        )
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def spawns(strategy: Any) -> bool:
    return "MultiProcessing" in type(strategy.launcher).__name__


def _cause(error: Exception) -> Exception:
    """All that comes back from another process is its traceback."""
    if ours := re.search(r"(?ms)^fakehin\.errors\.(\w+): (.*)", str(error)):
        return getattr(errors, ours[1])(ours[2].strip())
    lost = isinstance(error, ProcessExitedException | torch.distributed.DistError) or "gloo/" in str(error)
    return RunError(LOST) if lost else error


def _restore_environment(before: dict[str, str]) -> None:
    if "LOCAL_RANK" in os.environ.keys() - before.keys():
        return  # `strategy="ddp"` has made this process one of several for good
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})
