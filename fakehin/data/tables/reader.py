"""Reads a table file of any format, as `Sheet`s of bounded size."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from fakehin.charsets import open_text
from fakehin.data.tables import workbook
from fakehin.data.tables.containers import PlainFile, plain_file
from fakehin.data.tables.delimited import read_delimited
from fakehin.data.tables.nested import as_text, read_json, read_json_lines
from fakehin.data.tables.sheet import Sheet, check_width
from fakehin.errors import UserError

PART_ROWS = 50_000
FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines or Parquet"


def read_table(
    path: Path, expected: Sequence[str] = (), sheet: str | None = None, encoding: str | None = None
) -> Sheet:
    """The whole table at once."""
    return Sheet.concat(read_parts(path, expected, sheet, encoding))


def read_parts(
    path: Path, expected: Sequence[str] = (), sheet: str | None = None, encoding: str | None = None
) -> Iterator[Sheet]:
    """The table in order, as one part or more. The path `-` is standard input.

    The `expected` column names tell the header from a title above it, and one worksheet from the others.
    """
    try:
        with plain_file(path) as file:
            if file.starts_with(*workbook.SIGNATURES):
                yield from workbook.read_workbook(file, expected, sheet, PART_ROWS)
            elif file.starts_with(b"PAR1"):
                yield from _read_parquet(file)
            else:
                yield from _read_text(file, expected, encoding)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None


def _read_text(file: PlainFile, expected: Sequence[str], encoding: str | None) -> Iterator[Sheet]:
    fix = "Save it as UTF-8, or name its encoding with --encoding."
    try:
        with open_text(file.path, encoding, source=file.source, fix=fix) as stream:
            opening = "".join(stream.read(1000).split())[:2]
            stream.seek(0)
            if file.suffix in (".jsonl", ".ndjson") and not opening.startswith("["):
                yield from read_json_lines(file.source, stream, expected)
            elif file.suffix in (".json", ".jsonl", ".ndjson") or opening in ('{"', "[{"):
                yield from read_json(file.source, stream, expected)
            else:
                yield from read_delimited(file.source, stream, expected, or_lines=file.suffix in (".txt", ""))
    except RecursionError:
        raise UserError(f"{file.source} is nested too deeply to be a table. Save it as {FORMATS}.") from None


def _read_parquet(file: PlainFile) -> Iterator[Sheet]:
    try:
        table = pl.scan_parquet(file.path, glob=False)
        check_width.get()(len(table.collect_schema()))
        rows = table.select(pl.len()).collect().item()
        table = table.with_columns(_range_indexes(file.path))
        for start in range(0, rows or 1, PART_ROWS):
            yield Sheet.tidy(file.source, as_text(table.slice(start, PART_ROWS).collect()), start + 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
        raise UserError(f"{file.source} is not a whole Parquet file ({error}). Save it again.") from None


def _range_indexes(path: Path) -> list[pl.Expr]:
    """pandas saves a named index of evenly spaced numbers as a note, and not as a column."""
    indexes = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("index_columns", [])
    ranges = [index for index in indexes if isinstance(index, dict) and index.get("name")]
    return [pl.int_range(each["start"], each["stop"], each["step"]).alias(each["name"]) for each in ranges]
