"""Finding plugins, and containing the broken ones."""

import json
import pickle
import subprocess
import sys
import textwrap

import pytest
import torch

import fakehin
from fakehin import plugins
from fakehin.errors import UserError
from fakehin.inference import storage
from fakehin.plugins import registry

QUICK = ["--set", "data.articles=150"]
MODEL = '''
import torch
from pydantic import Field

from fakehin import plugins


class CoinToss(plugins.Model):
    """Leans one way.

    And knows nothing.
    """

    one_shot, featurized = True, "none"

    class Options(plugins.Options):
        lean: float = Field(0.5, ge=0)
        """How far it leans
        to the first class."""

    def forward(self, batch):
        return self.options.lean * torch.eye(self.schema.num_classes)[[0] * len(batch)]
'''


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_local", {})
    monkeypatch.setattr(registry, "_files", {})


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out a distribution of one model as pip would, and give the folder of its metadata."""
    site = tmp_path / "site"

    def lay_out(distribution, code=MODEL, name="toss", target="CoinToss"):
        about = site / f"{distribution}-1.2.dist-info"
        about.mkdir(parents=True)
        (about / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.2\n")
        (about / "entry_points.txt").write_text(f"[fakehin.models]\n{name} = {distribution}:{target}\n")
        if code is not None:
            (site / f"{distribution}.py").write_text(code)
        registry.refresh()
        return about

    monkeypatch.syspath_prepend(site)
    yield lay_out
    for name in [name for name in sys.modules if name.startswith("acme")]:
        del sys.modules[name]
    registry.refresh()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my_model.py").write_text(MODEL)
    return tmp_path / "my_model.py"


def listed(cli, *arguments):
    result = cli("plugins", "list", "--json", *arguments)
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_lists_a_plugin_without_importing_it(cli, install):
    install("acme")
    entry = {"kind": "model", "name": "toss", "distribution": "acme", "version": "1.2"}
    assert entry | {"summary": "Leans one way.", "problem": None} in listed(cli)
    assert "acme" not in sys.modules


def test_lists_a_class_that_its_package_only_passes_on(cli, install):
    package = install("acme", code=None).parent / "acme"
    package.mkdir()
    (package / "__init__.py").write_text("from .inner import CoinToss\nraise SystemExit")
    (package / "inner.py").write_text(MODEL)
    assert [entry["summary"] for entry in listed(cli) if entry["name"] == "toss"] == ["Leans one way."]


def test_listing_imports_nothing_heavy():
    code = (
        "import sys; from fakehin.cli import app; app(['plugins', 'list'], standalone_mode=False); "
        "sys.exit(' '.join({'torch', 'polars', 'numpy'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "hgat" in done.stdout


def test_every_built_in_is_listed_as_its_class_describes_it(cli):
    for entry in listed(cli):
        [shown] = listed(cli, entry["name"], "--kind", entry["kind"])
        assert shown["description"].partition("\n")[0] == entry["summary"] != ""


def test_shows_options_with_defaults_and_docstrings(cli, install):
    install("acme")
    [option] = listed(cli, "toss")[0]["options"]
    assert option == {
        "name": "lean",
        "key": "model.lean",
        "type": "number >= 0",
        "required": False,
        "default": 0.5,
        "description": "How far it leans to the first class.",
    }
    assert "model.lean" in cli("plugins", "list", "toss").out
    assert "Did you mean 'toss'?" in cli("plugins", "list", "tos").err


def test_options_come_from_yaml_and_set_and_are_validated(cli, install, tmp_path):
    install("acme")
    (tmp_path / "run.yaml").write_text("model: {name: toss, lean: 3}")
    fit = ["fit", "--config", tmp_path / "run.yaml", *QUICK, "--out", tmp_path / "run"]
    assert "model.lean cannot be -1" in cli(*fit, "--set", "model.lean=-1").err
    assert "Did you mean 'lean'?" in cli(*fit, "--set", "model.leen=1").err
    assert cli(*fit).status == 0
    assert fakehin.load(tmp_path / "run" / "best.ckpt").members[0].model.options.lean == 3


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (None, "No module named 'acme'"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("def broken(:", "SyntaxError"),
        ("print('noise')\n1 / 0", "acme.py, line 2"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("", "no attribute 'CoinToss'"),
        ("CoinToss = 3", "not a subclass of fakehin.plugins.Model"),
        (MODEL.replace("plugins.Model", "plugins.Featurizer"), "not a subclass of fakehin.plugins.Model"),
        (MODEL.replace("(plugins.Options)", ""), "subclass of fakehin.plugins.Options"),
        (MODEL.replace("lean:", "name:"), "an option 'name'"),
        (MODEL + "    api_version = 2", "API version 2, and this fakehin has version 1. Upgrade fakehin"),
        (MODEL + "    api_version = 2\nplugins.FromTheFuture", "API version 2"),
        (MODEL + "    api_version = 0", "Upgrade the plugin"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_broken_plugin_harms_only_the_commands_that_ask_for_it(cli, install, code, cause):
    install("acme", code)
    result = cli("fit", "--model", "toss")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert "acme 1.2" in result.err
    assert {"toss", "hgat"} <= {entry["name"] for entry in listed(cli, "--kind", "model")}
    assert listed(cli, "hgat")


def test_a_plugin_that_declares_no_version_is_refused_when_the_api_moves_on(install, monkeypatch):
    install("acme")
    monkeypatch.setattr(registry, "API_VERSION", 2)
    with pytest.raises(UserError, match="written for plugin API version 1"):
        registry.load("model", "toss")
    assert registry.load("model", "hgat")


def test_two_plugins_with_one_name_are_both_named(cli, install):
    install("acme_one")
    install("acme_two")
    error = cli("fit", "--model", "toss").err
    assert "acme_one 1.2" in error
    assert "acme_two 1.2" in error
    assert [entry["name"] for entry in listed(cli) if entry["problem"]] == ["toss", "toss"]


def test_a_checkpoint_names_the_package_that_it_lacks(cli, install, tmp_path):
    about = install("acme")
    checkpoint = fakehin.fit({"articles": 150}, "toss", out=tmp_path / "run").checkpoint
    (about / "entry_points.txt").unlink()
    registry.refresh()
    result = cli("predict", "--ckpt", checkpoint, "--text", "A claim")
    assert result.status == 2
    assert "Install the package acme (it was trained with version 1.2)" in result.err


def test_a_file_of_plugins_serves_only_commands_that_name_it(cli, file, tmp_path, monkeypatch):
    checkpoint = tmp_path / "run" / "best.ckpt"
    assert (
        cli("fit", "--plugin", file, "--model", "coin-toss", *QUICK, "--out", checkpoint.parent).status == 0
    )
    registry._forget(file)
    monkeypatch.chdir(tmp_path)
    for command in (["test"], ["predict", "--text", "A claim"]):
        refused = cli(*command, "--ckpt", checkpoint)
        assert refused.status == 2
        assert "--plugin my_model.py" in refused.err
        assert cli(*command, "--ckpt", checkpoint, "--plugin", "my_model.py").status == 0
        registry._forget(file)


@pytest.mark.parametrize("name", ["acme_trap", "acme_trap:Trap", "acme_trap.py"])
def test_a_checkpoint_cannot_import_what_it_names(cli, tmp_path, monkeypatch, name):
    checkpoint = fakehin.fit({"articles": 150}, "majority", out=tmp_path / "run").checkpoint
    (tmp_path / "acme_trap.py").write_text("open('sprung', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    contents = storage.read(checkpoint)
    member = contents["members"][0]["member"]
    member["json"] = member["json"].replace("majority", name)
    lies = [[], [{"kind": "model", "name": name, "distribution": "", "version": "", "file": "acme_trap.py"}]]
    for origins in lies:
        contents["about"]["json"] = json.dumps(json.loads(contents["about"]["json"]) | {"plugins": origins})
        torch.save(contents, checkpoint)
        result = cli("predict", "--ckpt", checkpoint, "--text", "A claim")
        assert (result.status, name in result.err) == (2, True)
    assert not (tmp_path / "sprung").exists()


def test_a_files_classes_unpickle_after_it_is_loaded_afresh(file):
    registry.load_file(file)
    first = registry.load("model", "CoinToss")
    message = pickle.dumps(first.Options(lean=2))
    registry.load_file(file)
    assert (registry.load("model", "coin_toss"), registry.loaded_files()) == (first, [file])
    registry._forget(file)
    del sys.modules[first.__module__]
    registry.load_file(file)
    assert pickle.loads(message).lean == 2


def test_an_edited_file_replaces_its_plugins(file):
    registry.load_file(file)
    more = """
        class _Helper(CoinToss): ...
        class BigGRUModel(_Helper): ...
        @plugins.register(name="chosen")
        class Named(_Helper): ...
    """
    file.write_text((MODEL + textwrap.dedent(more)).replace("CoinToss", "Dice"))
    registry.load_file(file)
    assert [s.name for s in registry.sources("model") if s.file] == ["big-gru-model", "chosen", "dice"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [(None, "Cannot read"), ("x = 1", "defines no plugin"), ("\nx", r"NameError.*my_model.py, line 2")],
)
def test_a_bad_file_is_explained(tmp_path, code, cause):
    if code:
        (tmp_path / "my_model.py").write_text(code)
    with pytest.raises(UserError, match=cause):
        registry.load_file(tmp_path / "my_model.py")
    assert registry.loaded_files() == []


def run_cell():
    namespace = {"__name__": "__main__"}
    exec(MODEL, namespace)
    return namespace["CoinToss"]


def test_a_notebook_passes_a_class_and_runs_its_cell_again(tmp_path):
    for attempt in range(2):
        cls = run_cell()
        fitted = fakehin.fit({"articles": 150}, {"name": cls, "lean": 2}, out=tmp_path / str(attempt))
        assert type(fitted.predictor.members[0].model) is cls
    registry._local.clear()
    with pytest.raises(UserError, match=r"'coin-toss', a class from a notebook.*fakehin\.register"):
        fakehin.load(fitted.checkpoint)
    assert fakehin.register(cls) is cls
    assert fakehin.load(fitted.checkpoint).predict_one("A claim")["predicted"] == "pants-fire"


def test_a_class_never_takes_an_installed_plugins_name():
    builtin = registry.load("model", "hgat")
    assert registry.add(builtin) == "hgat"
    own = type("HGAT", (builtin,), {})
    with pytest.raises(UserError, match="taken by the model 'hgat' from fakehin"):
        registry.add(own)
    assert registry.add(own, "mine") == registry.add(own) == "mine"
    assert registry.load("model", "hgat") is builtin
    with pytest.raises(UserError, match="not a plugin"):
        plugins.register(dict)
