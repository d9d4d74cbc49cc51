"""Explaining claims: take out a word or a node, score again, and set the past beside the result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.data.labels import FAKE
from fakehin.data.records import ARTICLE, Records
from fakehin.graph.hin import NewsHIN
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.explanation import evidence, neighbours, removal
from fakehin.inference.explanation.evidence import (
    Attribute,
    Explanation,
    Neighbour,
    NodeTypeEffect,
    TrackRecord,
    Word,
)
from fakehin.inference.explanation.flags import UNFAMILIAR, Wording
from fakehin.inference.explanation.words import cut, leanings
from fakehin.inference.matcher import Matcher, PastClaim
from fakehin.inference.trained_model import TrainedModel
from fakehin.inference.voting import vote
from fakehin.text.matching import PROBABLE
from fakehin.text.normal_forms import NameKey

WORK_AT_ONCE = 4_000_000
"""In bytes of text and links, over all the trials."""
FEWEST_WORDS = 4


@dataclass(frozen=True)
class Depth:
    """The most words and neighbours of each type to try, and past verdicts to find, for one claim.

    A long text has fewer of its words tried, so that their trials have about `trial_bytes` together.
    """

    words: int
    neighbours: int
    precedents: int
    trial_bytes: int = 200_000

    def words_in(self, texts: pl.Series) -> np.ndarray:
        return (self.trial_bytes // (texts.str.len_bytes().to_numpy() + 1)).clip(FEWEST_WORDS, self.words)


FULL, BRIEF = Depth(100, 20, 5), Depth(30, 3, 1, 6000)


class Explainer:
    def __init__(self, checkpoint: Checkpoint, members: Sequence[TrainedModel], matcher: Matcher) -> None:
        self.config, self.task, self.members = checkpoint.config, checkpoint.task, members
        self.archive, self.matcher = checkpoint.provenance.archive, matcher
        self.flags = Wording(self.archive)

    def explain(self, records: Records, depth: Depth = FULL) -> Iterator[Explanation]:
        """In order, a few claims at a time, so that memory is bounded."""
        texts = records.articles["text"]
        sizes = texts.str.len_bytes().to_numpy() + 100.0
        sizes += records.attributes.estimated_size() / max(len(records), 1)
        for links in records.links.values():
            sizes += np.bincount(links["row"].to_numpy(), minlength=len(records))
        parts = (
            np.cumsum(sizes * (depth.words_in(texts) + depth.neighbours + records.attributes.width))
            // WORK_AT_ONCE
        )
        for start, end in pairwise([*np.flatnonzero(np.diff(parts, prepend=-1)), len(records)]):
            similar = self.matcher.similar(texts[start:end], depth.precedents)
            with console.collected():  # what there is to say of these rows was said when they were read
                explained = self._explain(records.take(np.arange(start, end)), depth, similar)
            yield from explained

    def _explain(self, records: Records, depth: Depth, similar: list[list[PastClaim]]) -> list[Explanation]:
        texts, fake, classes = records.articles["text"], self.task.fake_classes, self.task.classes
        graphs = self._graphs(records)
        opinions = self._opinions(graphs)
        probabilities, mean = vote(opinions, texts, self.config), np.mean(opinions, axis=0)
        picks = self.task.decide(probabilities)
        scored = np.zeros_like(mean)  # ones at the classes that make up each article's score
        scored[(slice(None), fake) if fake else (np.arange(len(picks)), picks)] = 1
        scores = (probabilities * scored).sum(axis=1)

        def with_effects(trials: pl.DataFrame, changed: Sequence[NewsHIN]) -> pl.DataFrame:
            """By the members' mean, since a hard vote moves only in steps."""
            rows = trials["row"].to_numpy()
            effects = (mean[rows] - np.mean(self._opinions(changed), axis=0)) * scored[rows]
            return trials.with_columns(effect=effects.sum(axis=1).round(6) + 0.0)

        pieces = cut(texts, self.archive.tokenizer, self._leanings)
        words = _words_to_try(pieces, depth.words_in(texts))
        words = with_effects(words, self._graphs(removal.without_words(records, pieces, words)))
        nodes = self._nodes_to_try(records, graphs, depth.neighbours)
        linked = nodes.filter(pl.col("type") != ARTICLE, pl.col("key").is_null() | (pl.col("count") > 1))
        linked = with_effects(linked, [removal.without_nodes(graph, linked) for graph in graphs])
        whole_texts = words.filter(pl.col("word").is_null()).with_columns(type=pl.lit(ARTICLE))
        node_types = self._node_types(nodes, pl.concat([linked, whole_texts], how="diagonal"))
        by_size = words.drop_nulls().filter(pl.col("effect") != 0).sort(-pl.col("effect").abs(), "word")
        moving: dict[int, list[Word]] = defaultdict(list)
        for row, word, effect in by_size.select("row", "shown", "effect").iter_rows():
            moving[row].append(Word(word, effect))

        attributes: dict[int, list[Attribute]] = defaultdict(list)
        if len(given := _attributes_to_try(records)):
            given = with_effects(given, self._graphs(removal.without_attributes(records, given)))
            for row, *about in given.sort(-pl.col("effect").abs(), "name").iter_rows():
                attributes[row].append(Attribute(*about))

        explained = []
        for row, marks in enumerate(self.flags(records).iter_rows(named=True)):
            raised = [flag for flag, marked in marks.items() if marked]
            explanation = Explanation(
                id=records.articles.item(row, "id"),
                text=texts[row],
                predicted=evidence.UNSURE if marks[UNFAMILIAR] else classes[picks[row]],
                probabilities=dict(zip(classes, probabilities[row].tolist(), strict=True)),
                score_of=FAKE if fake else classes[picks[row]],
                score=scores[row].item(),
                reason=evidence.reason(node_types[row], moving[row], raised, scores[row], attributes[row]),
                flags=[marks[flag] for flag in raised],
                node_types=node_types[row],
                words=moving[row],
                match=next((past for past in similar[row] if past.p_same >= PROBABLE), None),
                similar=similar[row],
                attributes=attributes[row],
            )
            explained.append(explanation)
        return explained

    def _graphs(self, records: Records) -> list[NewsHIN]:
        return [member.pipeline.transform(records) for member in self.members]

    def _opinions(self, graphs: Sequence[NewsHIN]) -> list[np.ndarray]:
        return [m.probabilities(m.logits(graph)) for m, graph in zip(self.members, graphs, strict=True)]

    @cached_property
    def _leanings(self) -> pl.DataFrame:
        return leanings(self.archive.words, of_fake=bool(self.task.fake_classes))

    def _nodes_to_try(self, records: Records, graphs: Sequence[NewsHIN], most: int) -> pl.DataFrame:
        """`neighbours.attention` with each node's name and record, for the most attended or best known."""
        nodes = neighbours.attention(self.members, graphs)
        group, on = ("row", "type"), ["type", "key"]
        for known in (self._records, _spellings(records, self.archive.name_key)):
            nodes = nodes.join(known, on=on, how="left", maintain_order="left", suffix="_given")
        ranked = nodes.with_columns(
            name=pl.coalesce("name", "name_given", "key"), count=pl.col("key").count().over(group)
        ).sort(
            pl.col("key").is_null(),
            "attention",
            "articles",
            descending=True,
            nulls_last=True,
            maintain_order=True,
        )
        return ranked.filter(pl.int_range(pl.len()).over(group) <= most)

    @cached_property
    def _records(self) -> pl.DataFrame:
        schema = dict.fromkeys(("type", "key", "name"), pl.String) | {"articles": pl.Int64}
        typed = (table.with_columns(type=pl.lit(name)) for name, table in self.archive.records.items())
        return pl.concat([pl.DataFrame(schema=schema), *typed], how="diagonal_relaxed")

    def _node_types(self, nodes: pl.DataFrame, tried: pl.DataFrame) -> dict[int, list[NodeTypeEffect]]:
        """Each row's node types and their neighbours, the largest effect first."""
        on = ["row", "type", "key"]
        nodes = nodes.join(
            tried.select(*on, "effect"), on=on, how="left", nulls_equal=True, maintain_order="left"
        )
        # A type's only node was not tried apart from its type.
        nodes = nodes.with_columns(pl.col("effect").forward_fill().over("row", "type"))
        of_type: dict[tuple[int, str], list[Neighbour]] = defaultdict(list)
        of_row: dict[int, list[NodeTypeEffect]] = defaultdict(list)
        for node in nodes.sort(-pl.col("effect").abs(), maintain_order=True).iter_rows(named=True):
            linked, weights = of_type[node["row"], node["type"]], (node["effect"], node["attention"])
            if node["key"] is None:
                of_row[node["row"]].append(NodeTypeEffect(node["type"], *weights, node["count"], linked))
            else:
                linked.append(Neighbour(node["name"], *weights, self._track_record(node)))
        return of_row

    def _track_record(self, node: dict[str, Any]) -> TrackRecord | None:
        if not node["articles"]:
            return None
        labels = dict(zip(self.task.labels.names, node["labels"], strict=True))
        return TrackRecord(node["articles"], node["fake"] if self.task.fake_classes else None, labels)


def _words_to_try(pieces: pl.DataFrame, allowed: np.ndarray) -> pl.DataFrame:
    """row, word and how it is `shown`, or nulls for the whole text. Those that lean most are tried first."""
    words = pieces.drop_nulls().unique(["row", "word"], keep="first", maintain_order=True)
    chosen = (
        words.with_columns(allowed=allowed[words["row"].to_numpy()])
        .sort(-pl.col("leaning").abs(), maintain_order=True)
        .filter(pl.int_range(pl.len()).over("row") < pl.col("allowed"))
        .select("row", "word", shown=pl.col("piece").str.to_lowercase())
    )
    return pl.concat([chosen, pl.DataFrame({"row": np.arange(len(allowed))})], how="diagonal")


def _attributes_to_try(records: Records) -> pl.DataFrame:
    """row, name and, for a number, its value: each that an article has."""
    tables = [pl.DataFrame(schema={"row": pl.Int64, "name": pl.String, "value": pl.Float64})]
    for column in records.attributes:
        is_vector = column.dtype.is_nested()
        rows = (column if is_vector else column.fill_nan(None)).is_not_null().arg_true()
        value = None if is_vector else column.gather(rows)
        tables.append(rows.to_frame("row").with_columns(name=pl.lit(column.name), value=value))
    return pl.concat(tables, how="vertical_relaxed")


def _spellings(records: Records, name_key: NameKey) -> pl.DataFrame:
    """type, key and name: how these articles write their nodes."""
    names = [
        links.select(pl.col("name").unique(maintain_order=True), type=pl.lit(kind))
        for kind, links in records.links.items()
    ]
    spelled = pl.concat(names) if names else pl.DataFrame(schema={"name": pl.String, "type": pl.String})
    return spelled.with_columns(key=name_key(pl.col("name"))).unique(["type", "key"], keep="first")
