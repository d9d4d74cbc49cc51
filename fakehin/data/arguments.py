"""From the arguments of a Python call to settings as YAML would give them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fakehin.config import Choice
from fakehin.config.layers import FLAG_KEYS, Settings, merge, read_yaml
from fakehin.data.tables.in_memory import InMemory, frame_of
from fakehin.errors import UserError, unknown
from fakehin.plugins import registry

ConfigSource = str | Path | Mapping[str, Any] | list[Any] | None
"""A YAML file, a mapping, or a list of those in which each overrides the ones before."""
NEW_TABLE_FLAGS = ("text_column", "label_column", "id_column", "node", "vector", "encoding")


def read_settings(config: ConfigSource, **overrides: Any) -> Settings:
    """A config file or mapping, and then the overrides that are not None."""
    if isinstance(config, list):
        config = merge(*map(read_settings, config))
    below = read_yaml(Path(config)) if isinstance(config, str | Path) else config or {}
    above = {FLAG_KEYS.get(key, key): value for key, value in overrides.items() if value is not None}
    layers = [
        {key: (plain_data if key == "data" else plain)(value) for key, value in layer.items()}
        for layer in (below, above)
    ]
    return merge(*layers)


def data_choice(data: Any, **columns: Any) -> Choice | None:
    """Data for a trained model, with what the table flags say of it under their Python names."""
    for name in columns.keys() - set(NEW_TABLE_FLAGS):
        raise unknown("argument", name, NEW_TABLE_FLAGS)
    settings = read_settings(None, data=data, **columns)
    if data is None and settings:
        raise UserError("Columns and an encoding are named for a file. Add --data FILE.")
    return None if data is None else Choice.parse(settings["data"], "data")


def plain_data(data: Any) -> Any:
    """`plain` for one source of data or several, any of which may be a data frame or a list of rows."""
    several = isinstance(data, list | tuple)
    if hasattr(data, "columns") or (several and any(map(_is_row, data))):
        return {"name": "table", "path": None, "frame": InMemory(frame_of(data))}
    return [plain_data(one) for one in data] if several else plain(data)


def _is_row(item: Any) -> bool:
    """Whether an item of a list is an article, rather than a dataset with its options."""
    if not isinstance(item, Mapping):
        return False
    source = str(item.get("path") or item.get("name"))
    return not (source in registry.names("dataset") or os.path.isfile(source)) or "label" in item  # noqa: PTH113


def plain(value: Any) -> Any:
    """Settings as YAML would give them: a plugin's class becomes its name."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if registry.kind_of(value):
        return registry.add(value)
    return str(value) if isinstance(value, Path) else value
