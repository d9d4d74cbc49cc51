"""What comes of a run, and the finished ones: a file for each, named by its key."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from fakehin.errors import UserError
from fakehin.files import replacing

FINISHED = "finished"


@dataclass(frozen=True, eq=False)
class Finished:
    """`articles` has each held-out article's part, id, true class, predicted class and probabilities."""

    facts: dict[str, Any]
    articles: pl.DataFrame


@dataclass(frozen=True)
class Failure:
    """Why a run did not finish. It is never stored, so the next benchmark tries again."""

    message: str
    traceback: str = ""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / FINISHED

    def keys(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.parquet")}

    def add(self, key: str, run: Finished) -> None:
        with replacing(self._path(key)) as scratch:
            run.articles.write_parquet(scratch, metadata={"fakehin": json.dumps(run.facts)})

    def facts(self, key: str) -> dict[str, Any] | None:
        """None if the run has not finished, or its file is damaged."""
        try:
            return json.loads(pl.read_parquet_metadata(self._path(key).read_bytes())["fakehin"])
        except (FileNotFoundError, pl.exceptions.PolarsError, KeyError):
            return None

    def test_articles(self, key: str) -> pl.DataFrame:
        return pl.read_parquet(self._path(key).read_bytes()).filter(part="test").drop("part")

    def borrow(self, other: "Store", keys: Iterable[str]) -> None:
        """Copy those of `keys` that another benchmark has finished."""
        for key in other.keys().intersection(keys) - self.keys():
            with replacing(self._path(key)) as scratch:
                shutil.copyfile(other._path(key), scratch)

    @classmethod
    def existing(cls, folder: Path) -> "Store":
        if not (folder / FINISHED).is_dir():
            raise UserError(f"{folder} holds no benchmark. --reuse takes the --out of an earlier one.")
        return cls(folder)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.parquet"
