"""`fakehin plugins`: list, new and check."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text
from typer import Argument, Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.output import print_json, stdout

app = typer.Typer(no_args_is_help=True, help="List, create and check plugins.")

_KINDS = "model, featurizer, node-type or dataset."
_Kind = Annotated[str | None, Option("--kind", metavar="KIND", help=f"Only this kind: {_KINDS}")]
_Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One of its options, or any config key. Repeatable."),
]


@app.command("list")
def list_plugins(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this plugin's options.")] = None,
    kind: _Kind = None,
    plugin: flags.Plugin = None,
    as_json: flags.Json = False,
) -> None:
    """Show every plugin, or one plugin's options."""
    from fakehin.plugins.listing import describe_plugins, details

    only = _prepare(plugin, kind)
    entries = describe_plugins(only) if name is None else details(name, only)
    if as_json:
        print_json(entries)
    elif name is None:
        _print_plugins(entries)
    else:
        for entry in entries:
            _print_details(entry)


@app.command()
def new(
    kind: Annotated[str, Argument(metavar="KIND", help=_KINDS)],
    name: Annotated[str, Argument(metavar="NAME", help="What users will call it, such as my-model.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, fakehin-NAME.")] = None,
) -> None:
    """Write a small plugin package that installs, works and passes its test."""
    from fakehin.plugins import registry, scaffold

    folder = out or Path(scaffold.distribution_name(name))
    for path in scaffold.scaffold(registry.parse_kind(kind), name, folder):
        print(console.printable(path))
    steps = [
        f"pip install -e {shlex.quote(str(folder.resolve()))}",
        f"fakehin plugins check {name}",
        scaffold.fit_command(registry.parse_kind(kind), name),
    ]
    console.note("\n  ".join(["Next:", *steps]))


@app.command()
def check(
    name: Annotated[str, Argument(metavar="NAME", help="See `plugins list`.")],
    kind: _Kind = None,
    set_: _Set = None,
    plugin: flags.Plugin = None,
    as_json: flags.Json = False,
) -> None:
    """Run the conformance checks on a plugin. Exits 1 if any fails."""
    from fakehin.config.layers import parse_assignments
    from fakehin.plugins import registry

    sources, settings = registry.named(name, _prepare(plugin, kind)), parse_assignments(set_ or ())
    from fakehin import testing

    results = []
    for source in sources:
        console.note(f"Checking the {source}.")
        for each in testing.checks(source.name, settings, source.kind):
            problem = each.problem()
            about = {"kind": source.kind.replace("_", "-"), "name": source.name, "check": each.name}
            results.append(about | {"passed": problem is None, "problem": problem})
            if not as_json:
                _print_result(each.name, problem)
    if as_json:
        print_json(results)
    failed = sum(not result["passed"] for result in results)
    console.note(
        f"{failed} of {len(results)} checks failed." if failed else f"All {len(results)} checks passed."
    )
    raise typer.Exit(1 if failed else 0)


def _prepare(files: list[Path] | None, kind: str | None) -> Any:
    """Load the `--plugin` files, and read `--kind`."""
    from fakehin.plugins import registry

    flags.load_plugins(files)
    return None if kind is None else registry.parse_kind(kind)


def _print_plugins(entries: list[dict[str, Any]]) -> None:
    groups: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        groups.setdefault(f"{entry['kind']}s from {_home(entry)}", []).append(entry)
    for title, group in groups.items():
        table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        for entry in group:
            summary = _text(entry["problem"], "red") if entry["problem"] else _text(entry["summary"])
            table.add_row(_text(f"  {entry['name']}", "cyan"), summary)
        stdout.print(_text(title, "bold"), table, "", sep="\n")
    console.note("`fakehin plugins list NAME` shows one plugin's options.")


def _print_details(entry: dict[str, Any]) -> None:
    stdout.print(_text(f"{entry['name']}: a {entry['kind']} from {_home(entry)}", "bold"))
    stdout.print(_text(entry["description"]), end="\n\n", soft_wrap=True)
    stdout.print("Options, for --set or YAML:" if entry["options"] else "It has no options.")
    for option in entry["options"]:
        default = " (required)" if option["required"] else f" = {json.dumps(option['default'])}"
        stdout.print(
            _text(f"  {option['key']}", "cyan") + _text(default) + _text(f"  [{option['type']}]", "dim")
        )
        if option["description"]:
            stdout.print(Padding.indent(_text(option["description"]), 6))
    stdout.print()


def _print_result(check: str, problem: str | None) -> None:
    stdout.print(
        _text("passed", "green") if problem is None else _text("FAILED", "red"), _text(check), sep="  "
    )
    if problem is not None:
        stdout.print(_text(f"        {problem}"), soft_wrap=True)


def _home(entry: dict[str, Any]) -> str:
    return f"{entry['distribution']} {entry['version']}".strip()


def _text(text: str, style: str = "") -> Text:
    return Text(console.printable(text), style)
