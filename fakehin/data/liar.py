"""LIAR (Wang, ACL 2017): statements ruled on by PolitiFact, with their speakers and subjects."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from fakehin.data.base import Dataset
from fakehin.data.download import Download
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.data.records import ARTICLE_COLUMNS, LINK_COLUMNS, Records

_FILES = {"train": "train.tsv", "val": "valid.tsv", "test": "test.tsv"}
# The five fields before the context count the speaker's rulings, this one included. They are never read.
_FIELDS = dict(id=0, label=1, text=2, subjects=3, speaker=4, job=5, state=6, party=7, context=13)


class Liar(Dataset):
    """PolitiFact's rulings on 12,836 statements, with their creators and subjects (LIAR)."""

    labels = POLITIFACT_SCALE
    node_types = {
        "creator": {"name": "tfidf", "max_terms": 3109},
        "subject": {"name": "tfidf", "max_terms": 191},
    }
    download = Download("liar", "https://www.cs.ucsb.edu/~william/data/liar_dataset.zip")

    def records(self) -> Records:
        folder = self.download.locate()
        parts = [_table(folder / name).with_columns(split=pl.lit(part)) for part, name in _FILES.items()]
        return _records(pl.concat(parts))

    def read(self, path: Path, labelled: bool) -> Iterator[Records]:
        if path.suffix == ".tsv":
            yield _records(_table(path).with_columns(split=None))
        else:
            yield from super().read(path, labelled)


def _table(path: Path) -> pl.DataFrame:
    table = pl.read_csv(path, separator="\t", has_header=False, quote_char=None, infer_schema=False)
    return table.select(**{name: pl.nth(position) for name, position in _FIELDS.items()})


def _records(table: pl.DataFrame) -> Records:
    label = pl.col("label").replace("barely-true", "mostly-false")
    articles = table.select("id", "text", label, date=None, split="split").cast(ARTICLE_COLUMNS)
    rows = table.with_row_index("row")
    profile = pl.concat_str("job", "state", "party", separator=" ", ignore_nulls=True)
    creators = rows.select("row", name="speaker", profile=profile)
    subjects = rows.select("row", name=pl.col("subjects").str.split(","), profile=pl.lit("")).explode("name")
    links = {"creator": creators, "subject": subjects}
    links = {kind: table.drop_nulls().cast(LINK_COLUMNS) for kind, table in links.items()}
    return Records(articles, links, table.select("speaker", "subjects", "job", "state", "party", "context"))
