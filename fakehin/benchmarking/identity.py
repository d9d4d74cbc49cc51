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
from fakehin.data.loading import Data
from fakehin.data.splits import Split
from fakehin.plugins import registry
from fakehin.plugins.base import Plugin


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def of_data(data: Data) -> str:
    """Wherever the file lies. Its other columns count, since a node type may read them."""
    records, found = data.records, hashlib.sha256()
    for table in (records.articles.select("id", "date"), records.columns):
        for part in table.iter_slices(50_000):
            found.update(part.write_csv().encode())
    return digest(records.fingerprint(), found.hexdigest(), repr(data.dataset.labels))


def of_split(split: Split) -> str:
    parts = (rows.astype(np.int64).tobytes() for rows in vars(split).values())
    return digest(*(hashlib.sha256(part).hexdigest() for part in parts))


def of_settings(config: Config) -> str:
    """A resolved config, the code of its plugins, and the files that their options name."""
    settings = config.model_dump(mode="json", exclude={"data", "split"})
    code = [[registry.origin(kind, name), _of_code(kind, name)] for kind, name in registry.used_by(config)]
    # Unlike Path's method, isfile takes any text for a name.
    files = [_of_file(text) for text in _texts(settings) if os.path.isfile(text)]  # noqa: PTH113
    return digest(settings, code, files)


def _of_code(kind: registry.Kind, name: str) -> list[str]:
    source, plugin = registry.find(kind, name), registry.load(kind, name)
    if not (source.distribution or source.file):
        return [_of_notebook_class(plugin)]
    modules = [sys.modules[cls.__module__] for cls in plugin.__mro__ if issubclass(cls, Plugin)]
    return [_of_file(module.__file__) for module in modules if module.__file__]


@cache
def _of_notebook_class(plugin: type) -> str:
    """It has no file to read, so it counts as unchanged for as long as it is the same object."""
    return uuid.uuid4().hex


def _of_file(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([inner for key, inner in value.items() if key != "name"])
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
