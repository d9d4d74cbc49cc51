"""Models of release 0.1.0 keep its tokens, and its matching of names and labels."""
# ruff: noqa: RUF001

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fakehin

FOLDER = Path(__file__).parent / "fixtures" / "text-version-1"
CLAIMS = FOLDER / "claims.csv"


@pytest.fixture(scope="module", params=["grades", "debunked"])
def path(request):
    return FOLDER / f"{request.param}.ckpt"


def test_predictions_are_those_of_the_release(path):
    assert_frame_equal(
        fakehin.load(path).predict(CLAIMS), pl.read_csv(path.with_suffix(".csv")), abs_tol=1e-5
    )


def test_explanations_are_those_of_the_release(path):
    released = map(json.loads, path.with_suffix(".jsonl").read_text(encoding="utf-8").splitlines())
    for found, expected in zip(fakehin.load(path).explain(CLAIMS), released, strict=True):
        effects = {f"word {word.word}": word.effect for word in found.words}
        for kind in found.node_types:
            effects[kind.type] = kind.effect
            effects |= {f"{kind.type} {node.name} ({node.record})": node.effect for node in kind.neighbours}
        assert effects == pytest.approx(expected["effects"], abs=1e-5)
        assert [flag for flag in found.flags if "text" not in flag] == expected["node_flags"]


def test_labels_are_read_as_the_release_read_them():
    [records] = fakehin.load(FOLDER / "grades.ckpt").dataset.read(CLAIMS, labelled=True)
    assert records.articles["label"].to_list() == ["F", "A-", "YANLIŞ", "A-", "yanlış", "A-", "F", "A-"]


def learned(predictor):
    """The labels, and every term, word and node that the members know."""
    states = [state for member in predictor.members for state in member.pipeline.state().values()]
    archive = predictor.checkpoint.provenance.archive
    known = [state[name] for state in states for name in ("terms", "keys", "profiles") if name in state]
    return predictor.task, known, archive.words.rows(), archive.records["creator"].rows()


def test_fitting_again_under_the_migrated_config_gives_the_old_features(path, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))
    old = fakehin.load(path)
    config = old.checkpoint.config.model_dump(mode="json")
    config["data"] |= {"path": "verdicts.csv", "split_column": "part"}
    if profiles := config["data"]["nodes"]["creator"]["profile_table"]:
        profiles["path"] = "profiles.csv"
    parts = {row: part for part, rows in vars(old.checkpoint.provenance.split).items() for row in rows}
    verdicts = pl.read_csv("verdicts.csv")
    verdicts.with_columns(part=pl.Series(parts[row] for row in range(len(verdicts)))).write_csv(
        "verdicts.csv"
    )
    config["split"] = "official"

    assert learned(fakehin.fit(config=config, out="again").predictor) == learned(old)
    assert learned(fakehin.fit(config=config | {"text_version": 2}, out="new").predictor) != learned(old)
