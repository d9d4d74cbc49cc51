"""`backtest`."""

from typing import Annotated

from typer import Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.benchmark import Out, Reuse, Workers
from fakehin.cli.output import print_json
from fakehin.cli.wide_tables import print_wide

_Always = Annotated[bool, Option(hidden=True)]
"""A flag of `fit`'s for what a backtest does in any case."""


def backtest(
    data: flags.Data = None,
    every: Annotated[
        str | None,
        Option(metavar="week|month|quarter|year", help="The length of a period.", show_default="month"),
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="DATE", help="The first period, as in 2024-03. By default, 24 periods back."),
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="M", help="The model to train (see `plugins list`).", show_default="hgat-plus"),
    ] = None,
    task: flags.Task = None,
    featurizer: flags.Featurizer = None,
    config_file: flags.ConfigFile = None,
    set_: flags.Set = None,
    plugin: flags.Plugin = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    date_column: Annotated[
        str | None, Option(metavar="COLUMN", help="When each verdict was given.", rich_help_panel=flags.TABLE)
    ] = None,
    node: flags.Node = None,
    number_column: flags.NumberColumn = None,
    vector: flags.Vector = None,
    keep_column: flags.KeepColumn = None,
    encoding: flags.Encoding = None,
    fake_label: flags.FakeLabel = None,
    real_label: flags.RealLabel = None,
    ignore_label: flags.IgnoreLabel = None,
    seed: flags.Seed = None,
    max_epochs: flags.MaxEpochs = None,
    patience: flags.Patience = None,
    accelerator: flags.Accelerator = None,
    refit: _Always = False,
    resume: _Always = False,
    workers: Workers = None,
    out: Out = None,
    reuse: Reuse = None,
    as_json: flags.Json = False,
) -> None:
    """Show how a model would have done in each past period, trained on only what came before it."""
    overrides = flags.settings(locals())
    from fakehin import api
    from fakehin.benchmarking.backtest import PAGE
    from fakehin.reports.over_time import table

    done = api.backtest(
        config=[config_file, overrides], every=every, since=since, workers=workers, out=out, reuse=reuse or ()
    )
    if as_json:
        print_json(done.results)
    else:
        print_wide([table(done.about, done.periods, done.overall)])
    console.note(f"Saved the results and predictions. Open {done.folder / PAGE}")
