"""Checkpoints and configs from released versions, trained on the synthetic demo, must still open."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fakehin
from fakehin.config import Config
from fakehin.config.layers import read_yaml
from fakehin.data.loading import load_data
from fakehin.training.experiment import Experiment

FIXTURES = Path(__file__).parent / "fixtures"
released = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format-*/*.ckpt")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)


@released
def test_a_released_checkpoint_gives_the_predictions_that_it_gave(path):
    predictor, claims = fakehin.load(path), path.with_name("claims.csv")
    expected = pl.read_csv(path.with_suffix(".csv"), schema_overrides={"id": pl.String})

    assert_frame_equal(predictor.predict(claims), expected, abs_tol=1e-5)
    past = predictor.checkpoint.provenance.archive.cases.row(0, named=True)
    match = predictor.explain_one(f"BREAKING: {past['text']}").match
    assert (match.id, match.by, match.p_same) == (past["id"], past["node/creator"], 1)
    assert fakehin.test(path)["confusion"] == predictor.checkpoint.metrics["confusion"]


def test_a_stored_graph_with_link_values_numbers_and_node_links_predicts_as_it_did():
    """Its two models were trained on the synthetic tables of configs/own-data.yaml."""
    folder = FIXTURES / "graph-format-2"
    expected = pl.read_csv(folder / "rich.csv", schema_overrides={"id": pl.String})
    assert_frame_equal(
        fakehin.load(folder / "rich.ckpt").predict(folder / "claims.csv"), expected, abs_tol=1e-5
    )


@released
def test_a_released_config_gives_the_split_that_it_gave(path):
    config = Config.layered(read_yaml(path.with_suffix(".yaml")))
    experiment = Experiment.plan(config, load_data(config.data))

    assert experiment.split.test.tolist() == fakehin.load(path).checkpoint.provenance.split.test.tolist()
