"""Has this claim been checked before? New claims beside past fact-checks, with no model and no training."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.config import Choice, Config
from fakehin.data.arguments import read_settings
from fakehin.data.base import Dataset
from fakehin.data.loading import load_data
from fakehin.data.new_table import Articles, read_articles
from fakehin.data.records import Records
from fakehin.data.tables.in_memory import frame_of
from fakehin.errors import UserError
from fakehin.inference.cases import KEPT, NODE, cases_of, unused_name
from fakehin.plugins import registry
from fakehin.text.inverted_index import NO_ITEM
from fakehin.text.matching import ClaimIndex
from fakehin.text.similarity import Embed, Meaning
from fakehin.text.stories import stories

TOP, MOST_TOP = 5, 1000


@dataclass(frozen=True)
class PastClaim:
    """`by` names its nodes of the first type, such as its creator, and `columns` are the kept ones.

    `similarity` is of its wording alone, from 0 to 1.
    """

    id: str
    text: str
    label: str
    date: str | None
    by: str | None
    similarity: float
    p_same: float
    columns: dict[str, str | None]


class Matcher:
    """Searches an archive of past claims. Make one with `from_data`. It builds its index at first use."""

    def __init__(self, cases: pl.DataFrame, dataset: Dataset, embed: Embed | None = None) -> None:
        """`cases` is from `cases_of`, and `dataset` reads files of new claims."""
        self.cases, self._dataset, self._embed = cases, dataset, embed

    @classmethod
    def from_data(cls, data: Any, **settings: Any) -> "Matcher":
        """Read an archive, with the data and column settings that `fit` takes. It needs no labels.

        `featurizer` names an encoder, such as "transformer", to match by meaning too. `keep_column` names
        more columns to show with each match.
        """
        if isinstance(data, list | tuple | pl.Series):
            data = frame_of(list(data))  # texts or rows, where `benchmark` would read several datasets
        config = Config.layered(read_settings(settings.pop("config", None), data=data, **settings))
        loaded = load_data(config.data, to_learn=False)
        cases = cases_of(loaded.records, loaded.records.links, config.keep_columns)
        return cls(cases, loaded.dataset, named_encoder(config.featurizer, cases["text"]))

    def match(self, claims: Articles, top: int = TOP, **columns: Any) -> pl.DataFrame:
        """Return the `top` most similar past claims for each claim, in order.

        The columns are `id`, `rank`, `match_id`, `p_same` and `match_text`, followed by the past claim's
        label, date, nodes and kept columns. A claim that resembles none has one row, with a `p_same` of 0.
        """
        return pl.concat(self.stream(claims, top, **columns))

    def match_one(self, text: str, top: int = TOP) -> list[dict[str, Any]]:
        """Return the rows of `match` for one claim, as dicts."""
        return self.match([text], top).to_dicts()

    def stream(self, claims: Articles, top: int = TOP, **columns: Any) -> Iterator[pl.DataFrame]:
        """Yield the result of `match` in parts, with bounded memory."""
        if not 1 <= top <= MOST_TOP:
            raise UserError(
                f"`top` is how many matches to give, from 1 to {MOST_TOP:,}, so it cannot be {top}."
            )
        for records in self.read(claims, **columns):
            rows, p_same, _ = self._index.search(records.articles["text"], top)
            claim, place = np.nonzero((rows != NO_ITEM) | (np.arange(top) == 0))
            past = self._shown.select(pl.all().gather(pl.Series(rows[claim, place]).replace(NO_ITEM, None)))
            found = {"id": records.articles["id"].gather(claim), "rank": place + 1}
            yield pl.DataFrame(found).hstack(past.insert_column(1, pl.Series("p_same", p_same[claim, place])))

    def read(self, claims: Articles, **columns: Any) -> Iterator[Records]:
        """The claims in parts. A table may come with its own `text_column`, `id_column` and `encoding`."""
        layout = self._dataset.layout().texts_only()
        if "text_column" in columns:
            layout = replace(layout, text_columns=layout.text_columns[:1])
        reader = copy.copy(self._dataset)
        vars(reader)["layout"] = lambda: layout
        return read_articles(reader, claims, **columns)

    def similar(self, texts: pl.Series, count: int) -> list[list[PastClaim]]:
        """For each text, up to `count` past claims, the likest first."""
        found: list[list[PastClaim]] = [[] for _ in texts]
        if not count:
            return found
        rows, p_same, similarity = self._index.search(texts, count)
        by = next((name for name in self.cases.columns if name.startswith(NODE)), "")
        cases = self.cases[rows[rows != NO_ITEM]].cast({"date": pl.String}).iter_rows(named=True)
        for (claim, place), case in zip(np.argwhere(rows != NO_ITEM), cases, strict=True):
            about = (case["id"], case["text"], case["label"], case["date"], case.get(by))
            kept = {name: case[KEPT + name] for name in self.kept_columns}
            scores = similarity[claim, place].item(), p_same[claim, place].item()
            found[claim].append(PastClaim(*about, *scores, kept))
        return found

    def stories(self, texts: Sequence[str] | pl.Series) -> np.ndarray:
        """Return a story number for each text. Texts that say the same thing share a number."""
        return stories(pl.Series(texts, dtype=pl.String), self._meaning, self.cases["text"])

    @cached_property
    def kept_columns(self) -> list[str]:
        return [name.removeprefix(KEPT) for name in self.cases.columns if name.startswith(KEPT)]

    @cached_property
    def _meaning(self) -> Meaning | None:
        return self._embed and Meaning(self._embed, self.cases["text"])

    @cached_property
    def _index(self) -> ClaimIndex:
        with console.progress("Indexing past claims"):
            return ClaimIndex(self.cases["text"], self._meaning)

    @cached_property
    def _shown(self) -> pl.DataFrame:
        """The cases under the names of `match`'s columns, less those that the archive has nothing in."""
        shown = self.cases.select(match_id="id", match_text="text")
        for column in self.cases.drop("id", "text"):
            name = column.name.removeprefix(NODE if column.name.startswith(NODE) else KEPT)
            if column.name.startswith(KEPT) or column.count():
                taken = ["id", "rank", "p_same", *shown.columns]
                shown = shown.with_columns(column.alias(unused_name(name, "archive_", taken)))
        return shown


def named_encoder(choices: Sequence[Choice] | None, texts: pl.Series) -> Embed | None:
    """The featurizer that the user names to match by meaning, fitted to the archive's texts."""
    if not choices:
        return None
    from fakehin.inference.trained_model import choose_device

    featurizer = registry.create("featurizer", choices[0])
    if len(choices) > 1 or featurizer.kind != "dense":
        raise UserError(
            "Matching always reads words and characters. To add meaning, name one frozen encoder, "
            "such as --featurizer transformer or --featurizer multilingual."
        )
    featurizer.device = choose_device()
    featurizer.fit(texts.to_list())
    return featurizer.transform
