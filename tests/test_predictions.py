import csv
import json

import openpyxl
import polars as pl
import pytest

from fakehin.errors import UserError
from fakehin.reports import predictions
from fakehin.reports.predictions import write_predictions

TEXTS = ["007", "=1+1", "{=A1}", "@me", "+1", "-a", "-12", "\tx", 'a, "b"\nc', "https://example.org/é"]
TABLE = pl.DataFrame({"=id": TEXTS, "p_fake": pl.Series([0.12345678] * len(TEXTS), dtype=pl.Float32)})
PARTS = [TABLE[:0], TABLE[:3], TABLE[3:]]


@pytest.mark.parametrize(("name", "delimiter"), [("p.csv", ","), ("p.TSV", "\t")])
def test_delimited_formulas_stay_text(tmp_path, name, delimiter):
    write_predictions(PARTS, tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    assert header == ["'=id", "p_fake"]
    assert [row[0] for row in rows] == [
        "007",
        "'=1+1",
        "{=A1}",
        "'@me",
        "'+1",
        "'-a",
        "-12",
        "'\tx",
        *TEXTS[8:],
    ]
    assert {row[1] for row in rows} == {"0.123457"}


def test_standard_output(capsys):
    write_predictions([pl.DataFrame({"id": ["1"], "p_fake": [1e-9]})] * 2, None)
    assert capsys.readouterr().out == "id,p_fake\n1,0.000000\n1,0.000000\n"


def test_json_lines_are_exact(tmp_path):
    write_predictions(PARTS, tmp_path / "p.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "p.jsonl").read_bytes().splitlines()]
    assert rows == [{"=id": text, "p_fake": 0.123457} for text in TEXTS]


def test_a_workbook_holds_texts_and_numbers(tmp_path):
    write_predictions(PARTS, tmp_path / "p.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "p.xlsx").active
    assert list(sheet.values) == [("=id", "p_fake"), *((text, 0.123457) for text in TEXTS)]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}


def test_a_text_too_long_for_a_cell_is_cut_and_its_row_kept(tmp_path, capsys):
    write_predictions([pl.DataFrame({"text": ["a" * 40_000], "p": [0.5]})], tmp_path / "p.xlsx")
    _, row = openpyxl.load_workbook(tmp_path / "p.xlsx").active.values
    assert row == ("a" * 32_766 + "…", 0.5)
    assert "32,767 characters" in capsys.readouterr().err


def test_too_many_rows_for_a_workbook_leave_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(predictions, "XLSX_ROWS", len(TEXTS))
    (out := tmp_path / "p.xlsx").write_text("old")
    with pytest.raises(UserError, match="at most 9 rows"):
        write_predictions(PARTS, out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unknown_format_is_refused_before_any_work(tmp_path):
    parts = (pytest.fail("a part was computed") for _ in range(1))
    with pytest.raises(UserError, match=r"\.csv, \.tsv, \.jsonl"):
        write_predictions(parts, tmp_path / "p.pdf")
