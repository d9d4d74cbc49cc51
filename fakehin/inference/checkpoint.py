"""What a checkpoint holds: all that `test`, `predict` and `--resume` need, in one file."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fakehin.config import Config
from fakehin.data.labels import Labels, Task
from fakehin.data.splits import Split
from fakehin.inference import storage
from fakehin.inference.archive import Archive
from fakehin.inference.migrations import migrate
from fakehin.plugins import registry
from fakehin.plugins.base import State

ModelState = dict[str, State]


@dataclass(frozen=True, eq=False)
class Provenance:
    """What a model was trained on.

    used_rows: `Records.row_digests` of the rows that trained or validated it.
    class_counts: of the training rows.
    """

    fingerprint: str
    split: Split
    used_rows: np.ndarray
    class_counts: list[int]
    dataset_state: State
    archive: Archive


@dataclass(frozen=True, eq=False)
class Resume:
    """Where training stood: `progress` is the last member's, and `earlier` are those before a refit."""

    progress: dict[str, Any]
    earlier: list[ModelState]


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """If `refitted`, the members learned from every labelled row, and `metrics` date from before that."""

    config: Config
    task: Task
    provenance: Provenance
    members: list[ModelState]
    metrics: dict[str, Any] | None = None
    refitted: bool = False
    resume: Resume | None = None

    def save(self, path: Path) -> None:
        source = self.provenance
        about = {
            "config": self.config.model_dump(mode="json"),
            "task": self.task.name,
            "labels": asdict(self.task.labels),
            "plugins": [registry.origin(kind, name) for kind, name in dict.fromkeys(self._plugins())],
            "fingerprint": source.fingerprint,
            "used_rows": source.used_rows,
            "class_counts": source.class_counts,
            "metrics": self.metrics,
            "refitted": self.refitted,
        }
        resume = self.resume and {"progress": self.resume.progress, "earlier": _pack(self.resume.earlier)}
        contents = {
            "about": storage.pack(about),
            "split": storage.pack(vars(source.split)),
            "dataset": storage.pack(source.dataset_state),
            "archive": storage.pack(source.archive.tables),
            "members": _pack(self.members),
            "resume": resume,
        }
        storage.write(path, contents)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        contents = storage.read(path)
        try:
            contents = storage.unpack(contents)
            migrate(contents)
            about, resume = contents["about"], contents["resume"]
            registry.check_available(about["plugins"])
            config = Config.parse(about["config"])
            provenance = Provenance(
                about["fingerprint"],
                Split(**contents["split"]),
                about["used_rows"],
                about["class_counts"],
                contents["dataset"],
                Archive(contents["archive"], config.text_version),
            )
            return cls(
                config,
                Task(about["task"], Labels.restore(about["labels"])),
                provenance,
                contents["members"],
                about["metrics"],
                about["refitted"],
                resume and Resume(resume["progress"], resume["earlier"]),
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise storage.damaged(path) from error

    def _plugins(self) -> Iterator[tuple[registry.Kind, str]]:
        yield "dataset", str(self.config.data.name)
        for member in self.members:
            yield from registry.used_by(Config.parse(member["member"]["config"]))


def _pack(members: list[ModelState]) -> list[dict[str, Any]]:
    return [{part: storage.pack(state) for part, state in member.items()} for member in members]
