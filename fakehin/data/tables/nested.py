"""Flattening JSON and typed frames into text columns: `{"by": {"name": ...}}` becomes `by.name`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, TextIO

import polars as pl

from fakehin import console
from fakehin.charsets import whole_characters
from fakehin.data.tables.numbers import TWO_WAYS
from fakehin.data.tables.sheet import IN_MEMORY, Sheet, check_width, keys
from fakehin.errors import UserError, clipped, listing

BLOCK_CHARACTERS = 4_000_000
MAX_RARE_FIELDS, MAX_RARE_FIELDS_OF_AN_OBJECT = 300, 50
# Numbers stay as written, so that a long id loses no digits.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).decode
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def read_json(source: str, stream: TextIO, expected: Sequence[str]) -> Iterator[Sheet]:
    """One JSON document, or JSON Lines under another name."""
    first, second = stream.readline(), stream.readline()
    stream.seek(0)
    if first.rstrip().endswith("}") and second.lstrip().startswith("{"):
        yield from read_json_lines(source, stream, expected)
        return
    try:
        document = _decode(stream.read())
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(source, error.lineno, error) from None
        stream.seek(0)
        yield from read_json_lines(source, stream, expected)
    else:
        yield _sheet(source, _rows(source, document), 1, Fields(source, expected))


def read_json_lines(source: str, stream: TextIO, expected: Sequence[str]) -> Iterator[Sheet]:
    first_row, fields = 1, Fields(source, expected)
    while (lines := stream.readlines(BLOCK_CHARACTERS)) or first_row == 1:
        yield _sheet(source, _lines(source, lines, first_row), first_row, fields)
        first_row += len(lines)


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame of any types, with the cells that it would have had as a file of text."""
    return pl.DataFrame({flat.name: flat for column in frame for flat in _typed_column(column)})


def _typed_column(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype == pl.Struct:
        for inner in column.struct.unnest():
            yield from _typed_column(inner.alias(f"{column.name}.{inner.name}"))
    elif isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_float():  # vectors are large
        numbers = column.cast(
            pl.List(pl.Float64) if column.dtype.inner == pl.Float64 else pl.List(pl.Float32)
        )
        texts = numbers.list.eval(pl.element().fill_nan(None).cast(pl.String).fill_null("null"))
        yield ("[" + texts.list.join(", ") + "]").replace("[]", None).alias(column.name)
    elif column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration, pl.Binary):
        yield from Fields().columns(column.name, column.to_list())
    elif column.dtype.is_float():  # as whole numbers become, in a column with gaps
        texts = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        yield texts.str.replace(TWO_WAYS, "${0}0")  # the number 1.234 cannot mean 1234, as the text can
    else:
        yield column.cast(pl.String)


def _lines(source: str, lines: list[str], first_row: int) -> list[Any]:
    """The JSON value on each line. Parsing them as one list is faster, but cannot locate an error."""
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
    if not error.doc.strip():
        return UserError(f"{source} is empty. It needs an object for each article.")
    before, after = error.doc[max(error.pos - 20, 0) : error.pos], error.doc[error.pos : error.pos + 20]
    near = " ".join((before + after).split())
    return UserError(
        f"{source}, line {line}: not valid JSON ({error.msg}: column {error.colno}), near {near!r}."
    )


def _rows(source: str, document: Any) -> list[Any]:
    """The articles in a list, under a key such as `data`, or in any of the shapes that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if _all(document.get("columns"), str) and _all(document.get("data"), list):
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
        rows: dict[str, dict[str, Any]] = {number: {} for number in numbers}
        for name, column in document.items():
            for number, value in column.items():
                rows[number][name] = value
        return list(rows.values())
    if _all(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _sheet(source: str, rows: list[Any], first_row: int, fields: "Fields") -> Sheet:
    for number, row in enumerate(rows, start=first_row):
        if not isinstance(row, dict):
            raise UserError(
                f'{source}, row {number}: an article must be an object, such as {{"text": "..."}}, '
                f"not {_encode(row)[:80]}."
            )
    cells = fields.frame(rows)
    if not cells.width:
        raise UserError(f"{source} is empty. It needs an object for each article.")
    return Sheet.tidy(source, cells, first_row)


class Fields:
    """Flattens one table's objects into columns, a part at a time.

    A column takes memory in every row, so an object that is keyed by user or by date cannot get a column for
    each key. If a table has that many rare fields, only the `wanted` ones are read.
    """

    def __init__(self, source: str = IN_MEMORY, wanted: Sequence[str] = ()) -> None:
        self.source, self.wanted = source, wanted
        self.rows = 0
        self.names: dict[str, None] = {}
        self.known: set[str] = set()
        self.room = MAX_RARE_FIELDS
        self.noted = False

    def frame(self, objects: list[dict[str, Any]]) -> pl.DataFrame:
        """These rows, with the columns of earlier parts too."""
        self.rows += len(objects)
        columns = {name: pl.Series(name, [None] * len(objects), pl.String) for name in self.names}
        columns |= {column.name: column for column in self._of_objects("", objects)}
        self.names = dict.fromkeys(columns)
        return pl.DataFrame(columns)

    def columns(self, name: str, values: list[Any]) -> Iterator[pl.Series]:
        """One field's JSON values as a column of text, or as one for each field of its objects."""
        kinds = set(map(type, values)) - {type(None)}
        if list in kinds:
            values = [_by_field(value) if isinstance(value, list) else value for value in values]
            kinds = set(map(type, values)) - {type(None)}
        if dict in kinds:
            yield from self._of_objects(
                f"{name}.", [value if isinstance(value, dict) else {} for value in values]
            )
            values = [None if isinstance(value, dict) else value for value in values]
        if kinds != {dict}:
            yield _column(name, values if kinds <= {str} else [_cell(value) for value in values])

    def _of_objects(self, prefix: str, objects: list[dict[str, Any]]) -> Iterator[pl.Series]:
        for key in self._keys_to_read(prefix, objects):
            yield from self.columns(f"{prefix}{key}", list(map(dict.get, objects, repeat(key))))

    def _keys_to_read(self, prefix: str, objects: list[dict[str, Any]]) -> list[str]:
        counts = Counter(chain.from_iterable(objects))
        rows = max(self.rows, len(objects))
        rare = [
            key for key, count in counts.items() if 2 * count <= rows and f"{prefix}{key}" not in self.known
        ]
        if len(rare) <= min(self.room, MAX_RARE_FIELDS_OF_AN_OBJECT):
            self.room -= len(rare)
        else:
            wanted = tuple(f"{key}." for key in keys(self.wanted))
            for key, name in zip(rare, keys(f"{prefix}{key}" for key in rare), strict=True):
                if not any(each.startswith(f"{name}.") for each in wanted):
                    del counts[key]
            if not self.noted:
                self.noted = True
                example = clipped(f"{prefix}{rare[0]}", 60)
                console.note(
                    f"{self.source} has many rare fields, such as {example!r}. Only those you name are read."
                )
        self.known.update(f"{prefix}{key}" for key in counts)
        check_width.get()(len(self.known))
        return list(counts)


def _column(name: str, cells: list[str | None]) -> pl.Series:
    name = whole_characters(name)
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeEncodeError:
        return pl.Series(name, [cell and whole_characters(cell) for cell in cells], pl.String)


def _by_field(items: list[Any]) -> Any:
    """A list of objects as an object of lists, so that `tags.name` holds every tag's name."""
    if not any(isinstance(item, dict) for item in items):
        return items or None
    objects = [item if isinstance(item, dict) else {"name": item} for item in items]
    fields = defaultdict(list)
    for key, value in chain.from_iterable(map(dict.items, objects)):
        fields[key].append(value)
    if "name" in fields and len(fields) <= MAX_RARE_FIELDS_OF_AN_OBJECT:  # nodes, whose values must line up
        return {key: [each.get(key) for each in objects] for key in fields}
    return dict(fields)


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _encode(value)
