"""From what `--data` says to records."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fakehin.config import Choice
from fakehin.config.layers import merge
from fakehin.data.base import Dataset
from fakehin.data.limits import check_limits
from fakehin.data.records import Records
from fakehin.data.tables.description import Description, describe
from fakehin.data.tables.in_memory import InMemory
from fakehin.data.tables.layout import Layout
from fakehin.errors import UserError
from fakehin.files import STANDARD_INPUT
from fakehin.plugins import registry
from fakehin.plugins.base import State


@dataclass(frozen=True, eq=False)
class Data:
    """A dataset that has been read. `choice` has all its options, so it reads the same way again."""

    choice: Choice
    dataset: Dataset
    records: Records

    @property
    def name(self) -> str:
        return data_name(self.choice)

    def __reduce__(self) -> Any:
        return _restore, (self.choice, self.dataset.state(), self.records)  # a plugin need not be picklable


def _restore(choice: Choice, state: State, records: Records) -> Data:
    dataset = registry.create("dataset", choice, where="data")
    dataset.load_state(state)
    return Data(choice, dataset, records)


def data_name(choice: Choice) -> str:
    """What to call the data in a message: a dataset's name, or a file's."""
    path = Path(choice.options.get("path") or str(choice.name))
    return "standard input" if path == STANDARD_INPUT else path.name


def names_a_file(name: str) -> bool:
    could_be_one = Path(name) == STANDARD_INPUT or Path(name).suffix or os.path.exists(name)  # noqa: PTH110
    return name not in registry.names("dataset") and bool(could_be_one)


def load_data(choice: Choice, to_learn: bool = True, like: Layout | None = None) -> Data:
    """Read a dataset by its name, a table file or frame, or the tables that a YAML file describes.

    A table that is not there `to_learn` from needs no labels, and any that it has are left as written.
    One that a model is to be tested on is read `like` that model's, in its numbers, vectors and aliases.
    """
    name = choice.name or ("table" if "path" in choice.options else "demo")
    settings = describe(Path(name)) if names_a_file(name) else {"name": name}
    asked = merge(settings, choice.options)
    if name == "demo" and asked.keys() & Description.model_fields.keys():
        raise UserError("Columns and labels are named for a file of your own. Add --data FILE.")
    in_memory = asked.pop("frame") if isinstance(asked.get("frame"), InMemory) else None
    dataset = registry.create("dataset", Choice(**asked), where="data")
    if isinstance(dataset.options, Description):
        dataset.options.locate()  # later commands may run from another folder
        dataset.like = like
    if in_memory:
        dataset.frame = in_memory.frame
    records = Records.of(dataset.records() if to_learn or settings["name"] != "table" else dataset.archive())
    options = dataset.options.model_dump(mode="json")
    if settings["name"] == "table" and options["path"] and not Path(options["path"]).is_file():
        options["path"] = None  # a pipe cannot be read again
    resolved = Choice(name=settings["name"], **options)
    if not len(records):
        raise UserError(f"{data_name(resolved)} holds no articles.")
    check_limits(records if to_learn else records.without("label"), data_name(resolved))
    return Data(resolved, dataset, records)
