"""From a plugin's name to its class, through entry points. Only the plugin asked for is imported."""

from functools import cache
from importlib import metadata
from typing import Any, Literal

from fakehin.config import Choice
from fakehin.errors import UserError, unknown

Kind = Literal["dataset", "node_type", "featurizer", "model"]


@cache
def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points()


def names(kind: Kind) -> list[str]:
    return sorted(_entry_points().select(group=f"fakehin.{kind}s").names)


def _entry_point(kind: Kind, name: str) -> metadata.EntryPoint:
    found = list(_entry_points().select(group=f"fakehin.{kind}s", name=name))
    if not found:
        raise unknown(kind.replace("_", " "), name, names(kind))
    return found[0]


def load(kind: Kind, name: str) -> Any:
    """The class of a plugin."""
    try:
        return _entry_point(kind, name).load()
    except ImportError as error:
        raise UserError(f"The {kind} {name!r} cannot be loaded: {error}") from error


def origin(kind: Kind, name: str) -> dict[str, str]:
    """Where a plugin comes from, as a checkpoint records it."""
    distribution = _entry_point(kind, name).dist
    assert distribution is not None
    return {"kind": kind, "name": name, "distribution": distribution.name, "version": distribution.version}


def check_available(origins: list[dict[str, str]]) -> None:
    """Make sure that the plugins which a checkpoint records are at hand."""
    for recorded in origins:
        if not _entry_points().select(group=f"fakehin.{recorded['kind']}s", name=recorded["name"]):
            raise UserError(
                f"This checkpoint needs the {recorded['kind']} {recorded['name']!r}. "
                f"Install the package {recorded['distribution']} (it was trained with {recorded['version']})."
            )


def create(kind: Kind, choice: Choice, *arguments: Any, where: str | None = None) -> Any:
    """Build the chosen plugin from `arguments` and its validated options."""
    assert choice.name is not None
    plugin = load(kind, choice.name)
    return plugin(*arguments, plugin.Options.parse(choice.options, where or kind))
