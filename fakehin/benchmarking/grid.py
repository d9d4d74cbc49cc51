"""From a benchmark's config to its runs. Every model gets the same folds, which are made once."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from fakehin import console
from fakehin.benchmarking import features, identity
from fakehin.benchmarking.config import DEFAULT_SEEDS, BenchmarkConfig
from fakehin.benchmarking.plan import Plan, RunSpec
from fakehin.benchmarking.tuning import Search
from fakehin.config import Config, SplitConfig
from fakehin.data.labels import Task
from fakehin.data.loading import Data, load_data
from fakehin.data.splits import make_split, resolve_split
from fakehin.errors import UserError, unknown
from fakehin.metric_names import compared
from fakehin.training.experiment import Experiment
from fakehin.training.resolve import check_names


@dataclass(eq=False)
class ResultRow:
    """One model on one dataset at one ratio: a row of the results. `error` says why it has no runs."""

    data: str
    task: Task
    split: SplitConfig
    model: str
    specs: list[RunSpec] = field(default_factory=list)
    features: list[str] | None = None
    error: str | None = None


def plan_benchmark(benchmark: BenchmarkConfig) -> tuple[Plan, list[ResultRow]]:
    check_names(Config.parse(benchmark.shared))
    data = _named([load_data(choice) for choice in benchmark.data])
    rows = [row for name in data for row in _rows(benchmark, name, data[name])]
    if not (specs := [spec for row in rows for spec in row.specs]):
        raise UserError("\n".join(dict.fromkeys(str(row.error) for row in rows)))
    for model, error in dict.fromkeys((row.model, row.error) for row in rows if row.error):
        console.warn(f"{model} cannot run. {error}")
    return Plan("benchmark", benchmark.settings(), data, specs, benchmark.workers, benchmark.threads), rows


def _rows(benchmark: BenchmarkConfig, name: str, data: Data) -> Iterator[ResultRow]:
    task = Task.choose(Config.parse(benchmark.shared).task, data.dataset.labels)
    if benchmark.metric not in compared(task.classes):
        raise unknown(f"metric for {name}:", benchmark.metric, compared(task.classes))
    wheres = [resolve_split(data.records, asked) for asked in benchmark.splits(data)]
    splits = [make_split(data.records, where) for where in wheres]
    repeats = benchmark.seeds or (DEFAULT_SEEDS if wheres[0].fold is None else 1)

    def plan(config: Config) -> Experiment:
        return Experiment.plan(config.model_copy(update={"split": wheres[0]}), data, splits[0])

    donor = plan(benchmark.config(benchmark.features_of)).config if benchmark.features_of else None
    if donor and not donor.featurizer:
        raise UserError(f"--features-of: {benchmark.features_of} reads no text. Name another model.")
    for model in benchmark.models:
        rows = {where.train_ratio: ResultRow(name, task, where, model) for where in wheres}
        try:
            asked = benchmark.config(model)
            experiment = plan(asked)
            if donor:
                experiment = features.with_features_of(donor, asked, experiment)
            inputs = (
                identity.of_data(experiment),
                identity.of_settings(_reseeded(experiment.config, -asked.seed)),
            )
        except UserError as error:
            yield from (replace(row, error=str(error)) for row in rows.values())
            continue
        search = Search.of(asked, experiment.config, benchmark.trials, benchmark.metric)
        for config in (_reseeded(experiment.config, by) for by in range(repeats)):
            same = identity.digest(inputs, config.seed, repr(search), benchmark.threads)
            for where, split in zip(wheres, splits, strict=True):
                at = f", ratio {where.train_ratio:g}, fold {where.fold}" if where.train_ratio else ""
                title = f"{model} on {name}{at}" + f", seed {config.seed}" * (repeats > 1)
                key = identity.digest(same, where.model_dump(), identity.of_split(split))
                own = config.model_copy(update={"split": where})
                rows[where.train_ratio].specs.append(RunSpec(key, title, name, name + at, own, split, search))
        read = features.read_by(experiment)
        yield from (replace(row, features=read) for row in rows.values())


def _reseeded(config: Config, by: int) -> Config:
    settings = config.model_dump(mode="json")
    for seeded in (settings, *settings["ensemble"]["members"]):
        seeded["seed"] = (seeded["seed"] + by) % 2**31
    return Config.parse(settings)


def _named(datasets: list[Data]) -> dict[str, Data]:
    """Datasets of one name are told apart by the simple options in which they differ, or else by place."""

    def label(data: Data) -> str:
        namesakes = [other.choice.options for other in datasets if other.name == data.name]
        return ", ".join(
            f"{key}={value}"
            for key, value in data.choice.options.items()
            if key != "path" and isinstance(value, str | int | float)
            if any(options.get(key) != value for options in namesakes)
        )

    names = [f"{data.name} ({label(data)})" if label(data) else data.name for data in datasets]
    return {
        f"{name} ({place})" if names.count(name) > 1 else name: data
        for place, (name, data) in enumerate(zip(names, datasets, strict=True), start=1)
    }
