"""`plugins new`: a small package that works at once."""

import keyword
import re
from importlib import resources
from pathlib import Path
from string import Template

from fakehin.errors import UserError
from fakehin.files import write_text
from fakehin.plugins import registry
from fakehin.plugins.registry import Kind

_USE = {
    "dataset": "--data {}",
    "node_type": "--set nodes.{0}={0}",
    "featurizer": "--featurizer {}",
    "model": "--model {}",
}


def distribution_name(name: str) -> str:
    return "fakehin-" + name.lower().replace("_", "-")


def fit_command(kind: Kind, name: str) -> str:
    return f"fakehin fit {_USE[kind].format(name)}"


def scaffold(kind: Kind, name: str, folder: Path) -> list[Path]:
    """Write the package directly in `folder`, and return its files. No file is ever overwritten."""
    _check_name(kind, name)
    module = distribution_name(name).replace("-", "_")
    cls = "".join(word[0].upper() + word[1:] for word in re.split("[-_]", name))
    blanks = {
        "name": name,
        "kind": registry.spoken(kind),
        "group": f"fakehin.{kind}s",
        "distribution": distribution_name(name),
        "module": module,
        "Class": f"{cls}Plugin" if keyword.iskeyword(cls) else cls,
        "api_version": registry.API_VERSION,
        "fit": fit_command(kind, name),
    }
    templates = {
        folder / "pyproject.toml": "pyproject.toml",
        folder / "README.md": "README.md",
        folder / f"{module}.py": f"{kind}.py",
        folder / f"test_{module}.py": "test.py",
    }
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    if existing := [path for path in templates if path.exists()]:
        raise UserError(f"{existing[0]} exists already. Give --out a new or empty folder.")
    for path, template in templates.items():
        text = (resources.files("fakehin.plugins") / "templates" / f"{template}.in").read_text("utf-8")
        write_text(path, Template(text).substitute(blanks))
    return list(templates)


def _check_name(kind: Kind, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UserError(
            f"{name!r} cannot name a plugin. Start with a letter, and use letters, digits and hyphens, "
            "as in my-model."
        )
    if (kind, name) == ("node_type", "article"):
        raise UserError("The articles' own node type is called 'article'. Choose another name.")
    if taken := [s for s in registry.matches(kind, name) if s.distribution != distribution_name(name)]:
        raise UserError(f"That name is taken by the {taken[0]}. Choose another.")
