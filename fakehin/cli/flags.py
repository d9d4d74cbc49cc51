"""The flags that several commands share, and the settings that they stand for."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fakehin.errors import UserError

TABLE, _SPLIT, _TRAIN = "Your own table", "Split", "Training"


def _option(*names: str, metavar: str, help: str, panel: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def switch(name: str, help: str) -> Any:
    """A flag that takes no value. Typer's help would show one, as `<bool>`."""
    return Option(name, metavar="", help=help)


DATA_HELP = "A dataset's name (see `data list`), a table file (- for standard input), or a YAML description."
Data = Annotated[str | None, _option("--data", metavar="D", help=DATA_HELP)]
Ckpt = Annotated[
    Path, _option("--ckpt", metavar="FILE", help="A checkpoint that `fit` saved, or its folder.")
]
Plugin = Annotated[
    list[Path] | None, _option("--plugin", metavar="FILE.py", help="Load plugins from this file. Repeatable.")
]
Json = Annotated[bool, switch("--json", "Print the result as JSON.")]
Task = Annotated[
    str | None,
    _option(
        "--task",
        metavar="binary|multiclass",
        help="Predict fake or real, or the label itself. By default, binary only if there are two labels.",
    ),
]
Featurizer = Annotated[
    list[str] | None,
    _option(
        "--featurizer",
        metavar="NAME",
        help="How to turn the articles' text into features, such as tfidf. Repeatable.",
    ),
]
ConfigFile = Annotated[
    Path | None, _option("--config", metavar="FILE", help="A YAML config. Flags override it.")
]
Set = Annotated[
    list[str] | None,
    _option("--set", metavar="KEY=VALUE", help="Set any config key, as in model.heads=2. Repeatable."),
]

TextColumn = Annotated[
    str | None, _option(metavar="COLUMN", help="The column with the claim or article.", panel=TABLE)
]
LabelColumn = Annotated[
    str | None, _option(metavar="COLUMN", help="The column with the verdict.", panel=TABLE)
]
IdColumn = Annotated[
    str | None,
    _option(metavar="COLUMN", help="The column with each row's id, which the output repeats.", panel=TABLE),
]
Encoding = Annotated[
    str | None,
    _option(
        "--encoding",
        metavar="NAME",
        help="The file's encoding, such as windows-1250. By default, it is detected.",
        panel=TABLE,
    ),
]
DateColumn = Annotated[
    str | None,
    _option(
        metavar="COLUMN",
        help="The column with the date. Training then tests on the newest rows.",
        panel=TABLE,
    ),
]
Node = Annotated[
    list[str] | None,
    _option(
        metavar="TYPE=COLUMN",
        help="A node type and its column, as in creator=Speaker. Repeatable.",
        panel=TABLE,
    ),
]
NumberColumn = Annotated[
    list[str] | None,
    _option(metavar="COLUMN", help="A numeric feature, such as likes. Repeatable.", panel=TABLE),
]
Vector = Annotated[
    list[str] | None,
    _option(
        metavar="NAME=SOURCE",
        help="An embedding, from a column of lists or a .npy file. Repeatable.",
        panel=TABLE,
    ),
]
KeepColumn = Annotated[
    list[str] | None,
    _option(
        metavar="COLUMN", help="A column to show with each match, such as a URL. Repeatable.", panel=TABLE
    ),
]
FakeLabel = Annotated[
    list[str] | None, _option(metavar="LABEL", help="A label that means fake. Repeatable.", panel=TABLE)
]
RealLabel = Annotated[
    list[str] | None, _option(metavar="LABEL", help="A label that means real. Repeatable.", panel=TABLE)
]
IgnoreLabel = Annotated[
    list[str] | None,
    _option(metavar="LABEL", help="Leave out the rows with this label. Repeatable.", panel=TABLE),
]

Split = Annotated[
    str | None,
    _option(
        "--split",
        metavar="KIND",
        help="How to hold out rows: official, folds, time, unseen:story or unseen:NODE_TYPE.",
        panel=_SPLIT,
    ),
]
Fold = Annotated[int | None, _option(metavar="K", help="The fold to test on, from 0 to 9.", panel=_SPLIT)]
TrainRatio = Annotated[
    float | None, _option(metavar="R", help="The share of rows to train on.", panel=_SPLIT)
]

Seed = Annotated[
    int | None,
    _option(metavar="N", help="The random seed for training. It does not change the folds.", panel=_TRAIN),
]
MaxEpochs = Annotated[int | None, _option(metavar="N", help="Stop after this many epochs.", panel=_TRAIN)]
Patience = Annotated[
    int | None, _option(metavar="N", help="Stop after N epochs with no gain in validation.", panel=_TRAIN)
]
Accelerator = Annotated[
    str | None, _option(metavar="A", help="Where to compute: auto, cpu, gpu or mps.", panel=_TRAIN)
]
Devices = Annotated[
    int | None,
    _option(metavar="N", help="The number of GPUs or CPU processes on each machine.", panel=_TRAIN),
]
Logger = Annotated[
    str | None,
    _option(metavar="NAME", help="Log metrics to csv, tensorboard, mlflow or wandb.", panel=_TRAIN),
]

_KEYS = {name: name for name in ("data", "model", "task", "featurizer", "seed", "refit")} | {
    "split": "split.kind"
}


def pairs(values: list[str] | None, flag: str, form: str) -> list[tuple[str, str]]:
    """Read a repeatable `NAME=VALUE` flag."""
    found = []
    for value in values or ():
        name, equals, rest = value.partition("=")
        if not equals or not name.strip():
            raise UserError(f"{flag} takes {form}, not {value!r}.")
        found.append((name.strip(), rest))
    return found


def node_columns(values: list[str] | None) -> dict[str, str]:
    nodes = pairs(values, "--node", "TYPE=COLUMN, such as creator=Speaker")
    if len(dict(nodes)) < len(nodes):
        raise UserError("--node names one node type twice. Give each column a type of its own.")
    return dict(nodes)


def vector_sources(values: list[str]) -> dict[str, str]:
    return dict(pairs(values, "--vector", "NAME=COLUMN or NAME=FILE, such as image=images.npy"))


def _with_pairs(given: dict[str, Any]) -> dict[str, Any]:
    readers = {"node": node_columns, "vector": vector_sources}
    return given | {name: read(given[name]) for name, read in readers.items() if name in given}


def new_table(flags: dict[str, Any]) -> dict[str, Any]:
    """The table flags among a command's `locals()`, as the keyword arguments of `test` and `report`."""
    from fakehin.data.arguments import NEW_TABLE_FLAGS

    return _with_pairs({name: flags[name] for name in NEW_TABLE_FLAGS if flags.get(name)})


def load_plugins(files: list[Path] | None) -> None:
    from fakehin.plugins import registry

    for file in files or ():
        registry.load_file(file)


def settings(flags: dict[str, Any]) -> dict[str, Any]:
    """A command's `locals()` as config settings: `--config`, then the flags, then `--set`.

    Its `--plugin` files are loaded first.
    """
    from fakehin.config.layers import FLAG_KEYS, merge, parse_assignments, read_yaml

    load_plugins(flags.get("plugin"))
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    if given.get("data") == "-" and given.get("devices", 1) > 1:
        raise UserError("Each device reads the data for itself, so it cannot be standard input. Name a file.")
    if "-" in given.get("datasets", ()):
        raise UserError("A benchmark reads its data many times, so it cannot be standard input. Name a file.")
    given = _with_pairs(given)
    if len(given.get("featurizer", ())) == 1:
        given["featurizer"] = given["featurizer"][0]
    return merge(
        read_yaml(given["config"]) if "config" in given else {},
        {key: given[name] for name, key in (_KEYS | FLAG_KEYS).items() if name in given},
        parse_assignments(given.get("set_", ())),
    )
