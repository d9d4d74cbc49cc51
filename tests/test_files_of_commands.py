"""What the commands read besides a plain table, and what they never write over."""

import io
import json
import os
import shutil
import stat
import sys
from pathlib import Path

import polars as pl
import pytest

import fakehin
from fakehin.errors import UserError

CONFIGS = Path(__file__).parents[1] / "configs"
PLUGIN = "from fakehin.nodes.column import Column\nclass Guarded(Column): pass\n"
NEW = pl.DataFrame(
    {
        "id": ["a", "b"],
        "text": ["Тайный план \x1b[2J proves it", "Records show a rise"],
        "creator": ["Bramenby, Tobin", "Wynisshaw, Jasper"],
        "label": ["Fabricated", "Right"],
    }
)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with a description, its tables, a model of them in `run`, and new claims."""
    folder = tmp_path_factory.mktemp("desk")
    shutil.copytree(CONFIGS / "own-data", folder / "own-data")
    shutil.copy(CONFIGS / "own-data.yaml", folder)
    NEW.write_csv(folder / "new.csv")
    renamed = NEW.rename({"id": "Nr", "text": "Quote", "creator": "Who", "label": "Outcome"})
    (folder / "other.csv").write_bytes(renamed.write_csv().encode("cp866"))
    fakehin.fit(folder / "own-data.yaml", task="binary", out=folder / "run")
    return folder


@pytest.fixture(autouse=True)
def _in_the_desk(desk, monkeypatch):
    monkeypatch.chdir(desk)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    "name",
    [
        "new.csv",
        "run/best.ckpt",
        *(f"own-data/synthetic-{table}.csv" for table in ("verdicts", "speakers", "shares")),
    ],
)
def test_no_input_is_written_over_under_any_name(cli, desk, tmp_path, name, link):
    before = (desk / name).read_bytes()
    for command, out in ((["predict"], tmp_path / "q.csv"), (["report", "--data"], tmp_path / "r.html")):
        link(desk / name, out)
        for path in (out, name):
            result = cli(*command, "new.csv", "--ckpt", "run", "--out", path)
            assert (result.status, "would overwrite an input" in result.err) == (2, True)
    assert (desk / name).read_bytes() == before


def test_a_side_table_named_by_a_flag_is_known_from_any_folder(cli, desk, tmp_path, monkeypatch):
    shutil.copy("own-data/synthetic-speakers.csv", "people.csv")
    side = "data.nodes.creator.profile_table=people.csv"
    cli("fit", "--data", "own-data.yaml", "--set", side, "--model", "majority", "--out", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert "would overwrite" in cli("predict", "--ckpt", ".", "--text", "a", "--out", desk / "people.csv").err


def test_nor_is_a_description_one_of_its_tables_or_a_plugin(cli, tmp_path):
    shutil.copy("new.csv", tmp_path / "tips.csv")
    (tmp_path / "tips.yaml").write_text("path: tips.csv")
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "a.csv").symlink_to("tips.yaml")
    (tmp_path / "b.csv").symlink_to("plugin.py")
    for out in ("tips.csv", "a.csv", "b.csv"):
        arguments = [tmp_path / "tips.yaml", "--plugin", tmp_path / "plugin.py", "--out", tmp_path / out]
        assert "would overwrite an input" in cli("predict", "--ckpt", "run", *arguments).err


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["predict", "--ckpt", "run", "new.csv"], "q.csv"),
        (["report", "--ckpt", "run"], "r.html"),
        (["data", "synth", "--articles", 5], "s.csv"),
    ],
)
def test_what_may_be_replaced_keeps_its_permissions(cli, tmp_path, command, name):
    (out := tmp_path / name).touch()
    out.chmod(0o444)
    assert "is read-only" in cli(*command, "--out", out).err
    assert out.read_bytes() == b""
    out.chmod(0o640)
    (link := tmp_path / f"latest-{name}").symlink_to(out)
    assert cli(*command, "--out", link).status == 0
    assert (mode(out), link.is_symlink(), out.stat().st_size > 0) == (0o640, True, True)
    too_long = cli(*command, "--out", "x" * 300 + name)
    assert (too_long.status, "too long" in too_long.err) == (2, True)
    assert cli(*command, "--out", tmp_path / ("x" * 245 + name)).status == 0


def test_a_benchmark_spares_its_inputs_and_keeps_permissions(tmp_path):
    def run(data="own-data.yaml", **settings):
        fakehin.benchmark(data, "majority", out=tmp_path, task="binary", seeds=1, workers=1, **settings)

    run()
    (results := tmp_path / "results.csv").chmod(0o600)
    run(config=tmp_path / "benchmark.yaml", data=None)
    assert mode(results) == 0o600
    with pytest.raises(UserError, match="would overwrite an input"):
        run(config=tmp_path / "benchmark.yaml", seed=1)
    shutil.copy("own-data/synthetic-speakers.csv", tmp_path / "predictions.csv")
    with pytest.raises(UserError, match="would overwrite an input"):
        run({"name": "own-data.yaml", "nodes": {"creator": {"profile_table": tmp_path / "predictions.csv"}}})
    results.chmod(0o400)
    with pytest.raises(UserError, match="read-only"):
        run()
    assert (tmp_path / "predictions.csv").read_bytes() == Path("own-data/synthetic-speakers.csv").read_bytes()


def test_other_headers_and_encodings_change_no_result(cli, tmp_path):
    columns = ["--text-column", "Quote", "--id-column", "Nr", "--node", "creator=Who", "--encoding", "cp866"]
    labelled = [*columns, "--label-column", "Outcome"]
    for command, flags in (
        (["predict"], columns),
        (["explain", "--json"], columns),
        (["test", "--json", "--data"], labelled),
    ):
        plain, other = (
            cli(*command, "new.csv", "--ckpt", "run"),
            cli(*command, "other.csv", "--ckpt", "run", *flags),
        )
        assert (other.status, other.out) == (0, plain.out)
    cli("report", "--ckpt", "run", "--data", "other.csv", *labelled, "--out", tmp_path / "r.html")
    assert "Тайный" in (tmp_path / "r.html").read_text(encoding="utf-8")
    typo = cli("test", "--ckpt", "run", "--data", "new.csv", "--label-column", "Outcome")
    assert "Unknown column 'Outcome'" in typo.err


def test_python_takes_the_same_names():
    predictor, frame = fakehin.load("run"), NEW.rename({"text": "Quote"})
    columns = {"text_column": "Quote", "id_column": "Nr", "node": {"creator": "Who"}, "encoding": "cp866"}
    assert predictor.predict("other.csv", **columns).equals(predictor.predict(NEW))
    assert fakehin.test("run", frame, text_column="Quote") == fakehin.test("run", "new.csv")
    with pytest.raises(UserError, match="Did you mean 'encoding'"):
        fakehin.test("run", "new.csv", encodng="cp866")


def test_predict_takes_a_description_and_reads_its_link_table(cli, tmp_path):
    shutil.copytree("own-data", tmp_path / "own-data")
    shutil.copy("own-data.yaml", tmp_path)
    verdicts = tmp_path / "own-data" / "synthetic-verdicts.csv"
    pl.read_csv(verdicts, infer_schema=False).drop("Ruling").write_csv(verdicts)
    trained_on = cli("predict", "--ckpt", "run", "own-data/synthetic-verdicts.csv").out
    assert cli("predict", "--ckpt", "run", tmp_path / "own-data.yaml").out == trained_on
    assert cli("predict", "--ckpt", "run", verdicts).out != trained_on


def test_standard_input(cli, monkeypatch, tmp_path):
    def piped(path, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))
        return cli(*arguments)

    for command in (["predict"], ["test", "--json", "--data"]):
        assert (
            piped("new.csv", *command, "-", "--ckpt", "run").out
            == cli(*command, "new.csv", "--ckpt", "run").out
        )
    cli("data", "synth", "--articles", 100, "--out", table := tmp_path / "s.csv")
    fitted = piped(table, "fit", "--data", "-", "--model", "majority", "--out", tmp_path / "run", "--json")
    assert json.loads(fitted.out)["n"] == 10
    assert "standard input, which is not stored" in cli("test", "--ckpt", tmp_path / "run").err
    assert "cannot be standard input" in piped(table, "benchmark", "--data", "-").err


def test_escape_codes_reach_a_file_but_no_terminal(cli, monkeypatch, tmp_path):
    NEW.with_columns(id="text").write_csv(tmp_path / "t.csv")
    assert "\x1b" in cli("predict", "--ckpt", "run", tmp_path / "t.csv").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True, raising=False)
    assert "план \ufffd[2J" in cli("predict", "--ckpt", "run", tmp_path / "t.csv").out


def test_redirected_output_is_utf8_in_any_locale(cli, monkeypatch):
    monkeypatch.setattr(
        sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True)
    )
    assert cli("explain", "--ckpt", "run", "new.csv").status == 0
    assert "Тайный" in written.getvalue().decode()


def test_half_a_character_is_no_traceback(cli):
    predictor, cut = fakehin.load("run"), "Records show \ud83d"
    whole = predictor.predict_one("Records show ?")["p_fake"]
    assert predictor.predict_one(cut, {"creator": "\udcff"})["p_fake"] == pytest.approx(
        predictor.predict_one("Records show ?", {"creator": "?"})["p_fake"]
    )
    assert predictor.predict([cut])["p_fake"][0] == pytest.approx(whole)
    assert predictor.predict([{"text": cut, cut: cut}])["p_fake"][0] == pytest.approx(whole)
    for command in ("predict", "explain"):
        assert cli(command, "--ckpt", "run", "--text", cut).status == 0
