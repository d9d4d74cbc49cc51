"""No node type is handed a held-out row's label or split, under any column's name."""

from pathlib import Path

import polars as pl
import pytest

import fakehin
from fakehin.plugins import NodeType, registry

ROWS = pl.read_csv(Path(__file__).parent / "cases" / "two-splits.csv", infer_schema=False)


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (ROWS, {}),
        (
            ROWS.rename({"label": "The Ruling", "split": "part"}),
            {"label_column": "the_ruling", "data.split_column": "Part"},
        ),
        (
            ROWS.with_columns(stars=pl.col("label").rank("dense"), again="label", part="split"),
            {"data.split_column": "split"},
        ),
    ],
)
def test_a_plugin_that_reads_every_column_learns_nothing_of_the_label(rows, settings, tmp_path):
    seen = set()

    class Metadata(NodeType):
        def nodes(self, record):
            seen.update(record.columns)
            return [f"{name}={cell}" for name, cell in record.columns.items() if cell and len(cell) < 15]

    with registry.borrowed(Metadata):
        run = fakehin.fit(rows, task="multiclass", nodes={"meta": "metadata"}, out=tmp_path, **settings)
        run.predictor.predict(rows.with_columns(verdict=pl.lit("false")))
    assert seen == {"text", "other"}
    assert run.metrics["accuracy"] < 0.5


def test_a_column_that_the_user_names_is_read_however_well_it_predicts(tmp_path):
    rows = ROWS.with_columns(outlet=pl.col("label").rank("dense"))
    assert fakehin.fit(rows, nodes={"outlet": "column"}, out=tmp_path).metrics["accuracy"] > 0.9
