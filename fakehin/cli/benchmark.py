"""`benchmark`, and the flags that `backtest` shares with it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.output import print_json
from fakehin.cli.wide_tables import print_wide
from fakehin.errors import RunError, listing
from fakehin.metric_names import CLASS_F1, COMPARED


def _option(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Runs")


Workers = Annotated[
    int | None, _option(metavar="N", help="Parallel processes. By default one for each core, up to 4.")
]
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Where to save the results. An existing folder is resumed. By default, under runs/.",
    ),
]
Reuse = Annotated[
    list[Path] | None, Option(metavar="DIR", help="Copy identical runs from another --out. Repeatable.")
]


def benchmark(
    datasets: Annotated[
        list[str] | None, Option("--data", metavar="D", help=f"{flags.DATA_HELP} Repeatable.")
    ] = None,
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="M", help="A model, or a variant from the config. Repeatable."),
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
    number_column: flags.NumberColumn = None,
    vector: flags.Vector = None,
    encoding: flags.Encoding = None,
    fake_label: flags.FakeLabel = None,
    real_label: flags.RealLabel = None,
    ignore_label: flags.IgnoreLabel = None,
    split: flags.Split = None,
    fold: flags.Fold = None,
    train_ratios: Annotated[
        list[float] | None,
        _option("--train-ratio", metavar="R", help="The share of rows to train on. Repeatable."),
    ] = None,
    seeds: Annotated[
        int | None,
        _option(metavar="N", help="Seeds for each fold. By default 1, or 5 on a split with no folds."),
    ] = None,
    trials: Annotated[
        int | None, _option(metavar="N", help="Tune each run with N trials on its validation rows.")
    ] = None,
    metric: Annotated[
        str | None,
        _option(
            metavar="NAME", help=f"The metric to rank and tune by: {listing(COMPARED)} or {CLASS_F1}CLASS."
        ),
    ] = None,
    versus: Annotated[
        str | None, _option(metavar="M", help="Mark the scores that differ significantly from this model's.")
    ] = None,
    features_of: Annotated[
        str | None, _option(metavar="M", help="Give every model the featurizers and node types of this one.")
    ] = None,
    workers: Workers = None,
    seed: flags.Seed = None,
    max_epochs: flags.MaxEpochs = None,
    patience: flags.Patience = None,
    accelerator: flags.Accelerator = None,
    out: Out = None,
    reuse: Reuse = None,
    as_json: flags.Json = False,
) -> None:
    """Compare models on the same folds or published split.

    Without --data, it uses the synthetic demo.
    """
    overrides = flags.settings(locals())
    from fakehin import api
    from fakehin.reports.leaderboard import tables

    done = api.benchmark(
        datasets,
        models,
        config=[config_file, overrides],
        out=out,
        reuse=reuse or (),
        train_ratios=train_ratios,
        seeds=seeds,
        trials=trials,
        metric=metric,
        versus=versus,
        features_of=features_of,
        workers=workers,
    )
    if as_json:
        print_json(done.rows)
    else:
        print_wide(tables(done.rows, brief=True))
    console.note(f"Saved the results and predictions in {done.folder}")
    if failed := dict.fromkeys(row["model"] for row in done.failed):
        raise RunError(f"Not every run finished, for {listing(failed)}. The same --out tries those again.")
