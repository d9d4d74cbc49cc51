"""The headerless, tab-separated files that benchmarks are published in."""

from pathlib import Path

import polars as pl

from fakehin.errors import UserError


def read_tsv(path: Path, **fields: pl.DataType | type[pl.DataType]) -> pl.DataFrame:
    """The file's `fields`, in their order. Quotes are plain characters, so a line is a row."""
    try:
        lines = pl.read_lines(path, name="line", row_index_name="number", row_index_offset=1, glob=False)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise UserError(f"Cannot read {path} as UTF-8 text: {error}") from None
    line = pl.col("line")
    lines = lines.filter(line.str.strip_chars() != "").with_columns(
        line.str.strip_chars("\ufeff\r").str.split("\t")
    )
    table = lines.select(
        line.list.get(at, null_on_oob=True).str.strip_chars().cast(dtype, strict=False).alias(name)
        for at, (name, dtype) in enumerate(fields.items())
    )
    unread = table.select(pl.any_horizontal(pl.all().is_null())).to_series()
    for number in lines.filter(unread | (line.list.len() != len(fields)))["number"]:
        raise UserError(
            f"{path}, line {number}: expected the tab-separated fields {', '.join(fields)}, as published. "
            f"Fix the line, or fetch the file again."
        )
    return table
