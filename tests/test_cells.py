"""What one cell means: its nodes, its date and its label."""

import datetime
import random

import polars as pl
import pytest

from fakehin.data.labels import FAKE_OR_REAL, POLITIFACT_SCALE, Labels, Task
from fakehin.data.tables.cells import infer_separators, split_cells
from fakehin.data.tables.dates import infer_order, parse_dates
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import UserError


def column(*cells, name="Ruling"):
    sheet = Sheet.of("t.csv", pl.Series(name, cells, pl.String).to_frame(), first_row=2)
    return sheet, sheet.cells[name]


@pytest.mark.parametrize(
    ("header", "cells", "commas_separate"),
    [
        ("Speaker", ["Smith, John", "Doe, Jane", "Ada Vell"], False),
        ("Speaker", ["smith, john", "smith", "john"], False),
        ("Speaker", ["James, Henry", "Henry, James", "Doe, Jane", "Roe, Ann"], False),
        ("Authors", ["Ann Lee, Bo Ray", "Bo Ray, Cy Oak", "Cy Oak, Ann Lee"], True),
        ("Who", ["Smith, John", "Doe, Jane", "Acme, Inc."], False),
        ("Who", ["Smith, John; Doe, Jane", "Roe, Ann"], False),
        ("Place", ["Austin, Texas", "Dallas, Texas", "Texas"], False),
        ("Venue", ["a speech in the capital, in may", "a tweet"], False),
        ("Tags", ["Economy, Jobs", "Health"], True),
        ("Tags", ["economy"], True),
        ("Tags", ["Science, Technology; Jobs", "Jobs; Health"], False),
        ("Tags", ["jobs; tax", "jobs, tax", "jobs", "tax"], True),
        ("Beat", ["economy, jobs", "health, tax"], True),
        ("Beat", ["Economy, Jobs", "Jobs", "Economy"], True),
    ],
)
def test_a_column_decides_what_a_comma_does(header, cells, commas_separate):
    assert ("," in infer_separators(pl.Series(cells), header)) == commas_separate


def test_splitting():
    cells = pl.Series(["a; b|c;", None, '["x; y", 7]', "['Lee, Ann', None]", "[]", "[sic] a, b [2]", "NA"])
    assert split_cells(cells, [";", "|"]).rows() == [
        *[(0, "a"), (0, "b"), (0, "c"), (2, "x; y"), (2, "7")],
        *[(3, "Lee, Ann"), (5, "[sic] a, b [2]"), (6, "NA")],
    ]
    assert split_cells(pl.Series([r'["a\ud83d"]']), []).rows() == [(0, "a?")]
    assert split_cells(cells[:1], []).rows() == [(0, "a; b|c;")]


@pytest.mark.parametrize(
    "written",
    [
        *["2008-04-16", "2008-04-16T23:30:00-05:00", "2008-04-16 00:00:00", "2008/4/16", "20080416"],
        *["April 16, 2008", "16 Apr 2008", "Wed, 16 Apr 2008 23:30:00 -0500", "16-Apr-08", "Apr. 16th, 2008"],
        *["16 de abril de 2008", "16.04.2008", "4/16/08 11:30 PM", "39554", "1208304000", "1208304000000"],
        *["2008.04.16", "Wed Apr 16 23:30:00 +0000 2008", "April 16, 2008 at 9:05 a.m."],
    ],
)
def test_spellings_of_a_date(written):
    sheet, cells = column(written, None, "2020-01-02")
    dates = parse_dates(cells, infer_order(sheet, cells))
    assert dates.to_list() == [datetime.date(2008, 4, 16), None, datetime.date(2020, 1, 2)]


@pytest.mark.parametrize(
    "written", ["soon", "April 16", "12", "2023-02-30", "01/02/2024", "010203", "1/2", "٣/٤/٢٠٢٠"]
)
def test_what_is_no_clear_date(written):
    assert parse_dates(pl.Series([written]), None).to_list() == [None]


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%Y %H:%M", "%b %d %Y"])
def test_a_column_of_dates_reads_back(layout):
    draw = random.Random(layout)
    days = [datetime.date(2005, 1, 1) + datetime.timedelta(draw.randrange(7000)) for _ in range(100)]
    sheet, cells = column(*(day.strftime(layout) for day in days))
    assert parse_dates(cells, infer_order(sheet, cells)).to_list() == days


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(UserError, match=r"row 3: '01/02/2024' could have .*date_order"):
        infer_order(*column("03/03/2024", "01/02/2024"))
    with pytest.raises(UserError, match=r"row 2: '13/02/2024' has the day first, but '02/13/2024' in row 3"):
        infer_order(*column("13/02/2024", "02/13/2024"))


def labels_of(*cells, name="Ruling", **given):
    sheet, cells = column(*cells, name=name)
    verdicts = Verdicts.infer(cells, **given)
    return verdicts.labels, verdicts.read(sheet, cells).to_list()


def test_politifact_in_its_usual_spellings():
    cells = ["TRUE", "Mostly True", "half_true", "barely-true", "Mostly False", "False.", "Pants on Fire!"]
    labels, read = labels_of(*cells, "N/A", None)
    assert labels == POLITIFACT_SCALE
    assert read == [
        "true",
        "mostly-true",
        "half-true",
        *["mostly-false"] * 2,
        "false",
        "pants-fire",
        None,
        None,
    ]


def test_zero_and_one_take_no_side_until_told():
    assert labels_of("1", "0", "1.0")[0] == Labels(("0", "1"))
    assert labels_of("1", "0", fake=["1"])[0] == Labels(("1", "0"), ("1",), ("0",), ordered=True)
    assert labels_of("10", "-1", "1", "2")[0].names == ("-1", "1", "2", "10")


@pytest.mark.parametrize(
    ("cells", "given", "left_over"),
    [
        (["false", "Pending"], {}, "Pending"),
        (["true", "false", "Satire", "Pending"], {"fake": ["false"]}, "Pending, Satire"),
        (["Bogus", "Satire", "Pending"], {"fake": ["bogus"], "ignore": ["pending"]}, "Satire"),
        (["true", "false"], {"name": "is_fake"}, "false, true"),
    ],
)
def test_nothing_counts_as_real_by_default(cells, given, left_over):
    with pytest.raises(UserError, match=f"left over: {left_over}\\."):
        Task.choose("binary", labels_of(*cells, **given)[0])


def test_the_user_overrules_a_known_side():
    labels, _ = labels_of("TRUE", "FALSE", name="is_fake", fake=["true"])
    assert (labels.fake, labels.real) == (("true",), ("false",))
    labels, _ = labels_of(*POLITIFACT_SCALE.names, fake=["Half True"])
    assert labels.real == ("mostly-true", "true")


def test_merging_ignoring_and_a_scale():
    given = {
        "merge": {"Wrong": ["hoax", "Doctored"]},
        "ignore": ["PENDING"],
        "scale": ["Wrong", "So-so", "Right"],
    }
    labels, read = labels_of("right", "Hoax", "so so", "doctored", "Pending", fake=["wrong"], **given)
    assert labels == Labels(("Wrong", "So-so", "Right"), fake=("Wrong",), ordered=True)
    assert read == ["Right", "Wrong", "So-so", "Wrong", None]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fake": ["Bogsu"]}, "Did you mean 'Bogus'"),
        ({"fake": ["Bogus"], "real": ["bogus"]}, "given as two"),
        ({"scale": ["Bogus"]}, "The scale lacks Sound"),
        ({"fake": ["Hoax"], "scale": ["Hoax", "Bogus", "Sound"], "real": ["Hoax"]}, "given as two"),
    ],
)
def test_slips_in_label_settings(given, message):
    with pytest.raises(UserError, match=message):
        labels_of("Bogus", "Sound", **given)


def test_labels_of_another_file():
    verdicts = Verdicts.of(FAKE_OR_REAL)
    assert verdicts.read(*column("FAKE", "True", "pants-fire", None)).to_list() == [
        "fake",
        "real",
        "fake",
        None,
    ]
    with pytest.raises(
        UserError, match=r"t\.csv, row 3 \(and 1 more\): unknown labels in 'Ruling': Satire, 1"
    ):
        verdicts.read(*column("real", "Satire", "1"))
