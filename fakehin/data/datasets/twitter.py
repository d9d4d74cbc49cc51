"""Twitter15 and Twitter16 (Ma, Gao and Wong): rumours, their publishers and the users who spread them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import polars as pl

from fakehin.data.base import Dataset
from fakehin.data.datasets.builtin import About, RewritingLayout, anonymous, assemble, links_by_id, rewritten
from fakehin.data.datasets.download import Download
from fakehin.data.datasets.tsv import read_tsv
from fakehin.data.labels import Labels
from fakehin.data.records import Records
from fakehin.data.tables.description import Names
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError, unknown
from fakehin.plugins import base

_GLAN, _GLAN_COMMIT = "chunyuanY/RumorDetection", "db497762e6254fa00207d70dc42f9a6a6ba9795a"
_PSA, _PSA_COMMIT = "jiayingwu19/PSA", "b1c8be2c0d6278d66ed973a6cc804a0c7ea5bf76"
_SUFFIXES = {"train": "train", "val": "dev", "test": "test"}
_LABELS = ("false", "unverified", "true", "non-rumor")
_FIELDS: dict[str, Any] = {"id": pl.String, "text": pl.String, "label": pl.Enum(_LABELS)}


def _download(name: str, sha256: str) -> Download:
    glan = [*(f"{name}.{suffix}" for suffix in _SUFFIXES.values()), f"{name}_graph.txt"]
    by_event = [f"{name.title()}_eventsep.{suffix}" for suffix in _SUFFIXES.values()]
    return Download(
        folder=name,
        url=f"https://raw.githubusercontent.com/{_GLAN}/{_GLAN_COMMIT}/dataset/{name}",
        sha256=sha256,
        files=(*glan, *by_event),
        elsewhere=dict.fromkeys(
            by_event, f"https://raw.githubusercontent.com/{_PSA}/{_PSA_COMMIT}/data/{name.title()}"
        ),
    )


def _about(articles: int) -> About:
    return About(
        articles=articles,
        source=f"https://github.com/{_GLAN}/tree/{_GLAN_COMMIT}/dataset and "
        f"https://github.com/{_PSA}/tree/{_PSA_COMMIT}/data",
        licence="none stated with the data",
        citation="Jing Ma, Wei Gao and Kam-Fai Wong, ACL 2017. Users and GLAN's split: Yuan and others, "
        "ICDM 2019. Publishers and the split by event: Wu and Hooi, ECML 2022.",
    )


class _Twitter(Dataset):
    class Options(base.Options):
        splits: Literal["events", "glan"] = "events"
        """Which published split is the official one. GLAN's puts one event on both sides."""
        ignore_labels: Names = []
        """Labels whose tweets are left out. A binary task needs `unverified` here."""

    node_types = {"publisher": "identity", "user": "identity"}
    benchmark_split = "official"
    download: ClassVar[Download]

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        for label in set(self.options.ignore_labels).difference(_LABELS):
            raise unknown("label", label, _LABELS)
        kept = tuple(label for label in _LABELS if label not in self.options.ignore_labels)
        fake, real = (tuple(filter(kept.__contains__, side)) for side in (["false"], ["true", "non-rumor"]))
        self.labels = Labels(kept, fake, real)

    def records(self) -> Records:
        folder, name = self.download.locate(), self.download.folder
        tweets = _tweets(folder / f"{name.title()}_eventsep", publisher=pl.String, **_FIELDS)
        if self.options.splits == "glan":  # its files name no publishers, and differ in one label
            tweets = _tweets(folder / name, **_FIELDS).join(tweets["id", "publisher"], on="id", how="left")
        # A tweet's id is the time it was posted, which alone predicts most labels.
        tweets = anonymous(tweets.filter(pl.col("label").is_in(self.labels.names)))
        records = assemble(tweets, {"publisher": pl.col("publisher")}, ["publisher"])
        users = links_by_id(_spreaders(folder / f"{name}_graph.txt"), tweets["source_id"])
        return replace(records, links={**records.links, "user": users})

    def layout(self) -> Layout:
        plain = super().layout()
        return RewritingLayout(plain.verdicts, plain.nodes, rewrite=_alike)


class Twitter15(_Twitter):
    """Rumours on Twitter, with their publishers and the users who spread them (Twitter15)."""

    download = _download("twitter15", "e0422137f6121a815ff35a512fdd69f35262082e70cb52d9c6eeef1be4a0292c")
    about = _about(1490)


class Twitter16(_Twitter):
    """Rumours on Twitter, with their publishers and the users who spread them (Twitter16)."""

    download = _download("twitter16", "340629cea5d15fbbeae4d1b1b7e77d49ee24a9c76ae3e14d0483450f27637cfc")
    about = _about(818)


def _tweets(stem: Path, **fields: pl.DataType | type[pl.DataType]) -> pl.DataFrame:
    return pl.concat(
        read_tsv(stem.with_suffix(f".{suffix}"), **fields).with_columns(split=pl.lit(part))
        for part, suffix in _SUFFIXES.items()
    )


def _spreaders(path: Path) -> pl.DataFrame:
    """From lines of a tweet's id and then `user:weight` pairs. The earlier a user came, the heavier."""
    pairs = read_tsv(path, id=pl.String, pair=pl.String).with_columns(pl.col("pair").str.extract_all(r"\S+"))
    name, weight = (pl.col("pair").str.split(":").list.get(at, null_on_oob=True) for at in (0, 1))
    links = (
        pairs.explode("pair").drop_nulls().with_columns(name=name, weight=weight.cast(float, strict=False))
    )
    for tweet, pair in links.filter(pl.col("weight").is_null()).select("id", "pair").iter_rows():
        raise UserError(f"{path}: tweet {tweet} has {pair[:40]!r} for a user:weight pair. Fetch it again.")
    return links.drop("pair")


def _alike(sheet: Sheet) -> Sheet:
    """The tweets are in lower case, with `URL` for each link."""
    link = r"https?://\S+|\burl\b"
    return rewritten(sheet, ["text"], lambda text: text.str.to_lowercase().str.replace_all(link, "URL"))
