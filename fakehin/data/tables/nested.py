"""JSON, JSON Lines and typed frames, laid flat as text: `{"by": {"name": ...}}` is the column `by.name`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, TextIO

import polars as pl

from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError, listing

BLOCK_CHARACTERS = 4_000_000
# Numbers stay as written, so that a long id loses no digits.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).decode
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def read_json(source: str, stream: TextIO) -> Iterator[Sheet]:
    try:
        document = _decode(stream.read())
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(source, error.lineno, error) from None
        stream.seek(0)
        yield from read_json_lines(source, stream)
    else:
        yield _sheet(source, _rows(source, document), 1)


def read_json_lines(source: str, stream: TextIO) -> Iterator[Sheet]:
    first_row = 1
    names: list[str] = []
    while (lines := stream.readlines(BLOCK_CHARACTERS)) or first_row == 1:
        sheet = _sheet(source, _lines(source, lines, first_row), first_row, names)
        names, first_row = sheet.cells.columns, first_row + len(lines)
        yield sheet


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame of any types, with the cells that it would have had as a file of text."""
    return pl.DataFrame([flat for column in frame for flat in _typed_column(column)])


def _typed_column(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype == pl.Struct:
        for inner in column.struct.unnest():
            yield from _typed_column(inner.alias(f"{column.name}.{inner.name}"))
    elif column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration, pl.Binary):
        yield from flat_columns(column.name, column.to_list())
    elif column.dtype.is_float():  # as whole numbers become, in a column with gaps
        yield column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    else:
        yield column.cast(pl.String)


def _lines(source: str, lines: list[str], first_row: int) -> list[Any]:
    """The value on each line. Parsing them as one list is twice as fast, but cannot place a fault."""
    with suppress(json.JSONDecodeError):
        if len(rows := _decode(f"[{','.join(lines)}]")) == len(lines):
            return rows
    rows = []
    for number, line in enumerate(lines, start=first_row):
        try:
            rows.append({} if line.isspace() else _decode(line))
        except json.JSONDecodeError as error:
            raise _invalid(source, number, error) from None
    return rows


def _invalid(source: str, line: int, error: json.JSONDecodeError) -> UserError:
    return UserError(f"{source}, line {line}: not valid JSON ({error.msg}: column {error.colno}).")


def _rows(source: str, document: Any) -> list[Any]:
    """The articles in a list, under a key such as `data`, or in any of the shapes that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    lists = [key for key, value in document.items() if value and _all(value, dict)]
    if len(lists) > 1:
        raise UserError(f"{source} holds several lists ({listing(lists)}). Save the articles on their own.")
    if lists:
        return document[lists[0]]
    if _all(values, dict):
        if len(values) == 1 and any(_all(inner, dict) for inner in values[0].values() if inner):
            return _rows(source, values[0])
        numbers = dict.fromkeys(chain.from_iterable(values))
        if not all(number.isdigit() for number in numbers):
            return [{"id": key, **row} for key, row in document.items()]
        return [{name: column.get(number) for name, column in document.items()} for number in numbers]
    if _all(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _sheet(source: str, rows: list[Any], first_row: int, earlier: Sequence[str] = ()) -> Sheet:
    """`earlier` are the columns of the file so far, which these rows need not mention."""
    for number, row in enumerate(rows, start=first_row):
        if not isinstance(row, dict):
            raise UserError(
                f'{source}, row {number}: an article must be an object, such as {{"text": "..."}}, '
                f"not {_encode(row)[:80]}."
            )
    columns = {name: pl.Series(name, [None] * len(rows), pl.String) for name in earlier}
    columns |= {column.name: column for column in _fields("", rows)}
    if not columns:
        raise UserError(f"{source} is empty. It needs an object for each article.")
    return Sheet.tidy(source, pl.DataFrame(columns), first_row)


def _fields(prefix: str, objects: list[dict[str, Any]]) -> Iterator[pl.Series]:
    for key in dict.fromkeys(chain.from_iterable(objects)):
        yield from flat_columns(f"{prefix}{key}", list(map(dict.get, objects, repeat(key))))


def flat_columns(name: str, values: list[Any]) -> Iterator[pl.Series]:
    """One field's JSON values as a column of text, or as one for each field of its objects."""
    kinds = set(map(type, values)) - {type(None)}
    if list in kinds:
        values = [_by_field(value) if isinstance(value, list) else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if dict in kinds:
        yield from _fields(f"{name}.", [value if isinstance(value, dict) else {} for value in values])
        values = [None if isinstance(value, dict) else value for value in values]
    if kinds != {dict}:
        yield _column(name, values if kinds <= {str} else [_cell(value) for value in values])


def _column(name: str, cells: list[str | None]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeEncodeError:  # half of an emoji, as in a tweet that was cut short
        return _column(name, [cell and cell.encode(errors="replace").decode() for cell in cells])


def _by_field(items: list[Any]) -> Any:
    """A list of objects as an object of lists, so that `tags.name` holds every tag's name."""
    if not items or not _all(items, dict):
        return items or None
    return {key: [item.get(key) for item in items] for key in dict.fromkeys(chain.from_iterable(items))}


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _encode(value)
