"""From a suite to its runs. Every model gets the same folds, which are made once."""

from collections import Counter
from dataclasses import dataclass, field

from fakehin import console
from fakehin.benchmarking import identity, tuning
from fakehin.benchmarking.suite import Suite
from fakehin.config import Config, SplitConfig
from fakehin.data.labels import Task
from fakehin.data.loading import Data, load_data
from fakehin.errors import UserError
from fakehin.graph.splits import Split, make_split, resolve_split
from fakehin.training.experiment import Experiment
from fakehin.training.settle import check_names


@dataclass(frozen=True, eq=False)
class Order:
    """All that a worker needs for one run. `key` is a digest of whatever decides the result."""

    key: str
    data_digest: str
    config: Config
    split: Split
    search: tuning.Search


@dataclass(eq=False)
class Entry:
    """One model on one dataset at one ratio: a row of the results. `error` says why it has no orders."""

    data: str
    task: Task
    split: SplitConfig
    model: str
    orders: list[Order] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """`data` is by digest, and `folds` holds the orders that share their rows."""

    suite: Suite
    data: dict[str, Data] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    folds: list[list[Order]] = field(default_factory=list)


def make_plan(suite: Suite) -> Plan:
    plan, datasets = Plan(suite), [load_data(choice) for choice in suite.data]
    check_names(Config.parse(suite.shared))
    for data, name in zip(datasets, _distinct([data.name for data in datasets]), strict=True):
        _add(plan, data, name)
    if not any(plan.folds):
        raise UserError("\n".join(dict.fromkeys(str(entry.error) for entry in plan.entries)))
    return plan


def _add(plan: Plan, data: Data, name: str) -> None:
    suite, data_digest = plan.suite, identity.of_data(data)
    plan.data[data_digest] = data
    task = Task.choose(Config.parse(suite.shared).task, data.dataset.labels)
    wheres = [resolve_split(data.records, asked) for asked in suite.splits()]
    folds = [(where, make_split(data.records, where), list[Order]()) for where in wheres]
    for model in suite.models:
        entries = {where.train_ratio: Entry(name, task, where, model) for where in wheres}
        plan.entries.extend(entries.values())
        try:
            asked = suite.config(model)
            with console.silenced():  # the split has given its warnings
                settled = Experiment.plan(asked.model_copy(update={"split": wheres[0]}), data).config
        except UserError as error:
            for entry in entries.values():
                entry.error = str(error)
            continue
        if settled.train.devices > 1:
            raise UserError("Each run of a benchmark has one device. Drop train.devices, and see --workers.")
        search = tuning.Search.of(asked, settled, suite.trials, suite.metric)
        for config in (_reseeded(settled, by) for by in range(suite.repeats)):
            same = identity.digest(data_digest, identity.of_settings(config), search.digest, suite.threads)
            for where, split, orders in folds:
                key = identity.digest(same, where.model_dump(), identity.of_split(split))
                order = Order(key, data_digest, config.model_copy(update={"split": where}), split, search)
                entries[where.train_ratio].orders.append(order)
                orders.append(order)
    plan.folds.extend(orders for *_, orders in folds)


def _reseeded(config: Config, by: int) -> Config:
    settings = config.model_dump(mode="json")
    for seeded in (settings, *settings["ensemble"]["members"]):
        seeded["seed"] = (seeded["seed"] + by) % 2**31
    return Config.parse(settings)


def _distinct(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name} ({place})" if counts[name] > 1 else name for place, name in enumerate(names, start=1)]
