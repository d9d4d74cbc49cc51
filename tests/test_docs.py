"""The docs' commands parse, their links lead somewhere, and the walk-throughs run as written."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from fakehin.cli import app
from fakehin.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def commands(text):
    lines = re.findall(r"^ *fakehin ((?:.*\\\n)*.*)$", text, re.MULTILINE)
    split = (shlex.split(line.replace("\\\n", ""), comments=True) for line in lines if "'" not in line)
    return [words for words in split if words[0] in typer.main.get_command(app).commands]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text()
    for words in commands(text):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("fakehin", list(words))  # raises on a wrong flag
        assert all((ROOT / word).exists() for word in words if word.startswith(("configs/", "examples/")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def run_page(page, folder, monkeypatch, cli):
    monkeypatch.chdir(folder)
    (folder / "examples").symlink_to(ROOT / "examples")
    for language, block in blocks(page):
        if language == "python":
            exec(block, {"__name__": "page"})
        for words in commands(block) if language == "sh" else ():
            done = cli(*words)
            assert done.status == 0, done.err
    assert list(folder.glob("runs/*/best.ckpt"))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("page", ["reference/training.md", "guides/lightning.md", "guides/matching.md"])
def test_the_page_runs(page, tmp_path, monkeypatch, cli):
    run_page(ROOT / "docs" / page, tmp_path, monkeypatch, cli)


def test_the_readme_runs(real_data, tmp_path, monkeypatch, cli):
    run_page(ROOT / "README.md", tmp_path, monkeypatch, cli)


def test_the_training_page_has_every_setting():
    text = (ROOT / "docs" / "reference" / "training.md").read_text()
    for key, value in Config().model_dump().items():
        for name in value if key in ("train", "split", "ensemble") else [key]:
            assert re.search(rf"[`.]{name}[`.]", text), name
