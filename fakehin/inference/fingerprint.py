"""How data is known again, whatever its file is called and however it was saved."""

import hashlib
from collections.abc import Mapping

import numpy as np
import polars as pl

from fakehin.config import Config
from fakehin.data.attributes import attribute_table
from fakehin.data.records import Records
from fakehin.plugins import registry

ARTICLES, ATTRIBUTES, NODE_LINKS = "texts, labels or links", "numbers or vectors", "links between nodes"
Fingerprint = Mapping[str, str]
"""A digest of each part of the data that a run reads, by what a message would call that part."""


def fingerprint(records: Records, config: Config) -> dict[str, str]:
    parts = {ARTICLES: of_articles(records), "dates": digest(records.articles.select("date"))}
    if records.attributes.width or records.node_attributes:
        parts[ATTRIBUTES] = digest(records.attributes, records.node_attributes)
    if between := {repr(relation): links for relation, links in records.node_links.items()}:
        parts[NODE_LINKS] = digest(pl.DataFrame(), between)
    for member in config.members():
        for name, choice in member.nodes.items():
            for column in registry.create("node_type", choice, name).columns(records) if choice else ():
                parts[f"the column {column.strip().casefold()}"] = digest(records.columns.select(column))
    return parts


def changes(recorded: Fingerprint, now: Fingerprint) -> list[str]:
    """An older checkpoint recorded fewer parts, and is held to those and to what its data could not have."""
    parts = dict.fromkeys([*recorded, ATTRIBUTES, NODE_LINKS])
    return [part for part in parts if now.get(part) != recorded.get(part)]


def of_articles(records: Records) -> str:
    return digest(records.articles.select("text", "label"), records.links)


def digest(table: pl.DataFrame, others: Mapping[str, pl.DataFrame] = {}) -> str:
    found = hashlib.sha256()
    for name, each in sorted({"": table, **others}.items(), key=lambda item: item[0]):
        found.update(name.encode())
        for part in each.iter_slices(50_000):
            if part.schema.get("attributes") == pl.Struct:
                part = part.drop("attributes").hstack(part["attributes"].struct.unnest().rename("/{}".format))
            for vectors in attribute_table(part.select(pl.selectors.nested())):
                found.update(np.nan_to_num(vectors.to_numpy(), nan=np.inf).tobytes())
            if (part := part.drop(pl.selectors.nested())).width:
                cells = pl.all().cast(pl.String).fill_null("")
                joined = part.select(pl.concat_str(cells, pl.lit(""), separator="\x1f").str.join(""))
                found.update(joined.item().encode())
    return found.hexdigest()
