"""The contract of a dataset plugin."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fakehin.data.labels import FAKE_OR_REAL, Labels
from fakehin.data.records import ARTICLE, Record, Records
from fakehin.data.tables.cells import usual_separators
from fakehin.data.tables.in_memory import frame_of, sheet_of, written
from fakehin.data.tables.layout import Cells, Layout
from fakehin.data.tables.node_layout import NodeLayout
from fakehin.data.tables.reader import read_parts
from fakehin.data.tables.values import LINK_VALUE_COLUMNS, ValueColumn
from fakehin.data.tables.verdicts import Verdicts
from fakehin.plugins.base import Plugin

FeaturizerChoice = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
"""One featurizer or several, as a config gives them: a name, or a mapping of `name` and options."""


class ModelInputs(NamedTuple):
    """By node type, or for `ARTICLE`: the types of its attributes, and which `LINK_VALUES` its links have."""

    attributes: Mapping[str, Mapping[str, pl.DataType]]
    link_values: Mapping[str, Sequence[str]]


class Dataset(Plugin):
    """A source of labelled articles.

    `labels` and `node_types` may be class attributes, or be set by `records` and restored by
    `load_state`. `node_types` gives the default featurizer of each type that the records link to.
    """

    labels: Labels = FAKE_OR_REAL
    node_types: Mapping[str, FeaturizerChoice] = {}
    extra_nodes: Mapping[str, Mapping[str, Any]] = {}
    """Further node types, as a config's `nodes` gives them, for the models that set `takes_extras`."""
    benchmark_split: str = "folds"
    """The split that `benchmark` uses unless it is told one: "official" where papers report on that."""
    model_inputs: ModelInputs | None = None
    """What a trained model reads of new rows besides texts and names. fakehin sets it."""

    def records(self) -> Iterable[Record] | Records:
        """Every article, with a label from `labels` or None, and its official split if there is one."""
        raise NotImplementedError

    def read(self, path: Path, labelled: bool) -> Iterator[Records]:
        """The articles of another file, in order and in parts of bounded size: at least one part.

        `predict` reads with `labelled` false, and `test` with it true. Neither needs the training files.
        By default the file is a table with the columns text, id, label and one for each node type.
        """
        layout = self.layout()
        return layout.read(read_parts(path, layout.headers), labelled)

    def read_frame(self, frame: pl.DataFrame, labelled: bool) -> Records:
        """The articles of a table in memory, read as a file would be, but with a record for every row."""
        return next(self.layout().read([sheet_of(frame)], labelled))

    def read_claim(self, cells: Cells) -> Records:
        """`read_frame` for one unlabelled row. It need not be written anew when that is."""
        as_written = written(cells)
        filled = tuple(name for name, cell in as_written.items() if cell)
        if filled not in self._claim_layouts:
            layout = self.layout()
            simple = type(self).read_frame is Dataset.read_frame and not layout.rewrites(filled)
            self._claim_layouts[filled] = layout if simple else None
        quick = self._claim_layouts[filled]
        return (quick and quick.claim(as_written)) or self.read_frame(frame_of([cells]), labelled=False)

    @cached_property
    def _claim_layouts(self) -> dict[tuple[str, ...], Layout | None]:
        return {}

    def layout(self) -> Layout:
        """Which columns of a new table hold what."""
        inputs = self.model_inputs or ModelInputs({}, {})
        of = {owner: ValueColumn.of(types) for owner, types in inputs.attributes.items()}
        said = {
            kind: [LINK_VALUE_COLUMNS[name] for name in names] for kind, names in inputs.link_values.items()
        }
        nodes = [
            NodeLayout(kind, usual_separators(kind), link_values=said.get(kind), attributes=of.get(kind, ()))
            for kind in self.node_types
        ]
        return Layout(Verdicts.of(self.labels), nodes, attributes=of.get(ARTICLE, ()))
