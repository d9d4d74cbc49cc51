"""`benchmark`, and the tables that it prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich import box
from rich.table import Table
from typer import Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.output import cell, print_json, stdout
from fakehin.errors import RunError, listing
from fakehin.metric_names import METRICS, NAMES

if TYPE_CHECKING:
    from fakehin.reports.leaderboard import Row

_RUNS = "Runs"


def benchmark(
    datasets: Annotated[
        list[str] | None, Option("--data", metavar="D", help=f"{flags.DATA_HELP} Repeatable.")
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="M", help="A model, or a config's variant. Repeatable.")
    ] = None,
    task: flags.Task = None,
    featurizer: flags.Featurizer = None,
    config_file: flags.ConfigFile = None,
    set_: flags.Set = None,
    plugin: flags.Plugin = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    date_column: flags.DateColumn = None,
    node: flags.Node = None,
    encoding: flags.Encoding = None,
    fake_label: flags.FakeLabel = None,
    real_label: flags.RealLabel = None,
    ignore_label: flags.IgnoreLabel = None,
    split: flags.Split = None,
    fold: flags.Fold = None,
    train_ratios: Annotated[
        list[float] | None,
        Option(
            "--train-ratio",
            metavar="R",
            help="The share of rows that train. Repeatable.",
            rich_help_panel=_RUNS,
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(
            metavar="N", help="Runs on each fold: 1, or 5 on a split with no folds.", rich_help_panel=_RUNS
        ),
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="Tune each run on its validation rows.", rich_help_panel=_RUNS)
    ] = None,
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"To rank and tune by: {listing(METRICS)}.",
            rich_help_panel=_RUNS,
        ),
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="Processes. By default one a core, up to 4.", rich_help_panel=_RUNS),
    ] = None,
    seed: flags.Seed = None,
    max_epochs: flags.MaxEpochs = None,
    patience: flags.Patience = None,
    accelerator: flags.Accelerator = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default, a new folder under runs/. An old one resumes.")
    ] = None,
    reuse: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Copy identical runs from another --out. Repeatable.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Compare models on the same ten folds. Without --data, on the synthetic demo."""
    overrides = flags.settings(locals())
    from fakehin import api

    own = {
        "train_ratios": train_ratios,
        "seeds": seeds,
        "trials": trials,
        "metric": metric,
        "workers": workers,
    }
    done = api.benchmark(datasets, models, config=[config_file, overrides], out=out, reuse=reuse or (), **own)
    (print_json if as_json else _print_boards)(done.rows)
    console.note(f"Saved the results and predictions in {done.folder}")
    if failed := dict.fromkeys(row["model"] for row in done.failed):
        raise RunError(f"Not every run finished, for {listing(failed)}. The same --out tries those again.")


def _print_boards(rows: "list[Row]") -> None:
    from fakehin.reports.leaderboard import boards, p_text, score_text, seconds_text

    footnotes: dict[str, None] = {}
    for board in boards(rows):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        table.add_column("model", overflow="fold")
        for name in (*(NAMES[name] for name in METRICS), "val", "p", "secs"):
            table.add_column(name, justify="right", no_wrap=True)
        metric = board.comparison["metric"]
        for row in board.rows:
            scores = (score_text(row, name, "±") for name in METRICS)
            val = score_text(row["val"], metric).partition(" ")[0]
            table.add_row(*map(cell, (row["model"], *scores, val, p_text(row), seconds_text(row))))
        stdout.print(cell(f"{board.title} (scores in %)"), style="bold")
        stdout.print(table, "", sep="\n")
        legend = f"{board.legend} val: validation {NAMES[metric]}. secs: time for one run."
        footnotes |= dict.fromkeys([legend, *board.notes])
    for footnote in footnotes:
        stdout.print(cell(footnote))
