"""Files and frames as they differ from day to day, and the slips that people make with them."""

import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.inference.explanation.evidence import Neighbour, NodeTypeEffect, Word, reason

HEADERS = {"text": "Claim", "label": "Ruling", "creator": "Speaker", "subjects": "Tags"}
ROWS = pl.concat(synthesize(300)).rename(HEADERS).unique("Claim", maintain_order=True)
NEW = pl.concat(synthesize(25, seed=1)).rename(HEADERS).drop("Ruling")
COLUMNS = {
    "text_column": "Claim",
    "label_column": "Ruling",
    "node": {"creator": "Speaker", "subject": "Tags"},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    ROWS.write_csv(folder / "verdicts.csv")
    NEW.write_csv(folder / "new.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        data = {"path": "verdicts.csv"}
        return fakehin.fit(data, "linear", task="binary", out=folder / "run", date_column="date", **COLUMNS)


def test_a_run_is_tested_by_its_folder_from_anywhere(run):
    assert fakehin.test(run.folder)["confusion"] == run.metrics["confusion"]


@pytest.mark.parametrize(
    "changed",
    [
        ROWS.drop("Tags"),
        ROWS.drop("date").reverse(),
        ROWS.with_columns(pl.col("Claim").str.to_uppercase(), Ruling=pl.lit("true")),
    ],
)
def test_training_rows_in_another_form_are_not_passed_off_as_held_out(run, tmp_path, changed):
    changed.write_csv(tmp_path / "export.csv")

    assert fakehin.test(run.checkpoint, tmp_path / "export.csv")["n"] == run.metrics["n"]


def test_a_config_keeps_its_columns_for_another_file(run, tmp_path, cli):
    ROWS.head(200).write_csv(tmp_path / "week-2.csv")

    done = cli(
        "fit",
        "--config",
        run.folder / "config.yaml",
        "--data",
        tmp_path / "week-2.csv",
        "--out",
        tmp_path / "run",
    )

    assert done.status == 0, done.err
    assert "mostly chance" in done.err
    data = fakehin.load(tmp_path / "run").checkpoint.config.data
    assert data.options == run.config.data.options | {"path": str(tmp_path / "week-2.csv")}


def test_a_file_with_other_headers_is_read_by_fits_flags(run, tmp_path, cli):
    other = NEW.rename({"Claim": "Quote", "Speaker": "Who", "id": "Ref"}).with_columns(
        Speaker=pl.lit("The chair")
    )
    other.write_csv(tmp_path / "tips.csv")
    command = "predict", "--ckpt", run.checkpoint
    named = "--text-column", "quote", "--id-column", "Ref", "--node", "creator=Who"

    assert (
        cli(*command, tmp_path / "tips.csv", *named).out == cli(*command, run.folder.parent / "new.csv").out
    )
    assert "--text-column" in cli(*command, tmp_path / "tips.csv").err
    assert "node type 'author'" in cli(*command, tmp_path / "tips.csv", "--node", "author=Who").err


@pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), "", []])
def test_a_gap_in_python_is_no_node(run, gap):
    rows = [{"Claim": "Rents doubled.", "Speaker": name, "Tags": "housing"} for name in (gap, "Ann Lee")]
    alone = run.predictor.predict_one("Rents doubled.", {"Speaker": gap, "subject": "housing"})

    first = run.predictor.predict(rows, rank=True).sort("id").row(0, named=True)

    assert "no creator" in first["flags"]
    assert first["p_fake"] == pytest.approx(alone["p_fake"], abs=1e-5)


def test_every_shape_of_table_scores_alike(run):
    mixed = [row | {"Tags": row["Tags"].split(";")} if n % 2 else row for n, row in enumerate(NEW.to_dicts())]
    expected = run.predictor.predict(run.folder.parent / "new.csv")

    for table in (NEW, NEW.lazy(), NEW.to_dict(), NEW.to_dict(as_series=False), mixed, iter(mixed)):
        assert_frame_equal(run.predictor.predict(table), expected)
    assert_frame_equal(run.predictor.predict(mixed[1]), expected[1])
    for texts in (NEW["Claim"], NEW["Claim"].to_list(), NEW["Claim"].to_numpy()):
        assert_frame_equal(run.predictor.predict(texts), run.predictor.predict(NEW.select("Claim")))


def test_a_pandas_frame_scores_alike(run):
    pandas = pytest.importorskip("pandas")
    rows = NEW.with_columns(Speaker=pl.when(pl.int_range(pl.len()) > 3).then("Speaker"))
    frame = pandas.DataFrame(rows.to_dict(as_series=False)).astype(
        {"Speaker": "category", "date": "datetime64[s]"}
    )

    assert_frame_equal(run.predictor.predict(frame.set_index("id")), run.predictor.predict(rows))


def test_a_terminal_gets_the_queue_as_text(run, cli, monkeypatch):
    first = run.predictor.predict(NEW, top=1).row(0, named=True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    shown = " ".join(
        cli("predict", "--ckpt", run.checkpoint, run.folder.parent / "new.csv", "--rank").out.split()
    )

    assert shown.startswith(
        f"1. fake, p_fake {first['p_fake']:.2f} id {first['id']} {first['Claim']} {first['reason']}"
    )
    assert "The first 20 of 25" in shown


def test_a_reason_blames_no_stranger_and_agrees_with_the_effects():
    stranger = NodeTypeEffect("creator", 0.2, None, 1, [Neighbour("Ann Lee", 0.2, None, None)])
    words = [Word("secret", 0.15)]

    def given(of_text):
        return reason(
            [stranger, NodeTypeEffect("article", of_text, None, 0, [])], words, ["unknown creator"], 0.7
        )

    assert given(0.1) == "Raised by an unknown creator and the wording ('secret')."
    assert given(-0.1) == "Raised by an unknown creator and the word 'secret', but lowered by the wording."


def test_synthetic_rows_never_replace_a_file(run, cli):
    verdicts = run.folder.parent / "verdicts.csv"

    assert cli("data", "synth", "--articles", 5, "--out", verdicts).status == 2
    assert pl.read_csv(verdicts).height == len(ROWS)


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (lambda run: fakehin.fit(ROWS), "Unknown column 'text'"),
        (lambda run: fakehin.fit(text_column="Claim"), "Add --data"),
        (lambda run: fakehin.fit(config={"path": "verdicts.csv"}), "with --data"),
        (lambda run: run.predictor.predict(NEW, top=-1), "cannot be -1"),
        (lambda run: run.predictor.predict([("Rents doubled.", "Ann Lee")]), "a dict such as"),
        (lambda run: run.predictor.predict_one("Rents doubled.", "Ann Lee"), "a dict of its nodes"),
    ],
)
def test_a_slip_is_told_with_its_fix(run, slip, fix):
    with pytest.raises(fakehin.UserError, match=fix):
        slip(run)
