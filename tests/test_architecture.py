"""Imports follow the flow that docs/architecture.md draws, and have no cycles."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "fakehin"
FLOW = [
    {"errors", "lazy", "metric_names", "console", "charsets", "files", "config"},
    {"plugins"},
    {"text"},
    {"data"},
    {"nodes"},
    {"graph"},
    {"featurizers"},
    {"models"},
    {"inference"},
    {"evaluation"},
    {"training"},
    {"reports", "benchmarking"},
    {"serving"},
    {"api", "testing"},
    {"cli", "__main__"},
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py" and "templates" not in path.parts
}


def imports(node):
    """The package's modules that this code imports when it runs, at the top or inside a function."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith("fakehin."):
        for alias in node.names:
            name = f"{node.module}.{alias.name}".removeprefix("fakehin.")
            yield name if name in MODULES else name.rpartition(".")[0]
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


IMPORTS = {name: set(imports(ast.parse(path.read_bytes()))) - {"", name} for name, path in MODULES.items()}


def layer(module):
    return next(number for number, parts in enumerate(FLOW) if module.partition(".")[0] in parts)


def test_each_part_imports_only_from_those_before_it():
    assert "graph.batch" in IMPORTS["models.hgat"]
    assert [(name, used) for name in IMPORTS for used in IMPORTS[name] if layer(used) > layer(name)] == []


def test_there_are_no_cycles():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)
