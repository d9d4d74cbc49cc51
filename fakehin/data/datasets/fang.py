"""FANG (Nguyen, Sugiyama, Nakov and Kan): headlines, their sources and how users took them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from fakehin.data.base import Dataset
from fakehin.data.datasets.builtin import About, anonymous, assemble, links_by_id
from fakehin.data.datasets.download import Download
from fakehin.data.datasets.tsv import read_tsv
from fakehin.data.records import Records
from fakehin.errors import UserError
from fakehin.plugins import base

_REPOSITORY, _COMMIT = "nguyenvanhoang7398/FANG", "7addc8e56391922d63986e863925e405c4f1a399"
_STANCES = ("report", "deny", "support_neutral", "support_negative")


class Fang(Dataset):
    """News headlines, with their sources and the stance and delay of each user's response (FANG)."""

    class Options(base.Options):
        train_percent: Literal[10, 30, 50, 70, 90] = 50
        """Which published split is the official one."""

    node_types = {"source": "identity", "user": "identity"}
    benchmark_split = "official"
    download = Download(
        folder="fang",
        url=f"https://raw.githubusercontent.com/{_REPOSITORY}/{_COMMIT}/data/news_graph",
        sha256="f21ec61990cd128433e60f6c773c9867e42044c8872070f3c02ae23a665c4913",
        files=(
            *(f"{name}.tsv" for name in ("news_info", *_STANCES, "source_publication", "source_citation")),
            *(f"train_test_{percent}.json" for percent in (10, 30, 50, 70, 90)),
        ),
    )
    about = About(
        articles=1054,
        source=f"https://github.com/{_REPOSITORY}/tree/{_COMMIT}/data/news_graph",
        licence="none stated with the data",
        citation="Van-Hoang Nguyen, Kazunari Sugiyama, Preslav Nakov and Min-Yen Kan. FANG: Leveraging "
        "Social Context for Fake News Detection Using Graph Representation. CIKM 2020.",
    )

    def records(self) -> Records:
        folder = self.download.locate()
        news = read_tsv(
            folder / "news_info.tsv", id=pl.String, label=pl.Enum(self.labels.names), text=pl.String
        )
        sources = read_tsv(folder / "source_publication.tsv", source=pl.String, id=pl.String)
        parts = _parts(folder / f"train_test_{self.options.train_percent}.json")
        # An id names the corpus that the article came from, and the file lists the fake ones first.
        news = anonymous(
            news.join(sources.unique("id", keep="first"), on="id", how="left").with_columns(
                _site(pl.col("source")), split=pl.col("id").replace_strict(parts, default=None)
            )
        )
        responses = pl.concat(
            read_tsv(folder / f"{stance}.tsv", name=pl.String, id=pl.String, time=pl.Float64).with_columns(
                kind=pl.lit(stance)
            )
            for stance in _STANCES
        )
        records = assemble(news, {"source": pl.col("source")}, ["source"])
        records = replace(records, links={**records.links, "user": links_by_id(responses, news["source_id"])})
        citations = read_tsv(folder / "source_citation.tsv", source=pl.String, target=pl.String)
        return records.with_nodes(links={("source", "cites", "source"): citations.select(_site(pl.all()))})


def _site(source: pl.Expr) -> pl.Expr:
    return source.str.strip_prefix("source_")


def _parts(path: Path) -> dict[str, str]:
    """The part of the split that each id is in."""
    try:
        split = json.loads(path.read_bytes())
        return {news_id: part for part in ("train", "val", "test") for news_id in split[part]}
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(f"{path} must list the ids under train, val and test. Fetch it again.") from None
