"""What the checks of every kind of plugin share."""

import io
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np
import polars as pl
import torch

from fakehin import console
from fakehin.config import Config
from fakehin.config.layers import Settings, merge
from fakehin.data.arguments import read_settings
from fakehin.data.records import LINK_COLUMNS, LINK_VALUES
from fakehin.errors import UserError
from fakehin.inference import storage
from fakehin.plugins import registry
from fakehin.plugins.base import State

Outputs = Sequence[Any]
"""A plugin's output for each article."""


def expect(holds: object, otherwise: str) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(otherwise)


def expect_same(ours: Outputs, theirs: Outputs, otherwise: str) -> None:
    __tracebackhide__ = True
    expect(len(ours) == len(theirs) and all(map(same, ours, theirs)), otherwise)


def same(one: Any, other: Any) -> bool:
    """Whether they are equal, up to the rounding error of 32-bit floats."""
    if isinstance(one, tuple):
        return all(map(same, one, other))
    if isinstance(one, np.ndarray) and one.dtype.kind == "f":
        return one.shape == other.shape and np.allclose(one, other, rtol=1e-4, atol=1e-5, equal_nan=True)
    return np.array_equal(one, other) if isinstance(one, np.ndarray) else one == other


def has_link_columns(links: pl.DataFrame) -> bool:
    """Whether a table of links has every required column, and otherwise only the optional ones."""
    allowed = {**LINK_COLUMNS, **LINK_VALUES, "attributes": pl.Struct}
    return set(LINK_COLUMNS) <= set(links.columns) and all(
        allowed.get(name) == dtype for name, dtype in links.schema.items()
    )


def expect_picklable(part: object) -> None:
    try:
        pickle.dumps(part)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        expect(False, f"With --devices, each worker gets it by pickle, and that fails: {error}")


def stored(state: State) -> State:
    """The state as it comes back from a checkpoint."""
    file = io.BytesIO()
    torch.save(storage.pack(state), file)
    file.seek(0)
    return storage.unpack(torch.load(file, weights_only=True))


@dataclass(frozen=True)
class Check:
    """One check of one plugin. Calling it raises if the plugin fails."""

    name: str
    _trial: "Trial"
    _method: Callable[[], None]

    def __str__(self) -> str:
        return self.name

    def __call__(self) -> None:
        __tracebackhide__ = True
        with self._trial.running():
            self._trial.prepare()
            self._method()

    def problem(self) -> str | None:
        """Why the plugin fails, or None. Wrong settings raise a UserError, as they are not its fault."""
        prepared = False
        try:
            with self._trial.running():
                self._trial.prepare()
                prepared = True
                self._method()
        except Exception as error:
            if isinstance(error, UserError) and not prepared:
                raise
            return self._explain(error)
        return None

    def _explain(self, error: Exception) -> str:
        """An error in one line, with the last line of the plugin's own file that it passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error, UserError) or frames[-1].name == expect.__name__:
            return str(error)
        file = getattr(sys.modules.get(self._trial.plugin.__module__), "__file__", None)
        frame = ([frame for frame in frames if frame.filename == file] or frames)[-1]
        return f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"


class Trial:
    """One plugin with its settings. Each check is a method, and they share what is slow to make."""

    CHECKS: ClassVar[Mapping[str, str]] = {
        "shapes": "shapes",
        "gradients": "gradients",
        "repeatability": "repeatability",
        "save and load": "save_and_load",
        "batch independence": "batch_independence",
        "row order": "row_order",
        "held-out labels": "held_out_labels",
        "missing neighbours": "missing_neighbours",
        "unfamiliar schema": "unfamiliar_schema",
        "several devices": "several_devices",
    }

    def __init__(self, source: registry.PluginSource, settings: Mapping[str, Any]) -> None:
        self.source, self._given = source, settings
        self.plugin = registry.load(source.kind, source.name)
        self.warnings: list[str] = []

    def checks(self) -> list[Check]:
        """The checks that apply to this kind of plugin. A dataset or a node type has no gradients."""
        methods = {name: getattr(self, method, None) for name, method in self.CHECKS.items()}
        return [Check(name, self, method) for name, method in methods.items() if method]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leave the caller's registry, random numbers and standard output as they are."""
        with registry.borrowed(self.plugin), torch.random.fork_rng(devices=[]):
            with console.silenced(), redirect_stdout(sys.stderr):
                yield
            while self.warnings:
                console.warn(self.warnings.pop())

    def prepare(self) -> None:
        """Set up what every check needs, so that wrong settings fail before any check runs."""
        raise NotImplementedError

    @cached_property
    def folder(self) -> Path:
        self._scratch = TemporaryDirectory(prefix="fakehin-check-")  # deleted with this trial
        return Path(self._scratch.name)

    @cached_property
    def settings(self) -> Settings:
        """The config that chooses this plugin, with its sample options and then the user's settings."""
        section, own = self.source.section, self.plugin.Options.model_fields

        def placed(key: str) -> str:
            head = key.partition(".")[0]
            return key if head in Config.model_fields and head not in own else f"{section}.{key}"

        options = {"name": self.source.name, **self.plugin.sample_options(self.folder)}
        given = {placed(key): value for key, value in self._given.items()}
        return merge(read_settings({section: options}), read_settings(given))
