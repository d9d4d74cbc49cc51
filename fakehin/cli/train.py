"""`fit` and `test`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fakehin import console
from fakehin.cli import flags
from fakehin.cli.output import print_json
from fakehin.cli.scores import print_scores
from fakehin.training.cluster import is_global_zero


def fit(
    data: flags.Data = None,
    model: Annotated[
        str | None,
        Option(metavar="M", help="The model to train (see `plugins list`).", show_default="hgat-plus"),
    ] = None,
    task: flags.Task = None,
    featurizer: flags.Featurizer = None,
    config: flags.ConfigFile = None,
    set_: flags.Set = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    date_column: flags.DateColumn = None,
    node: flags.Node = None,
    number_column: flags.NumberColumn = None,
    vector: flags.Vector = None,
    keep_column: flags.KeepColumn = None,
    encoding: flags.Encoding = None,
    fake_label: flags.FakeLabel = None,
    real_label: flags.RealLabel = None,
    ignore_label: flags.IgnoreLabel = None,
    split: flags.Split = None,
    fold: flags.Fold = None,
    train_ratio: flags.TrainRatio = None,
    seed: flags.Seed = None,
    max_epochs: flags.MaxEpochs = None,
    patience: flags.Patience = None,
    accelerator: flags.Accelerator = None,
    devices: flags.Devices = None,
    logger: flags.Logger = None,
    plugin: flags.Plugin = None,
    refit: Annotated[
        bool, flags.switch("--refit", "After scoring, train again on every labelled row.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to save the run. By default, a new folder under runs/."),
    ] = None,
    resume: Annotated[bool, flags.switch("--resume", "Continue the interrupted run in --out.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Train a model and score it on held-out articles.

    Without --data, it trains on the synthetic demo.
    """
    settings = flags.settings(locals())
    from fakehin import api

    fitted = api.fit(config=settings, out=out, resume=resume)
    if not is_global_zero():
        return
    if as_json:
        print_json(fitted.metrics | {"checkpoint": str(fitted.checkpoint)})
    else:
        print_scores(fitted.metrics)
    refitted = ", refitted on every labelled row after these scores" if fitted.config.refit else ""
    console.note(f"Saved {fitted.checkpoint}{refitted}")


def test(
    ckpt: flags.Ckpt,
    data: flags.Data = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Break scores down by a column or node type.")
    ] = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    node: flags.Node = None,
    vector: flags.Vector = None,
    encoding: flags.Encoding = None,
    accelerator: flags.Accelerator = None,
    devices: flags.Devices = None,
    plugin: flags.Plugin = None,
    as_json: flags.Json = False,
) -> None:
    """Score a checkpoint on its own test rows, or on other labelled data."""
    columns = flags.new_table(locals())
    from fakehin import api

    flags.load_plugins(plugin)
    scores = api.test(
        ckpt,
        data,
        by=by,
        accelerator=accelerator or "auto",
        devices=1 if devices is None else devices,
        **columns,
    )
    if is_global_zero():
        (print_json if as_json else print_scores)(scores)
