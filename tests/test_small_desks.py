"""On few, skewed rows, no probability is more extreme than the rows can support."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from planted import planted
from sklearn.metrics import log_loss

import fakehin
from fakehin.evaluation.calibration import fit_temperature

CASES = Path(__file__).parent / "cases"


def fit(rows, folder, **settings):
    folder.mkdir()
    rows.write_csv(folder / "desk.csv")
    table = {"name": "table", "path": folder / "desk.csv", "nodes": {"creator": "speaker"}}
    return fakehin.fit(table | {"date_column": "date"}, task="binary", out=folder / "run", **settings)


def check_supported(own, new, folder, refit):
    """`own` and `new` have a boolean `fake`, in the same share."""
    columns = ["text", "speaker", "date", "label"]
    p_fake = fit(own[columns], folder, refit=refit).predictor.predict(new[columns[:2]])["p_fake"].to_numpy()
    base_rate = np.full(len(new), own["fake"].mean())
    assert log_loss(new["fake"], p_fake) < 1.15 * log_loss(new["fake"], base_rate)
    assert np.minimum(p_fake, 1 - p_fake).min() > 0.1 / len(own)


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("unnamed", [False, True])
def test_one_true_verdict_only_nudges_a_speaker(refit, unnamed, tmp_path):
    rows = pl.read_csv(CASES / "small-desk.csv", infer_schema=False)
    if unnamed:  # a node type that few rows have must not count the more for that
        rows = rows.with_columns(
            pl.col("speaker").replace(["Blog", "Chain message", "Video post"], [None] * 3)
        )
    predictor = fit(rows, tmp_path / "desk", refit=refit).predictor
    once_true, newcomer = predictor.predict(CASES / "small-desk-new.csv")["p_fake"]
    assert 0.2 < once_true < newcomer < 0.99


@pytest.mark.parametrize("seed", range(6))
def test_synthetic_desks_with_nothing_to_learn(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def desk(rows):
        fake = rng.permutation(rows) < rows * (0.95 if seed % 3 else 0.05)
        words = rng.zipf(1.3, (rows, 10)) % 2000
        return pl.DataFrame(
            {
                "text": [" ".join(f"word{word}" for word in text) for text in words],
                "speaker": [f"Speaker {number % 300}" for number in rng.zipf(1.3, rows)],
                "date": np.datetime64("2020-01-01") + np.arange(rows),
                "label": np.where(fake, "false", "true"),
                "fake": fake,
            }
        )

    check_supported(desk(200), desk(400), tmp_path / "desk", refit=seed % 2 == 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("rows", "share", "two_labels"), [(200, 0.95, True), (200, 0.95, False), (100, 0.1, True)]
)
def test_samples_of_a_real_archive(rows, share, two_labels, seed, real_data, tmp_path):
    archive = (
        pl.read_csv(real_data / "politifact-archive" / "verdicts.csv", infer_schema=False)
        .rename({"claim": "text", "ruling": "label"})
        .filter(~pl.col("label").str.contains("fl[io]p"))
        .with_columns(fake=pl.col("label").str.contains("false|fire|barely"))
        .sample(fraction=1, shuffle=True, seed=seed)
    )
    if two_labels:
        archive = archive.with_columns(label=pl.col("fake").not_().cast(pl.String))
    fake, real, count = archive.filter("fake"), archive.filter(fake=False), round(rows * share)
    own = pl.concat([fake.head(count), real.head(rows - count)])
    new = pl.concat([fake.tail(4 * count), real.tail(4 * (rows - count))])
    # The archive's own dates would put most true claims in the training rows, which is drift.
    own = own.with_columns(pl.col("date").shuffle(seed))
    check_supported(own, new, tmp_path / "desk", refit=seed % 2 == 0)


def test_a_refit_is_not_flattened_by_a_change_that_it_has_learned(tmp_path):
    rng, days = np.random.default_rng(0), np.arange(1000) // 5
    labels = np.where((days >= 160) | (rng.random(1000) < 0.35), "fake", "real")
    rows = planted(1100).select("text", speaker="creator")
    own = rows.head(1000).with_columns(label=labels, date=pl.Series(days).cast(pl.Date))
    assert fit(own, tmp_path / "desk", refit=True).predictor.predict(rows.tail(100))["p_fake"].mean() > 0.85


def test_a_few_validation_rows_of_one_class_leave_the_temperature_alone():
    logits = torch.tensor([[0.95, 0.05]]).log().repeat(20, 1)
    assert fit_temperature(logits, torch.zeros(20, dtype=torch.long)) == 1


@pytest.mark.parametrize("rows", [10, 100, 1000])
def test_right_answers_sharpen_a_model_only_as_far_as_their_number_supports(rows):
    logits, classes = torch.eye(2).repeat(rows // 2, 1), torch.arange(2).repeat(rows // 2)
    surest = (logits / fit_temperature(logits, classes)).softmax(1).max()
    assert surest**rows == pytest.approx(np.exp(-(1.96**2) / 2), rel=0.02)
