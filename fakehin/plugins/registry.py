"""From a plugin's name to its class. Only the plugin asked for is imported.

A plugin is installed, with an entry point, or local: a class from a notebook or from a `--plugin` file.
"""

import ast
import hashlib
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from fakehin.errors import UserError, listing, unknown
from fakehin.plugins import declarations

if TYPE_CHECKING:
    from fakehin.config import Choice, Config

API_VERSION = 1
"""Goes up when a change to the base classes would break existing plugins."""

Kind = Literal["dataset", "node_type", "featurizer", "model"]
Class = TypeVar("Class", bound=type)
BASES: dict[Kind, str] = {
    "dataset": "fakehin.data.base.Dataset",
    "node_type": "fakehin.nodes.base.NodeType",
    "featurizer": "fakehin.featurizers.base.Featurizer",
    "model": "fakehin.models.base.Model",
}
_SECTIONS = {"dataset": "data", "node_type": "nodes.{}", "featurizer": "featurizer", "model": "model"}
_FILE_MODULE = "_fakehin_file_"
_SUBCLASS = (
    f"A plugin is a subclass of one of {listing(base.rpartition('.')[2] for base in BASES.values())}, "
    "from fakehin.plugins."
)


@dataclass(frozen=True)
class PluginSource:
    """Where a plugin is. `target` is its entry point, or a local plugin's class."""

    kind: Kind
    name: str
    target: metadata.EntryPoint | type
    distribution: str = ""
    version: str = ""
    file: Path | None = None

    @property
    def home(self) -> str:
        if self.distribution:
            return f"{self.distribution} {self.version}"
        return str(self.file or "this Python session")

    @property
    def section(self) -> str:
        """The config key under which its name and options go."""
        return _SECTIONS[self.kind].format(self.name)

    def __str__(self) -> str:
        return f"{spoken(self.kind)} {self.name!r} from {self.home}"


_local: dict[tuple[Kind, str, Path | None], PluginSource] = {}
_files: dict[Path, bytes] = {}


def spoken(kind: str) -> str:
    return kind.replace("_", " ")


def parse_kind(spelling: str) -> Kind:
    kinds = {kind.replace("_", "-"): kind for kind in BASES}
    if spelling.replace("_", "-") not in kinds:
        raise unknown("kind of plugin", spelling, kinds)
    return kinds[spelling.replace("_", "-")]


def sources(kind: Kind) -> list[PluginSource]:
    """Every plugin of a kind, by name, with none imported."""
    return sorted((s for s in (*_installed(), *_local.values()) if s.kind == kind), key=lambda s: s.name)


def names(kind: Kind) -> list[str]:
    return list(dict.fromkeys(source.name for source in sources(kind)))


def matches(kind: Kind, name: str) -> list[PluginSource]:
    """The plugins with this name. Local plugins match loosely, so that `MyModel` finds `my-model`."""
    everything = sources(kind)
    exact = [source for source in everything if source.name == name]
    return exact or [s for s in everything if not s.distribution and _letters(s.name) == _letters(name)]


def find(kind: Kind, name: str) -> PluginSource:
    found = _sought(kind, name)
    if not found:
        raise unknown(spoken(kind), name, names(kind))
    if len(found) > 1:
        homes = " and ".join(source.home for source in found)
        drop = "leave out its --plugin" if any(source.file for source in found) else "uninstall it"
        raise UserError(f"The {spoken(kind)} {name!r} is offered by {homes}. Rename one, or {drop}.")
    return found[0]


def named(name: str, kind: Kind | None = None) -> list[PluginSource]:
    """The plugin of this name in `kind`, or else in each kind that has one."""
    kinds = [kind] if kind else [each for each in BASES if matches(each, name)]
    if not kinds:
        raise unknown("plugin", name, dict.fromkeys(known for each in BASES for known in names(each)))
    return [find(each, name) for each in kinds]


def declared(source: PluginSource, code: declarations.Sources) -> str:
    """A plugin's docstring, read without importing it. Raises if its source is missing or invalid."""
    if not isinstance(source.target, metadata.EntryPoint):
        _check_class(source, source.target)
        return source.target.__doc__ or ""
    with _importing(f"The {source}"):
        definition = code.find(source.target.module, source.target.attr)
    if definition is None:
        return ""
    _check_version(source, declarations.constant(definition, "api_version", API_VERSION))
    return ast.get_docstring(definition) or ""


def load(kind: Kind, name: str) -> Any:
    """The class of a plugin."""
    source = find(kind, name)
    plugin: Any = source.target
    if isinstance(plugin, metadata.EntryPoint):
        try:
            with _importing(f"The {source}"):
                plugin = plugin.load()
        except UserError:
            declared(source, declarations.Sources())  # if it is for another version, that is the cause
            raise
    _check_class(source, plugin)
    return plugin


def create(kind: Kind, choice: "Choice", *arguments: Any, where: str | None = None) -> Any:
    """Build the chosen plugin from `arguments` and its validated options."""
    assert choice.name is not None
    plugin = load(kind, choice.name)
    return plugin(*arguments, plugin.Options.parse(choice.options, where or kind))


def used_by(config: "Config") -> Iterator[tuple[Kind, str]]:
    """The plugins that a resolved config names."""
    yield "dataset", str(config.data.name)
    for member in config.members():
        nodes = [node for node in member.nodes.values() if node]
        yield "model", str(member.model.name)
        yield from (("node_type", str(node.name)) for node in nodes)
        for featurizers in (member.featurizer, *(node.featurizer for node in nodes)):
            yield from (("featurizer", str(choice.name)) for choice in featurizers or ())


def origin(kind: Kind, name: str) -> dict[str, str]:
    """Where a plugin comes from, for a checkpoint to record. It is used only in error messages."""
    source = find(kind, name)
    about = {"kind": kind, "name": name, "distribution": source.distribution, "version": source.version}
    return about | ({"file": source.file.name} if source.file else {})


def check_available(origins: list[dict[str, str]]) -> None:
    """Raise a UserError unless every plugin that a checkpoint records is installed or registered."""
    if missing := [
        recorded for recorded in origins if not _sought(parse_kind(recorded["kind"]), recorded["name"])
    ]:
        raise UserError("\n".join(map(_how_to_get, missing)))


@overload
def register(cls: Class, name: str | None = None) -> Class: ...
@overload
def register(cls: None = None, name: str | None = None) -> Callable[[Class], Class]: ...
def register(cls: type | None = None, name: str | None = None) -> Any:
    """Make a class a plugin of this process: `register(MyModel)`, `@register` or `@register(name="mine")`."""
    if cls is None:
        return lambda decorated: register(decorated, name)
    add(cls, name)
    return cls


def add(cls: type, name: str | None = None) -> str:
    """Make a class known to this process, and return its name: `MyModel` is `my-model` unless given one.

    It takes the place of a class registered under that name before, so a notebook's cell can run again.
    """
    kind = kind_of(cls)
    if kind is None:
        raise UserError(f"{cls!r} is not a plugin. {_SUBCLASS}")
    known = [source.name for source in sources(kind) if _is(source, cls)]
    if known and name in (None, *known):
        return name or known[0]
    source = _local_source(kind, cls, name)
    if taken := [s for s in matches(kind, source.name) if s.distribution or s.file != source.file]:
        raise UserError(
            f"The name of the class {cls.__name__} is taken by the {taken[0]}. "
            f'Rename the class, or call fakehin.register({cls.__name__}, name="...") first.'
        )
    _check_class(source, cls)
    _local[kind, source.name, source.file] = source
    return source.name


@contextmanager
def borrowed(cls: type) -> Iterator[str]:
    """Register a class for the duration of a `with` block."""
    before = dict(_local)
    try:
        yield add(cls)
    finally:
        _local.clear()
        _local.update(before)


def load_file(path: str | Path) -> None:
    """Run a Python file and register the plugin classes that it defines, except for `_Private` ones."""
    file = Path(path).resolve()
    try:
        code = file.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read the plugin file {path}: {error.strerror}.") from None
    if _files.get(file) == code:
        return
    # The same name in every process, so that workers can unpickle its classes, and never a library's name.
    module = ModuleType(_FILE_MODULE + hashlib.sha256(bytes(file)).hexdigest()[:12])
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    _forget(file)
    try:
        with _importing(f"The plugin file {path}"):
            exec(compile(code, file, "exec", dont_inherit=True), vars(module))
    except UserError:
        _forget(file)
        raise
    for cls in vars(module).values():
        if (kind := kind_of(cls)) and cls.__module__ == module.__name__ and cls.__name__[0] != "_":
            source = next((s for s in _local.values() if s.target is cls), _local_source(kind, cls))
            _local[kind, source.name, file] = source
    if not any(source.file == file for source in _local.values()):
        raise UserError(f"{path} defines no plugin. {_SUBCLASS}")
    _files[file] = code


def loaded_files() -> list[Path]:
    return list(_files)


def classes_of(config: "Config") -> list[type]:
    return [load(*plugin) for plugin in used_by(config)]


class OnUnpickling:
    """Calls a function in the process that unpickles it."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> Any:
        return self._call


def with_plugins(state: dict[str, Any]) -> dict[str, Any]:
    """Add this process's local plugins to a pickle state, so that unpickling it registers them first."""
    calls = [OnUnpickling(load_file, file) for file in _files]
    for source in _local.values():
        cls: Any = source.target
        if not source.file and getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls:
            calls.append(OnUnpickling(add, cls, source.name))
    return {"_plugins": calls} | {key: value for key, value in state.items() if key != "_plugins"}


def refresh() -> None:
    """Look again at what is installed."""
    importlib.invalidate_caches()
    _installed.cache_clear()


def kind_of(cls: Any) -> Kind | None:
    """The kind of plugin that a class is. Comparing base classes by name avoids importing them all."""
    ancestors = [f"{c.__module__}.{c.__name__}" for c in cls.__mro__] if isinstance(cls, type) else []
    return next((kind for kind, base in BASES.items() if base in ancestors), None)


@cache
def _installed() -> list[PluginSource]:
    everything = metadata.entry_points()
    entries = [(kind, entry) for kind in BASES for entry in everything.select(group=f"fakehin.{kind}s")]
    owners = {dist: dist.metadata for dist in {entry.dist for _, entry in entries} if dist}
    return [
        PluginSource(kind, entry.name, entry, owners[entry.dist]["Name"], owners[entry.dist]["Version"])
        for kind, entry in entries
        if entry.dist
    ]


def _sought(kind: Kind, name: str) -> list[PluginSource]:
    if not matches(kind, name):
        refresh()  # a notebook may have installed it since the last look
    return matches(kind, name)


def _local_source(kind: Kind, cls: type, name: str | None = None) -> PluginSource:
    file = sys.modules[cls.__module__].__file__ if cls.__module__.startswith(_FILE_MODULE) else None
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", cls.__name__)
    return PluginSource(kind, name or words.lower().strip("-"), cls, file=Path(file) if file else None)


def _letters(name: str) -> str:
    return re.sub("[-_]", "", name).casefold()


def _is(source: PluginSource, cls: type) -> bool:
    if isinstance(source.target, metadata.EntryPoint):
        module, _, attribute = source.target.value.partition(":")
        return getattr(sys.modules.get(module.strip()), attribute.strip(), None) is cls
    return source.target is cls


def _forget(file: Path) -> None:
    _files.pop(file, None)
    for key in [key for key, source in _local.items() if source.file == file]:
        del _local[key]


@contextmanager
def _importing(what: str) -> Iterator[None]:
    """Guard the import of a plugin, which may fail in any way and must not print among the results."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise UserError(f"{what} cannot be loaded: {_failure(error)}") from error


def _failure(error: BaseException) -> str:
    """An exception in one line, with the line of the plugin's module that led to it."""
    if isinstance(error, UserError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    tops = [f" ({frame.filename}, line {frame.lineno})" for frame in frames if frame.name == "<module>"]
    return f"{type(error).__name__}: {error}{tops[0] if tops else ''}"


def _check_class(source: PluginSource, plugin: Any) -> None:
    from fakehin.config.options import Options

    _check_version(source, getattr(plugin, "api_version", API_VERSION))
    if kind_of(plugin) != source.kind:
        base = BASES[source.kind].rpartition(".")[2]
        raise UserError(f"The {source} is not a subclass of fakehin.plugins.{base}.")
    if not (isinstance(plugin.Options, type) and issubclass(plugin.Options, Options)):
        raise UserError(f"The options of the {source} must be a subclass of fakehin.plugins.Options.")
    reserved = ["name", "featurizer"] if source.kind == "node_type" else ["name"]
    if taken := [key for key in reserved if key in plugin.Options.model_fields]:
        raise UserError(f"The {source} has an option {taken[0]!r}, which is a reserved name. Rename it.")


def _check_version(source: PluginSource, api_version: object) -> None:
    """Built-ins change along with fakehin, so only other plugins can be out of step."""
    if api_version != API_VERSION and source.distribution != "fakehin":
        newer = isinstance(api_version, int) and api_version > API_VERSION
        raise UserError(
            f"The {source} was written for plugin API version {api_version!r}, and this fakehin has "
            f"version {API_VERSION}. Upgrade {'fakehin' if newer else 'the plugin'}."
        )


def _how_to_get(recorded: dict[str, str]) -> str:
    needs = f"This checkpoint needs the {spoken(recorded['kind'])} {recorded['name']!r}"
    if package := recorded["distribution"]:
        return f"{needs}. Install the package {package} (it was trained with version {recorded['version']})."
    if file := recorded.get("file"):
        return f"{needs}, which came from a file. If you trust that file, add --plugin {file}."
    return (
        f"{needs}, a class from a notebook or script. Pass it to fakehin.register first, "
        "or save it in a file and add --plugin FILE.py."
    )
