"""A table that a trained model has not seen, read as its training table was, but for what the user says."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from fakehin import console
from fakehin.config import Choice
from fakehin.config.layers import merge
from fakehin.config.options import Options
from fakehin.data.arguments import data_choice
from fakehin.data.base import Dataset
from fakehin.data.loading import names_a_file
from fakehin.data.records import Record, Records
from fakehin.data.tables.description import Description, describe, is_description
from fakehin.data.tables.fitting import adapted
from fakehin.data.tables.in_memory import frame_of, sheet_of
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.reader import read_parts
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.side_tables import SideTables

Articles = str | Path | pl.DataFrame | pl.LazyFrame | Records | Iterable[Any]
"""A file's path; a table with that file's columns, as a data frame or as dicts; texts; or records."""

_WHERE_THINGS_ARE = {"text_column", "label_column", "id_column", "nodes", "vectors", "encoding", "sheet"}


def is_new_table(choice: Choice) -> bool:
    """Whether the choice is one table, which brings no labels or split of its own making."""
    name = str(choice.name)
    if "frame" in choice.options:
        return choice.options.keys() <= _WHERE_THINGS_ARE | {"path", "frame"}
    return (
        names_a_file(name) and not is_description(Path(name)) and choice.options.keys() <= _WHERE_THINGS_ARE
    )


def read_new(dataset: Dataset, choice: Choice, labelled: bool) -> Iterator[Records]:
    """The articles of a file, a frame or a YAML description, in parts. Its options are the table flags."""
    path, options = Path(str(choice.name)), choice.options
    in_memory = options.pop("frame", None)
    if not is_description(path) and options.keys() <= {"path"}:
        return (
            iter([dataset.read_frame(in_memory.frame, labelled)])
            if in_memory
            else dataset.read(path, labelled)
        )
    layout = dataset.layout()
    described = _described(path, layout, dataset.options) if is_description(path) else {"path": path}
    told = Description.parse(merge({"data": described}, {"data": options})["data"], "data")
    sides, columns = SideTables(told), _columns(told)
    layout = adapted(layout, sides)

    def adopted(sheet: Sheet) -> Sheet:
        if labelled and told.label_column:  # it keeps its header, which may say what `true` means
            sheet.column(told.label_column)
        return layout.adopt(sheet, columns)

    if in_memory:
        sheets = iter([sheet_of(in_memory.frame)])
    else:
        sheets = read_parts(
            told.path or path, [*columns.values(), *layout.headers], told.sheet, told.encoding
        )
    about_nodes = sides.node_attributes(layout), sides.node_links(layout)
    return (part.with_nodes(*about_nodes) for part in sides.read(layout, map(adopted, sheets), labelled))


def read_articles(dataset: Dataset, articles: Articles, **columns: Any) -> Iterator[Records]:
    """New articles in any form that Python's callers have them, in parts and with no labels."""
    if (isinstance(articles, str | Path) or columns) and (choice := data_choice(articles, **columns)):
        yield from read_new(dataset, choice, labelled=False)
    elif isinstance(articles, Records):
        yield articles
    elif isinstance(articles, Iterator | Sequence):
        rest = iter(articles)
        first = list(islice(rest, 1))
        if first and isinstance(first[0], Records):
            yield from chain(first, rest)
        elif not first or isinstance(first[0], Record):
            yield Records.of(chain(first, rest))
        else:
            yield dataset.read_frame(frame_of(chain(first, rest)), labelled=False)
    else:
        yield dataset.read_frame(frame_of(articles), labelled=False)


def _described(path: Path, layout: Layout, trained: Options) -> dict[str, object]:
    """A description may have been written for a model with more node types or relations."""
    settings = describe(path)
    del settings["name"]
    known = {("nodes", "node type"): {node.node_type for node in layout.nodes}}
    if isinstance(trained, Description):
        known["node_links", "relation"] = set(trained.node_links)
    for (key, what), names in known.items():
        for name in sorted(settings.get(key, {}).keys() - names):
            console.note(f"{path}: this model has no {what} {name!r}, so that is not read.")
            del settings[key][name]
    return settings


def _columns(told: Description) -> dict[str, str]:
    """The table's own headers, for `Layout.adopt`."""
    columns = {kind: source.column for kind, source in told.nodes.items() if not source.link_table}
    columns["text"] = told.text_column[0] if len(told.text_column) == 1 else None
    columns["id"] = told.id_column
    return {role: name for role, name in columns.items() if name}
