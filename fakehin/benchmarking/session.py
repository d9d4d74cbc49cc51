"""Carrying out a plan in a folder, which keeps each run as it finishes, so that only the rest is run."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from fakehin import console
from fakehin.benchmarking.plan import Plan
from fakehin.benchmarking.store import FINISHED, Failure, Store
from fakehin.benchmarking.workers import results_of
from fakehin.config.layers import read_yaml
from fakehin.data.inputs import files_read
from fakehin.errors import Interrupted, UserError, counted
from fakehin.files import check_writable, give_permissions, write_text
from fakehin.training.folder import claim_folder

JSON, TABLE, PREDICTIONS, FAILURES = "results.json", "results.csv", "predictions.csv", "failures.log"


@dataclass(frozen=True)
class Session:
    """`errors` says why each run that failed did so, by its key."""

    folder: Path
    store: Store
    errors: dict[str, str]


@contextmanager
def carried_out(
    plan: Plan, out: str | Path | None, reuse: Iterable[str | Path], outputs: Sequence[str], inputs: Any
) -> Iterator[Session]:
    """Make the runs that neither `out` nor the folders in `reuse` hold. Write the results inside this block.

    `outputs` are patterns for the files of the command's own, and `inputs` lead to those that it has read.
    """
    lenders = [Store.existing(Path(folder)) for folder in reuse]
    with claim_folder(None if out is None else Path(out), plan.command, resume=True) as own:
        replaced = _clear(own.path, plan, outputs, inputs)
        store = Store(own.path)
        for lender in lenders:
            store.borrow(lender, [spec.key for spec in plan.specs])
        try:
            errors = _run_the_rest(plan, store, lenders)
        except (Interrupted, KeyboardInterrupt):
            console.note(f"Finished runs are kept. Carry on with the same command and --out {own.path}")
            raise
        yield Session(own.path, store, errors)
        for path, before in replaced.items():
            give_permissions(path, before)


def _clear(folder: Path, plan: Plan, outputs: Sequence[str], inputs: Any) -> dict[Path, os.stat_result]:
    """Clear away the earlier results, which may be of other settings. The runs stay.

    Returns how each file stood, so that its successor can take its permissions.
    """
    config = folder / f"{plan.command}.yaml"
    patterns = config.name, JSON, TABLE, PREDICTIONS, FAILURES, *outputs
    earlier = [path for pattern in patterns for path in folder.glob(pattern)]
    if earlier and not (config in earlier and (folder / FINISHED).is_dir()):
        raise UserError(
            f"{earlier[0]} is not from a {plan.command}, and would be replaced. Choose another --out."
        )
    if unchanged := config in earlier and _asks_for(config, plan):
        earlier.remove(config)
    for path in earlier:
        check_writable(path, files_read(inputs, [data.choice for data in plan.data.values()]))
    before = {path: path.stat() for path in earlier if path.exists()}
    (folder / FINISHED).mkdir(exist_ok=True)
    for path in (*earlier, *(folder / FINISHED).glob(".*.partial")):
        if path != config:
            path.unlink()
    if not unchanged:
        write_text(config, yaml.safe_dump(plan.config, sort_keys=False, allow_unicode=True))
    return before


def _asks_for(config: Path, plan: Plan) -> bool:
    with suppress(UserError):
        return {key: value for key, value in read_yaml(config).items() if value is not None} == plan.config
    return False


def _run_the_rest(plan: Plan, store: Store, lenders: list[Store]) -> dict[str, str]:
    specs = {spec.key: spec for spec in plan.specs}
    left = [spec for key, spec in specs.items() if store.facts(key) is None]
    done = f", of which {len(specs) - len(left):,} are finished already" * (len(left) < len(specs))
    console.note(f"The {plan.command} has {counted(len(specs), 'run')}{done}.")
    if not left:
        return {}
    for each in (store, *lenders):
        each.note_unused(specs)
    errors, logged = {}, {}
    with console.progress("Running", len(left)) as update, closing(results_of(plan, left)) as results:
        for number, (spec, result) in enumerate(results, start=1):
            if isinstance(result, Failure):
                errors[spec.key] = result.message
                if (cause := (spec.config.model.name, result.message)) not in logged:
                    logged[cause] = f"{spec.title}: {result.message}\n{result.traceback}\n"
                    write_text(store.folder.with_name(FAILURES), "".join(logged.values()))
                    console.warn(f"{spec.title} failed. {result.message}")
            else:
                store.add(spec.key, result)
                if not console.shows_progress():
                    console.note(f"[{number}/{len(left)}] {spec.title}: {result.facts['seconds']:.1f} s")
            update(advance=1, status=f"{number}/{len(left)}  {spec.title}")
    return errors
