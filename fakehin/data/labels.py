"""A dataset's labels, and the classes that a task makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl

from fakehin.errors import UserError, listing

TaskName = Literal["binary", "multiclass"]
FAKE, REAL = "fake", "real"


@dataclass(frozen=True)
class Labels:
    """A dataset's labels, and which of them are known to mean fake or real.

    If `ordered`, the names are a scale from the least true to the most.
    """

    names: tuple[str, ...]
    fake: tuple[str, ...] = ()
    real: tuple[str, ...] = ()
    ordered: bool = False

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> "Labels":
        """From `asdict`'s result, whose tuples JSON has turned into lists."""
        return cls(tuple(saved["names"]), tuple(saved["fake"]), tuple(saved["real"]), saved["ordered"])

    def codes(self, labels: pl.Series) -> np.ndarray:
        """Each label's position in `names`."""
        codes = labels.cast(pl.Enum(self.names), strict=False)
        if codes.null_count():
            strangers = labels.filter(codes.is_null()).unique().sort()
            raise UserError(f"Unknown labels: {listing(strangers)}. Those known are {listing(self.names)}.")
        return codes.to_physical().to_numpy().astype(np.int64)


FAKE_OR_REAL = Labels((FAKE, REAL), fake=(FAKE,), real=(REAL,), ordered=True)
_SCALE = ("pants-fire", "false", "mostly-false", "half-true", "mostly-true", "true")
POLITIFACT_SCALE = Labels(_SCALE, fake=_SCALE[:3], real=_SCALE[3:], ordered=True)


@dataclass(frozen=True)
class Task:
    """What a model is asked. The binary classes are fake, which is the positive one, and real."""

    name: TaskName
    labels: Labels
    threshold: float | None = field(default=None, compare=False)
    """The least `p_fake` that is called fake. Without one, the likeliest class is the answer."""

    @classmethod
    def choose(cls, name: TaskName | None, labels: Labels) -> "Task":
        """The task that was asked for, or the natural one, if the labels can support it."""
        names = labels.names
        if len(names) < 2:
            raise UserError(
                f"Training needs at least two labels, and the data has {listing(names) or 'none'}."
            )
        if name == "multiclass" and labels.fake and len(names) == 2:
            raise UserError(f"The data has only two labels ({listing(names)}). Use --task binary.")
        task = cls(name or ("binary" if len(names) == 2 else "multiclass"), labels)
        if task.name == "binary":
            left_over = [label for label in names if label not in labels.fake + labels.real]
            if left_over:
                raise UserError(
                    f"A binary task must know which labels mean fake, and these are left over: "
                    f"{listing(left_over)}. Assign each with --fake-label, --real-label or --ignore-label."
                )
            if not labels.fake or not labels.real:
                side = FAKE if labels.fake else REAL
                raise UserError(
                    f"Every label ({listing(names)}) means {side}. A binary task needs both sides."
                )
        return task

    @property
    def classes(self) -> tuple[str, ...]:
        return (FAKE, REAL) if self.name == "binary" else self.labels.names

    @property
    def fake_classes(self) -> list[int]:
        """The classes whose probabilities add up to the probability of fake."""
        fake = (FAKE,) if self.name == "binary" else self.labels.fake
        return [index for index, name in enumerate(self.classes) if name in fake]

    @property
    def class_of_label(self) -> np.ndarray:
        if self.name == "binary":
            return np.array([int(label not in self.labels.fake) for label in self.labels.names])
        return np.arange(len(self.labels.names))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class that each article is given."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return (probabilities[:, 0] < self.threshold).astype(np.int64)

    def targets(self, labels: pl.Series) -> np.ndarray:
        """The class of each label. A binary task also takes the names of its two classes."""
        if self.name == "binary" and not {FAKE, REAL} & set(self.labels.names):
            labels = labels.replace({FAKE: self.labels.fake[0], REAL: self.labels.real[0]})
        return self.class_of_label[self.labels.codes(labels)]
