"""Carrying on with the run in a folder, if it is the same run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fakehin.config import Config
from fakehin.config.layers import Settings, read_yaml
from fakehin.errors import UserError, listing
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.fingerprint import ARTICLES
from fakehin.training.experiment import Experiment
from fakehin.training.folder import BEST, CONFIG, LAST

_FREE = {"patience", "accelerator", "devices", "logger"}


def latest(folder: Path) -> Checkpoint | None:
    return next((Checkpoint.load(folder / name) for name in (LAST, BEST) if (folder / name).exists()), None)


def settings_so_far(folder: Path, saved: Checkpoint | None) -> Settings:
    """A checkpoint's config comes first, since it has been migrated."""
    if saved:
        return saved.config.model_dump(mode="json")
    return read_yaml(folder / CONFIG) if (folder / CONFIG).exists() else {}


def same_run(experiment: Experiment, saved: Checkpoint, resumable: bool) -> Experiment:
    """The experiment, on the split that the run began with, which a later release may deal otherwise."""
    recorded = saved.provenance.split
    moved = experiment.config.split.kind == "official" and not np.array_equal(
        recorded.test, experiment.split.test
    )
    if saved.provenance.fingerprint.keys() == {ARTICLES} and not moved:  # it is of format 1
        experiment = replace(experiment, split=recorded)
    if changed := experiment.differences(saved):
        raise UserError(
            f"The data has changed since this run began ({listing(changed)}), so it cannot resume. "
            "Use a new --out."
        )
    # A schedule that decays is stretched over all the epochs, so their number is part of every step.
    free = _FREE | ({"max_epochs"} if saved.config.train.schedule == "constant" else set())
    if changed := _differences(saved.config, experiment.config, free):
        raise UserError(f"This run began with other settings: {listing(changed)}. Use a new --out.")
    if (
        not resumable
        and saved.metrics
        and _differences(saved.config, experiment.config, _FREE - {"patience"})
    ):
        raise UserError(f"This run has finished, and cannot train on without its {LAST}. Use a new --out.")
    return experiment


def _differences(before: Config, now: Config, free: set[str]) -> list[str]:
    """The data is known by its fingerprint, and not by its settings."""

    def flat(config: Config) -> dict[str, Any]:
        excluded: Any = {"data": True, "train": free, "ensemble": {"members"}}
        shared, *members = (
            each.model_dump(mode="json", exclude=excluded) for each in (config, *config.members())
        )
        return dict(_flat(shared | {"ensemble.members": members if config.ensemble.members else []}))

    old, new = flat(before), flat(now)
    return [
        f"{key} was {old.get(key)}, not {new.get(key)}" for key in old | new if old.get(key) != new.get(key)
    ]


def _flat(value: Any, key: str = "") -> list[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        return [(key.lstrip("."), value)]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for name, inner in items for pair in _flat(inner, f"{key}.{name}")]
