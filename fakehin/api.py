"""What the command line and a notebook both call. Each function imports only what it needs."""

import inspect
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fakehin import console
from fakehin.config import Config, TrainConfig
from fakehin.config.layers import FLAG_KEYS
from fakehin.data.arguments import ConfigSource, data_choice, plain, plain_data, read_settings
from fakehin.errors import UserError, listing, unknown
from fakehin.files import check_writable
from fakehin.plugins import registry

if TYPE_CHECKING:
    import polars as pl

    from fakehin.benchmarking.backtest import Backtested
    from fakehin.benchmarking.benchmark import Benchmarked
    from fakehin.inference.predictor import Predictor
    from fakehin.training.experiment import Experiment


@dataclass(frozen=True)
class Fitted:
    """A finished run, as `fit` returns it.

    `folder` is where it was saved, and `config` has all its settings. `metrics` holds the test scores, with
    the validation scores under `"val"`.
    """

    folder: Path
    config: Config
    metrics: dict[str, Any]

    @property
    def checkpoint(self) -> Path:
        """The path of the trained model."""
        return self.folder / "best.ckpt"

    @cached_property
    def predictor(self) -> "Predictor":
        """The trained model, loaded for prediction."""
        return load(self.checkpoint)


def fit(
    data: Any = None,
    model: Any = None,
    *,
    config: ConfigSource = None,
    out: str | Path | None = None,
    resume: bool = False,
    **settings: Any,
) -> Fitted:
    """Train a model, score it on held-out rows, and save it in `out` or a new folder under runs/.

    `data` is a dataset's name, a file, a data frame or a list of dicts. `model` is a name, a class, or a
    mapping of a name and options. `resume` continues the interrupted run in `out`.

    `settings` are keys of the config, such as `task="binary"`, or the names of flags, such as
    `text_column="Claim"`. They override `config`, which is a YAML file or a mapping. Any other keyword, such
    as `callbacks` or `logger`, is passed to Lightning's Trainer.
    """
    from fakehin.training import cluster, resume as resuming
    from fakehin.training.folder import BEST, LAST, RunFolder, claim_folder

    folder, for_trainer = None if out is None else Path(out), _take_trainer_arguments(settings)
    if resume and folder is None:
        raise UserError("--resume needs the --out of the run to carry on.")
    saved = resuming.latest(folder) if folder and resume else None
    begun = resuming.settings_so_far(folder, saved) if folder and resume else {}
    asked = Config.layered(begun, read_settings(config, data=data, model=model, **settings))
    with ExitStack() as stack:
        if not (owner := cluster.is_global_zero()):
            stack.enter_context(console.silenced())
        elif folder and not resume:
            RunFolder(folder).check_unused()
        experiment = _plan(asked)
        name = "ensemble" if experiment.config.ensemble.members else experiment.config.model.name
        own = RunFolder(folder or Path("runs"))
        if owner:
            own = stack.enter_context(
                claim_folder(folder, f"{Path(experiment.data.name).stem}-{name}", resume)
            )
        resumable = (own.path / LAST).exists()
        if saved:
            experiment = resuming.same_run(experiment, saved, resumable)
            if saved.metrics and not resumable:
                console.note(f"This run has finished already, so its {BEST} stays as it is.")
                return Fitted(own.path, saved.config, saved.metrics)
        from fakehin.training.fit import Run  # Lightning takes seconds, so every mistake is caught before it

        run = Run(experiment, own, for_trainer, last=saved if resumable else None)
        metrics = run.complete().metrics
        return Fitted((run.folder or own).path, experiment.config, metrics or {})


def _take_trainer_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    """Remove the settings that the config has no key for, or that are objects which it cannot hold."""
    kinds = {"logger": str, "devices": int, "accelerator": str}
    names = [
        name
        for name, value in settings.items()
        if name.partition(".")[0] not in (*Config.model_fields, *FLAG_KEYS)
        or not isinstance(value, kinds.get(name, object) | None)
    ]
    if names:
        from lightning.pytorch import Trainer

        valid = [*Config.model_fields, *FLAG_KEYS, *inspect.signature(Trainer).parameters]
        if strangers := [name for name in names if name not in valid]:
            raise unknown("option", strangers[0], dict.fromkeys(valid))
    return {name: settings.pop(name) for name in names}


def _plan(asked: Config) -> "Experiment":
    from fakehin.data.loading import load_data
    from fakehin.training.experiment import Experiment
    from fakehin.training.resolve import check_names

    check_names(asked)
    experiment = Experiment.plan(asked, load_data(asked.data))
    console.note(_summary(experiment))
    _note_what_is_unused(asked, experiment)
    return experiment


def test(
    checkpoint: str | Path,
    data: Any = None,
    *,
    by: str | None = None,
    accelerator: str = "auto",
    devices: int = 1,
    **columns: Any,
) -> dict[str, Any]:
    """Score a checkpoint on its own test rows, or on the held-out rows of `data`.

    `by` breaks the scores down by a column or a node type. `columns` are `text_column`, `label_column`,
    `id_column`, `node` and `encoding`, for a table that differs from the training table.
    """
    TrainConfig.parse({"accelerator": accelerator, "devices": devices})
    from fakehin.evaluation.held_out import evaluate
    from fakehin.training import cluster

    choice = data_choice(data, **columns)

    if devices == 1 and not cluster.is_launched():
        return evaluate(load(checkpoint, accelerator), choice, by)
    from fakehin.training.distributed_scoring import probabilities

    together = partial(probabilities, accelerator=accelerator, devices=devices)
    with nullcontext() if cluster.is_global_zero() else console.silenced():
        return evaluate(load(checkpoint, "cpu"), choice, by, together)


test.__test__ = False  # type: ignore[attr-defined]  # pytest would take it for a test wherever it is imported


def load(checkpoint: str | Path, accelerator: str = "auto") -> "Predictor":
    """Open a checkpoint, to score new articles."""
    from fakehin.inference.predictor import Predictor

    return Predictor.load(checkpoint, accelerator)


def match(claims: Any, data: Any, *, top: int = 5, **settings: Any) -> "pl.DataFrame":
    """Find the `top` most similar past claims in the archive `data`, for each of `claims`.

    It needs no training. To search one archive several times, make a `Matcher`, which keeps its index.
    """
    from fakehin.inference.matcher import Matcher

    return Matcher.from_data(data, **settings).match(claims, top)


def report(
    checkpoint: str | Path,
    data: Any = None,
    *,
    out: str | Path = "report.html",
    accelerator: str = "auto",
    **columns: Any,
) -> Path:
    """Write an HTML page about the rows that `test` would score, and return its path."""
    choice, predictor = data_choice(data, **columns), load(checkpoint, accelerator)
    from fakehin.data.inputs import checkpoint_file, files_read
    from fakehin.reports.page import write_report

    check_writable(Path(out), files_read(choice, checkpoint_file(checkpoint), predictor.checkpoint.config))
    write_report(predictor, choice, Path(out))
    return Path(out)


def benchmark(
    data: Any = None,
    models: Any = None,
    *,
    config: ConfigSource = None,
    out: str | Path | None = None,
    reuse: Iterable[str | Path] = (),
    **settings: Any,
) -> "Benchmarked":
    """Compare models on the same folds, and save the results in `out` or a new folder under runs/.

    `data` and `models` may each be one item or a list. `settings` are keys of the config, such as
    `train_ratios=[0.2]`. `reuse` lists other benchmarks' folders to copy identical runs from.
    """
    from fakehin.benchmarking.benchmark import run_benchmark
    from fakehin.benchmarking.config import BenchmarkConfig

    first, *overrides = config if isinstance(config, list) else [config]
    layers = read_settings(first), read_settings(overrides, **settings)
    asked = BenchmarkConfig.layered(*layers, plain_data(data), plain(models))
    return run_benchmark(asked, out, reuse, _files_among(config))


def backtest(
    data: Any = None,
    model: Any = None,
    *,
    config: ConfigSource = None,
    out: str | Path | None = None,
    reuse: Iterable[str | Path] = (),
    **settings: Any,
) -> "Backtested":
    """Score each past period with a model that was trained on the rows before it.

    It takes the settings of `fit`, and also `every` ("week", "month", "quarter" or "year"), `since` and
    `workers`. The results are saved in `out` or a new folder under runs/.
    """
    from fakehin.benchmarking.backtest import run_backtest
    from fakehin.benchmarking.periods import BacktestConfig

    asked = BacktestConfig.of(read_settings(config, data=data, model=model, **settings))
    return run_backtest(asked, out, reuse, _files_among(config))


def _files_among(config: ConfigSource) -> list[Path]:
    layers = config if isinstance(config, list) else [config]
    return [Path(layer) for layer in layers if isinstance(layer, str | Path)]


def _summary(experiment: "Experiment") -> str:
    config, split = experiment.config, experiment.split
    sizes = f"{len(split.train):,} train, {len(split.val):,} validation and {len(split.test):,} test articles"
    kind = str(config.split.kind) + ("" if config.split.fold is None else f", fold {config.split.fold}")
    members = max(len(config.ensemble.members), 1) * (config.ensemble.folds or 1)
    what = f"an ensemble of {members}" if config.ensemble.members or members > 1 else config.model.name
    return f"Training {what} on {experiment.data.name}, {experiment.task.name}: {sizes} ({kind})."


def _note_what_is_unused(asked: Config, experiment: "Experiment") -> None:
    from fakehin.training import reading

    config = experiment.config
    for remark in (remarks := reading.remarks(config, experiment.data.records)):
        console.note(remark)
    if not remarks and not any(config.nodes.values()) and config.data.name == "table":
        console.note(
            "Only the text is read. If a column names the speaker or topics, add --node creator=COLUMN."
        )
    usual = TrainConfig()
    idle = [
        key
        for key in ("max_epochs", "patience", "lr", "devices", "optimizer", "schedule", "gradient_clip_val")
        if getattr(asked.train, key) != getattr(usual, key)
    ]
    if idle and not config.ensemble.members and registry.load("model", str(config.model.name)).one_shot:
        console.note(
            f"{config.model.name} is fitted once, with no epochs, so it has no use for {listing(idle)}."
        )
