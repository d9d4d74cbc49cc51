"""What the command line and a notebook both call. Each function imports only what it needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fakehin import console
from fakehin.config import Config, TrainConfig
from fakehin.data.arguments import ConfigSource, data_choice, plain, plain_data, read_settings
from fakehin.errors import UserError, listing
from fakehin.files import check_writable
from fakehin.plugins import registry

if TYPE_CHECKING:
    from fakehin.benchmarking.session import Benchmarked
    from fakehin.inference.predictor import Predictor
    from fakehin.training.experiment import Experiment
    from fakehin.training.team import Team


@dataclass(frozen=True)
class Fitted:
    """A finished run. `metrics` are the test scores, with the validation scores under "val"."""

    folder: Path
    config: Config
    metrics: dict[str, Any]

    @property
    def checkpoint(self) -> Path:
        return self.folder / "best.ckpt"

    @cached_property
    def predictor(self) -> "Predictor":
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

    `data`, `model` and `settings` are keys of the config, such as `task="binary"` or `train={"lr": 0.005}`.
    A flag's name serves too, as in `text_column="Claim"`. They override `config`, a YAML file or a mapping.
    """
    folder = None if out is None else Path(out)
    if resume and folder is None:
        raise UserError("--resume needs the --out of the run to carry on.")
    begun = folder / "config.yaml" if folder and resume and (folder / "config.yaml").exists() else None
    asked = Config.layered(read_settings(begun), read_settings(config, data=data, model=model, **settings))

    from fakehin.training.team import Team

    return Team.lead(
        lambda team: _fit(asked, folder, resume, team), asked.train.accelerator, asked.train.devices
    )


def _fit(asked: Config, folder: Path | None, resume: bool, team: "Team") -> Fitted:
    from fakehin.data.loading import load_data
    from fakehin.inference.checkpoint import Checkpoint
    from fakehin.training.experiment import Experiment
    from fakehin.training.folder import LAST, RunFolder, claim_folder
    from fakehin.training.resolve import check_names

    check_names(asked)
    if folder and not resume:
        RunFolder(folder).check_unused()
    experiment = Experiment.plan(asked, load_data(asked.data))
    console.note(_summary(experiment))
    _note_what_is_unused(asked, experiment)

    from fakehin.training.run import Run  # Lightning takes seconds, so every mistake is caught before it

    model = "ensemble" if experiment.config.ensemble.members else experiment.config.model.name
    label = f"{Path(experiment.data.name).stem}-{model}"
    with claim_folder(folder, label, resume) as own:
        run = Run(experiment, own, team=team)
        if resume and (own.path / LAST).exists():
            run.resume(Checkpoint.load(own.path / LAST))
        return Fitted(own.path, experiment.config, run.complete().metrics or {})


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
    choice = data_choice(data, **columns)

    from fakehin.training.team import Team

    def score(team: Team) -> dict[str, Any]:
        predictor = load(checkpoint, accelerator)
        from fakehin.evaluation.held_out import evaluate
        from fakehin.training.scoring import probabilities_together

        return evaluate(predictor, choice, by, partial(probabilities_together, team))

    return Team.lead(score, accelerator, devices)


test.__test__ = False  # type: ignore[attr-defined]  # pytest would take it for a test wherever it is imported


def load(checkpoint: str | Path, accelerator: str = "auto") -> "Predictor":
    """Open a checkpoint, to score new articles."""
    from fakehin.inference.predictor import Predictor

    return Predictor.load(checkpoint, accelerator)


def report(
    checkpoint: str | Path, data: Any = None, *, out: str | Path = "report.html", **columns: Any
) -> Path:
    """Write one HTML page on the rows that `test` would score."""
    choice, predictor = data_choice(data, **columns), load(checkpoint)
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

    `data` and `models` are one or several. `settings` are keys of the config, such as `train_ratios=[0.2]`.
    """
    from fakehin.benchmarking.config import BenchmarkConfig
    from fakehin.benchmarking.session import run_benchmark

    layers = read_settings(config), read_settings(None, **settings)
    return run_benchmark(BenchmarkConfig.layered(*layers, plain_data(data), plain(models)), out, reuse)


def _summary(experiment: "Experiment") -> str:
    config, split = experiment.config, experiment.split
    sizes = f"{len(split.train):,} train, {len(split.val):,} validation and {len(split.test):,} test articles"
    kind = str(config.split.kind) + ("" if config.split.fold is None else f", fold {config.split.fold}")
    members = max(len(config.ensemble.members), 1) * (config.ensemble.folds or 1)
    what = f"an ensemble of {members}" if config.ensemble.members or members > 1 else config.model.name
    return f"Training {what} on {experiment.data.name}, {experiment.task.name}: {sizes} ({kind})."


def _note_what_is_unused(asked: Config, experiment: "Experiment") -> None:
    config = experiment.config
    if not any(config.nodes.values()) and config.data.name == "table":
        console.note(
            "Only the text is read. If a column names the speaker or topics, add --node creator=COLUMN."
        )
    usual = TrainConfig()
    idle = [
        key
        for key in ("max_epochs", "patience", "lr", "devices")
        if getattr(asked.train, key) != getattr(usual, key)
    ]
    if idle and not config.ensemble.members and registry.load("model", str(config.model.name)).one_shot:
        console.note(
            f"{config.model.name} is fitted once, with no epochs, so it has no use for {listing(idle)}."
        )
