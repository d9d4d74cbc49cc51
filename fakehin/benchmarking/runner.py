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

from fakehin.benchmarking.plan import RunSpec
from fakehin.benchmarking.store import Failure, Finished
from fakehin.config import Config
from fakehin.data.labels import Task
from fakehin.data.loading import Data
from fakehin.errors import RunError, UserError
from fakehin.evaluation import metrics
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
    """Keeps the latest split's data module, so that models with the same features share them."""

    threads: int
    data: Mapping[str, Data]
    _latest: tuple[Any, NewsDataModule] | None = None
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
        data, rows = self.data[spec.data], (spec.data, spec.config.split, spec.config.task)
        experiment = Experiment(
            spec.config, data, Task.choose(spec.config.task, data.dataset.labels), spec.split
        )
        if self._latest is None or self._latest[0] != rows:
            self._latest = rows, NewsDataModule.of(experiment)
        module = self._latest[1]
        module.experiment, module.split = experiment, spec.split
        featurizing, training = Clock(), Clock()
        with featurizing.running():  # apart, or the first model on each fold would pay for them all
            for member in [] if spec.config.ensemble.folds else spec.config.members():
                module.featurize(member.model_dump(mode="json"))
                module.graph("test")
        with training.running():
            outcome, trials = self._best(module, spec)
        scores, articles = _score(experiment, outcome)
        members = outcome.members
        facts = (
            scores
            | vars(training)
            | {
                "featurizing_cpu_seconds": featurizing.cpu_seconds,
                "best_epoch": [member.best_epoch for member in members],
                "options": [member.config.model.options for member in members],
                "remark": metrics.remarks(members).get("remark"),
                "tuned": spec.search.chosen(members[0].config),
                "trials": trials,
            }
        )
        return Finished(facts, articles)

    def _best(self, module: NewsDataModule, spec: RunSpec) -> tuple[Outcome, list[dict[str, Any]]]:
        """The outcome with the best validation score, ties going to the lower loss, and every trial."""
        best: dict[tuple[float, float], Outcome] = {}
        experiment, search, trials = module.experiment, spec.search, []

        def attempt(config: Config) -> float:
            outcome = Run(replace(experiment, config=config), data=module).train()
            if not np.isfinite(outcome.test).all():
                raise RunError("The model gave probabilities that are not numbers.")
            merit = (0.0, 0.0)
            if search.ranges and outcome.val is not None:
                targets = experiment.targets(spec.split.val)
                scores = metrics.basic_scores(experiment.task, targets, outcome.task.decide(outcome.val))
                of_truth = outcome.val[np.arange(len(targets)), targets]
                merit = scores[search.metric], np.log(of_truth.clip(1e-12)).mean()
                trials.append(search.chosen(config) | {f"val_{search.metric}": merit[0]})
            if not best or merit > max(best):
                best.clear()
                best[merit] = outcome
            return merit[0]

        search.explore(experiment.config, attempt)
        return best[max(best)], trials


def _score(experiment: Experiment, outcome: Outcome) -> tuple[dict[str, Any], pl.DataFrame]:
    """The scores of each held-out part, and their articles."""
    scores: dict[str, Any] = {"val": None}
    parts = []
    for part, probabilities in (("val", outcome.val), ("test", outcome.test)):
        if probabilities is not None:
            rows = getattr(experiment.split, part)
            targets, predicted = experiment.targets(rows), outcome.task.decide(probabilities)
            scores[part] = metrics.basic_scores(experiment.task, targets, predicted)
            ids = experiment.data.records.articles["id"].gather(rows)
            columns = {"id": ids, "class": targets, "predicted": predicted, "probabilities": probabilities}
            parts.append(pl.DataFrame(columns).with_columns(part=pl.lit(part)))
    return scores, pl.concat(parts)
