"""Carrying out runs in this process, one at a time."""

import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
import torch
from threadpoolctl import ThreadpoolController

from fakehin.benchmarking.periods import as_of
from fakehin.benchmarking.plan import Moment, Period, RunSpec
from fakehin.benchmarking.store import Failure, Finished
from fakehin.config import Config
from fakehin.data.labels import Task
from fakehin.data.loading import Data
from fakehin.errors import RunError, UserError
from fakehin.evaluation import metrics
from fakehin.inference.voting import vote
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.experiment import Experiment
from fakehin.training.fit import Outcome, Run


@dataclass
class Clock:
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.seconds += time.perf_counter() - wall
        self.cpu_seconds += time.process_time() - cpu


@dataclass(eq=False)
class Runner:
    """Keeps what the latest fold's runs can share: its features, or the validation before their refits."""

    threads: int
    data: Mapping[str, Data]
    _fold: str | None = None
    _module: NewsDataModule | None = None
    _validated: Outcome | None = None
    _pools: ThreadpoolController = field(default_factory=ThreadpoolController)

    def __call__(self, spec: RunSpec) -> Finished | Failure:
        before = torch.get_num_threads()
        try:
            torch.set_num_threads(self.threads)
            with self._pools.limit(limits=self.threads), redirect_stdout(sys.stderr):
                return self._run(spec)
        except UserError as error:
            return Failure(str(error))
        except Exception as error:
            return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())
        finally:
            torch.set_num_threads(before)

    def _run(self, spec: RunSpec) -> Finished:
        data = self.data[spec.data]
        experiment = Experiment(
            spec.config, data, Task.choose(spec.config.task, data.dataset.labels), spec.split
        )
        if spec.fold != self._fold:
            self._fold, self._module, self._validated = spec.fold, None, None
        featurizing, training, trials = Clock(), Clock(), list[dict[str, Any]]()
        if spec.period is None:
            with featurizing.running():  # apart, or the first model on each fold would pay for them all
                module = self._featurized(experiment)
            with training.running():
                outcome, trials = self._best(module, spec)
        else:
            with training.running():
                outcome = self._refitted(experiment, spec.period)
        scores, articles = _score(experiment, outcome)
        members = outcome.members
        facts = {
            "featurizing_cpu_seconds": featurizing.cpu_seconds,
            "best_epoch": [member.best_epoch for member in members],
            "options": [member.config.model.options for member in members],
            "remark": metrics.remarks(members).get("remark"),
            "tuned": spec.search.chosen(members[0].config),
            "trials": trials,
        }
        return Finished(scores | vars(training) | facts, articles)

    def _featurized(self, experiment: Experiment) -> NewsDataModule:
        self._module = module = self._module or NewsDataModule.of(experiment)
        module.experiment, module.split = experiment, experiment.split
        for member in [] if experiment.config.ensemble.folds else experiment.config.members():
            module.featurize(member.model_dump(mode="json"))
            module.graph("test")
        return module

    def _refitted(self, experiment: Experiment, period: Period) -> Outcome:
        """As `fit --refit` and then `predict` would, but the validation serves the fold's other runs too."""

        def run(now: Moment) -> Run:
            newer = replace(experiment.split, test=np.arange(period.validated.rows, now.rows))
            return Run(replace(experiment, data=as_of(experiment.data, now), split=newer))

        self._validated = self._validated or run(period.validated).train()
        members = run(period.start).refit(self._validated.members)
        records = as_of(experiment.data, period.end).records.take(experiment.split.test)
        opinions = [each.probabilities(each.logits(each.pipeline.transform(records))) for each in members]
        test = vote(opinions, records.articles["text"], experiment.config)
        return _finite(Outcome(members, self._validated.task, None, test))

    def _best(self, module: NewsDataModule, spec: RunSpec) -> tuple[Outcome, list[dict[str, Any]]]:
        """The outcome with the best validation score, ties going to the lower loss, and every trial."""
        best: dict[tuple[float, float], Outcome] = {}
        experiment, search, trials = module.experiment, spec.search, []

        def attempt(config: Config) -> float:
            outcome = _finite(Run(replace(experiment, config=config), data=module).train())
            merit = (0.0, 0.0)
            if search.ranges and outcome.val is not None:
                targets = experiment.targets(spec.split.val)
                task = outcome.task
                scores = metrics.compared_scores(task, targets, task.decide(outcome.val), outcome.val)
                of_truth = outcome.val[np.arange(len(targets)), targets]
                merit = scores[search.metric] or 0.0, np.log(of_truth.clip(1e-12)).mean()
                trials.append(search.chosen(config) | {f"val_{search.metric}": merit[0]})
            if not best or merit > max(best):
                best.clear()
                best[merit] = outcome
            return merit[0]

        search.explore(experiment.config, attempt)
        return best[max(best)], trials


def _finite(outcome: Outcome) -> Outcome:
    if not np.isfinite(outcome.test).all():
        raise RunError("The model gave probabilities that are not numbers.")
    return outcome


def _score(experiment: Experiment, outcome: Outcome) -> tuple[dict[str, Any], pl.DataFrame]:
    """The scores of each held-out part, and their articles."""
    scores: dict[str, Any] = {"val": None}
    parts = []
    for part, probabilities in (("val", outcome.val), ("test", outcome.test)):
        if probabilities is not None:
            rows = getattr(experiment.split, part)
            targets, predicted = experiment.targets(rows), outcome.task.decide(probabilities)
            scores[part] = metrics.compared_scores(experiment.task, targets, predicted, probabilities)
            ids = experiment.data.records.articles["id"].gather(rows)
            columns = {"id": ids, "class": targets, "predicted": predicted, "probabilities": probabilities}
            parts.append(pl.DataFrame(columns).with_columns(part=pl.lit(part)))
    return scores, pl.concat(parts)
