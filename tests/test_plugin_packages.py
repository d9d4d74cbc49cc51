"""Scaffolds, the examples and the tutorial, installed by pip into a folder and used through the CLI."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from fakehin import plugins
from fakehin.plugins import registry
from fakehin.plugins.scaffold import scaffold

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))
SCAFFOLDS = {"model": "my-model", "featurizer": "my_words", "node_type": "Long2", "dataset": "my-claims"}
SMALL = ["--set", "data.articles=200"]


def python(*arguments, site=None):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    if site:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), env.get("PYTHONPATH")]))
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(site, *packages):
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    python("-m", "pip", "install", *offline, "--target", site, *packages)


@contextmanager
def importing_from(folder):
    """As in a new process that has `folder` on its path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(registry, "_local", {})
        patch.setattr(registry, "_files", {})
        registry.refresh()
        yield
    for module in folder.glob("*.py"):
        sys.modules.pop(module.stem, None)
    registry.refresh()


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """A folder with a scaffold of each kind, and with them and the examples installed in `site`."""
    folder = tmp_path_factory.mktemp("packages")
    for kind, name in SCAFFOLDS.items():
        scaffold(kind, name, folder / kind)
    pip_install(folder / "site", *EXAMPLES, *(folder / kind for kind in SCAFFOLDS))
    return folder


def test_each_package_passes_its_own_tests_as_installed(packages):
    folders = [*EXAMPLES, *(packages / kind for kind in SCAFFOLDS)]
    options = ["-v", "--import-mode=importlib", "-p", "no:cacheprovider"]
    report = python("-m", "pytest", *options, *folders, site=packages / "site")
    assert len(set(re.findall(r"(test_fakehin_\w+)\.py::\S+.* PASSED", report))) == len(folders) == 8


@pytest.mark.parametrize(
    ("distribution", "flags"),
    [
        ("fakehin-my-model", ["--model", "my-model", "--set", "model.width=4", *SMALL]),
        ("fakehin-my-words", ["--featurizer", "my_words", "--set", "featurizer.words=50", *SMALL]),
        ("fakehin-long2", ["--set", "nodes.Long2=Long2", "--set", "nodes.Long2.letters=9", *SMALL]),
        ("fakehin-my-claims", ["--data", "my-claims", *SMALL]),
        ("fakehin-hgt", ["--model", "hgt", *SMALL]),
        ("fakehin-style", ["--featurizer", "tfidf", "--featurizer", "style", *SMALL]),
        ("fakehin-entities", ["--set", "nodes.entities=entities", *SMALL]),
        ("fakehin-claimreview", ["--data", "claimreview", "--set", "data.path=feed.json"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_trains_tests_and_predicts(cli, packages, tmp_path, monkeypatch, distribution, flags):
    monkeypatch.chdir(tmp_path)
    predict = ["predict", "--ckpt", "run/best.ckpt"]
    with importing_from(packages / "site"):
        registry.load("dataset", "claimreview").sample_options(tmp_path)
        fitted = cli("fit", "--model", "hgat", *flags, "--max-epochs", 3, "--out", "run", "--json")
        assert fitted.status == 0, fitted.err
        tested = cli("test", "--ckpt", "run/best.ckpt", "--json")
        assert json.loads(tested.out)["accuracy"] == json.loads(fitted.out)["accuracy"]
        inputs = {ROOT / "examples" / "new_claims.csv": 5} | (
            {"feed.json": 100} if "claimreview" in flags else {}
        )
        for path, count in inputs.items():
            rows = list(csv.DictReader(cli(*predict, path).out.splitlines()))
            assert len({row["p_fake"] for row in rows}) > 1
            assert len(rows) == count
    assert f"Install the package {distribution} " in cli(*predict, "--text", "A claim").err


def test_new_writes_directly_in_the_folder_and_overwrites_nothing(cli, tmp_path):
    assert cli("plugins", "new", "node-type", "tags", "--out", tmp_path).status == 0
    files = {"README.md", "pyproject.toml", "fakehin_tags.py", "test_fakehin_tags.py"}
    assert {path.name for path in tmp_path.iterdir()} == files
    again = cli("plugins", "new", "model", "other", "--out", tmp_path)
    assert (again.status, "exists already" in again.err) == (2, True)
    assert {path.name for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("modle", "mine", "Did you mean 'model'?"),
        ("model", "../mine", "cannot name a plugin"),
        ("model", "2nd", "cannot name a plugin"),
        ("model", "hgat", "taken by the model 'hgat' from fakehin"),
        ("node-type", "article", "Choose another name"),
    ],
)
def test_new_refuses(cli, tmp_path, kind, name, cause):
    result = cli("plugins", "new", kind, name, "--out", tmp_path / "new")
    assert (result.status, cause in result.err, (tmp_path / "new").exists()) == (2, True, False)


def test_the_tutorial_runs_as_written(cli, tmp_path, monkeypatch):
    def shell(program, *arguments):
        if program == "cp":
            shutil.copy(*arguments)
        elif program == "pip":
            pip_install(tmp_path / "site", arguments[-1])
        else:
            result = cli(*arguments)
            assert (program, result.status) == ("fakehin", 0), result.out + result.err

    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs" / "guides" / "plugin-tutorial.md").read_text(), re.DOTALL
    )
    for language, code in blocks:
        if language == "bash":
            for line in code.splitlines():
                with importing_from(tmp_path / "site"):
                    shell(*shlex.split(line))
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        else:
            with importing_from(tmp_path):
                exec(code, {"__name__": "__main__"})
    assert len(list(tmp_path.glob("runs/*/best.ckpt"))) == 3


def test_the_reference_describes_every_name_that_a_plugin_imports():
    reference = (ROOT / "docs" / "reference" / "plugins.md").read_text()
    for name in plugins.__all__:
        assert getattr(plugins, name) is not None
        assert re.search(rf"`{name}\b", reference), name
