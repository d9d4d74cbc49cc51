import json
import subprocess
import sys

import polars as pl
import pytest

from fakehin.cli import run
from fakehin.data.datasets.synthetic import synthesize


@pytest.fixture
def data(capsys):
    """Run `fakehin data ...`, check its status, and return what it printed."""

    def command(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            run(["data", *map(str, arguments)])
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return command


def test_list_credits_each_dataset_and_downloads_nothing(data, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_CACHE", str(tmp_path))
    entries = {entry["name"]: entry for entry in json.loads(data("list", "--json").out)}
    assert (entries["fakedes"]["articles"], entries["fakedes"]["licence"]) == (1543, "CC BY 4.0")
    assert entries["politifact"]["files"] == "downloaded on first use"
    shown = data("list").out
    assert all(words in shown for words in ("12,836", "William Yang Wang", "Kai Shu", "synthetic"))
    assert list(tmp_path.iterdir()) == []


def test_download_prints_the_folder_of_files_already_there(data, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_DATA", str(tmp_path))
    (tmp_path / "liar").mkdir()
    for name in ("train", "valid", "test"):
        (tmp_path / "liar" / f"{name}.tsv").touch()
    assert data("download", "politifact").out == f"{tmp_path / 'liar'}\n"
    assert "nothing to download" in data("download", "demo").err
    assert "Did you mean 'buzzfeed'" in data("download", "buzfeed", status=2).err


@pytest.mark.parametrize(
    ("suffix", "load"),
    [
        ("csv", pl.read_csv),
        ("tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("jsonl", pl.read_ndjson),
        ("parquet", pl.read_parquet),
    ],
)
def test_synth_writes_the_seeded_table(data, tmp_path, monkeypatch, suffix, load):
    monkeypatch.setattr("fakehin.data.datasets.synthetic._PART_ROWS", 128)
    out = tmp_path / "new" / f"claims.{suffix}"
    assert "300 synthetic articles" in data("synth", "--articles", 300, "--out", out, "--seed", 5).err
    assert load(out).cast(pl.String).equals(pl.concat(synthesize(300, seed=5)).cast(pl.String))
    assert list(out.parent.iterdir()) == [out]


def test_synth_refuses_what_it_cannot_write(data, tmp_path):
    assert ".parquet" in data("synth", "--articles", 5, "--out", tmp_path / "a.doc", status=2).err
    data("synth", "--articles", 0, "--out", tmp_path / "a.csv", status=2)
    (tmp_path / "b.csv").mkdir()
    assert "Cannot write" in data("synth", "--articles", 5, "--out", tmp_path / "b.csv", status=2).err


def test_inspect_audits_a_tables_other_columns_but_not_its_labels(data, tmp_path):
    table = pl.concat(synthesize(400)).rename({"label": "Ruling"})
    table.with_columns(pl.col("Ruling").str.to_uppercase().alias("[bold]tag\x1b[2J")).write_csv(
        tmp_path / "a.csv"
    )
    flags = ["inspect", "--data", tmp_path / "a.csv", "--label-column", "ruling", "--node", "author=creator"]
    report = json.loads(data(*flags, "--split", "unseen:author", "--json").out)
    assert (report["articles"], report["links"]) == (400, {"author": 400})
    assert report["nodes"] == {"author": table["creator"].n_unique()}
    assert report["unseen_in_test"] == {"author": {"nodes": 1, "links": 1}}
    assert [leak["names"] for leak in report["leaks"]] == [["[bold]tag\x1b[2J"]]
    shown = data(*flags).out
    assert "Suspicious: the column [bold]tag" in shown
    assert "\x1b" not in shown


def test_inspect_still_reports_on_data_too_small_to_split(data, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\none,fake\nONE,real\ntwo,\n")
    printed = data("inspect", "--data", tmp_path / "a.csv")
    assert "Too few rows" in printed.err
    assert "3 articles, 1 with no label" in printed.out
    assert "Ids that share a text: 1 = 2" in printed.out
    assert "no dates" in data("inspect", "--data", tmp_path / "a.csv", "--split", "time", status=2).err


@pytest.mark.parametrize("sides", [[], [f"--{'fake' if n < 3 else 'real'}-label={n}" for n in range(6)]])
def test_inspect_finds_the_leaks_of_liar2_and_no_others(data, real_data, sides):
    path = real_data / "liar2" / "valid.csv"
    flags = ["--text-column", "statement", "--node", "creator=speaker", "--json", *sides]
    report = json.loads(data("inspect", "--data", path, *flags).out)
    counts = {name for name in pl.read_csv(path, n_rows=0).columns if name.endswith("_counts")}
    assert {name for leak in report["leaks"] for name in leak["names"]} == {"justification", *counts}


def test_the_commands_load_no_heavy_library_until_they_run():
    code = "import sys, fakehin.cli.data; print({'polars', 'numpy', 'sklearn', 'pooch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
