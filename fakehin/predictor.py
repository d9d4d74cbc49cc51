"""A checkpoint and new articles in, probabilities out. Nothing here imports Lightning."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fakehin import registry, storage
from fakehin.checkpoint import Checkpoint
from fakehin.data.base import Dataset
from fakehin.data.records import Record, Records
from fakehin.errors import UserError, unknown
from fakehin.member import Member, choose_device
from fakehin.voting import vote

Articles = str | Path | pl.DataFrame | Records | Iterable[Record] | Iterable[Mapping[str, Any]]
"""A file's path, a table with that file's columns (a data frame or a list of dicts), or records."""


class Predictor:
    """A trained model, ready for new articles."""

    def __init__(self, checkpoint: Checkpoint, accelerator: str = "auto") -> None:
        self.checkpoint = checkpoint
        self.task = checkpoint.task
        device = choose_device(accelerator)
        self.members = [Member.from_state(state, self.task).to(device) for state in checkpoint.members]
        self.dataset: Dataset = registry.create("dataset", checkpoint.config.data, where="data")
        self.dataset.load_state(checkpoint.provenance.dataset_state)

    @classmethod
    def load(cls, path: str | Path, accelerator: str = "auto") -> "Predictor":
        checkpoint = Checkpoint.load(Path(path))
        try:
            return cls(checkpoint, accelerator)
        except (KeyError, RuntimeError) as error:
            raise UserError(
                f"{storage.damaged(Path(path))} Or a plugin has changed since it was saved: {error}"
            ) from error

    def probabilities(self, records: Records) -> np.ndarray:
        """[articles, classes], in the order of `task.classes`."""
        opinions = [m.probabilities(m.logits(m.pipeline.transform(records))) for m in self.members]
        return vote(opinions, records.articles["text"], self.checkpoint.config)

    def predict(self, articles: Articles, *, rank: bool = False, top: int | None = None) -> pl.DataFrame:
        """The columns id, predicted and the probabilities, with a row for each article in order.

        `rank` puts the likeliest fakes first and keeps the input's columns. `top` keeps only so many.
        """
        return pl.concat(self.stream(articles, rank=rank, top=top), how="diagonal")

    def predict_one(
        self, text: str, nodes: Mapping[str, str | Sequence[str]] | None = None
    ) -> dict[str, Any]:
        """One claim's row of `predict`. `nodes` is such as `{"creator": "Ann Lee", "subject": ["tax"]}`."""
        return self._score(self.claim(text, nodes or {})).row(0, named=True)

    def stream(
        self, articles: Articles, *, rank: bool = False, top: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """`predict` in parts. Memory is bounded, unless every row is to be ranked."""
        if not rank and top is None:
            yield from map(self._score, self.read(articles))
            return
        if not self.task.fake_classes:
            raise UserError("Ranking needs to know which labels mean fake. Train with --fake-label.")
        kept: list[pl.DataFrame] = []
        for records in self.read(articles):
            kept.append(_beside(self._score(records), records))
            if top is not None:
                kept = [_ranked(kept).head(top)]
        yield _ranked(kept)

    def claim(self, text: str, nodes: Mapping[str, str | Sequence[str]]) -> Records:
        """One article, from its text and the names of its nodes."""
        types = [
            *self.dataset.node_types,
            *(t for member in self.members for t in member.pipeline.node_types),
        ]
        spelled = {node_type.casefold(): node_type for node_type in types}
        cells: dict[str, Any] = dict.fromkeys(self.dataset.node_types, "")
        for node_type, names in nodes.items():
            if node_type.casefold() not in spelled:
                raise unknown("node type", node_type, spelled.values())
            listed = [names] if isinstance(names, str) else list(names)
            cells[spelled[node_type.casefold()]] = listed[0] if len(listed) == 1 else listed
        return self.dataset.read_frame(pl.DataFrame([{"text": text} | cells]), labelled=False)

    def read(self, articles: Articles) -> Iterator[Records]:
        if isinstance(articles, str | Path):
            yield from self.dataset.read(Path(articles), labelled=False)
        elif isinstance(articles, Records):
            yield articles
        else:
            rows: Any = articles if hasattr(articles, "columns") else list(articles)
            if isinstance(rows, list) and all(isinstance(row, Record) for row in rows):
                yield Records.of(rows)
            else:
                yield self.dataset.read_frame(
                    pl.DataFrame(rows, infer_schema_length=None, strict=False), False
                )

    def _score(self, records: Records) -> pl.DataFrame:
        probabilities, classes = self.probabilities(records), self.task.classes
        columns = {
            "id": records.articles["id"],
            "predicted": pl.Series(classes).gather(probabilities.argmax(axis=1)),
        }
        if fake := self.task.fake_classes:
            columns["p_fake"] = pl.Series(probabilities[:, fake].sum(axis=1))
        for index, name in enumerate(classes):
            clashes = f"p_{name}" in columns and fake != [index]
            columns[f"p_class_{name}" if clashes else f"p_{name}"] = pl.Series(probabilities[:, index])
        return pl.DataFrame(columns)


def _beside(scores: pl.DataFrame, records: Records) -> pl.DataFrame:
    """The scores, then the input's own columns, renamed where they would clash."""
    for column in records.columns if records.columns.width else [records.articles["text"]]:
        if column.name.casefold() == "id" and column.equals(scores["id"]):
            continue
        name = column.name
        while name in scores.columns:
            name = f"input_{name}"
        scores = scores.with_columns(column.alias(name))
    return scores


def _ranked(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts, how="diagonal").sort("p_fake", descending=True, maintain_order=True)
