"""A whole benchmark: plan it, run what has not been run, and write the results."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fakehin import console
from fakehin.benchmarking import outputs
from fakehin.benchmarking.config import BenchmarkConfig
from fakehin.benchmarking.plan import Plan, make_plan
from fakehin.benchmarking.store import Failure, Store
from fakehin.benchmarking.summary import summarize
from fakehin.benchmarking.workers import carry_out, count_workers
from fakehin.errors import Interrupted, counted
from fakehin.files import give_permissions, write_text
from fakehin.reports.leaderboard import Row
from fakehin.training.folder import claim_folder


@dataclass(frozen=True)
class Benchmarked:
    """`rows` is what results.json holds: one for each dataset, training ratio and model."""

    folder: Path
    rows: list[Row]

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["error"]]


def run_benchmark(
    benchmark: BenchmarkConfig,
    out: str | Path | None = None,
    reuse: Iterable[str | Path] = (),
    config_file: Path | None = None,
) -> Benchmarked:
    """Runs that `out` holds already, or one of the folders in `reuse`, are not made again."""
    lenders = [Store.existing(Path(folder)) for folder in reuse]
    plan = make_plan(benchmark)
    with claim_folder(None if out is None else Path(out), "benchmark", resume=True) as own:
        replaced = outputs.begin(own.path, plan, config_file)
        store = Store(own.path)
        for lender in lenders:
            store.borrow(lender, [spec.key for specs in plan.folds for spec in specs])
        try:
            errors = _run_the_rest(plan, store, own.path / outputs.FAILURES)
        except (Interrupted, KeyboardInterrupt):
            console.note(f"Finished runs are kept. Carry on with the same command and --out {own.path}")
            raise
        rows = summarize(plan, store, errors)
        outputs.write_results(own.path, plan, store, rows)
        for path, before in replaced.items():
            give_permissions(path, before)
    return Benchmarked(own.path, rows)


def _run_the_rest(plan: Plan, store: Store, log: Path) -> dict[str, str]:
    """Returns why each run that failed did so, by its key."""
    entry_of = {spec.key: entry for entry in plan.entries for spec in entry.specs}
    unique = {spec.key: spec for specs in plan.folds for spec in specs}
    left = {key: spec for key, spec in unique.items() if store.facts(key) is None}
    _announce(len(unique), len(left), len(store.keys() - unique.keys()))
    for model, error in dict.fromkeys((entry.model, entry.error) for entry in plan.entries if entry.error):
        console.warn(f"{model} cannot run. {error}")
    if not left:
        return {}
    folds = [[spec for spec in specs if left.get(spec.key) is spec] for specs in plan.folds]
    workers = count_workers(plan, list(left.values()))
    errors, logged = {}, {}
    with (
        console.progress("Benchmarking", len(left)) as update,
        closing(carry_out(plan, list(filter(None, folds)), workers)) as results,
    ):
        for number, (spec, result) in enumerate(results, start=1):
            entry, split = entry_of[spec.key], spec.config.split
            place = f"seed {spec.config.seed}" if split.fold is None else f"fold {split.fold}"
            status = f"{entry.model} on {entry.data}, {place}"
            status += f", ratio {split.train_ratio:g}" if split.train_ratio else ""
            if isinstance(result, Failure):
                errors[spec.key] = result.message
                if (entry.model, result.message) not in logged:
                    logged[entry.model, result.message] = f"{status}: {result.message}\n{result.traceback}\n"
                    write_text(log, "".join(logged.values()))
                    console.warn(f"{status} failed. {result.message}")
            else:
                store.add(spec.key, result)
                if not (console.stderr.is_terminal or console.stderr.is_jupyter):
                    console.note(f"[{number}/{len(left)}] {status}: {result.facts['seconds']:.1f} s")
            update(advance=1, status=f"{number}/{len(left)}  {status}")
    return errors


def _announce(runs: int, left: int, strangers: int) -> None:
    done = f", of which {runs - left:,} are finished already" if left < runs else ""
    console.note(f"The benchmark has {counted(runs, 'run')}{done}.")
    if strangers:
        console.note(f"Leaving out {strangers:,} in its folder that are of other data, models or settings.")
