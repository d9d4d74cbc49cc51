"""From the arguments of a Python call to settings as YAML would give them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fakehin.config import Choice
from fakehin.config.layers import FLAG_KEYS, Settings, merge, read_yaml
from fakehin.errors import UserError
from fakehin.plugins import registry

ConfigSource = str | Path | Mapping[str, Any] | None


def read_settings(config: ConfigSource, **overrides: Any) -> Settings:
    """A config file or mapping, and then the overrides that are not None."""
    below = read_yaml(Path(config)) if isinstance(config, str | Path) else config or {}
    above = {FLAG_KEYS.get(key, key): value for key, value in overrides.items() if value is not None}
    return merge(plain(below), plain(above))


def data_choice(data: Any) -> Choice | None:
    return None if data is None else Choice.parse(plain(data), "data")


def plain(value: Any) -> Any:
    """Settings as YAML would give them: a plugin's class becomes its name."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if hasattr(value, "to_dict") and not isinstance(value, type):
        raise UserError(
            "Labelled data comes from a file, which the run records. Save the frame as CSV or Parquet."
        )
    if registry.kind_of(value):
        return registry.register(value)
    return str(value) if isinstance(value, Path) else value
