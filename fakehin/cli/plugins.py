"""`fakehin plugins`: list, new and check."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text
from typer import Argument, Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.output import print_json, print_table, stdout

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
    from fakehin.plugins.catalogue import catalogue, details

    only = _prepare(plugin, kind)
    entries = catalogue(only) if name is None else details(name, only)
    if as_json:
        print_json(entries)
    elif name is None:
        _print_catalogue(entries)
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
    from fakehin import registry
    from fakehin.plugins import scaffold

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
    from fakehin import registry
    from fakehin.config import parse_assignments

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
    from fakehin import registry

    flags.load_plugins(files)
    return None if kind is None else registry.parse_kind(kind)


def _print_catalogue(entries: list[dict[str, Any]]) -> None:
    header = ["kind", "name", "distribution", "version", "summary"]
    rows = [
        [
            *(entry[key] for key in header[:-1]),
            _failure(entry["problem"]) if entry["problem"] else entry["summary"],
        ]
        for entry in entries
    ]
    print_table("Plugins", header, rows, left=len(header))
    console.note("`fakehin plugins list NAME` shows one plugin's options.")


def _print_details(entry: dict[str, Any]) -> None:
    title = f"{entry['name']}: a {entry['kind']} from {entry['distribution']} {entry['version']}"
    stdout.print(
        Text(console.printable(title), "bold"), console.printable(entry["description"]), "", sep="\n"
    )
    rows = [
        [o["key"], "required" if o["required"] else json.dumps(o["default"]), o["type"], o["description"]]
        for o in entry["options"]
    ]
    if rows:
        print_table("Options, for --set or YAML", ["key", "default", "type", "meaning"], rows, left=4)
    else:
        stdout.print("It has no options.\n")


def _print_result(check: str, problem: str | None) -> None:
    line = (
        Text.assemble(("passed", "green"), f"  {check}") if problem is None else _failure(f"FAILED  {check}")
    )
    stdout.print(line)
    if problem is not None:
        stdout.print(console.printable(f"        {problem}"), soft_wrap=True)


def _failure(text: str) -> Text:
    return Text(console.printable(text), style="red")
