"""The `csv` module's limit on a cell belongs to the program that calls fakehin."""

import csv
import subprocess
import sys

from fakehin.data.tables.reader import read_parts


def test_long_cells_are_read_while_the_callers_limit_stays_as_it_is(tmp_path):
    text = 'a 5" nail, ' * 20_000
    (tmp_path / "t.tsv").write_text(f"text\tlabel\n{text}\ttrue\n")
    before = csv.field_size_limit(10)
    try:
        parts = read_parts(tmp_path / "t.tsv", ["text"])
        assert next(parts).cells["text"][0] == text.strip()
        assert csv.field_size_limit() == 10
    finally:
        csv.field_size_limit(before)


def test_importing_the_reader_leaves_the_limit_alone():
    code = "import csv; limit = csv.field_size_limit(); import fakehin.data.tables.reader\n"
    subprocess.run([sys.executable, "-c", code + "assert csv.field_size_limit() == limit"], check=True)
