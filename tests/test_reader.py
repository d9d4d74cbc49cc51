"""Files as people save them: the same cells as a clean file, or a message with the row and the cause."""

import csv
import datetime
import io
import json
import random
import subprocess
import sys

import openpyxl
import polars as pl
import pytest

from fakehin.data.tables import delimited, nested, reader
from fakehin.data.tables.reader import read_parts, read_table
from fakehin.errors import UserError

HEADER = ["id", "text", "speaker"]
ROWS = [
    ("007", 'He said "no"; then, he left\nfor good', "NA"),
    ("008", "El niño paid “5 €”", "Muñoz, José"),
    ("009", "null", "None"),
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows, delimiter=",", newline="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue().replace("\n", newline)


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", expected=("text",)):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, expected)

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(("delimiter", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r"), ("|", "\n")])
def test_encodings_delimiters_and_line_ends(read, encoding, delimiter, newline):
    sheet = read(as_csv([HEADER, *ROWS], delimiter, newline).encode(encoding))
    assert sheet.cells.to_dicts() == OBJECTS


@pytest.mark.parametrize("text", ["Müller MüllerMüller", "😀 Ã©Ã© 😀", "Привет \x1b[0m 語"])
def test_odd_but_sound_utf8_is_utf8(read, text):
    assert read(f"text,label\n{text},true\n").cells["text"][0] == text


def test_an_accent_far_down_a_file_settles_its_encoding(read):
    sheet = read(("text,n\n" + "plain words,1\n" * 40_000 + "café,2\n").encode("cp1252"))
    assert sheet.cells["text"][-1] == "café"


@pytest.mark.parametrize("expected", [("TEXT",), ()])
def test_titles_and_empty_rows_are_skipped_but_counted(read, expected):
    rows = [["sep=;"], ["Verdicts, 2024", "", ""], [], HEADER, ["", "", ""], ROWS[0], [], *ROWS[1:], [" "]]
    sheet = read(as_csv(rows, ";"), expected=expected)
    assert sheet.cells.to_dicts() == OBJECTS
    assert sheet.rows.to_list() == [6, 8, 9]


@pytest.mark.parametrize("seed", range(25))
def test_any_written_table_reads_back_whatever_the_block_size(read, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", draw.choice([1, 40, 10_000]))
    pieces = ['"', ",", ";", "\n", " ", "a", "é", "NA", "\\", "#", "'", "語"]
    rows = [["".join(draw.choices(pieces, k=draw.randrange(6))) for _ in HEADER] for _ in range(20)]
    quoting = draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    sheet = read(as_csv([HEADER, *rows], draw.choice(",;\t"), quoting=quoting))
    cleaned = {
        number: tuple(cell.strip() or None for cell in row) for number, row in enumerate(rows, start=2)
    }
    assert dict(zip(sheet.rows, sheet.cells.rows(), strict=True)) == {
        n: r for n, r in cleaned.items() if any(r)
    }


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_stray_quotes_are_plain_characters(read, delimiter):
    texts = [
        'a 5" nail',
        '"Never" he said',
        '"Not closed',
        "plain",
        'a "quote" inside',
        '"Open to the end',
        "x",
    ]
    sheet = read(f"text{delimiter}label\n" + "".join(f"{text}{delimiter}true\n" for text in texts))
    assert sheet.cells["text"].to_list() == texts


def test_two_stray_quotes_in_a_tsv_do_not_swallow_the_rows_between(read):
    sheet = read('id\ttext\tlabel\n1\t"Opens\ttrue\n2\tplain\tfalse\n3\tcloses"\ttrue\n', "t.tsv")
    assert sheet.cells["text"].to_list() == ['"Opens', "plain", 'closes"']


def test_one_column_keeps_its_commas(read):
    assert read('text\nRents rose, he said\n"a, b"\n').cells["text"].to_list() == [
        "Rents rose, he said",
        "a, b",
    ]


def test_short_rows_and_repeated_headers_are_reported(read, capsys):
    sheet = read("id,text,tags\n1,a\nid,text,tags\n2,b,c,,\n")
    assert sheet.cells.rows() == [("1", "a", None), ("2", "b", "c")]
    messages = capsys.readouterr().err
    assert "row 2: fewer cells" in messages
    assert "row 3: skipped, as it repeats the header" in messages


def test_twin_headers_matter_only_when_asked_for(read):
    sheet = read("Note,text,Note,\na,b,c,d\n")
    assert sheet.cells.columns == ["Note (1)", "text", "Note (2)", "column 4"]
    assert read("text,a,a,a (1)\n").cells.columns == ["text", "a (2)", "a (3)", "a (1)"]
    assert sheet.column(" TEXT ")[0] == "b"
    assert sheet.column("note (2)")[0] == "c"
    with pytest.raises(UserError, match="2 columns called 'note'"):
        sheet.column("note")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'text,n\n"a\nb",1\nc, d,2\n', r"t\.csv, row 3: 3 cells, where the header has 2"),
        ("t.csv", 'text,n\na,1\n"b, c,2\nd,3\n', "row 3: a quote is not closed"),
        ("t.csv", " \n", "is empty"),
        ("t.csv", b"\x89PNG\0\0\0\x81\x8d", "Save it"),
        ("t.xlsx", b"PK\x03\x04cut short", "cannot be opened as a workbook"),
        ("t.parquet", b"PAR1cut short", "not a whole Parquet file"),
        ("t.json", '[{"text": "a"},\n{"text": }]', "line 2: not valid JSON"),
        ("t.json", "[]", "is empty"),
        ("t.json", '{"a": [{"text": "x"}], "b": [{"text": "y"}]}', r"several lists \(a, b\)"),
        ("t.jsonl", '{"text": "a"}\n\n{"text": "b"\n', "line 3: not valid JSON"),
        ("t.jsonl", '{"text": "a"}\n[1]\n', "row 2: an article must be an object"),
        ("t.jsonl", "", "is empty"),
    ],
)
def test_broken_files(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="is not a file"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "document",
    [
        OBJECTS,
        {"count": 3, "claims": OBJECTS},
        {"response": {"claims": OBJECTS}},
        {"columns": HEADER, "index": [0, 1, 2], "data": ROWS},
        {name: [row[name] for row in OBJECTS] for name in HEADER},
        {name: {n: row[name] for n, row in enumerate(OBJECTS)} for name in HEADER},
        {row[0]: {"text": row[1], "speaker": row[2]} for row in ROWS},
    ],
)
def test_shapes_of_json(read, document):
    assert read(json.dumps(document), "t.json").cells.to_dicts() == OBJECTS


def test_a_list_in_a_jsonl_file(read):
    assert read(json.dumps(OBJECTS, indent=1), "t.jsonl").cells.to_dicts() == OBJECTS


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_nested_json_lines(read, monkeypatch, name):
    monkeypatch.setattr(nested, "BLOCK_CHARACTERS", 1)
    lines = [
        '{"id": 12345678901234567890, "text": "cut \\ud83d", "by": {"name": "Ada"}, "ok": true}',
        "",
        '{"id": "007", "text": "b", "tags": [{"name": "tax"}, {"name": "a, b"}], "ok": NaN}',
    ]
    sheet = read("\n".join(lines), name)
    assert sheet.rows.to_list() == [1, 3]
    assert sheet.cells.to_dict(as_series=False) == {
        "id": ["12345678901234567890", "007"],
        "text": ["cut ?", "b"],
        "by.name": ["Ada", None],
        "ok": ["true", None],
        "tags.name": [None, '["tax", "a, b"]'],
    }


def test_parquet_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PART_ROWS", 1)
    columns = {"n": [1.0, 2.5], "tags": [["a", "b"], []], "by": [{"name": "Ada"}, None]}
    pl.DataFrame(columns | {"on": [datetime.date(2024, 1, 31), None]}).write_parquet(
        tmp_path / "t[1].parquet"
    )
    parts = [part.cells.to_dicts()[0] for part in read_parts(tmp_path / "t[1].parquet")]
    assert parts == [
        {"n": "1", "tags": '["a", "b"]', "by.name": "Ada", "on": "2024-01-31"},
        {"n": "2.5", "tags": None, "by.name": None, "on": None},
    ]


def test_workbook_cells_and_the_sheet_that_has_the_columns(read, capsys):
    rows = [
        [],
        ["Verdicts"],
        HEADER,
        *ROWS,
        [],
        [12, 1.5, False],
        [10**12, "NULL", datetime.date(2024, 1, 31)],
    ]
    sheet = read(workbook(notes=[["Read me"]], hidden=[HEADER], claims=rows), "t.xlsx")
    assert sheet.cells.rows() == [*ROWS, ("12", "1.5", "false"), (str(10**12), "NULL", "2024-01-31 00:00:00")]
    assert sheet.rows.to_list() == [4, 5, 6, 8, 9]
    assert "reading the sheet 'claims'" in capsys.readouterr().err


def test_rival_sheets_need_a_choice(read, tmp_path):
    with pytest.raises(UserError, match="several sheets with these columns: old, new"):
        read(workbook(old=[HEADER, ROWS[0]], new=[HEADER, ROWS[1]]), "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", sheet="new").cells.rows() == [ROWS[1]]
    with pytest.raises(UserError, match="Did you mean 'new'"):
        read_table(tmp_path / "t.xlsx", sheet="news")


def test_reading_imports_nothing_heavy():
    code = "import sys, fakehin.data.datasets.table\n"
    code += "print({'torch', 'sklearn', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
