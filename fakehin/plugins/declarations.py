"""Reads a plugin class's docstrings and constants from its source, without running that source."""

import ast
import importlib.util
import itertools
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_MOST_HOPS = 5


class Sources:
    """Finds classes by module and name, parsing each module once."""

    def __init__(self) -> None:
        self._trees: dict[str, ast.Module] = {}

    def find(self, module: str, name: str) -> ast.ClassDef | None:
        """A class's definition, through `from ... import` lines. None if only running the code could tell.

        Raises ModuleNotFoundError or SyntaxError where an import would.
        """
        for _ in range(_MOST_HOPS):
            spec = _spec(module)
            body = self._tree(spec).body
            if found := [node for node in body if isinstance(node, ast.ClassDef) and node.name == name]:
                return found[-1]
            imports = [
                ("." * node.level + (node.module or ""), alias.name)
                for node in body
                if isinstance(node, ast.ImportFrom)
                for alias in node.names
                if (alias.asname or alias.name) == name
            ]
            if not imports:
                break
            module, name = importlib.util.resolve_name(imports[-1][0], spec.parent), imports[-1][1]
        return None

    def _tree(self, spec: ModuleSpec) -> ast.Module:
        if spec.name not in self._trees:
            file = Path(spec.origin or "")
            readable = file.suffix == ".py" and file.is_file()
            self._trees[spec.name] = ast.parse(file.read_bytes() if readable else "", file)
        return self._trees[spec.name]


def constant(definition: ast.ClassDef, name: str, default: object) -> object:
    """The value of a line such as `api_version = 1` in the class."""
    for node in definition.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if ast.unparse(target) == name:
                return node.value.value
    return default


def attribute_docstrings(definition: ast.ClassDef) -> dict[str, str]:
    """The string beneath each annotated attribute, as one line."""
    return {
        ast.unparse(field.target): " ".join(str(below.value.value).split())
        for field, below in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign)
        and isinstance(below, ast.Expr)
        and isinstance(below.value, ast.Constant)
    }


def _spec(module: str) -> ModuleSpec:
    """`importlib.util.find_spec`, but without importing the packages above the module."""
    package, *parts = module.split(".")
    spec = importlib.util.find_spec(package)
    for part in parts:
        if spec is not None:
            spec = PathFinder.find_spec(f"{spec.name}.{part}", list(spec.submodule_search_locations or ()))
    if spec is None:
        raise ModuleNotFoundError(f"No module named {module!r}", name=module)
    return spec
