"""The user's own table as a dataset."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.data.base import Dataset
from fakehin.data.labels import Labels
from fakehin.data.limits import check_label_column
from fakehin.data.records import ARTICLE, Records
from fakehin.data.tables.aliases import Aliases
from fakehin.data.tables.cells import SEPARATORS, infer_separators, split_cells
from fakehin.data.tables.dates import DateOrder, infer_order, parse_dates
from fakehin.data.tables.description import Description, NodeSource
from fakehin.data.tables.fitting import adapted_node, fit_attributes, fit_node, moved, with_profiles
from fakehin.data.tables.in_memory import sheet_of
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.node_layout import NodeLayout, plain_names
from fakehin.data.tables.reader import read_parts, read_table
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.side_tables import SideTables
from fakehin.data.tables.values import ValueColumn
from fakehin.data.tables.verdicts import Verdicts, label_keys
from fakehin.errors import UserError, counted, listing, unknown
from fakehin.files import same_file
from fakehin.plugins.base import State
from fakehin.text.normal_forms import NAME_KEYS, name_key

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_SAMPLE = 20_000
_PROFILES = pl.Schema({"key": pl.String, "profile": pl.String})


class Table(Dataset):
    """Your own file of articles: CSV, TSV, xlsx, JSON, JSON Lines or Parquet."""

    Options = Description
    options: Description
    frame: pl.DataFrame | None = None
    """The table itself, if it has no path."""
    like: Layout | None = None
    """The layout of a model that is to be tested on this table, whose aliases and values then hold."""
    _layout: Layout | None = None

    @classmethod
    def sample_options(cls, folder: Path) -> dict[str, Any]:
        from fakehin.data.datasets.synthetic import write_table

        write_table(folder / "synthetic.csv", articles=200)
        return {"path": folder / "synthetic.csv", "nodes": {"creator": "creator", "subject": "subjects"}}

    def records(self) -> Records:
        sheet = self._sheet()
        records = self._fit(sheet, self._verdicts(sheet), labelled=True)
        self.layout().verdicts.report(self._label_cells(sheet), records.articles["label"])
        ids = records.articles["id"]
        if ids.n_unique() < ids.len():
            again = ~ids.is_first_distinct()
            console.warn(f"{sheet.place(again)}: the id {ids.filter(again)[0]!r} was used before.")
        return replace(records, articles=records.articles.with_columns(split=self._splits(sheet)))

    def archive(self) -> Records:
        """The articles with their verdicts as written, if they have any, less those of `ignore_labels`."""
        sheet, options = self._sheet(to_learn=False), self.options
        records = self._fit(sheet, Verdicts.of(self.labels), labelled=False)
        labels = self._label_cells(sheet) if options.label_column else sheet.find("label")
        if options.date_column is None and (dates := sheet.find("date")) is not None:
            records = replace(records, articles=records.articles.with_columns(date=_dates_if_clear(dates)))
        if labels is None:
            return records
        spellings = labels.drop_nulls().unique()
        ignored = spellings.filter(np.isin(label_keys(spellings), label_keys(options.ignore_labels)))
        kept = np.flatnonzero(~labels.is_in(ignored.implode()).fill_null(False).to_numpy())
        if len(kept) < len(records):
            console.note(
                f"Left out {counted(len(records) - len(kept), 'row')} labelled {listing(sorted(ignored))}."
            )
        return replace(records, articles=records.articles.with_columns(label=labels)).take(kept)

    def read(self, path: Path, labelled: bool) -> Iterator[Records]:
        options, layout = self.options, self.layout()
        if not (options.path and same_file(path, options.path)):
            return super().read(path, labelled)
        # The sheet, encoding, link tables and vector files that the options name belong to this file alone.
        sheets = read_parts(path, layout.headers, options.sheet, options.encoding)
        return SideTables(options).read(layout, sheets, labelled)

    def layout(self) -> Layout:
        if self._layout is None:
            self.records()
        assert self._layout is not None
        return self._layout.needing(*self.model_inputs) if self.model_inputs else self._layout

    def state(self) -> State:
        layout = self.layout()
        attributes = {ARTICLE: layout.attributes} | {node.node_type: node.attributes for node in layout.nodes}
        return {
            "labels": asdict(self.labels),
            "meanings": dict(layout.verdicts.meanings),
            "separators": {node.node_type: list(node.separators) for node in layout.nodes},
            "profiles": {
                node.node_type: node.profiles.to_dict(as_series=False)
                for node in layout.nodes
                if node.profiles is not None
            },
            "date_order": layout.date_order,
            "attributes": {kind: [column.state() for column in of] for kind, of in attributes.items()},
            "link_values": {
                node.node_type: [column.state() for column in node.link_values or ()] for node in layout.nodes
            },
        }

    def load_state(self, state: State) -> None:
        def columns(key: str, kind: str) -> list[ValueColumn]:
            return [*map(ValueColumn.restore, state.get(key, {}).get(kind, ()))]  # format 1 has none

        profiles = {kind: pl.DataFrame(table, _PROFILES) for kind, table in state["profiles"].items()}
        nodes = [
            replace(
                self._node(kind, state["separators"][kind]),
                profiles=profiles.get(kind),
                link_values=columns("link_values", kind),
                attributes=columns("attributes", kind),
            )
            for kind in self.options.nodes
        ]
        verdicts = Verdicts(Labels.restore(state["labels"]), state["meanings"], self.options.text_version)
        self._set_layout(verdicts, nodes, state["date_order"], columns("attributes", ARTICLE))

    def _fit(self, sheet: Sheet, verdicts: Verdicts, labelled: bool) -> Records:
        """Fix all that a whole file decides, so that from here on each row is read alone. Then read it."""
        options, like, sides = self.options, self.like, SideTables(self.options)
        trained = {node.node_type: node for node in like.nodes} if like else {}
        nodes = []
        for kind, source in options.nodes.items():
            node = self._node(kind, _separators(sheet, kind, source))
            if kind in trained:
                known = adapted_node(trained[kind], source)
                node = replace(
                    node, aliases=known.aliases, link_values=known.link_values, attributes=known.attributes
                )
            else:
                node = fit_node(node, source, sheet, sides, verdicts)
            nodes.append(with_profiles(node, sides, verdicts))
        attributes = moved(like.attributes, options) if like else [*fit_attributes(options, sheet, verdicts)]
        self._set_layout(verdicts, nodes, self._date_order(sheet), attributes)
        layout = self.layout()
        (records,) = sides.read(layout, [sheet], labelled)
        records = records.with_nodes(sides.node_attributes(layout), sides.node_links(layout))
        _check_node_links(records)
        return records

    def _node(self, kind: str, separators: list[str]) -> NodeLayout:
        source = self.options.nodes[kind]
        aliases = Aliases(NAME_KEYS[self.options.text_version]).extended(source.aliases)
        return NodeLayout(kind, separators, _column(source), source.profile_columns, aliases=aliases)

    def _set_layout(
        self,
        verdicts: Verdicts,
        nodes: list[NodeLayout],
        date_order: DateOrder | None,
        attributes: list[ValueColumn],
    ) -> None:
        options = self.options
        self._layout = Layout(
            verdicts,
            nodes,
            options.text_column or ["text"],
            options.label_column,
            options.id_column,
            options.date_column,
            date_order,
            attributes,
        )
        self.labels = verdicts.labels
        ends = [
            kind
            for table in options.node_links.values()
            for kind in (table.source_type, table.target_type)
            if kind
        ]
        described = {node.node_type for node in nodes if node.has_words}
        self.node_types = {
            kind: ["identity", "tfidf"] if kind in described else "identity"
            for kind in (*options.nodes, *ends)
        }

    def _sheet(self, to_learn: bool = True) -> Sheet:
        """The table of articles, with every column that the options name."""
        options = self.options
        texts = options.text_column or ["text"]
        named = [
            options.label_column or "label",
            options.id_column,
            options.date_column,
            options.split_column,
        ]
        named += [name for node in options.nodes.values() for name in (node.column, *node.profile_columns)]
        values = [*options.number_columns, *options.vectors.values()]
        for node in options.nodes.values():
            values += [*node.number_columns, *node.vectors.values(), *node.value_headers.values()]
        named += values
        if self.frame is not None:
            sheet = sheet_of(self.frame)
        elif options.path:
            sheet = read_table(options.path, [*texts, *filter(None, named)], options.sheet, options.encoding)
        else:
            raise UserError(
                "It was a data frame or standard input, which is not stored. Pass it again as `data`."
            )
        sheet = replace(sheet, decimal=options.decimal)
        features = [sheet.column(name, fix="Name the texts' column with --text-column.") for name in texts]
        for kind, source in options.nodes.items():
            features += [sheet.column(name) for name in source.profile_columns]
            features += [] if source.link_table else [_node_cells(sheet, kind, source)]
        if options.id_column:
            sheet.column(options.id_column, fix="Name the ids' column with --id-column.")
        if not len(sheet):
            raise UserError(f"{sheet.source} has a header, but no rows below it.")
        if not to_learn:
            return sheet
        labels = self._label_cells(sheet)
        check_label_column(labels, sheet.source, sheet.rows)
        if labels.name in {*(cells.name for cells in features), *sheet.headers(values)}:
            raise UserError(
                f"{labels.name!r} holds the labels, so it cannot also be a text, node, profile or number."
            )
        return sheet

    def _label_cells(self, sheet: Sheet) -> pl.Series:
        name = self.options.label_column or "label"
        return sheet.column(name, fix="Name the verdicts' column with --label-column.")

    def _verdicts(self, sheet: Sheet) -> Verdicts:
        options = self.options
        sides = options.fake_labels, options.real_labels, options.ignore_labels
        return Verdicts.infer(
            self._label_cells(sheet), *sides, options.merge_labels, options.scale, options.text_version
        )

    def _date_order(self, sheet: Sheet) -> DateOrder | None:
        """Settle the order, and refuse a date that a split by time could not place."""
        if self.options.date_column is None:
            return None
        cells = sheet.column(self.options.date_column, fix="Name the dates' column with --date-column.")
        order = self.options.date_order or infer_order(sheet, cells)
        if (unread := parse_dates(cells, order).is_null() & cells.is_not_null()).any():
            raise UserError(
                f"{sheet.place(unread)}: {cells.filter(unread)[0][:60]!r} is not a "
                f"{order + ' ' if order else ''}date. Write it as 2024-01-31, or empty the cell."
            )
        if order:
            console.note(f"Dates in {cells.name!r} are read {order}.")
        return order

    def _splits(self, sheet: Sheet) -> pl.Series:
        if self.options.split_column is None:
            return sheet.blank()
        cells = sheet.column(self.options.split_column)
        splits = cells.str.to_lowercase().replace_strict(_SPLITS, default=None)
        if (strange := splits.is_null() & cells.is_not_null()).any():
            raise UserError(
                f"{sheet.place(strange)}: {cells.filter(strange)[0][:60]!r} is not a split. "
                f"In {cells.name!r}, write train, val or test."
            )
        if splits.null_count():
            console.warn(
                f"{sheet.place(splits.is_null())}: {cells.name!r} is empty, so the row is in no split."
            )
        return splits


def _check_node_links(records: Records) -> None:
    """Links that reach no article's nodes are likely to have a wrong type, or names in another form."""
    for (source, relation, target), links in records.node_links.items():
        ends = {end: kind for end, kind in (("source", source), ("target", target)) if kind in records.links}
        if not ends or ARTICLE in (source, target):
            problem = unknown("node type", ARTICLE if ends else source, records.links)
            raise UserError(f"data.node_links.{relation}: {problem}")
        for end, kind in ends.items():
            ours, theirs = links[end], records.links[kind]["name"]
            if not (_overlap(ours.head(_SAMPLE), theirs.head(_SAMPLE)) or _overlap(ours, theirs)):
                console.warn(
                    f"No {end} of a {relation!r} link is any article's {kind}. Check the names and types."
                )


def _overlap(names: pl.Series, others: pl.Series) -> bool:
    first, second = (name_key(pl.lit(each.unique())) for each in (names, others))
    return pl.select(first.is_in(second.implode()).any()).item()


def _dates_if_clear(cells: pl.Series) -> pl.Series:
    """A column that nobody named is not refused. If a date in it is unclear, all stay as written."""
    dates = parse_dates(cells, None)
    return dates if dates.null_count() == cells.null_count() else cells


def _column(source: NodeSource) -> str | None:
    """The column that gives a new file's nodes, also for a type that was read from a link table."""
    return source.column or (source.link_table.name_column if source.link_table else None)


def _node_cells(sheet: Sheet, node_type: str, source: NodeSource) -> pl.Series:
    names = [source.column] if source.column else plain_names(node_type)
    return sheet.column(*names, fix=f"Name the column with --node {node_type}=COLUMN.")


def _separators(sheet: Sheet, node_type: str, source: NodeSource) -> list[str]:
    if source.separators is not None:
        return source.separators
    if source.link_table:
        return [*SEPARATORS]
    cells = _node_cells(sheet, node_type, source)
    separators = infer_separators(cells, node_type, cells.name)
    examples = cells.filter(cells.str.contains_any([*separators, ","]) & ~cells.str.starts_with("["))
    if examples.len():
        example = examples.filter(examples.str.contains(",")).append(examples).head(1)
        names = split_cells(example, separators)["name"]
        read = "one name" if names.len() == 1 else listing(map(repr, names), 4)
        ends = " or ".join(map(repr, separators))
        console.note(
            f"In {cells.name!r}, {example[0][:80]!r} is {read}.\n"
            f"  Names end at {ends}, unless you set data.nodes.{node_type}.separator."
        )
    return separators
