"""`fakehin backtest`, on a few hundred synthetic articles."""

import datetime
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import fakehin
from fakehin.benchmarking.periods import as_of
from fakehin.benchmarking.plan import Moment
from fakehin.config import Choice
from fakehin.data.datasets.synthetic import synthesize
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.data.loading import load_data
from fakehin.data.records import Link, Record, Records
from fakehin.data.splits import with_latest_validating

DAY = datetime.date(2023, 1, 1)
COLUMNS = {"id_column": "id", "date_column": "date", "node": {"creator": "creator"}, "task": "binary"}
FLAGS = ("--date-column", "date", "--model", "majority", "--workers", 1)
ROWS = (
    pl.concat(synthesize(270, 0))
    .select("id", "text", "label", "creator", date=pl.lit(DAY) + pl.duration(days=pl.int_range(270)))
    .sample(fraction=1, shuffle=True, seed=0)
)
"""One a day, from January to September."""


def backtest(out, rows=ROWS, model="majority", **settings):
    return fakehin.backtest(rows, model, out=out, **COLUMNS | {"workers": 1, "since": "2023-07"} | settings)


def predictions(done):
    return pl.read_csv(done.folder / "predictions.csv", try_parse_dates=True)


def in_month(month):
    return pl.col("date").dt.month() == month


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return backtest(tmp_path_factory.mktemp("backtest"), model="linear", keep_column=["creator"])


def test_the_figures_follow_from_the_predictions(done):
    assert json.loads((done.folder / "results.json").read_text()) == done.results
    assert [(one["start"], one["n_train"], one["n"]) for one in done.periods] == [
        ("2023-07-01", 181, 31),
        ("2023-08-01", 212, 31),
        ("2023-09-01", 243, 27),
    ]
    table = predictions(done)
    assert table.join(ROWS, on=("id", "date", "creator")).height == table.height == 89
    for scores, rows in zip(
        [*done.periods, done.overall], [*table.partition_by("start"), table], strict=True
    ):
        fake = rows["label"] == "fake"
        for found, prefix in ((scores, ""), (scores["speaker_record"], "record_")):
            expected = {
                "accuracy": (rows[f"{prefix}predicted"] == rows["label"]).mean(),
                "f1": sk.f1_score(fake, rows[f"{prefix}predicted"] == "fake"),
                "roc_auc": sk.roc_auc_score(fake, rows[f"{prefix}p_fake"]),
                "mean_p_fake": rows[f"{prefix}p_fake"].mean(),
            }
            assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-5)
        assert scores["fake_share"] == pytest.approx(fake.mean(), abs=1e-5)
        assert scores["best_constant"]["accuracy"] == pytest.approx(
            max(fake.mean(), 1 - fake.mean()), abs=1e-5
        )
    gaps = [abs(one["mean_p_fake"] - one["fake_share"]) for one in done.periods]
    assert done.overall["mean_gap"] == pytest.approx(np.mean(gaps), abs=1e-5)
    assert pl.read_csv(done.folder / "results.csv")["n"].to_list() == [31, 31, 27, 89]


def test_a_speakers_record_is_of_the_earlier_periods(done):
    for row in predictions(done).iter_rows(named=True):
        past = ROWS.filter(pl.col("date") < row["start"])
        fake = past["label"].is_in(POLITIFACT_SCALE.fake)
        own = fake.filter(past["creator"] == row["creator"])
        assert row["record_p_fake"] == pytest.approx((own.sum() + 2 * fake.mean()) / (len(own) + 2), abs=1e-5)


def test_a_period_is_what_a_refitted_model_of_its_past_predicts(done, tmp_path):
    past, september = ROWS.sort("date").head(243), ROWS.sort("date").tail(27)
    parts = pl.Series(["train"] * 219 + ["val"] * 24)
    past = past.with_columns(split=parts)
    validated = fakehin.fit(
        past.vstack(september.with_columns(split=pl.lit("test"))),
        "linear",
        **COLUMNS,
        **{"data.split_column": "split"},
        out=tmp_path / "validated",
    )
    [chosen] = validated.predictor.members
    refitted = fakehin.fit(
        past, chosen.config.model.model_dump(), **COLUMNS, refit=True, out=tmp_path / "all"
    )
    refitted.predictor.members[0].temperature = chosen.temperature
    expected = refitted.predictor.predict(september)["p_fake"]
    assert predictions(done).tail(27)["p_fake"].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "hgat-plus", "task": "multiclass"},
        {"model": "hgat", "max_epochs": 4, "threshold": "f1", "ensemble.folds": 2},
    ],
    ids=lambda settings: settings["model"],
)
def test_nothing_from_the_future_moves_a_prediction(settings, tmp_path):
    """August's verdicts change too, and September brings copies of old texts, new names and a new label."""
    ours = ROWS.filter(~in_month(9), pl.col("label") != "half-true")
    flipped = pl.when(in_month(8)).then(pl.lit("pants-fire")).otherwise("label")
    future = ours.filter(in_month(1) | in_month(7)).with_columns(
        id="new-" + pl.col("id"),
        label=pl.lit("half-true"),
        creator=pl.col("creator").str.to_uppercase().shift(1, fill_value="A Newcomer"),
        date=datetime.date(2023, 9, 1),
    )
    theirs = pl.concat([future, ours.with_columns(label=flipped)])
    before, after = (
        predictions(backtest(tmp_path / name, rows, **settings, since="2023-08")).filter(in_month(8))
        for name, rows in (("before", ours), ("after", theirs))
    )
    assert before["p_fake"].n_unique() > 10
    assert before.drop("label").equals(after.select(before.columns).drop("label"))


def test_a_link_counts_only_once_it_has_been_made():
    september = (datetime.date(2023, 9, 1) - datetime.date(1970, 1, 1)).days * 86_400
    times = {"soon": 86_399, "late": 86_400, "before": september - 1, "after": september, "unknown": None}
    shares = {"user": [Link(name, time=time) for name, time in times.items()]}
    records = Records.of(
        Record("a claim", nodes=shares, date=datetime.date(2023, *day)) for day in ((8, 31), (9, 1))
    )
    known = as_of(
        replace(load_data(Choice(name="demo", articles=1)), records=records),
        Moment(datetime.date(2023, 9, 1), 1),
    )
    assert known.records.links["user"]["name"].to_list() == ["soon", "before", "unknown"]


def test_a_longer_archive_or_an_earlier_start_adds_runs_and_moves_none(cli, tmp_path):
    table, found = tmp_path / "rows.csv", []
    for rows, since, said in (
        (ROWS.filter(~in_month(9)), "2023-08-20", "has 1 run."),
        (ROWS, "2023-07", "has 3 runs, of which 1 are finished already."),
    ):
        rows.write_csv(table)
        flags = ("--data", table, "--id-column", "id", "--since", since, "--out", tmp_path / "out", "--json")
        result = cli("backtest", *FLAGS, *flags)
        assert said in result.err
        found.append(json.loads(result.out)["periods"])
    assert found[0] == found[1][1:2]
    again = cli("backtest", "--config", tmp_path / "out" / "backtest.yaml", "--out", tmp_path / "out")
    assert "3 are finished already" in again.err
    assert re.search(r"overall +89 ", again.out)
    assert "is not from a benchmark" in cli("benchmark", "--data", table, "--out", tmp_path / "out").err


def test_thin_empty_and_one_sided_periods_and_rows_with_gaps(cli, tmp_path):
    day = pl.col("date").dt.day()
    rows = ROWS.filter(~in_month(5), pl.col("date") < datetime.date(2023, 7, 2)).with_columns(
        label=pl.when(in_month(4)).then(pl.lit("false")).when(day != 9).then("label"),
        date=pl.when(~in_month(6) | (day > 3)).then("date"),
    )
    rows.write_csv(table := tmp_path / "<b>&[red].csv")
    result = cli("backtest", *FLAGS, "--data", table, "--since", "1900", "--out", tmp_path / "out", "--json")
    for note in (
        "begins with 2023-03",
        "Skipping 1 month",
        "3 labelled rows with no date",
        "4 rows with no label",
        "no speaker's record",
    ):
        assert note in result.err
    periods = json.loads(result.out)["periods"]
    assert [(one["name"], one["n"], one["roc_auc"]) for one in periods] == [
        ("2023-03", 30, 0.5),
        ("2023-04", 30, None),
        ("2023-06", 26, 0.5),
        ("2023-07", 1, None),
    ]
    page = (tmp_path / "out" / "backtest.html").read_text("utf-8")
    assert "&lt;b&gt;&amp;[red].csv" in page
    assert "mostly chance" in page
    lines = set(re.findall(r'class="stroke" x1="(.*?)%" y1=".*?" x2="(.*?)%"', page))
    assert lines == {("0.0", "25.0"), ("75.0", "100.0")}, "no line crosses May"
    assert "not clearly better than chance" in page
    assert not re.search(r"<script|https?:|\bnan\b|None", page)


def test_labels_with_no_side_have_no_share_of_fakes(tmp_path):
    rows = ROWS.with_columns(label=pl.Series(["a", "b", "c"] * 90))
    done = backtest(tmp_path, rows, task=None, every="quarter")
    assert [(one["name"], one["fake_share"], one["mean_p_fake"]) for one in done.periods] == [
        ("2023 Q3", None, None)
    ]


def test_validation_takes_the_newest_rows_unless_it_cannot():
    rows, classes = ROWS.sort("date").head(100), np.arange(100) % 2
    assert with_latest_validating(rows, classes, 0).val.tolist() == list(range(90, 100))
    for split in (
        with_latest_validating(rows.with_columns(date=DAY), classes, 0),
        with_latest_validating(rows, np.arange(100) // 92, 0),
    ):
        assert (len(split.val), len(split.train)) == (10, 90)
        assert split.val.min() < 50


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"every": "day"}, "'week', 'month'"),
        ({"every": "year"}, "No year has enough before it"),
        ({"since": "01/02/2023"}, "2024-03-15"),
        ({"since": "2023-13"}, "month must be"),
        ({"since": 2024}, "The last labelled row is of 2023-09-27"),
        ({"date_column": None}, "needs dates"),
        ({"evry": "week"}, "Did you mean 'every'"),
        ({"devices": 2}, "one device"),
    ],
)
def test_mistakes_are_caught_before_any_run(settings, message, tmp_path):
    with pytest.raises(fakehin.UserError, match=message):
        backtest(tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_date_at_the_end_of_time_is_a_period_like_any_other(tmp_path):
    rows = ROWS.vstack(ROWS.head(1).with_columns(id=pl.lit("typo"), date=datetime.date.max))
    assert [one["name"] for one in backtest(tmp_path, rows, every="year").periods] == ["9999"]


def test_too_many_periods_are_refused(tmp_path):
    rows = pl.concat([ROWS] * 3).with_columns(date=pl.lit(DAY) + pl.duration(weeks=pl.int_range(810)))
    with pytest.raises(fakehin.UserError, match=r"760 weeks, .* the limit is 520"):
        backtest(tmp_path, rows, every="week", since=2000)


def test_a_failed_period_is_named_and_no_input_is_written_over(tmp_path):
    blank = ROWS.with_columns(text=pl.when(pl.col("date").dt.month() > 6).then("text").otherwise(pl.lit("")))
    with pytest.raises(fakehin.UserError, match="1 month failed, the last being 2023-07: The training texts"):
        backtest(tmp_path, blank, "linear")
    ROWS.write_csv(tmp_path / "predictions.csv")
    with pytest.raises(fakehin.UserError, match="would overwrite an input"):
        backtest(tmp_path, tmp_path / "predictions.csv")
