"""A checkpoint and new articles in, probabilities out. Nothing here imports Lightning."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.charsets import whole_characters
from fakehin.data.attributes import Attributes
from fakehin.data.base import Dataset
from fakehin.data.inputs import checkpoint_file
from fakehin.data.labels import Task
from fakehin.data.new_table import Articles, read_articles
from fakehin.data.records import ARTICLE, LINK_VALUES, Node, Records
from fakehin.data.tables.in_memory import written
from fakehin.errors import UserError, counted, unknown
from fakehin.featurizers.transformer import Transformer
from fakehin.graph.builder import model_inputs
from fakehin.inference import storage
from fakehin.inference.archive import OPENING_CHARACTERS
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.explanation import queue
from fakehin.inference.explanation.evidence import Explanation
from fakehin.inference.explanation.explainer import Explainer
from fakehin.inference.explanation.flags import unfamiliar
from fakehin.inference.matcher import TOP, Matcher
from fakehin.inference.trained_model import TrainedModel, choose_device
from fakehin.inference.voting import vote
from fakehin.plugins import registry

Nodes = Mapping[str, str | Node | Sequence[str | Node] | None]
"""One claim's nodes, such as `{"creator": "Ann Lee", "subject": ["tax", "jobs"]}`. Any may be a `Link`."""


class Predictor:
    """A trained model that scores and explains new articles. `fakehin.load` returns one.

    `articles` may be a file's path, a pandas or Polars data frame, or a list of dicts or texts.
    """

    def __init__(self, checkpoint: Checkpoint, accelerator: str = "auto") -> None:
        self.checkpoint = checkpoint
        self.task = checkpoint.task
        self.members = [TrainedModel.from_state(state, self.task) for state in checkpoint.members]
        self.to(accelerator)
        self.dataset: Dataset = registry.create("dataset", checkpoint.config.data, where="data")
        self.dataset.load_state(checkpoint.provenance.dataset_state)
        self.dataset.model_inputs = model_inputs(member.pipeline.builder for member in self.members)

    @classmethod
    def load(cls, path: str | Path, accelerator: str = "auto") -> "Predictor":
        """Open a checkpoint, or the best one in a run's folder."""
        path = checkpoint_file(path)
        checkpoint = Checkpoint.load(path)
        try:
            predictor = cls(checkpoint, "cpu")
        except (KeyError, RuntimeError) as error:
            raise UserError(
                f"{storage.damaged(path)} Or a plugin has changed since it was saved: {error}"
            ) from error
        return predictor.to(accelerator)

    def to(self, accelerator: str) -> "Predictor":
        """Compute on "cpu", "gpu" or "mps" from now on. "auto" takes a CUDA GPU if there is one."""
        for member in self.members:
            member.to(choose_device(accelerator))
        return self

    def probabilities(self, records: Records) -> np.ndarray:
        """[articles, classes], in the order of `task.classes`."""
        opinions = [m.probabilities(m.logits(m.pipeline.transform(records))) for m in self.members]
        return vote(opinions, records.articles["text"], self.checkpoint.config)

    def predict(
        self,
        articles: Articles,
        *,
        rank: bool = False,
        top: int | None = None,
        stories: bool = False,
        **columns: Any,
    ) -> pl.DataFrame:
        """Return a row for each article, in order, with its id, predicted class and probabilities.

        `rank` sorts the likeliest fakes first, and adds their stories, the input's columns, flags, a reason
        and any past verdict. `top` keeps only that many rows, and `stories` only the first row of each story.
        Both imply `rank`. `columns` name the input's columns, as in `read`.
        """
        return pl.concat(
            self.stream(articles, rank=rank, top=top, stories=stories, **columns), how="diagonal"
        )

    def predict_one(
        self, text: str, nodes: Nodes | None = None, attributes: Attributes | None = None
    ) -> dict[str, Any]:
        """Score one claim, and return its row of `predict` as a dict.

        `nodes` maps node types to names, as in `{"creator": "Ann Lee", "subject": ["tax", "jobs"]}`.
        `attributes` holds the claim's numbers and vectors, by name.
        """
        return self._score(self.claim(text, nodes or {}, attributes)).row(0, named=True)

    def stream(
        self,
        articles: Articles,
        *,
        rank: bool = False,
        top: int | None = None,
        stories: bool = False,
        **columns: Any,
    ) -> Iterator[pl.DataFrame]:
        """Yield the result of `predict` in parts. Memory is bounded, unless every row is to be ranked."""
        if not (rank or stories) and top is None:
            yield from map(self._score, _read_ahead(self.read(articles, **columns)))
            return
        if top is not None and top < 1:
            raise UserError(f"`top` is how many claims to keep, so it cannot be {top}.")
        if not self.task.fake_classes:
            raise UserError("Ranking needs to know which labels mean fake. Train with --fake-label.")
        parts = _read_ahead(self.read(articles, **columns))
        yield queue.rank(self.explainer, parts, self._score, top, stories)

    def match(self, articles: Articles, top: int = TOP, **columns: Any) -> pl.DataFrame:
        """Find the training claims that are most similar to each article, as `Matcher.match` does."""
        self.check_archive()
        return self.matcher.match(articles, top, **columns)

    @cached_property
    def matcher(self) -> Matcher:
        """Over the training claims. It reads meaning too if the model has a frozen encoder."""
        featurizers = (one for member in self.members for one in member.pipeline.featurizers[ARTICLE])
        encoders = (
            one.transform for one in featurizers if isinstance(one, Transformer) and one.kind == "dense"
        )
        return Matcher(self.checkpoint.provenance.archive.cases, self.dataset, next(encoders, None))

    def check_archive(self) -> None:
        """Say which of its data's verdicts the checkpoint cannot find."""
        checkpoint, cases = self.checkpoint, self.matcher.cases
        fix = "To search them all, use `fakehin match --data`"
        if not checkpoint.config.keep_texts:
            raise UserError(f"This model was trained with keep_texts=false, so it has no past claims. {fix}.")
        split = checkpoint.provenance.split
        labelled = len(split.train) + len(split.val) + len(split.test)
        if cases.height < labelled:
            console.note(
                f"This checkpoint holds {cases.height:,} of its data's {labelled:,} verdicts. "
                f"{fix}, or train with --refit."
            )
        if cut := (cases["text"].str.len_chars() >= OPENING_CHARACTERS).sum():
            console.note(
                f"It holds only the first {OPENING_CHARACTERS:,} characters of {counted(int(cut), 'text')}."
            )

    def explain(self, articles: Articles, **columns: Any) -> Iterator[Explanation]:
        """Yield an `Explanation` of each article's score, in order."""
        for records in self.read(articles, **columns):
            yield from self.explainer.explain(records)

    def explain_one(
        self, text: str, nodes: Nodes | None = None, attributes: Attributes | None = None
    ) -> Explanation:
        """Explain the score of one claim. The arguments are those of `predict_one`."""
        return next(self.explain(self.claim(text, nodes or {}, attributes)))

    def is_unfamiliar(self, text: str) -> bool:
        """Whether the text shares too few words with the training texts for the model to judge it."""
        return bool(unfamiliar(self.checkpoint.provenance.archive, pl.Series([whole_characters(text)]))[0])

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.checkpoint, self.members, self.matcher)

    def claim(self, text: str, nodes: Nodes, attributes: Attributes | None = None) -> Records:
        """One article, from its text, its nodes and its attributes, which may also stand among the nodes."""
        if not isinstance(text, str) or not isinstance(nodes, Mapping):
            raise UserError('One claim is a text and a dict of its nodes, such as {"creator": "Ann Lee"}.')
        columns = {node_type: node_type for node_type in self.dataset.node_types}
        for member in self.members:
            for name, node_type in member.pipeline.node_types.items():
                columns[name] = getattr(node_type.options, "column", None) or name
        columns = self._attribute_columns | columns
        spelled = {name.casefold(): column for name, column in columns.items()}
        cells: dict[str, Any] = dict.fromkeys(columns.values(), "")
        for name, given in {**nodes, **(attributes or {})}.items():
            column = spelled.get(name.casefold()) or self._type_in_column.get(name.casefold())
            if column is None:
                raise unknown("node type" if name in nodes else "attribute", name, columns)
            cell = written(given := _as_objects(given)) or ""
            if isinstance(cell, list):  # a vector goes on as numbers, which keep their gaps
                cell = cell[0] if len(cell) == 1 else given if None in cell else cell
            cells[column] = cell
        return self.dataset.read_claim({"text": text} | cells)

    @cached_property
    def _attribute_columns(self) -> dict[str, str]:
        return {column.name: column.header or column.name for column in self.dataset.layout().attributes}

    @cached_property
    def _type_in_column(self) -> dict[str, str]:
        return {node.column.casefold(): node.node_type for node in self.dataset.layout().nodes if node.column}

    def read(self, articles: Articles, **columns: Any) -> Iterator[Records]:
        """Read articles in parts. The other methods take a part as it is, without reading it again.

        If a table differs from the training table, `columns` can give its `text_column`, `id_column`, `node`
        columns and `encoding`.
        """
        return read_articles(self.dataset, articles, **columns)

    def _score(self, records: Records) -> pl.DataFrame:
        return score_table(self.task, records.articles["id"], self.probabilities(records))


def _as_objects(nodes: Any) -> Any:
    """Each `Node` as a JSON file would give it."""
    if isinstance(nodes, Node):
        said = {"name": nodes.name, "profile": nodes.profile or None, **getattr(nodes, "attributes", {})}
        said |= {name: getattr(nodes, name, None) for name in LINK_VALUES}
        return {name: value for name, value in said.items() if value is not None}
    if isinstance(nodes, list | tuple) and any(isinstance(node, Node) for node in nodes):
        return [_as_objects(Node(node) if isinstance(node, str) else node) for node in nodes]
    return nodes


def _read_ahead(parts: Iterator[Records]) -> Iterator[Records]:
    """Read each part while the one before it is scored."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, parts, None)
        while (records := coming.result()) is not None:
            coming = reader.submit(next, parts, None)
            yield records


def score_table(task: Task, ids: pl.Series, probabilities: np.ndarray) -> pl.DataFrame:
    """The columns that `predict` writes."""
    classes = task.classes
    columns = {
        "id": ids,
        "predicted": pl.Series(classes).gather(task.decide(probabilities)),
    }
    if fake := task.fake_classes:
        columns["p_fake"] = pl.Series(probabilities[:, fake].sum(axis=1))
    for index, name in enumerate(classes):
        clashes = f"p_{name}" in columns and fake != [index]
        columns[f"p_class_{name}" if clashes else f"p_{name}"] = pl.Series(probabilities[:, index])
    return pl.DataFrame(columns)
