"""The docs' commands parse, their links lead somewhere, and the walk-throughs run as written."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import fakehin
from fakehin.cli import app
from fakehin.cli.output import stdout
from fakehin.config import Config

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def commands(text):
    lines = re.findall(r"^ *fakehin ((?:.*\\\n)*.*)$", text, re.MULTILINE)
    split = (shlex.split(line.replace("\\\n", ""), comments=True) for line in lines if "'" not in line)
    return [words for words in split if words[0] in typer.main.get_command(app).commands]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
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
        assert page.parent == ROOT or linked.resolve().is_relative_to(DOCS), f"{target} is not on the site"
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def shrunk(block):
    """The same example on little data, none of it real, on one fold and for few epochs."""
    block = re.sub(r'(max_epochs(=|": ))\d+', r"\g<1>3", block)
    block = re.sub(r"(fakehin (fit|benchmark)) ", r"\1 --max-epochs 3 ", block)
    block = block.replace("--since 2022", "--since 2024")
    block = block.replace("--articles 2000", "--articles 300").replace("benchmark ", "benchmark --fold 0 ")
    return block.replace("--data politifact", "--data demo --set data.articles=300")


def run_page(page, folder, monkeypatch, cli, edit=str):
    """Run the `sh` and `python` blocks, and save each block whose first line is a file's name."""
    monkeypatch.chdir(folder)
    names = {"__name__": "page"}
    for language, block in blocks(page):
        block = edit(block)
        if file := re.match(r"# (\w+\.yaml)\n", block):
            Path(file[1]).write_text(block)
        if language == "python":
            exec(block, names)
        for words in commands(block) if language == "sh" else ():
            done = cli(*words)
            assert done.status == 0, done.err
    assert list(folder.glob("runs/*/*"))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("guide", ["backtest", "lightning", "matching", "research"])
def test_the_guide_runs_outside_the_repository(guide, tmp_path, monkeypatch, cli):
    run_page(DOCS / "guides" / f"{guide}.md", tmp_path, monkeypatch, cli, shrunk)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_the_training_page_runs(tmp_path, monkeypatch, cli):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    run_page(DOCS / "reference" / "training.md", tmp_path, monkeypatch, cli)


def test_the_readme_runs(real_data, tmp_path, monkeypatch, cli):
    run_page(ROOT / "README.md", tmp_path, monkeypatch, cli)


def test_the_demo_ends_on_a_short_queue_even_in_a_pipe(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(stdout, "width", 80)
    for line in re.findall(r"\$\(BIN\)/fakehin ([^&\n]*)", (ROOT / "Makefile").read_text()):
        done = cli(*(word.replace("$$run", str(tmp_path)) for word in line.split()))
        assert done.status == 0, done.err
    assert re.findall(r"^(\d)\. (?:fake|real), p_fake", done.out, re.MULTILINE) == list("12345")
    assert len(done.out.splitlines()) < 45
    assert "Give one of them" in cli("predict", "--ckpt", tmp_path, "-", "--pretty", "--out", "q.csv").err


def test_the_site_has_every_page_and_every_public_name():
    listed = re.findall(r": (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert {DOCS / page for page in listed} == set(DOCS.rglob("*.md"))
    described = re.findall(r"^::: fakehin\.(\w+)$", (DOCS / "reference" / "api.md").read_text(), re.MULTILINE)
    assert sorted(described) == fakehin.__all__


def test_the_training_page_has_every_setting():
    text = (DOCS / "reference" / "training.md").read_text()
    for key, value in Config().model_dump().items():
        for name in value if key in ("train", "split", "ensemble") else [key]:
            assert re.search(rf"[`.]{name}[`.]", text), name
