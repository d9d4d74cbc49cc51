"""What comes of a run, and the finished ones: a file for each, named by its key."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.benchmarking import identity
from fakehin.data.labels import Task
from fakehin.errors import UserError, counted
from fakehin.files import replacing
from fakehin.inference.predictor import score_table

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


@dataclass(frozen=True, eq=False)
class Answers:
    """A run's test articles, with their true classes and what it said of them."""

    ids: pl.Series
    targets: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def join(cls, parts: "Iterable[Answers]") -> "Answers":
        ids, *arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(pl.concat(ids), *map(np.concatenate, arrays))

    def judged_by(self, metric: str) -> np.ndarray:
        return self.probabilities if metric == "roc_auc" else self.predicted

    def table(self, task: Task) -> pl.DataFrame:
        """The true `label`, and then the columns that `predict` writes."""
        classes, scores = pl.Series("label", task.classes), score_table(task, self.ids, self.probabilities)
        scores = scores.with_columns(predicted=classes.gather(self.predicted))  # by the run's own threshold
        return scores.insert_column(0, classes.gather(self.targets))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._code = folder / FINISHED, identity.of_package("fakehin")

    def keys(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.parquet")}

    def add(self, key: str, run: Finished) -> None:
        with replacing(self._path(key)) as scratch:
            run.articles.write_parquet(
                scratch, metadata={"fakehin": json.dumps(run.facts), "code": self._code}
            )

    def facts(self, key: str) -> dict[str, Any] | None:
        """None if the run has not finished, or its file is damaged."""
        return json.loads(self._metadata(key).get("fakehin", "null"))

    def answers(self, key: str) -> Answers:
        test = pl.read_parquet(self._path(key).read_bytes()).filter(part="test")
        return Answers(
            test["id"], *(test[name].to_numpy() for name in ("class", "predicted", "probabilities"))
        )

    def borrow(self, other: "Store", keys: Iterable[str]) -> None:
        """Copy those of `keys` that another benchmark has finished."""
        for key in other.keys().intersection(keys) - self.keys():
            with replacing(self._path(key)) as scratch:
                shutil.copyfile(other._path(key), scratch)

    def note_unused(self, wanted: Iterable[str]) -> None:
        """Say why the runs that are not `wanted` are of no use."""
        causes = Counter(
            "of other data, models or settings"
            if self._metadata(key).get("code") == self._code
            else "from another version of fakehin, whose results may differ"
            for key in self.keys().difference(wanted)
        )
        for cause, count in sorted(causes.items()):
            console.note(f"Leaving out {counted(count, 'run')} in {self.folder.parent}: {cause}.")

    @classmethod
    def existing(cls, folder: Path) -> "Store":
        if not (folder / FINISHED).is_dir():
            raise UserError(f"{folder} holds no benchmark or backtest. --reuse takes the --out of one.")
        return cls(folder)

    def _metadata(self, key: str) -> dict[str, str]:
        try:
            return pl.read_parquet_metadata(self._path(key).read_bytes())
        except (FileNotFoundError, pl.exceptions.PolarsError):
            return {}

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.parquet"
