"""FakeNewsNet (Shu, Wang and Liu): news articles, their publishers and the Twitter users who shared them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from fakehin.data.base import Dataset
from fakehin.data.datasets.builtin import (
    About,
    RewritingLayout,
    assemble,
    digest_of_id,
    rewritten,
    with_headline,
)
from fakehin.data.datasets.download import Download
from fakehin.data.records import Records
from fakehin.data.tables.cells import usual_separators
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.node_layout import NodeLayout
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import UserError
from fakehin.plugins import base

_REPOSITORY, _COMMIT = "KaiDMML/FakeNewsNet", "db2f9c0534eb8268df70f9149a4a3730d739d1ca"
_PAGE_SUFFIX = "-Webpage.json"
_PAGE_FIELDS = ("title", "text", "source")
_TABLE = pl.Schema(dict.fromkeys(("id", "label", *_PAGE_FIELDS), pl.String) | {"users": pl.List(pl.String)})


def _page_path(news_id: str) -> str:
    return f"{'Fake' if '_Fake_' in news_id else 'Real'}NewsContent/{news_id}{_PAGE_SUFFIX}"


def _download(site: str, each_side: int, sha256: str) -> Download:
    ids = (f"{site}_{side}_{number}" for side in ("Real", "Fake") for number in range(1, each_side + 1))
    return Download(
        folder=f"fakenewsnet/{site}",
        url=f"https://raw.githubusercontent.com/{_REPOSITORY}/{_COMMIT}/Data/{site}",
        sha256=sha256,
        files=("News.txt", "User.txt", f"{site}NewsUser.txt"),
        more=tuple(map(_page_path, ids)),
    )


def _about(download: Download) -> About:
    return About(
        articles=len(download.more),
        source=f"https://github.com/{_REPOSITORY}/tree/{_COMMIT}/Data",
        licence="none stated with the data; its authors ask to be cited",
        citation="Kai Shu, Suhang Wang and Huan Liu. Exploiting Tri-Relationship for Fake News Detection. "
        "arXiv:1712.07709, 2017.",
    )


class _FakeNewsNet(Dataset):
    class Options(base.Options):
        # Off, as the pages with no source, nearly all fake, can be told by their titles' lost punctuation.
        title: bool = False
        require_source: bool = False

    node_types = {"publisher": "identity", "user": "identity"}
    download: ClassVar[Download]

    def records(self) -> Records:
        folder = self.download.locate()
        news, users, shares = (folder / name for name in self.download.files)
        news_ids = _text(news).split()
        sharers = _sharers(shares, len(news_ids), _text(users).split())
        pages = [
            _page(folder / _page_path(news_id), labelled=True) | {"users": sorted(shared_by)}
            for news_id, shared_by in zip(news_ids, sharers, strict=True)
        ]
        # The source lists real articles first. The order of the digests that replace its ids says nothing.
        table = pl.DataFrame(pages, schema=_TABLE).sort("id")
        return self._records(table.filter(pl.col("source") != "") if self.options.require_source else table)

    def read(self, path: Path, labelled: bool) -> Iterator[Records]:
        if path.name.endswith(_PAGE_SUFFIX):
            return iter([self._records(pl.DataFrame([_page(path, labelled)], schema=_TABLE))])
        return super().read(path, labelled)

    def layout(self) -> Layout:
        nodes = [NodeLayout("publisher", [], column="source"), NodeLayout("user", usual_separators("user"))]
        return RewritingLayout(Verdicts.of(self.labels), nodes, rewrite=self._alike)

    def _alike(self, sheet: Sheet) -> Sheet:
        if self.options.title:
            title = pl.lit(sheet.find("title"), pl.String)
            sheet = rewritten(sheet, ["text"], lambda text: with_headline(title, text))
        return rewritten(sheet, ["source", "publisher"], _host)

    def _records(self, table: pl.DataFrame) -> Records:
        # No stand-in for a missing source: it would be the publisher of fake news alone.
        table = table.with_columns(
            text=with_headline(pl.col("title"), pl.col("text")) if self.options.title else "text",
            publisher=_host(pl.col("source")),
        )
        return assemble(table, {"publisher": pl.col("publisher"), "user": pl.col("users")}, ["publisher"])


class BuzzFeed(_FakeNewsNet):
    """Articles checked by BuzzFeed, with their publishers and the users who shared them (FakeNewsNet)."""

    download = _download("BuzzFeed", 91, "51edff83861e29eef7e351f43c1a53ef265c1fd90fe3e448f0cf2a9dad670e92")
    about = _about(download)


class PolitiFact(_FakeNewsNet):
    """Articles checked by PolitiFact, with their publishers and the users who shared them (FakeNewsNet)."""

    download = _download(
        "PolitiFact", 120, "1e73e88307b7525785db9cd327ebe20d5069091b211c197801e1fc1066c87491"
    )
    about = _about(download)


def _host(address: pl.Expr) -> pl.Expr:
    return address.str.replace(r"^\w+://", "").str.replace("/.*", "").replace("", None)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Put FakeNewsNet's file there.") from None
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Put FakeNewsNet's file there.") from None


def _page(path: Path, labelled: bool) -> dict[str, Any]:
    """One article. Its file's name holds the label, so the id is a digest of that name."""
    try:
        page = json.loads(_text(path))
        fields = {name: (page.get(name) or "").strip() for name in _PAGE_FIELDS}
    except (ValueError, AttributeError):
        raise UserError(f"{path} must hold a JSON object with a title, a text and a source.") from None
    news_id = path.name.removesuffix(_PAGE_SUFFIX)
    side = re.search("_(Fake|Real)_", news_id)
    label = side[1].lower() if side and labelled else None
    return {"id": digest_of_id(news_id), "label": label, **fields}


def _sharers(path: Path, articles: int, users: list[str]) -> list[set[str]]:
    """Who shared each article, from lines of article number, user number (both from 1) and count."""
    sharers: list[set[str]] = [set() for _ in range(articles)]
    for number, line in enumerate(_text(path).rstrip().splitlines(), start=1):
        share = re.fullmatch(r"\s*(\d+)\s+(\d+)\s+\d+\s*", line)
        if not (share and 0 < int(share[1]) <= articles and 0 < int(share[2]) <= len(users)):
            raise UserError(
                f"{path}, line {number}: expected an article from 1 to {articles}, a user from 1 to "
                f"{len(users)} and a count. Put FakeNewsNet's file there."
            )
        sharers[int(share[1]) - 1].add(users[int(share[2]) - 1])
    return sharers
