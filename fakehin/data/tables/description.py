"""The settings that describe a user's tables, whether they come from flags or from YAML."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from fakehin.charsets import codec_name
from fakehin.config.layers import Settings, as_list, read_yaml
from fakehin.config.options import Options
from fakehin.data.records import ARTICLE, LINK_VALUES
from fakehin.data.tables.dates import DateOrder
from fakehin.data.tables.sheet import DecimalMark
from fakehin.data.tables.vectors import is_vector_file
from fakehin.errors import UserError
from fakehin.files import STANDARD_INPUT


def _as_text(value: Any) -> Any:
    """YAML reads the labels `true` and `0`, or a column called 2024, as things other than text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _merged(value: Any, short: str) -> Any:
    """When layers merge, a bare string becomes a `name`. Here it stands for the key `short`."""
    if isinstance(value, dict) and "name" in value:
        return {key: item for key, item in value.items() if key != "name"} | {short: value["name"]}
    return value


Name = Annotated[str, pydantic.BeforeValidator(_as_text)]
Names = Annotated[list[Name], pydantic.BeforeValidator(as_list)]
Encoding = Annotated[Name, pydantic.AfterValidator(codec_name)]


class ValueColumns(Options):
    """The numbers and vectors of a table's articles, or of its nodes."""

    number_columns: Names = []
    """Columns of amounts, such as likes or followers."""
    vectors: dict[Name, Name] = Field(default_factory=dict)
    """For each vector's name, its column of lists, or a .npy file with a row for each row of the table."""

    def vector(self, name: str) -> str | None:
        """The column or file of the vector with this name, in any letter case."""
        return {key.casefold(): source for key, source in self.vectors.items()}.get(name.casefold())

    @pydantic.field_validator("vectors", mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        """A bare column or file is allowed, and then its name is the vector's name."""
        if any(hasattr(each, "shape") for each in (value.values() if isinstance(value, dict) else [value])):
            raise ValueError(
                "name a column or a .npy file. An array can be a frame's column, as list(array)."
            )
        if isinstance(value, dict):
            return value
        return {Path(str(each)).stem if is_vector_file(str(each)) else each: each for each in as_list(value)}

    @pydantic.model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [name.casefold() for name in (*self.number_columns, *self.vectors)]
        if len(set(names)) < len(names):
            raise ValueError(f"{max(names, key=names.count)!r} is named twice among the numbers and vectors.")
        return self


class LinkColumns(Options):
    """The columns with each link's weight, kind and time."""

    weight_column: Name | None = None
    kind_column: Name | None = None
    time_column: Name | None = None
    """Seconds since the article appeared, or dates and times."""

    @property
    def value_headers(self) -> dict[str, str]:
        return {name: header for name in LINK_VALUES if (header := getattr(self, f"{name}_column"))}


class SideTable(Options):
    """A second table, or another sheet of a workbook. A bare string is its path."""

    path: Path
    sheet: Name | None = None
    encoding: Encoding | None = None
    decimal: DecimalMark | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else _merged(value, "path")


class _NodeTable(SideTable):
    name_column: Name | None = None
    """The column of names. By default it is called after the node type or its column, or `name`."""


class _NodeColumns(ValueColumns):
    word_columns: Names = []
    """Columns of the profile that are read as words even if they look like amounts."""


class ProfileTable(_NodeColumns, _NodeTable):
    """A row for each node."""

    columns: Names = []
    """What describes a node. By default, every other column."""


class LinkTable(LinkColumns, _NodeTable):
    """A row for each link between an article and a node."""

    id_column: Name | None = None
    """The articles' ids, if that column is not called what it is in the articles' table."""


class NodeLinkTable(SideTable):
    """A row for each link from one node to another."""

    source_type: Name
    target_type: Name | None = None
    """By default, the source's type."""
    source_column: Name | None = None
    """By default, `source` or `from`."""
    target_column: Name | None = None
    """By default, `target` or `to`."""
    weight_column: Name | None = None


class NodeSource(LinkColumns, _NodeColumns):
    """Where the nodes of one type are. A bare string is their column."""

    column: Name | None = None
    separator: str | list[str] | None = None
    """What separates the names in a cell, or "" to never split. By default it is detected."""
    profile_columns: Names = []
    profile_table: ProfileTable | None = None
    link_table: LinkTable | None = None
    aliases: dict[Name, Names] = Field(default_factory=dict)
    """A node's name, and the others that mean it."""

    @property
    def separators(self) -> list[str] | None:
        """The separators that the user gave, longest first."""
        given = [self.separator] if isinstance(self.separator, str) else self.separator
        return None if given is None else sorted(filter(None, given), key=len, reverse=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_column(cls, value: Any) -> Any:
        return _merged(value, "column") if isinstance(value, dict | cls) else {"column": value}

    @pydantic.model_validator(mode="after")
    def _in_the_right_table(self) -> Self:
        if self.link_table and self.value_headers:
            raise ValueError(f"{next(iter(self.value_headers))}_column belongs under link_table.")
        if any(map(is_vector_file, self.vectors.values())):
            raise ValueError(
                "a .npy file of nodes' vectors belongs under the profile_table that names its rows."
            )
        return self


class Description(ValueColumns):
    """A table of articles. Columns called text, label and id need no mention."""

    path: Path | None
    """The table of articles. It is empty if that was a data frame."""
    sheet: Name | None = None
    """The worksheet, if several have the named columns."""
    encoding: Encoding | None = None
    """A text file's encoding, such as windows-1250. By default it is detected."""
    text_column: Names = []
    """One column, or several that are joined with spaces."""
    label_column: Name | None = None
    """The verdicts."""
    id_column: Name | None = None
    """Without ids, articles are numbered from 1."""
    date_column: Name | None = None
    """Dates, for a split by time."""
    date_order: DateOrder | None = None
    """The order in dates such as 01/02/2024, if no date in the column shows it."""
    decimal: DecimalMark | None = None
    """The decimal mark in numbers such as 1.234, if no number in the column shows it."""
    split_column: Name | None = None
    """Your own split: train, val and test."""
    nodes: dict[Name, NodeSource] = Field(default_factory=dict)
    """For each node type, its column, or its separator, profiles and link table."""
    node_links: dict[Name, NodeLinkTable] = Field(default_factory=dict)
    """For each relation between nodes, such as `follows`, its table."""
    fake_labels: Names = []
    real_labels: Names = []
    ignore_labels: Names = []
    """Labels whose rows are left out."""
    merge_labels: dict[Name, Names] = Field(default_factory=dict)
    """A label, and the others that count as it."""
    scale: Names = []
    """Every label, from the least true to the most."""
    text_version: Literal[1, 2] = 2
    """How labels, names and profiles are read. 1 is for models that release 0.1.0 trained."""

    @pydantic.field_validator("nodes")
    @classmethod
    def _usable_types(cls, nodes: dict[str, NodeSource]) -> dict[str, NodeSource]:
        if ARTICLE in nodes:
            raise ValueError(
                f"{ARTICLE!r} is the type of the rows themselves. Call the node type something else."
            )
        if not all(node_type.strip() for node_type in nodes):
            raise ValueError("a node type needs a name, as in --node creator=Speaker.")
        return nodes

    def locate(self, folder: Path = Path()) -> None:
        """Make the path of every file absolute, from `folder`."""
        sides = [side for node in self.nodes.values() for side in (node.profile_table, node.link_table)]
        for table in (self, *sides, *self.node_links.values()):
            if table is not None and table.path:
                table.path = _located(table.path, folder)
            if isinstance(table, ValueColumns):
                files = {name: Path(each) for name, each in table.vectors.items() if is_vector_file(each)}
                table.vectors.update({name: str(_located(file, folder)) for name, file in files.items()})


def is_description(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _located(path: Path, folder: Path = Path()) -> Path:
    """Where a path leads from `folder`, in a form that means the same from any other."""
    expanded = os.path.expanduser(path)  # noqa: PTH111  # Path's own raises for Excel's "~$book.xlsx"
    return path if path == STANDARD_INPUT else (folder / expanded).absolute()


def describe(path: Path) -> Settings:
    """The `data` settings for a table file, or for a YAML file that describes tables."""
    path = _located(path)
    if not is_description(path):
        return {"name": "table", "path": str(path)}
    settings = read_yaml(path)
    if "path" not in settings:
        fix = "Pass it with --config." if "data" in settings else "Add a line such as `path: verdicts.csv`."
        raise UserError(f"{path} does not name a table of articles. {fix}")
    settings.pop("name", None)
    try:
        description = Description.parse(settings, "data")
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    description.locate(path.parent)
    return {"name": "table", **description.model_dump(mode="json", exclude_unset=True)}
