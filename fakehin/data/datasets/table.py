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
from fakehin.data.records import Records
from fakehin.data.tables.cells import SEPARATORS, infer_separators, split_cells
from fakehin.data.tables.dates import DateOrder, infer_order, parse_dates
from fakehin.data.tables.description import Description, NodeSource
from fakehin.data.tables.layout import Layout, NodeLayout, plain_names
from fakehin.data.tables.nested import as_text
from fakehin.data.tables.reader import read_parts, read_table
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.side_tables import read_links, read_profiles
from fakehin.data.tables.verdicts import Verdicts, label_keys
from fakehin.errors import UserError, counted, listing
from fakehin.files import same_file
from fakehin.plugins.base import State
from fakehin.text.normal_forms import NAME_KEYS

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_PROFILES = pl.Schema({"key": pl.String, "profile": pl.String})


class Table(Dataset):
    """Your own file of articles: CSV, TSV, xlsx, JSON, JSON Lines or Parquet."""

    Options = Description
    options: Description
    frame: pl.DataFrame | None = None
    """The table itself, if it has no path."""
    _layout: Layout | None = None

    @classmethod
    def sample_options(cls, folder: Path) -> dict[str, Any]:
        from fakehin.data.datasets.synthetic import write_table

        write_table(folder / "synthetic.csv", articles=200)
        return {"path": folder / "synthetic.csv", "nodes": {"creator": "creator", "subject": "subjects"}}

    def records(self) -> Records:
        sheet = self._sheet()
        self._set_layout(self._verdicts(sheet), *self._node_choices(sheet), self._date_order(sheet))
        layout = self.layout()
        records = layout.records(sheet, labelled=True, linked=self._link_tables(sheet))
        layout.verdicts.report(self._label_cells(sheet), records.articles["label"])
        ids = records.articles["id"]
        if ids.n_unique() < ids.len():
            again = ~ids.is_first_distinct()
            console.warn(f"{sheet.place(again)}: the id {ids.filter(again)[0]!r} was used before.")
        return replace(records, articles=records.articles.with_columns(split=self._splits(sheet)))

    def archive(self) -> Records:
        """The articles with their verdicts as written, if they have any, less those of `ignore_labels`."""
        sheet, options = self._sheet(to_learn=False), self.options
        self._set_layout(Verdicts.of(self.labels), *self._node_choices(sheet), self._date_order(sheet))
        records = self.layout().records(sheet, labelled=False, linked=self._link_tables(sheet))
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
        # The sheet, encoding and link tables that the options name belong to the training file alone.
        if any(source.link_table for source in options.nodes.values()):
            sheet = read_table(path, layout.headers, options.sheet, options.encoding)
            return iter([layout.records(sheet, labelled, linked=self._link_tables(sheet))])
        return layout.read(read_parts(path, layout.headers, options.sheet, options.encoding), labelled)

    def layout(self) -> Layout:
        if self._layout is None:
            self.records()
        assert self._layout is not None
        return self._layout

    def state(self) -> State:
        layout = self.layout()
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
        }

    def load_state(self, state: State) -> None:
        labels = Labels.restore(state["labels"])
        profiles = {kind: pl.DataFrame(table, _PROFILES) for kind, table in state["profiles"].items()}
        self._set_layout(
            Verdicts(labels, state["meanings"], self.options.text_version),
            state["separators"],
            profiles,
            state["date_order"],
        )

    def _set_layout(
        self,
        verdicts: Verdicts,
        separators: dict[str, list[str]],
        profiles: dict[str, pl.DataFrame],
        date_order: DateOrder | None,
    ) -> None:
        """Fix everything that a whole file decides, so that from here on each row is read alone."""
        options = self.options
        name_key = NAME_KEYS[options.text_version]
        nodes = [
            NodeLayout(
                kind, separators[kind], _column(source), source.profile_columns, profiles.get(kind), name_key
            )
            for kind, source in options.nodes.items()
        ]
        self._layout = Layout(
            verdicts,
            nodes,
            options.text_column or ["text"],
            options.label_column,
            options.id_column,
            options.date_column,
            date_order,
        )
        self.labels = verdicts.labels
        self.node_types = {
            kind: ["identity", "tfidf"] if source.profile_columns or source.profile_table else "identity"
            for kind, source in options.nodes.items()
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
        if self.frame is not None:
            sheet = Sheet.of("The table", as_text(self.frame))
        elif options.path:
            sheet = read_table(options.path, [*texts, *filter(None, named)], options.sheet, options.encoding)
        else:
            raise UserError(
                "It was a data frame or standard input, which is not stored. Pass it again as `data`."
            )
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
        if labels.name in (cells.name for cells in features):
            raise UserError(
                f"{labels.name!r} holds the labels, so it cannot also be a text, node or profile."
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

    def _node_choices(self, sheet: Sheet) -> tuple[dict[str, list[str]], dict[str, pl.DataFrame]]:
        sources = self.options.nodes.items()
        return (
            {kind: _separators(sheet, kind, source) for kind, source in sources},
            {
                kind: read_profiles(table, kind, _column(source), NAME_KEYS[self.options.text_version])
                for kind, source in sources
                if (table := source.profile_table)
            },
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

    def _link_tables(self, sheet: Sheet) -> dict[str, pl.DataFrame]:
        return {
            node.node_type: read_links(table, sheet, self.options.id_column, node)
            for node in self.layout().nodes
            if (table := self.options.nodes[node.node_type].link_table)
        }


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
