"""What a checkpoint holds: all that `test` and `predict` need, in one file. Lightning adds its own keys."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fakehin.config import Config
from fakehin.data.labels import Labels, Task
from fakehin.data.splits import Split
from fakehin.errors import UserError
from fakehin.inference import storage
from fakehin.inference.archive import Archive
from fakehin.inference.fingerprint import Fingerprint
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

    fingerprint: Fingerprint
    split: Split
    used_rows: np.ndarray
    class_counts: list[int]
    dataset_state: State
    archive: Archive


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """If `refitted`, the members learned from every labelled row, and `metrics` date from before that.

    While a refit is under way, `earlier` are the members that came before it.
    """

    config: Config
    task: Task
    provenance: Provenance
    members: list[ModelState]
    metrics: dict[str, Any] | None = None
    refitted: bool = False
    earlier: list[ModelState] = field(default_factory=list)

    def save(self, path: Path) -> None:
        contents = self.to_dict()
        weights = contents["members"][0]["model"]["tensors"] if len(self.members) == 1 else {}
        state_dict = {f"model.{name}": tensor for name, tensor in weights.items()}
        storage.write(
            path, contents | {"state_dict": state_dict, "pytorch-lightning_version": version("lightning")}
        )

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        return cls.from_dict(storage.read(path), path)

    def to_dict(self) -> dict[str, Any]:
        source = self.provenance
        about = {
            "config": self.config.model_dump(mode="json"),
            "task": self.task.name,
            "threshold": self.task.threshold,
            "labels": asdict(self.task.labels),
            "plugins": [
                registry.origin(kind, name) for kind, name in dict.fromkeys(registry.used_by(self.config))
            ],
            "fingerprint": source.fingerprint,
            "used_rows": source.used_rows,
            "class_counts": source.class_counts,
            "metrics": self.metrics,
            "refitted": self.refitted,
        }
        return {
            "format": storage.FORMAT,
            "format_version": storage.FORMAT_VERSION,
            "about": storage.pack(about),
            "split": storage.pack(vars(source.split)),
            "dataset": storage.pack(source.dataset_state),
            "archive": storage.pack(source.archive.tables),
            "members": _pack(self.members),
            "earlier": _pack(self.earlier),
        }

    @classmethod
    def from_dict(cls, packed: Mapping[str, Any], path: Path | None = None) -> "Checkpoint":
        if packed.get("format") != storage.FORMAT:
            raise UserError("This checkpoint is not of a NewsClassifier.")
        try:
            contents = storage.unpack(dict(packed))
            migrate(contents)
            about = contents["about"]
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
                Task(about["task"], Labels.restore(about["labels"]), about.get("threshold")),
                provenance,
                contents["members"],
                about["metrics"],
                about["refitted"],
                contents["earlier"],
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise storage.damaged(path or Path("given")) from error


def _pack(members: list[ModelState]) -> list[dict[str, Any]]:
    return [{part: storage.pack(state) for part, state in member.items()} for member in members]
