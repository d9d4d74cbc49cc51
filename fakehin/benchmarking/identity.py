"""Digests of all that decides a run's result, so that only the very same run is ever reused."""

import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fakehin.config import Config
from fakehin.data.splits import Split
from fakehin.featurizers.encoder.source import EncoderSource
from fakehin.inference import fingerprint
from fakehin.plugins import registry
from fakehin.plugins.base import Plugin
from fakehin.training.experiment import Experiment


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def of_data(experiment: Experiment) -> str:
    """Wherever the file lies. Ids count too, since the stored predictions name them."""
    ids = fingerprint.digest(experiment.data.records.articles.select("id"))
    return digest(experiment.fingerprint, ids, repr(experiment.task))


def of_split(split: Split) -> str:
    parts = (rows.astype(np.int64).tobytes() for rows in vars(split).values())
    return digest(*(hashlib.sha256(part).hexdigest() for part in parts))


def of_settings(config: Config) -> str:
    """A resolved config, all the code that runs it, and the files and encoders that its options name."""
    settings = config.model_dump(mode="json", exclude={"data", "split"})
    code = [[registry.origin(kind, name), _of_code(kind, name)] for kind, name in registry.used_by(config)]
    return digest(settings, of_package("fakehin"), code, list(_of_inputs(settings)))


def _of_code(kind: registry.Kind, name: str) -> list[str]:
    source, plugin = registry.find(kind, name), registry.load(kind, name)
    if not (source.distribution or source.file):
        return [_of_notebook_class(plugin)]
    packages = {cls.__module__.partition(".")[0] for cls in plugin.__mro__ if issubclass(cls, Plugin)}
    return [of_package(package) for package in sorted(packages - {"fakehin"})]


def of_package(name: str) -> str:
    """A model's result depends on the modules beside it as much as on its own."""
    module = sys.modules[name]
    files = [
        file for folder in getattr(module, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))
    ]
    return digest(*map(_of_file, files or [Path(str(module.__file__))]))


@cache
def _of_notebook_class(plugin: type) -> str:
    """It has no file to read, so it counts as unchanged for as long as it is the same object."""
    return uuid.uuid4().hex


def _of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_inputs(value: Any) -> Iterator[str]:
    if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113, as Path's method refuses some texts
        yield _of_file(Path(value))
    elif isinstance(value, dict):
        if {"encoder", "revision"} <= value.keys():
            yield EncoderSource.find(value["encoder"], value["revision"]).revision
        yield from _of_inputs([inner for key, inner in value.items() if key != "name"])
    elif isinstance(value, list):
        for inner in value:
            yield from _of_inputs(inner)
