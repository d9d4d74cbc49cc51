"""The numbers and vectors that a model keeps of its nodes, and those that new rows bring."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fakehin.data.attributes import attribute_names, attribute_table
from fakehin.errors import UserError, counted
from fakehin.graph.hin import Columns, Nodes
from fakehin.graph.index import NodeIndex, keys_of, positions
from fakehin.plugins.base import State


@dataclass(frozen=True, eq=False)
class NodeAttributes:
    """`columns` have a row for each of the `keys`. Articles have no keys, so only the shapes are kept."""

    keys: list[str]
    columns: Columns

    @classmethod
    def of_articles(cls, attributes: pl.DataFrame) -> "NodeAttributes":
        return cls([], {column.name: _array(column[:0]) for column in attribute_table(attributes)})

    @classmethod
    def fit(cls, index: NodeIndex, links: pl.DataFrame, table: pl.DataFrame | None) -> "NodeAttributes":
        """What the `table` says of any node, or else what the training articles' `links` say of theirs."""
        told = [] if table is None else [_by_key(index, table["name"], table.drop("name"))]
        if "attributes" in links:
            told.append(_by_key(index, links["name"], links["attributes"].struct.unnest()))
        if not told:
            return cls([], {})
        nodes = told[0]
        if len(told) > 1:
            nodes = pl.concat(told, how="diagonal_relaxed").group_by("").first(ignore_nulls=True)
        keys, *columns = nodes.sort("")
        return cls(keys.to_list(), {column.name: _array(column) for column in columns})

    def only(self, read: Collection[str]) -> "NodeAttributes":
        """Just the "numbers", the "vectors", or both."""
        names = {name for what in read for name in attribute_names(self.types, what)}
        return replace(self, columns={name: of for name, of in self.columns.items() if name in names})

    @property
    def types(self) -> dict[str, pl.DataType]:
        return {name: pl.Series(values[:0]).dtype for name, values in self.columns.items()}

    def state(self) -> State:
        return {"keys": self.keys, **{f"column/{name}": values for name, values in self.columns.items()}}

    @classmethod
    def from_state(cls, state: State) -> "NodeAttributes":
        return cls(state["keys"], {k.removeprefix("column/"): v for k, v in state.items() if k != "keys"})

    def conform(self, table: pl.DataFrame, rows: int) -> Columns:
        """The table's values of training's columns. A column that it lacks is missing from every row."""
        columns = {}
        for name, stored in self.columns.items():
            shape = (rows, *stored.shape[1:])
            if name not in table or not (column := attribute_table(table[[name]]).to_series()).count():
                columns[name] = np.full(shape, np.nan, stored.dtype)
            elif (values := _array(column)).shape == shape:
                columns[name] = values
            else:
                raise UserError(
                    f"{name!r} was {_shape(stored)} in training, but here it is {_shape(values)}."
                )
        return columns

    def describe(self, nodes: Nodes, index: NodeIndex, table: pl.DataFrame | None = None) -> Nodes:
        """The nodes with their stored attributes. A `table` fills in those that no training article has."""
        found = _gathered(self.columns, self._row, nodes.keys)
        if table is not None and (new := ~index.is_linked(nodes.known)).any():
            keys = keys_of(table["name"], index.name_key)
            table = table.filter(keys.is_in(nodes.keys.filter(new).implode()))
            told = _by_key(index, table["name"], table.drop("name"))
            row = {key: row for row, key in enumerate(told[""])}
            found = _filled(found, _gathered(self.conform(told, len(told)), row, nodes.keys))
        return replace(nodes, attributes=found)

    def add_told(
        self, nodes: Nodes, index: NodeIndex, links: pl.DataFrame, columns: np.ndarray
    ) -> tuple[Nodes, np.ndarray]:
        """Add a copy of a new node for each way in which rows describe it, so that no row affects another.

        `columns` gives each link's place among the nodes, and is returned with the copies' in their stead.
        """
        new = np.flatnonzero(np.append(~index.is_linked(nodes.known), False)[columns])
        if "attributes" not in links or not len(new):
            return nodes, columns
        told = links["attributes"][new]
        ways = pl.DataFrame({"node": columns[new], "told": told}).select(pl.struct(pl.all()).hash())
        _, first, copy = np.unique(ways.to_series().to_numpy(), return_index=True, return_inverse=True)
        copies = nodes.take(columns[new[first]])
        attributes = _filled(copies.attributes, self.conform(told[first].struct.unnest(), len(first)))
        columns = columns.copy()
        columns[new] = len(nodes) + copy
        return nodes.joined(replace(copies, attributes=attributes)), columns

    @cached_property
    def _row(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}


def _by_key(index: NodeIndex, names: pl.Series, attributes: pl.DataFrame) -> pl.DataFrame:
    """A row for each node, with its key in the nameless column: its median numbers and its first vectors."""
    table = attribute_table(attributes).fill_nan(None).with_columns(keys_of(names, index.name_key).alias(""))
    numbers, vectors = pl.selectors.float().median(), pl.selectors.array().first(ignore_nulls=True)
    return table.group_by("").agg(numbers, vectors)


def _array(column: pl.Series) -> np.ndarray:
    values = column.to_numpy()
    return values.reshape(len(column), column.dtype.size) if isinstance(column.dtype, pl.Array) else values


def _shape(values: np.ndarray) -> str:
    return "a number" if values.ndim == 1 else f"a vector of {counted(values.shape[1], 'number')}"


def _gathered(columns: Columns, row: dict[str, int], keys: pl.Series) -> Columns:
    rows = positions(row, keys.to_list())
    found = {name: np.full((len(rows), *of.shape[1:]), np.nan, of.dtype) for name, of in columns.items()}
    for name, values in found.items():
        values[rows >= 0] = columns[name][rows[rows >= 0]]
    return found


def _filled(columns: Columns, others: Columns) -> Columns:
    return {name: np.where(np.isnan(values), others[name], values) for name, values in columns.items()}
