"""The runs that a benchmark or a backtest is made of."""

import datetime
from dataclasses import dataclass, field
from typing import NamedTuple

from fakehin.benchmarking.tuning import Search
from fakehin.config import Config
from fakehin.config.layers import Settings
from fakehin.data.loading import Data
from fakehin.data.splits import Split
from fakehin.errors import UserError


class Moment(NamedTuple):
    """The start of a day, and how many rows come before it. The rows are in order of date."""

    day: datetime.date
    rows: int


class Period(NamedTuple):
    """`validated` is when settings were last chosen on validation rows."""

    name: str
    validated: Moment
    start: Moment
    end: Moment


@dataclass(frozen=True, eq=False)
class RunSpec:
    """All that a worker needs for one run."""

    key: str
    """A digest of whatever decides the result."""
    title: str
    data: str
    fold: str
    """Runs of one fold train and validate on the same rows, so a worker can share work among them."""
    config: Config
    split: Split
    search: Search = field(default_factory=Search)
    period: Period | None = None
    """If given, its rows are the test rows, and are scored after a refit on all before them."""

    def __post_init__(self) -> None:
        if self.config.train.devices > 1:
            raise UserError("Each of these runs has one device. Drop train.devices, and see --workers.")


@dataclass(frozen=True, eq=False)
class Plan:
    """`command` is the one that made it, and `config` asks it for the same again."""

    command: str
    config: Settings
    data: dict[str, Data]
    specs: list[RunSpec]
    workers: int | None = None
    threads: int = 1
