"""Numbers as people type them: `1,234`, `1.234,5`, `12K`, `45%`, `$3`, `n/a`.

Nearly every cell can mean only one thing. What `1,234` and `1.234` mean is resolved once for a column.
"""

import re
from typing import Literal, NamedTuple

import polars as pl

from fakehin import console
from fakehin.data.tables.sheet import Sheet, header_words
from fakehin.errors import UserError

_BLANK = r"(?i)^(#?n[./]?a\.?|<na>|nan|nat|null|none|unknown|[-+]?inf(inity)?|[-?.\u2013\u2014]+)$"
_ANSWERS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_POWERS = {"%": -2, "k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_SPACES = "[ '\u2019_]"
_NUMBER = (
    rf"^~? ?(?P<sign>[-+(])? ?(?P<digits>(?:[0-9]{{1,3}}(?:{_SPACES}[0-9]{{3}})+|[0-9]*)(?:[.,][0-9]+)*)"
    rf"(?:e(?P<exponent>[-+]?[0-9]{{1,3}}))? ?(?P<suffix>{'|'.join(_POWERS)})?[+)]?$"
)
TWO_WAYS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_FIX = "Write it with no thousands mark, or set `decimal` to '.' or ',' in the file's description."
_CODE_WORDS = {
    *("id", "ids", "uid", "code", "zip", "zipcode", "postal", "postcode", "fips", "isbn", "issn", "phone"),
    *("tel", "district", "ward", "precinct", "year", "date", "born", "codigo", "ano", "fecha"),
}


class NumberStyle(NamedTuple):
    """How a column is written.

    decimal: its decimal mark, or "none" for large whole numbers, in which either mark sets off thousands.
    percent: True if it is in percent, False if it cannot be, and None if it could be either.
    """

    decimal: Literal[".", ",", "none"] = "."
    percent: bool | None = None


def without_placeholders(cells: pl.Series) -> pl.Series:
    """The cells, with placeholders such as `n/a` and `-` emptied."""
    return cells.set(cells.str.contains(_BLANK).fill_null(False), None)


def infer_style(sheet: Sheet, cells: pl.Series) -> NumberStyle:
    """The number style that the column's cells show. If they are ambiguous, English with a note."""
    read = _readings(cells)
    points, commas = read["proves_point"].sum(), read["proves_comma"].sum()
    style = NumberStyle(sheet.decimal or ("," if commas > points else "."))
    if not (sheet.decimal or points or commas) and (unclear := read["unclear"]).any():
        dotted = unclear & cells.str.contains(".", literal=True)
        if dotted.any() and dotted.sum() < read["point"].count():  # "1.234" beside "56"
            raise _unclear(sheet, cells, dotted, read)
        at = unclear.arg_true()[0]
        console.note(
            f"In {cells.name!r}, {cells[at]!r} is read as {read['point'][at]:.15g}. "
            "If the decimal mark is a comma, set data.decimal=','."
        )
    values = _chosen(sheet, cells, read, style).abs()
    if (values >= 1000).any() and (values == values.round()).all():
        style = style._replace(decimal="none")
    if read["percent"].any():
        return style._replace(percent=None if (values.filter(read["percent"]) > 1).any() else True)
    return style._replace(percent=False if (values > 1).any() else None)


def read_numbers(sheet: Sheet, cells: pl.Series, style: NumberStyle) -> pl.Series:
    """Each cell's number, or null. A cell's value never depends on the other cells being read."""
    read = _readings(cells)
    values = _chosen(sheet, cells, read, style)
    if style.percent is not None:
        odd = ~read["percent"] & (values.abs() > 1) if style.percent else read["percent"]
        if odd.any():
            fix = "in percent. Write 45% or 0.45" if style.percent else "not in percent. Leave the sign out"
            raise UserError(f"{sheet.quote(cells, odd)} is unclear, as the column is {fix}.")
    return values


def holds_amounts(sheet: Sheet, cells: pl.Series) -> bool:
    """Whether a column is one of numbers, and not of words or of codes such as ids, zip codes and years."""
    given, read = without_placeholders(cells), _readings(cells)
    unread = given.is_not_null() & read["point"].is_null() & read["comma"].is_null()
    if 2 * unread.sum() >= given.count():
        return False
    distinct = given.drop_nulls().unique()
    of_one_length = distinct.len() > 9 and distinct.str.len_bytes().n_unique() == 1
    if (
        header_words(re.sub(r"(?i)per.year", "", cells.name)) & _CODE_WORDS
        or distinct.str.contains(r"^(0[0-9]+|[0-9]{15,})$").any()
        or distinct.str.contains(r"^(1[89]|20)[0-9][0-9]$").all()
        or (of_one_length and distinct.str.contains(r"^[0-9]{5,}$").all())
    ):
        console.note(
            f"{cells.name!r} looks like codes or years, such as {given.drop_nulls()[0]!r}, so it is read as "
            "words. If it holds amounts, list it in the node type's number_columns."
        )
        return False
    if unread.any():
        console.warn(
            f"{sheet.quote(cells, unread)} is not a number, so the whole column is read as words. "
            "Fix or empty the cell to have it read as numbers."
        )
    return not unread.any()


def _readings(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value if the decimal mark is a `point`, and if it is a `comma`. Null if it cannot be."""
    plain = cells.cast(pl.Float64, strict=False)
    plain = plain.set((~plain.is_finite() | cells.str.contains(TWO_WAYS)).fill_null(False), None)
    dotted = cells.str.contains(".", literal=True).fill_null(False)
    read = pl.DataFrame({"point": plain, "comma": plain.set(dotted, None)}).with_columns(suffix=pl.lit(""))
    if (typed := (plain.is_null() & cells.is_not_null()).arg_true()).len():
        parsed = _parsed(cells.gather(typed))
        read = pl.DataFrame([column.clone().scatter(typed, parsed[column.name]) for column in read])
    point, comma = pl.col("point"), pl.col("comma")
    return read.with_columns(
        proves_point=point.is_not_null() & comma.is_null(),
        proves_comma=comma.is_not_null() & point.is_null(),
        unclear=(point != comma).fill_null(False),
        percent=pl.col("suffix") == "%",
    )


def _parsed(cells: pl.Series) -> pl.DataFrame:
    text = cells.str.normalize("NFKC").str.to_lowercase().str.replace_all("[\u2212\u2013]", "-")
    parts = text.str.replace(r"\s*\p{Sc}\s*", "").str.extract_groups(_NUMBER).struct.unnest()
    digits, exponent = pl.col("digits").str.replace_all(_SPACES, ""), pl.col("exponent").cast(pl.Int32)
    power = exponent.fill_null(0) + pl.col("suffix").replace_strict(_POWERS, default=0)
    sign = pl.when(pl.col("sign").is_in(["-", "("])).then(-1).otherwise(1)

    def value(mark: str, other: str) -> pl.Expr:
        fraction = f"([{mark}][0-9]+)?$"
        grouped = digits.str.contains(
            f"^[1-9][0-9]{{0,2}}([{other}][0-9]{{2,3}})*[{other}][0-9]{{3}}{fraction}"
        )
        fits = digits.str.contains(f"^[0-9]*{fraction}") | (grouped & exponent.is_null())
        bare = digits.str.replace_all(other, "", literal=True).str.replace(",", ".", literal=True)
        number = pl.format("{}e{}", bare, power).cast(pl.Float64, strict=False)
        return pl.when(fits & number.is_finite()).then(sign * number)

    return parts.select(point=value(".", ","), comma=value(",", "."), suffix=pl.col("suffix").fill_null(""))


def _chosen(sheet: Sheet, cells: pl.Series, read: pl.DataFrame, style: NumberStyle) -> pl.Series:
    point, comma, unclear = pl.col("point"), pl.col("comma"), pl.col("unclear")
    dotted, bare = comma.abs() > point.abs(), pl.col("suffix") == ""
    decimal = sheet.decimal or style.decimal
    by_comma = dotted & bare if decimal == "none" else pl.lit(decimal == ",")
    value = pl.when(unclear & by_comma).then(comma).otherwise(pl.coalesce(point, comma))
    doubt = {
        ".": pl.col("proves_comma").any(),
        ",": pl.col("proves_point").any() | (dotted & ~pl.col("proves_comma").any()),  # JSON has points
        "none": (bare & (value != value.round())).any(),
    }[decimal]
    values, doubtful = read.select(value.alias(cells.name), (unclear & doubt).alias("")).get_columns()
    if doubtful.any() and not sheet.decimal:
        raise _unclear(sheet, cells, doubtful, read)
    if values.null_count() > cells.null_count():
        values = values.fill_null(cells.str.to_lowercase().replace_strict(_ANSWERS, default=None))
        if (unread := values.is_null() & without_placeholders(cells).is_not_null()).any():
            raise UserError(
                f"{sheet.quote(cells, unread)} is not a number. Write it as 1234.5, or empty the cell."
            )
    return values


def _unclear(sheet: Sheet, cells: pl.Series, at_fault: pl.Series, read: pl.DataFrame) -> UserError:
    first, second = read.filter(at_fault).select("point", "comma").row(0)
    return UserError(f"{sheet.quote(cells, at_fault)} could be {first:.15g} or {second:.15g}. {_FIX}")
