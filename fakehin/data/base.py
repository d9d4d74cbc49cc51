"""The contract of a dataset plugin."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fakehin.data.labels import FAKE_OR_REAL, Labels
from fakehin.data.records import Record, Records
from fakehin.plugin import Plugin

FeaturizerChoice = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
"""One featurizer or several, as a config gives them: a name, or a mapping of `name` and options."""


class Dataset(Plugin):
    """A source of labelled articles.

    `labels` and `node_types` may be class attributes, or be set by `records` and restored by
    `load_state`. `node_types` gives the default featurizer of each type that the records link to.
    """

    labels: Labels = FAKE_OR_REAL
    node_types: Mapping[str, FeaturizerChoice] = {}

    def records(self) -> Iterable[Record] | Records:
        """Every article, with a label from `labels` or None, and its official split if there is one."""
        raise NotImplementedError

    def read(self, path: Path, labelled: bool) -> Iterator[Records]:
        """The articles of another file, in order and in parts of bounded size: at least one part.

        `predict` reads with `labelled` false, and `test` with it true. Neither needs the training files.
        By default the file is a table with the columns text, id, label and one for each node type.
        """
        raise NotImplementedError
