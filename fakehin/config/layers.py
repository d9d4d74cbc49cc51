"""Settings as plain mappings, in layers that override each other: a YAML file, flags, then `--set`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from fakehin.errors import UserError

Settings = dict[str, Any]


FLAG_KEYS = {
    **{name: f"data.{name}" for name in ("text_column", "label_column", "id_column", "date_column")},
    **{name: f"data.{name}s" for name in ("node", "fake_label", "real_label", "ignore_label")},
    **{name: f"split.{name}" for name in ("fold", "train_ratio")},
    **{name: f"train.{name}" for name in ("max_epochs", "patience", "accelerator", "devices", "logger")},
    **{name: f"train.{name}" for name in ("precision", "gradient_clip_val")},
    "accumulate_grad_batches": "train.accumulate",
}
"""The keys that have another name as a flag or in Lightning. Keyword arguments take that name too."""


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Each layer overrides those before it. A dotted key, such as `train.lr`, reaches into a section."""
    merged: Settings = {}
    for layer in layers:
        for dotted, value in layer.items():
            *sections, key = str(dotted).split(".")
            for section in reversed(sections):
                key, value = section, {key: value}
            merged[key] = _overlay(key, merged.get(key), value)
    return merged


def _overlay(key: str, below: Any, above: Any) -> Any:
    if isinstance(below, list) and len(below) == 1 and isinstance(above, Mapping):
        below = below[0]
    if below is None or not (isinstance(below, Mapping) or isinstance(above, Mapping)):
        return above
    # A bare string is short for a section with only its name, or a split's kind.
    short = "kind" if key == "split" else "name"
    below, above = ({short: layer} if isinstance(layer, str) else layer for layer in (below, above))
    if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    if key == "data" and below.get("name") == "table" and _is_table_file(above.get("name")):
        below = {
            name: value for name, value in below.items() if name not in ("path", "frame")
        }  # the columns hold
    elif below.get(short) and above.get(short, below[short]) != below[short]:
        return dict(above)  # one plugin's options mean nothing to another
    return {**below, **{name: _overlay(name, below.get(name), value) for name, value in above.items()}}


def _is_table_file(name: Any) -> bool:
    return Path(str(name)).suffix.lower() not in ("", ".yaml", ".yml")


def read_yaml(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            settings = yaml.safe_load(file)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict | None):
        raise UserError(f"{path} must hold `key: value` lines, such as `model: hgat`.")
    return settings or {}


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Read `KEY=VALUE` pairs, whose values are YAML."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set takes KEY=VALUE, such as train.lr=0.005, not {assignment!r}.")
        try:
            settings[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise UserError(f"The value in --set {assignment} is not valid YAML. Put it in quotes.") from None
    return settings
