"""What `plugins list` shows. Listing imports no plugin, so it is quick and none can break it."""

import ast
import inspect
import textwrap
from contextlib import suppress
from typing import Any

from fakehin.errors import UserError
from fakehin.plugins import declarations, registry
from fakehin.plugins.registry import Kind, PluginSource

Entry = dict[str, Any]
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
_AS_IN_YAML = {"array": "list", "object": "mapping"}


def describe_plugins(kind: Kind | None = None) -> list[Entry]:
    """A JSON-ready entry for each plugin. `problem` is what its source shows to be wrong, if anything."""
    code = declarations.Sources()
    kinds = [kind] if kind else registry.BASES
    return [_entry(source, code) for each in kinds for source in registry.sources(each)]


def details(name: str, kind: Kind | None = None) -> list[Entry]:
    """The entry of each kind of plugin with this name, with its description and options. Imports them."""
    entries = []
    for source in registry.named(name, kind):
        plugin = registry.load(source.kind, source.name)
        about = {"description": inspect.cleandoc(plugin.__doc__ or ""), "options": _options(source, plugin)}
        entries.append(_entry(source, declarations.Sources()) | about)
    return entries


def _entry(source: PluginSource, code: declarations.Sources) -> Entry:
    docstring, problem = "", None
    try:
        docstring = registry.declared(source, code)
        registry.find(source.kind, source.name)
    except UserError as error:
        problem = str(error)
    return {
        "kind": source.kind.replace("_", "-"),
        "name": source.name,
        "distribution": source.distribution or source.home,
        "version": source.version,
        "summary": docstring.strip().partition("\n")[0],
        "problem": problem,
    }


def _options(source: PluginSource, plugin: Any) -> list[Entry]:
    from pydantic_core import to_jsonable_python

    schema, docstrings = plugin.Options.model_json_schema(by_alias=False), _docstrings(plugin.Options)
    options = []
    for name, field in plugin.Options.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        options.append(
            {
                "name": name,
                "key": f"{source.section}.{name}",
                "type": _type(schema["properties"].get(name, {})),
                "required": field.is_required(),
                "default": to_jsonable_python(default, serialize_unknown=True),
                "description": field.description or docstrings.get(name, ""),
            }
        )
    return options


def _docstrings(options: type) -> dict[str, str]:
    """Each option's docstring. pydantic could read them, but would parse the source at every import."""
    found: dict[str, str] = {}
    for cls in reversed(options.__mro__[:-2]):  # all but BaseModel and object
        with suppress(OSError, TypeError, SyntaxError):  # a notebook's classes have no source
            definition = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
            assert isinstance(definition, ast.ClassDef)
            found |= declarations.attribute_docstrings(definition)
    return found


def _type(schema: dict[str, Any]) -> str:
    """A JSON schema in a few words, such as `integer >= 1 or null`."""
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return " | ".join(map(str, schema.get("enum") or [schema["const"]]))
    name = schema.get("format") or schema.get("type") or ("object" if "$ref" in schema else "any")
    bounds = ", ".join(f"{sign} {schema[key]:.12g}" for key, sign in _BOUNDS.items() if key in schema)
    return f"{_AS_IN_YAML.get(name, name)} {bounds}".strip()
