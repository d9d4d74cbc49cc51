"""The stock Trainer that a config asks for, with the caller's own arguments over it."""

import os
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint as CheckpointCallback, ProgressBar
from lightning.pytorch.plugins import CheckpointIO, ClusterEnvironment, TorchCheckpointIO

from fakehin import console
from fakehin.config import Config
from fakehin.inference import storage
from fakehin.inference.migrations.progress import as_lightning_state
from fakehin.plugins import registry
from fakehin.training import cluster
from fakehin.training.callbacks import Bar, KeepBest, RunSoFar, Saver, StopOnSignal
from fakehin.training.folder import RunFolder
from fakehin.training.loggers import create_logger

_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"
"""Lightning sets this for determinism. torch no longer needs it, but parses it at each matrix product."""


class SafeCheckpointIO(TorchCheckpointIO):
    """Saves that are whole or absent, and loads that run no code and take any release's files."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        storage.write(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        contents = storage.read(Path(path))
        return contents | as_lightning_state(contents)


class TrainerFactory:
    """Makes a Trainer for each member of a run."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        self._callbacks, self._plugins = (
            _listed(self._given.pop(key, None)) for key in ("callbacks", "plugins")
        )
        self._first_states = [deepcopy(callback.state_dict()) for callback in self._callbacks]

    def create(
        self, config: Config, folder: RunFolder | None, so_far: RunSoFar, validates: bool, epochs_done: int
    ) -> Trainer:
        settings, model = config.train, registry.load("model", str(config.model.name))
        theirs = self._their_callbacks(validates, restart=bool(so_far.trained))
        has_bar = self._given.get("enable_progress_bar") or any(isinstance(c, ProgressBar) for c in theirs)
        best = KeepBest(settings)
        ours: list[Any] = [Saver(folder, best, so_far) if folder else StopOnSignal()]
        if not model.one_shot:
            ours += [best] * validates + [Bar(best)] * (console.shows_progress() and not has_bar)

        accelerator = "cpu" if model.cpu_only and not cluster.is_launched() else settings.accelerator
        arguments = cluster.device_arguments(accelerator, 1 if model.one_shot else settings.devices)
        if arguments["accelerator"] == "cuda":
            # With "warn", attention keeps its faster and irregular backward pass. A plugin may have no other.
            built_in = all(cls.__module__.startswith("fakehin.") for cls in registry.classes_of(config))
            arguments["deterministic"] = built_in or "warn"
        if settings.logger and folder and cluster.is_global_zero():
            arguments["logger"] = create_logger(settings.logger, folder.path, so_far.trained + 1)
        arguments |= {
            "logger": arguments.get("logger", False),
            "precision": "32-true" if model.one_shot else settings.precision,
            "max_epochs": 1 if model.one_shot else max(settings.max_epochs, epochs_done),
            "accumulate_grad_batches": settings.accumulate,
            "gradient_clip_val": settings.gradient_clip_val,
            "num_sanity_val_steps": 0,
            "limit_val_batches": None if validates else 0,
            "enable_checkpointing": any(isinstance(callback, CheckpointCallback) for callback in theirs),
            "enable_progress_bar": bool(has_bar),
            "enable_model_summary": False,
            "default_root_dir": folder and folder.path,
            "callbacks": [*theirs, *ours],
            "plugins": _overridden([*arguments["plugins"], SafeCheckpointIO()], self._plugins),
        }
        had_workspace = _WORKSPACE in os.environ
        trainer = Trainer(**arguments | self._given)
        if not had_workspace:
            os.environ.pop(_WORKSPACE, None)
        return trainer

    def _their_callbacks(self, validates: bool, restart: bool) -> list[Any]:
        if restart:  # one member's early stopping must not be the next one's
            for callback, state in zip(self._callbacks, self._first_states, strict=True):
                callback.load_state_dict(deepcopy(state))
        return [
            c for c in self._callbacks if validates or not str(getattr(c, "monitor", "")).startswith("val_")
        ]


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _overridden(ours: list[Any], theirs: list[Any]) -> list[Any]:
    """A Trainer takes one plugin of each kind."""
    kinds = [kind for kind in (CheckpointIO, ClusterEnvironment) if any(isinstance(p, kind) for p in theirs)]
    return [plugin for plugin in ours if not isinstance(plugin, tuple(kinds))] + theirs
