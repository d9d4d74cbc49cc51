"""A seeded, synthetic News-HIN of any size.

An article's truth is the sum of its creator's honesty, its subjects' soundness, its tone and noise, cut into
PolitiFact's six labels. Only the tone shapes the wording. The world is the same for every seed and size:
a seed draws other articles from it, and a larger size reaches further into its rare creators and names.
"""

import datetime
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from fakehin.console import progress
from fakehin.data.datasets import world
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.errors import UserError, listing
from fakehin.files import replacing

_PART_ROWS = 50_000
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
_WORLD_SEED = 2020
_WEIGHTS = {"creator": 0.55, "subject": 0.45, "tone": 0.7, "noise": 0.25}
_LABEL_CUTS = (-1.15, -0.5, 0.0, 0.5, 1.05)
_FIRST_DAY, _DAYS = datetime.date(2015, 1, 1), 3650


def synthesize(articles: int, seed: int = 0) -> Iterator[pl.DataFrame]:
    """The table id, text, label, creator, subjects (joined by `;`), date, in parts of bounded size."""
    creators = world.people(min(world.PEOPLE, 12 + int(articles**0.85 / 4)))
    places = world.places()
    for start in range(0, articles, _PART_ROWS):
        rng = np.random.default_rng([seed, start])
        numbers = np.arange(start, min(start + _PART_ROWS, articles))
        part = _Draw(rng, len(numbers)).articles(creators, places)
        days = pl.lit(numbers * _DAYS // articles)
        yield part.select(
            pl.format("syn-{}", pl.Series(numbers + 1)).alias("id"),
            pl.all(),
            date=pl.lit(_FIRST_DAY) + pl.duration(days=days),
        )


def write_table(path: Path, articles: int, seed: int = 0) -> None:
    """Save the table in the format that the file's name asks for, a part at a time."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise UserError(
            f"Cannot tell a format from {path.name!r}. End the name in one of {listing(_SUFFIXES)}."
        )

    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".parquet":
            with TemporaryDirectory(dir=scratch.parent) as folder:  # Parquet cannot be appended to
                for number, part in enumerate(_with_progress(articles, seed)):
                    part.write_ipc(Path(folder, f"{number:09}"), compression="lz4")
                pl.scan_ipc(sorted(Path(folder).iterdir()), glob=False).sink_parquet(file)
            return
        for number, part in enumerate(_with_progress(articles, seed)):
            if suffix == ".jsonl":
                part.write_ndjson(file)
            else:
                part.write_csv(file, separator="\t" if suffix == ".tsv" else ",", include_header=number == 0)


def _with_progress(articles: int, seed: int) -> Iterator[pl.DataFrame]:
    with progress("Writing synthetic articles", articles) as update:
        for part in synthesize(articles, seed):
            yield part
            update(advance=len(part))


def _traits(count: int, kind: int) -> np.ndarray:
    """How truthful each creator or subject is. Neighbours in rank are opposites, to balance the labels."""
    strengths = np.abs(np.random.default_rng([_WORLD_SEED, kind]).normal(0.9, 0.45, count))
    return strengths * np.resize([1, -1, -1, 1], count)


class _Draw:
    """Random columns of one length."""

    def __init__(self, rng: np.random.Generator, rows: int) -> None:
        self.rng, self.rows = rng, rows

    def articles(self, creators: pl.Series, places: pl.Series) -> pl.DataFrame:
        creator = self.zipf(len(creators), head=3)
        subjects = np.stack([self.zipf(len(world.SUBJECTS), head=4) for _ in range(3)])
        kept = self.rng.random(subjects.shape) < np.array([[1], [0.55], [0.25]])
        kept[1] &= subjects[1] != subjects[0]
        kept[2] &= (subjects[2] != subjects[:2]).all(axis=0)
        tone, noise = self.rng.normal(size=(2, self.rows))
        causes = {
            "creator": _traits(len(creators), 0)[creator],
            "subject": (_traits(len(world.SUBJECTS), 1)[subjects] * kept).sum(0) / np.sqrt(kept.sum(0)),
            "tone": tone,
            "noise": noise,
        }
        truth = np.sum([_WEIGHTS[cause] * values for cause, values in causes.items()], axis=0)
        names = pl.Series(list(world.SUBJECTS))
        tags = [pl.when(pl.Series(keep)).then(names[one]) for one, keep in zip(subjects, kept, strict=True)]
        return pl.select(
            text=self.claims(subjects[0], tone, places),
            label=pl.Series(POLITIFACT_SCALE.names).gather(np.digitize(truth, _LABEL_CUTS)),
            creator=creators[creator],
            subjects=pl.concat_str(tags, separator=";", ignore_nulls=True),
        )

    def claims(self, subject: np.ndarray, tone: np.ndarray, places: pl.Series) -> pl.Expr:
        topics = pl.Series([topic for topics in world.SUBJECTS.values() for topic in topics])
        each = len(topics) // len(world.SUBJECTS)
        before, after = (pl.Series(half) for half in zip(*(a.split("{}") for a in world.ASIDES), strict=True))

        def place() -> pl.Series:
            return places[self.zipf(len(places), head=2, exponent=1.15)]

        def aside(share: float) -> pl.Expr:
            which = self.rng.integers(len(before), size=self.rows)
            return self.sometimes(share, pl.concat_str(pl.lit(" "), before[which], place(), after[which]))

        claim = pl.concat_str(
            self.sometimes(0.6, self.phrase(world.OPENINGS, tone + 0.5) + " "),
            topics[subject * each + self.rng.integers(each, size=self.rows)],
            pl.lit(" in "),
            place(),
            " " + self.phrase(world.CHANGES, tone - 0.5) + " ",
            pl.Series(2 + self.zipf(94, head=12)),
            " percent " + self.phrase(world.TIMES, tone + 0.7),
            *(aside(share) for share in (0.4, 0.15, 0.05, 0.02)),
            self.sometimes(0.5, ", " + self.phrase(world.ENDINGS, tone)),
            pl.lit("."),
            ignore_nulls=True,
        )
        return claim.str.head(1).str.to_uppercase() + claim.str.slice(1)

    def zipf(self, count: int, head: float, exponent: float = 1.0) -> np.ndarray:
        """Ranks below `count`, whose frequency falls as a power of the rank. `head` flattens the top."""
        cumulative = np.cumsum((np.arange(count) + head) ** -exponent)
        return np.searchsorted(cumulative, self.rng.random(self.rows) * cumulative[-1])

    def phrase(self, choices: tuple[list[str], list[str]], tone: np.ndarray) -> pl.Series:
        """A sober phrase or, the lower the tone, a wild one."""
        sober, wild = choices
        is_wild = self.rng.logistic(0, 0.2, self.rows) > tone
        index = self.rng.integers(np.where(is_wild, len(wild), len(sober))) + is_wild * len(sober)
        return pl.Series(sober + wild)[index]

    def sometimes(self, share: float, words: pl.Series | pl.Expr) -> pl.Expr:
        return pl.when(pl.Series(self.rng.random(self.rows) < share)).then(words)
