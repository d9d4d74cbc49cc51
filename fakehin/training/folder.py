"""A run's folder, which no other run may write to."""

import itertools
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import polars as pl

from fakehin.errors import UserError
from fakehin.files import write_text
from fakehin.inference.checkpoint import Checkpoint
from fakehin.metric_names import METRICS

BEST, LAST, CONFIG, SCORES, LOG = "best.ckpt", "last.ckpt", "config.yaml", "metrics.json", "history.csv"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def check_unused(self) -> None:
        if self.path.is_file():
            raise UserError(f"{self.path} is a file. --out takes a folder.")
        if used := [name for name in (BEST, LAST, CONFIG, SCORES, LOG) if (self.path / name).exists()]:
            raise UserError(
                f"{self.path} already holds a run ({used[0]}). Choose another --out, or add --resume."
            )

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        write_text(self.path / SCORES, json.dumps(metrics, indent=2) + "\n")

    def write_progress(self, checkpoint: Checkpoint) -> None:
        """The config, and each epoch of each member so far."""
        write_text(self.path / CONFIG, checkpoint.config.to_yaml())
        rows = [
            {"member": number, **figures}
            for number, member in enumerate(checkpoint.earlier + checkpoint.members, start=1)
            for figures in member["member"]["history"]
        ]
        figures = ("train_loss", "val_loss", *(f"val_{name}" for name in METRICS))
        columns = {"member": int, "epoch": int} | dict.fromkeys(figures, float)
        write_text(self.path / LOG, pl.DataFrame(rows, schema=columns).write_csv(float_precision=6))


@contextmanager
def claim_folder(out: Path | None, label: str, resume: bool) -> Iterator[RunFolder]:
    """Lock `out`, or a new folder under runs/. One that is left empty is removed."""
    try:
        folder = RunFolder(out or _new_folder(label))
        folder.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder.path / ".lock", timeout=0)
        lock.acquire()
    except filelock.Timeout:
        raise UserError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise UserError(
            f"Cannot write to {out or 'runs/'}: {error.strerror}. Choose another --out."
        ) from None
    try:
        if not resume:
            folder.check_unused()
        for left_by_a_kill in folder.path.glob(".*.partial"):
            left_by_a_kill.unlink()
        yield folder
    finally:
        with suppress(PermissionError):  # Windows removes no open file, and filelock does it there on release
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
        if out is None and not any(folder.path.iterdir()):
            folder.path.rmdir()


def _new_folder(label: str) -> Path:
    stem = time.strftime("%Y%m%d-%H%M%S-") + re.sub(r"[^\w-]+", "-", label)
    Path("runs").mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir()
            break
        except FileExistsError:
            continue
    return path
