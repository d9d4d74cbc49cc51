"""From a benchmark to its runs. Every model gets the same folds, which are made once."""

from collections import Counter
from dataclasses import dataclass, field

from fakehin import console
from fakehin.benchmarking import identity, tuning
from fakehin.benchmarking.config import BenchmarkConfig
from fakehin.config import Config, SplitConfig
from fakehin.data.labels import Task
from fakehin.data.loading import Data, load_data
from fakehin.data.splits import Split, make_split, resolve_split
from fakehin.errors import UserError
from fakehin.training.experiment import Experiment
from fakehin.training.resolve import check_names


@dataclass(frozen=True, eq=False)
class RunSpec:
    """All that a worker needs for one run. `key` is a digest of whatever decides the result."""

    key: str
    data_digest: str
    config: Config
    split: Split
    search: tuning.Search


@dataclass(eq=False)
class ResultRow:
    """One model on one dataset at one ratio: a row of the results. `error` says why it has no specs."""

    data: str
    task: Task
    split: SplitConfig
    model: str
    specs: list[RunSpec] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """`data` is by digest, and `folds` holds the specs that share their rows."""

    benchmark: BenchmarkConfig
    data: dict[str, Data] = field(default_factory=dict)
    entries: list[ResultRow] = field(default_factory=list)
    folds: list[list[RunSpec]] = field(default_factory=list)


def make_plan(benchmark: BenchmarkConfig) -> Plan:
    plan, datasets = Plan(benchmark), [load_data(choice) for choice in benchmark.data]
    check_names(Config.parse(benchmark.shared))
    for data, name in zip(datasets, _distinct([data.name for data in datasets]), strict=True):
        _add(plan, data, name)
    if not any(plan.folds):
        raise UserError("\n".join(dict.fromkeys(str(entry.error) for entry in plan.entries)))
    return plan


def _add(plan: Plan, data: Data, name: str) -> None:
    benchmark, data_digest = plan.benchmark, identity.of_data(data)
    plan.data[data_digest] = data
    task = Task.choose(Config.parse(benchmark.shared).task, data.dataset.labels)
    wheres = [resolve_split(data.records, asked) for asked in benchmark.splits()]
    folds = [(where, make_split(data.records, where), list[RunSpec]()) for where in wheres]
    for model in benchmark.models:
        entries = {where.train_ratio: ResultRow(name, task, where, model) for where in wheres}
        plan.entries.extend(entries.values())
        try:
            asked = benchmark.config(model)
            with console.silenced():  # the split has given its warnings
                resolved = Experiment.plan(asked.model_copy(update={"split": wheres[0]}), data).config
        except UserError as error:
            for entry in entries.values():
                entry.error = str(error)
            continue
        if resolved.train.devices > 1:
            raise UserError("Each run of a benchmark has one device. Drop train.devices, and see --workers.")
        search = tuning.Search.of(asked, resolved, benchmark.trials, benchmark.metric)
        for config in (_reseeded(resolved, by) for by in range(benchmark.repeats)):
            same = identity.digest(
                data_digest, identity.of_settings(config), search.digest, benchmark.threads
            )
            for where, split, specs in folds:
                key = identity.digest(same, where.model_dump(), identity.of_split(split))
                spec = RunSpec(key, data_digest, config.model_copy(update={"split": where}), split, search)
                entries[where.train_ratio].specs.append(spec)
                specs.append(spec)
    plan.folds.extend(specs for *_, specs in folds)


def _reseeded(config: Config, by: int) -> Config:
    settings = config.model_dump(mode="json")
    for seeded in (settings, *settings["ensemble"]["members"]):
        seeded["seed"] = (seeded["seed"] + by) % 2**31
    return Config.parse(settings)


def _distinct(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name} ({place})" if counts[name] > 1 else name for place, name in enumerate(names, start=1)]
