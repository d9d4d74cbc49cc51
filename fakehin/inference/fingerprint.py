"""How data is known again, whatever its file is called and however it was saved."""

import hashlib
from collections.abc import Mapping

import polars as pl

from fakehin.config import Config
from fakehin.data.records import Records
from fakehin.plugins import registry

ARTICLES = "texts, labels or links"
Fingerprint = Mapping[str, str]
"""A digest of each part of the data that a run reads, by what a message would call that part."""


def fingerprint(records: Records, config: Config) -> dict[str, str]:
    parts = {ARTICLES: of_articles(records), "dates": digest(records.articles.select("date"))}
    for member in config.members():
        for name, choice in member.nodes.items():
            for column in registry.create("node_type", choice, name).columns(records) if choice else ():
                parts[f"the column {column.strip().casefold()}"] = digest(records.columns.select(column))
    return parts


def changes(recorded: Fingerprint, now: Fingerprint) -> list[str]:
    """An older checkpoint recorded fewer parts, and is held to those."""
    return [part for part, value in recorded.items() if now.get(part) != value]


def of_articles(records: Records) -> str:
    return digest(records.articles.select("text", "label"), records.links)


def digest(table: pl.DataFrame, others: Mapping[str, pl.DataFrame] = {}) -> str:
    found = hashlib.sha256()
    for name, each in sorted({"": table, **others}.items(), key=lambda item: item[0]):
        found.update(name.encode())
        for part in each.iter_slices(50_000):
            cells = pl.all().cast(pl.String).fill_null("")
            joined = part.select(pl.concat_str(cells, pl.lit(""), separator="\x1f").str.join(""))
            found.update(joined.item().encode())
    return found.hexdigest()
