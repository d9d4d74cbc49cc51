"""The embedded dataset, which needs no files and no network."""

import polars as pl
from pydantic import Field

from fakehin import plugin
from fakehin.config import Seed
from fakehin.data.base import Dataset
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.data.records import ARTICLE_COLUMNS, LINK_COLUMNS, Records
from fakehin.data.synthetic import synthesize


class Demo(Dataset):
    """Synthetic claims by invented people, with signal planted in texts, creators and subjects."""

    class Options(plugin.Options):
        articles: int = Field(2000, ge=1)
        seed: Seed = 0

    labels = POLITIFACT_SCALE
    node_types = {"creator": "identity", "subject": "tfidf"}

    def records(self) -> Records:
        table = pl.concat(synthesize(self.options.articles, self.options.seed))
        rows = table.with_row_index("row")
        creators = rows.select("row", name="creator", profile=pl.lit(""))
        subjects = rows.select("row", name=pl.col("subjects").str.split(";"), profile=pl.lit("")).explode(
            "name"
        )
        return Records(
            table.select("id", "text", "label", "date", split=None).cast(ARTICLE_COLUMNS),
            {"creator": creators.cast(LINK_COLUMNS), "subject": subjects.cast(LINK_COLUMNS)},
            table.select("creator", "subjects"),
        )
