"""From a benchmark's config to its runs. Every model gets the same folds, which are made once."""

from collections import Counter
from dataclasses import dataclass, field

from fakehin import console
from fakehin.benchmarking import identity, tuning
from fakehin.benchmarking.config import DEFAULT_SEEDS, BenchmarkConfig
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
    data: str
    config: Config
    split: Split
    search: tuning.Search


@dataclass(eq=False)
class ResultRow:
    """One model on one dataset at one ratio: a row of the results. `error` says why it has no runs."""

    data: str
    task: Task
    split: SplitConfig
    model: str
    specs: list[RunSpec] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """`data` is by name, and `folds` holds the runs that share their rows."""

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
    benchmark, plan.data[name] = plan.benchmark, data
    task = Task.choose(Config.parse(benchmark.shared).task, data.dataset.labels)
    wheres = [resolve_split(data.records, asked) for asked in benchmark.splits(data)]
    folds = [(where, make_split(data.records, where), list[RunSpec]()) for where in wheres]
    repeats = benchmark.seeds or (DEFAULT_SEEDS if wheres[0].fold is None else 1)
    for model in benchmark.models:
        rows = {where.train_ratio: ResultRow(name, task, where, model) for where in wheres}
        plan.entries.extend(rows.values())
        try:
            asked = benchmark.config(model)
            with console.silenced():  # the split has given its warnings
                experiment = Experiment.plan(asked.model_copy(update={"split": wheres[0]}), data)
            configs = [_reseeded(experiment.config, by) for by in range(repeats)]
            inputs = (
                identity.of_data(experiment),
                identity.of_settings(_reseeded(experiment.config, -asked.seed)),
            )
        except UserError as error:
            for row in rows.values():
                row.error = str(error)
            continue
        if configs[0].train.devices > 1:
            raise UserError("Each run of a benchmark has one device. Drop train.devices, and see --workers.")
        search = tuning.Search.of(asked, configs[0], benchmark.trials, benchmark.metric)
        for config in configs:
            same = identity.digest(inputs, config.seed, search.digest, benchmark.threads)
            for where, split, specs in folds:
                key = identity.digest(same, where.model_dump(), identity.of_split(split))
                spec = RunSpec(key, name, config.model_copy(update={"split": where}), split, search)
                rows[where.train_ratio].specs.append(spec)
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
