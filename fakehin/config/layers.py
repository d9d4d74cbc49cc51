"""Settings as plain mappings, in layers that override each other: a YAML file, flags, then `--set`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fakehin.charsets import open_text
from fakehin.config.yaml_text import MAX_CHARACTERS, MAX_DEPTH, parse_yaml, too_deep
from fakehin.errors import UserError, clipped

Settings = dict[str, Any]


FLAG_KEYS = {
    **{
        name: f"data.{name}"
        for name in ("text_column", "label_column", "id_column", "date_column", "encoding")
    },
    **{
        name: f"data.{name}s"
        for name in ("node", "number_column", "vector", "fake_label", "real_label", "ignore_label")
    },
    "keep_column": "keep_columns",
    **{name: f"split.{name}" for name in ("fold", "train_ratio")},
    **{name: f"train.{name}" for name in ("max_epochs", "patience", "accelerator", "devices", "logger")},
    **{name: f"train.{name}" for name in ("precision", "gradient_clip_val")},
    "accumulate_grad_batches": "train.accumulate",
}
"""The config key that each flag or Lightning argument sets. Keyword arguments accept these names too."""


def as_list(value: Any) -> list[Any]:
    """A setting that may hold several values, one, or none."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Each layer overrides those before it. A dotted key, such as `train.lr`, reaches into a section."""
    merged: Settings = {}
    for layer in layers:
        for dotted, value in layer.items():
            *sections, key = str(dotted).split(".")
            if len(sections) > MAX_DEPTH:
                raise too_deep(f"The key {clipped(dotted, 60)}")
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
        # A new table file replaces the old one, but keeps its column settings.
        below = {name: value for name, value in below.items() if name not in ("path", "frame", "encoding")}
    elif below.get(short) and above.get(short, below[short]) != below[short]:
        return dict(above)  # one plugin's options mean nothing to another
    return {**below, **{name: _overlay(name, below.get(name), value) for name, value in above.items()}}


def _is_table_file(name: Any) -> bool:
    return name == "-" or Path(str(name)).suffix.lower() not in ("", ".yaml", ".yml")


def read_yaml(path: Path) -> Settings:
    try:
        with open_text(path) as file:
            settings = parse_yaml(file.read(MAX_CHARACTERS + 1), str(path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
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
        source = f"The value in --set {clipped(assignment, 100)}"
        settings[key.strip()] = parse_yaml(value, source, fix="Put it in quotes.")
    return settings
