"""Vectors, such as image embeddings: from a column of lists, or from a .npy file."""

from pathlib import Path

import numpy as np
import polars as pl

from fakehin.data.limits import MAX_VECTOR_LENGTH
from fakehin.data.tables.numbers import without_placeholders
from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError, counted

_PART_NUMBERS = 1_000_000
# What surrounds the numbers when JSON, Python, NumPy or PyTorch writes a list.
_WRAPPING = r"""\b(?:np\.)?(?:float|int)\d\d\(|^\w*\(|, *\w+=.*$|[\[\](){}"']"""


def is_vector_file(source: str) -> bool:
    return source.lower().endswith(".npy")


def usual_width(sheet: Sheet, cells: pl.Series) -> int:
    """How many numbers most of the first vectors have."""
    first = cells.str.contains("[0-9]").arg_true().head(100)
    lengths = _lists(sheet.places(first), cells.gather(first)).list.len().drop_nulls()
    if not lengths.len():
        raise UserError(f"{sheet.source}: {cells.name!r} holds no vectors. Write each as [0.1, 0.2].")
    width = int(lengths.mode().sort()[-1])
    _check_width(f"{sheet.source}: {cells.name!r}", width, None)
    return width


def read_vectors(sheet: Sheet, cells: pl.Series, width: int) -> pl.Series:
    """Each cell's vector, or null."""
    rows, step = pl.int_range(cells.len(), eager=True), _PART_NUMBERS // width
    parts = (rows.slice(start, step) for start in range(0, cells.len() or 1, step))
    lists = pl.concat(_lists(sheet.places(part), cells.gather(part)) for part in parts)
    lengths = lists.list.len()
    if (odd := (lengths != width).fill_null(False)).any():
        raise UserError(
            f"{sheet.place(odd)}: {cells.name!r} has {counted(lengths.filter(odd)[0], 'number')}, "
            f"and the training rows have {width:,}. Give a whole vector, made the same way, or none."
        )
    return lists.cast(pl.Array(pl.Float32, width))


def load_vectors(path: Path, sheet: Sheet, width: int | None) -> pl.Series:
    """A vector for each row of the sheet, in its order. The file is never unpickled."""
    try:
        array = np.lib.format.open_memmap(path, mode="r") if path.is_file() else None
    except (OSError, ValueError, OverflowError, SyntaxError):
        array = None
    if array is None or array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        problem = "is not a whole .npy array of numbers" if path.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Save one with numpy.save(path, numpy.stack(vectors)).")
    if len(array) != len(sheet) or sum(length > 1 for length in array.shape[1:]) > 1:
        raise UserError(
            f"{path} has the shape {array.shape}, and {sheet.source} has {counted(len(sheet), 'row')}. "
            "It needs one vector for each row, in the same order, with NaN for any that is missing."
        )
    _check_width(str(path), array[0].size, width)
    with np.errstate(over="ignore"):
        return pl.Series(np.array(array, np.float32, order="C").reshape(len(array), -1))


def _lists(sheet: Sheet, cells: pl.Series) -> pl.Series:
    text = without_placeholders(cells).str.replace_all(_WRAPPING, " ")
    european = cells.str.contains(r";|,[0-9]+[\s|]+-?[0-9]+,[0-9]").fill_null(False)  # 0,1; 0,2 or 0,1 0,2
    if european.any():
        text = text.str.replace_all(",", ".", literal=True).zip_with(european, text)
    words = text.str.replace_all(r"\b(?:null|None)\b", "nan").str.extract_all(r"[^\s,;|]+")
    lists = words.cast(pl.List(pl.Float32), strict=False)
    if (unread := (lists.list.count_matches(None) > 0).fill_null(False)).any():
        shortened = "..." in cells.filter(unread)[0]
        fix = "It was shortened for display: save a .npy file" if shortened else "Write it as [0.1, 0.2]"
        raise UserError(f"{sheet.quote(cells, unread)} is not a list of numbers. {fix}.")
    some = lists.list.eval(pl.element().is_not_nan()).list.any()
    return pl.select(pl.when(some).then(lists)).to_series().alias(cells.name)


def _check_width(place: str, found: int, width: int | None) -> None:
    if found > MAX_VECTOR_LENGTH:
        raise UserError(f"{place} has vectors of {found:,} numbers. The limit is {MAX_VECTOR_LENGTH:,}.")
    if width not in (None, found):
        raise UserError(
            f"{place} has vectors of {counted(found, 'number')}, and the training rows have {width:,}. "
            "Make them the same way."
        )
