"""LIAR (Wang, ACL 2017): statements ruled on by PolitiFact, with their speakers and subjects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from fakehin.data.base import Dataset
from fakehin.data.datasets.builtin import About, RewritingLayout, assemble
from fakehin.data.datasets.download import Download
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.data.records import Records
from fakehin.data.tables.cells import joined, usual_separators
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.node_layout import NodeLayout
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import UserError

_FILES = {"train": "train.tsv", "val": "valid.tsv", "test": "test.tsv"}
_PROFILE = ("job", "state", "party")
_COLUMNS = ("speaker", "subjects", *_PROFILE, "context")
# The five fields before the context count the speaker's rulings, this one included. They are never read.
_FIELDS = ("id", "label", "text", "subjects", "speaker", *_PROFILE, *[None] * 5, "context")
_OWN_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?[^\t\n]*(\d|\.json)\t([^\t\n]*\t){12}[^\t\n]*\n?")
_PART_ROWS = 50_000


class Liar(Dataset):
    """PolitiFact's rulings on political statements, with their creators and subjects (LIAR)."""

    labels = POLITIFACT_SCALE
    node_types = {
        "creator": {"name": "tfidf", "max_terms": 3109},
        "subject": {"name": "tfidf", "max_terms": 191},
    }
    extra_nodes = {
        "context": {
            "name": "column",
            "optional": True,
            "featurizer": {"name": "tfidf", "max_terms": None, "ngrams": [1, 2], "min_texts": 2},
        }
    }
    download = Download(
        folder="liar",
        url="https://www.cs.ucsb.edu/~william/data/liar_dataset.zip",
        sha256="611c1addad919743dde15822b87a60bfb760d8f85597f25289e34621800654c7",
        files=tuple(_FILES.values()),
    )
    about = About(
        articles=12_836,
        source=download.url,
        licence="research use only",
        citation='William Yang Wang. "Liar, Liar Pants on Fire": A New Benchmark Dataset for Fake News '
        "Detection. ACL 2017.",
    )

    def records(self) -> Records:
        folder = self.download.locate()
        parts = [
            table.with_columns(split=pl.lit(part))
            for part, name in _FILES.items()
            for table in _tables(folder / name, labelled=True)
        ]
        return _records(pl.concat(parts))

    def read(self, path: Path, labelled: bool) -> Iterator[Records]:
        if _is_own_file(path):
            return map(_records, _tables(path, labelled))
        return super().read(path, labelled)

    def layout(self) -> Layout:
        creator = NodeLayout("creator", usual_separators("creator"), column="speaker")
        nodes = [creator, NodeLayout("subject", usual_separators("subject"))]
        return RewritingLayout(Verdicts.of(self.labels), nodes, ["statement"], rewrite=_with_profile)


def _with_profile(sheet: Sheet) -> Sheet:
    """A new table may describe its creators as LIAR does, but need not."""
    given = [cells for name in _PROFILE if (cells := sheet.find(name)) is not None]
    return replace(sheet, cells=sheet.cells.with_columns(creator_profile=joined(given))) if given else sheet


def _is_own_file(path: Path) -> bool:
    """Whether the file opens with a row of LIAR's, which has no header."""
    with suppress(OSError):  # the table reader will say what is wrong
        if path.is_file():
            with path.open("rb") as file:
                return bool(_OWN_FIRST_LINE.fullmatch(file.readline(1 << 16)))
    return False


def _tables(path: Path, labelled: bool) -> Iterator[pl.DataFrame]:
    """The file in parts. Quotes are plain characters, so a line is a row and a tab ends a field."""
    line, label = pl.col("line"), pl.col("label").replace("barely-true", "mostly-false")
    fields = {name: line.list.get(at, null_on_oob=True) for at, name in enumerate(_FIELDS) if name}
    rows = (
        pl.scan_lines(path, name="line", row_index_name="number", row_index_offset=1, glob=False)
        .filter(line.str.strip_chars() != "")
        .with_columns(line.str.strip_chars("\ufeff\r").str.split("\t"))
        .select("number", width=line.list.len(), **fields)
        .with_columns(pl.col("label", *_COLUMNS).str.strip_chars().replace("", None))
        .with_columns(label if labelled else pl.lit(None).alias("label"))
    )
    table = pl.DataFrame()
    try:
        for table in rows.collect_batches(chunk_size=_PART_ROWS):
            _check(table, path)
            yield table
    except (OSError, pl.exceptions.ComputeError) as error:
        raise UserError(f"Cannot read {path} as UTF-8 text: {error}") from None
    if not table.width:
        raise UserError(f"{path} holds no rows. Fetch it again.")


def _check(table: pl.DataFrame, path: Path) -> None:
    for number, width in table.filter(pl.col("width") != len(_FIELDS)).select("number", "width").iter_rows():
        raise UserError(
            f"{path}, line {number}: LIAR's rows have {len(_FIELDS)} tab-separated fields, and this has "
            f"{width}. Mend the line, or fetch the file again."
        )
    strangers = table.filter(~pl.col("label").cast(pl.String).is_in(POLITIFACT_SCALE.names))
    for number, label in strangers.select("number", "label").iter_rows():
        raise UserError(f"{path}, line {number}: {label!r} is not one of PolitiFact's rulings.")


def _records(table: pl.DataFrame) -> Records:
    nodes = {"creator": pl.col("speaker"), "subject": pl.col("subjects").str.split(",")}
    profile = pl.concat_str(_PROFILE, separator=" ", ignore_nulls=True)
    return assemble(table, nodes, _COLUMNS, profiles={"creator": profile})
