"""Archives, pipes, lists of claims, and files that are sparse, headerless or damaged."""

import bz2
import gzip
import io
import json
import lzma
import random
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

from fakehin.config import Config
from fakehin.config.layers import parse_assignments, read_yaml
from fakehin.data.tables import containers, nested
from fakehin.data.tables.in_memory import frame_of
from fakehin.data.tables.reader import read_table
from fakehin.errors import UserError

CASES = Path(__file__).parent / "cases"
TABLE = pl.DataFrame({"text": ["El niño, he said", "Rents fell"], "label": ["true", "false"]})


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


FILES = {
    "csv": saved(TABLE.write_csv),
    "jsonl": saved(TABLE.write_ndjson),
    "json": json.dumps(TABLE.to_dicts(), indent=1).encode(),
    "parquet": saved(TABLE.write_parquet),
    "xlsx": saved(TABLE.write_excel),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, expected=("text", "label")):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, expected).cells

    return read


@pytest.mark.parametrize("kind", FILES)
def test_every_format_may_be_packed_or_piped(read, monkeypatch, kind):
    content = FILES[kind]
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        assert read(f"t.{kind}.{suffix}", module.compress(content)).equals(TABLE)
    assert read(f"t.{kind}.bz2", bz2.compress(content, compresslevel=1)).equals(TABLE)
    from_a_mac = {"export/": "", f"export/t.{kind}": content, f"__MACOSX/export/._t.{kind}": "x"}
    assert read("t.zip", zipped(**from_a_mac)).equals(TABLE)
    for piped in (content, gzip.compress(content)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert read_table(Path("-"), ["text"]).cells.equals(TABLE)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.zip", zipped(a="text", b="text"), r"holds 2 files \(a, b\)"),
        ("t.zip", zipped(), "holds no file"),
        ("t.zip", zipped(a="text")[:40], "cannot be unpacked"),
        ("t.csv.gz", gzip.compress(FILES["csv"])[:-9], "cannot be unpacked"),
        ("t.csv.gz", gzip.compress(b"a" * 10**6), "over 200 times its size"),
    ],
    ids=range(5),
)
def test_archives_that_hold_no_one_table(read, monkeypatch, name, content, message):
    monkeypatch.setattr(containers, "ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(UserError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    "claims",
    [
        ["One claim"],
        ["Taxes rose, he said", "Rents fell, she said", "Jobs grew, they said"],
        ["It cost 1,000 euros", "It cost 2,500 euros"],
        ['"Never" he said', 'A 5" nail; or two', '"Not closed', "[video] a | b"],
        ["Rents fell", "Send a photo, text, or mail", "Jobs grew"],
        ["Text, he said, is dead", "Rents fell", "Jobs grew"],
    ],
)
def test_a_text_file_has_a_claim_on_each_line(read, claims):
    assert read("t.txt", "\r\n\r\n".join(claims)).to_dict(as_series=False) == {"text": claims}


def test_a_text_file_with_a_header_is_a_table(read):
    assert read("t.txt", TABLE.write_csv(separator="\t").encode("utf-16")).equals(TABLE)
    assert read("t.txt", "Verdicts\n" + TABLE.write_csv()).equals(TABLE)
    assert read("t.txt", "text\nRents fell, he said\n")["text"].to_list() == ["Rents fell, he said"]
    assert read("t.txt", "Claim,Who\nRents fell,Ann\n").columns == ["Claim", "Who"]


@pytest.mark.parametrize(
    "content",
    [
        "17\tRents fell\n18\tJobs grew\n",
        "Rents fell,true\nJobs grew,true\n",
        "Rents have fallen.\nJobs grew, he said.\n",
        "user:1 " * 9000 + ",a\nb,c\n",
    ],
    ids=range(4),
)
def test_a_file_with_no_header_is_told_so_briefly(read, content):
    with pytest.raises(UserError, match="seems to have no header") as refusal:
        read("t.csv", content)
    assert len(str(refusal.value).partition("t.csv")[2]) < 280


def test_other_names_still_make_a_header(read):
    header = ["2024", "Which of the claims that you saw this week should we check?", "Ref. no."]
    assert read("t.csv", ",".join(header) + "\n1,Rents fell,7\n").columns == header


def test_two_stray_quotes_are_named_and_a_long_text_is_not(read, capsys):
    read_table(CASES / "two-quotes.csv", ["text"])
    assert "row 2: quotes join lines that could each be a row" in capsys.readouterr().err
    read("t.csv", 'text, by\nFirst, Di\n"Taxes rose, Ann\nScreens are 12", Cy\n')
    assert "row 3: quotes join lines" in capsys.readouterr().err
    read("t.csv", 'text,label\n"Rents fell, he said,\nby 1,000 euros",true\n')
    assert capsys.readouterr().err == ""


def test_a_far_stray_cell_is_named_before_it_is_loaded():
    with pytest.raises(UserError, match=r"sheet 'Sheet1'.* XFD1048576"):
        read_table(CASES / "stray-cell.xlsx")


def test_so_is_a_cell_beyond_the_last_column_that_a_sheet_can_have(read):
    with zipfile.ZipFile(io.BytesIO(FILES["xlsx"])) as book:
        parts = {name: book.read(name).replace(b'r="B2"', b'r="BBBB2"') for name in book.namelist()}
    with pytest.raises(UserError, match="BBBB2"):
        read("t.xlsx", zipped(**parts))


def test_far_formatting_hidden_sheets_and_empty_columns_cost_nothing(read):
    book = openpyxl.Workbook()
    for row in [TABLE.columns, *TABLE.rows()]:
        book.active.append(row)
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.active["ZZ2"] = "see me"
    hidden = book.create_sheet()
    hidden["A1"], hidden["XFD1048576"], hidden.sheet_state = "a", "z", "hidden"
    assert read("t.xlsx", saved(book.save)).rows() == [(*TABLE.row(0), "see me"), (*TABLE.row(1), None)]


@pytest.mark.parametrize("block", [2000, 10**6])
def test_a_field_keyed_by_user_makes_no_column_for_each(read, monkeypatch, block):
    monkeypatch.setattr(nested, "BLOCK_CHARACTERS", block)
    rows = [{"text": "a", "by": {"name": "Ann", f"user{n}": {"shares": n}}} for n in range(1000)]
    rows[900]["note"] = "rare"
    cells = read("t.jsonl", "\n".join(map(json.dumps, rows)), ["text", "note", "By.User999.Shares"])
    assert cells.width < nested.MAX_RARE_FIELDS + 10
    assert (cells["by.name"].count(), cells["note"][900], cells["by.user999.shares"][-1]) == (
        1000,
        "rare",
        "999",
    )
    assert frame_of(rows).columns == ["text", "by.name", "note"]


def test_named_levels_of_a_pandas_index_are_columns(read):
    frame = pd.DataFrame({"id": [7, 8], "day": ["a", "b"], "text": ["x", "y"]})
    for table in (
        frame.set_index("id"),
        frame.set_index(["day", "id"]),
        frame.set_index("id", drop=False),
        frame.set_index("id")["text"],
    ):
        assert frame_of(table).select("id", "text").rows() == [("7", "x"), ("8", "y")]
    index = {"index_columns": [{"kind": "range", "name": "id", "start": 7, "stop": 9, "step": 1}]}
    parquet = saved(lambda file: TABLE.write_parquet(file, metadata={"pandas": json.dumps(index)}))
    assert read("t.parquet", parquet)["id"].to_list() == ["7", "8"]


LAUGHS = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CASES / "loop.yaml").read_text(), "alias inside its own anchor"),
        ("a: " + "[" * 600, "levels deep"),
        ("a." * 400 + "a: 1", "levels deep"),
        (LAUGHS, "over 100,000 values"),
        ("seed: 2024-13-45", "not valid YAML"),
        ("seed: 1\ntask: binary\nseed: 2", "line 3: 'seed' is set again, after line 1"),
    ],
    ids=range(6),
)
def test_yaml_that_could_never_be_settings(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        Config.layered(read_yaml(tmp_path / "c.yaml"))


def test_yaml_as_it_is_pasted_or_generated(tmp_path):
    (tmp_path / "c.yaml").write_bytes(
        'a: &a\n\xa0\xa0b:\xa01\nc: {<<: *a, b: "\\ud83d\\ude00\\ud83d"}'.encode()
    )
    assert read_yaml(tmp_path / "c.yaml") == {"a": {"b": 1}, "c": {"b": "😀?"}}
    with pytest.raises(UserError, match="alias inside"):
        parse_assignments(["train=&a {lr: *a}"])


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "xlsx", "zip", "yaml"])
def test_damage_never_gives_a_traceback(read, tmp_path, kind):
    others = {"zip": zipped(t=FILES["csv"]), "yaml": b"model: {name: hgat}\ntrain:\n  lr: 0.1\nseed: 2\n"}
    pieces = [*(bytes([byte]) for byte in b'",\n\0[]{}:\xff'), b"\\ud83d", b"&a ", b"*a", b"!!int ", b""]
    draw = random.Random(0)
    for _ in range(60):
        content = bytearray((FILES | others)[kind])
        at = draw.randrange(len(content))
        content[at : at + draw.randrange(3)] = draw.choice(pieces)
        (path := tmp_path / f"t.{kind}").write_bytes(content)
        with suppress(UserError):
            assert (
                Config.layered(read_yaml(path)) if kind == "yaml" else read_table(path, ["text"]).cells.width
            )
