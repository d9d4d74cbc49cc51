"""Choosing a run's settings with Optuna, on that run's own validation rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, get_args

from fakehin import console
from fakehin.config import Config
from fakehin.config.layers import Settings, merge
from fakehin.config.options import Tune
from fakehin.errors import UserError, require
from fakehin.plugins import registry

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

WEIGHT_DECAY = Tune(1e-6, 1e-2, log=True)
LR_FACTOR = 10
"""The learning rate is sought within this factor of the model's own."""


@dataclass(frozen=True)
class Search:
    """`ranges` gives each dotted key its range, and whether it is of whole numbers."""

    ranges: dict[str, tuple[Tune, bool]] = field(default_factory=dict)
    trials: int = 1
    metric: str = "accuracy"

    @classmethod
    def of(cls, asked: Config, resolved: Config, trials: int, metric: str) -> Self:
        """Whatever the user set stays as it is. An ensemble is not tuned."""
        if trials == 1 or resolved.ensemble.members or resolved.ensemble.folds:
            return cls()
        require("optuna", "tune")
        model = registry.load("model", str(resolved.model.name))
        ranges = {}
        for name, option in model.Options.model_fields.items():
            declared = [*option.metadata, *_parts(option.annotation)]
            for tune in (part for part in declared if isinstance(part, Tune)):
                ranges[f"model.{name}"] = tune, float not in declared
        if not model.one_shot:
            rate = resolved.train.lr
            ranges["train.lr"] = Tune(rate / LR_FACTOR, rate * LR_FACTOR, log=True), False
            ranges["train.weight_decay"] = WEIGHT_DECAY, False
        given = asked.given()
        free = {key: span for key, span in ranges.items() if not _holds(given, key)}
        return cls(free, trials, metric) if free else cls()

    def explore(self, config: Config, attempt: Callable[[Config], float]) -> None:
        """Call `attempt` with `config`, and then with each other trial's. It gives a score to maximize."""
        if not self.ranges:
            attempt(config)
            return
        optuna = require("optuna", "tune")
        seed = hash((config.seed, config.split.fold or 0)) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, self.trials // 2))
        with console.without_logs("optuna"):
            study, space = optuna.create_study(direction="maximize", sampler=sampler), self._space(optuna)
        settings, errors = config.model_dump(mode="json"), []
        for number in range(self.trials):
            trial = study.ask(space) if number else None
            try:
                score = attempt(Config.parse(merge(settings, trial.params)) if trial else config)
            except UserError as error:  # it diverged, or the model refuses this mix of options
                errors.append(error)
                score = 0.0
            if trial:
                with console.without_logs("optuna"):
                    study.tell(trial, score)
        if len(errors) == self.trials:
            raise errors[0]

    def chosen(self, config: Config) -> Settings:
        """The values that `config` gives to the keys that were searched."""
        settings = config.model_dump(mode="json")
        return {key: settings[section][name] for key in self.ranges for section, name in [key.split(".")]}

    def _space(self, optuna: Any) -> "dict[str, BaseDistribution]":
        kinds = optuna.distributions
        return {
            key: kinds.IntDistribution(int(tune.low), int(tune.high), log=tune.log)
            if whole
            else kinds.FloatDistribution(tune.low, tune.high, log=tune.log)
            for key, (tune, whole) in self.ranges.items()
        }


def _parts(annotation: Any) -> Iterator[Any]:
    """A type with all that is nested in it, as in `Annotated[int, Tune(1, 4)] | None`."""
    yield annotation
    for inner in get_args(annotation):
        yield from _parts(inner)


def _holds(settings: Settings, key: str) -> bool:
    section, name = key.split(".")
    return name in settings.get(section, {})
