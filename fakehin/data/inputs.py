"""The files that a command reads or that a checkpoint names, which nothing may write over."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pydantic

from fakehin.data.tables.description import describe, is_description
from fakehin.errors import UserError
from fakehin.plugins import registry


def files_read(*sources: Any) -> Iterator[Path]:
    """The plugin files that are loaded, and every file or folder that the `sources` lead to.

    A source is a path, a config, a `Choice` or plain settings. Any text in it that names a file counts, so
    a plugin's own options do too. A YAML description leads to its tables, and a built-in to its folder.
    """
    yield from registry.loaded_files()
    for source in sources:
        yield from _named(source, "path")


def checkpoint_file(checkpoint: str | Path) -> Path:
    """A run's folder stands for its best checkpoint."""
    return Path(checkpoint, "best.ckpt") if os.path.isdir(checkpoint) else Path(checkpoint)  # noqa: PTH112


def _named(value: Any, key: str) -> Iterator[Path]:
    if isinstance(value, pydantic.BaseModel):
        value = dict(value)
    if isinstance(value, Mapping):
        for inner_key, inner in value.items():
            yield from _named(inner, inner_key)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _named(inner, key)
    elif key in ("name", "data") and value in registry.names("dataset"):
        with suppress(UserError):
            download = getattr(registry.load("dataset", value), "download", None)
            if download and (folder := download.find()):
                yield folder
    elif isinstance(value, str | Path):
        path = Path(os.path.expanduser(value))  # noqa: PTH111  # Path's own raises for a text such as "~x"
        # A column may happen to be called what a folder is.
        if key in ("path", "name") or path.is_absolute() or os.path.isfile(path):  # noqa: PTH113
            yield path
            if is_description(path):
                with suppress(UserError):  # it may be a config, and its reader will say what is wrong
                    yield from _named(describe(path), key)
