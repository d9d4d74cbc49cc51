"""The checks of a node type."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import polars as pl

from fakehin.data.records import LINK_COLUMNS, Records
from fakehin.errors import UserError
from fakehin.graph.hin import NewsHIN
from fakehin.inference.trained_model import TrainedModel
from fakehin.testing.learners import LearnerTrial
from fakehin.testing.samples import Sample
from fakehin.testing.trial import Outputs, expect, expect_same, has_link_columns

_RELABELLED = 6


class NodeTypeTrial(LearnerTrial):
    OUTPUT = "nodes"

    def outputs(self, member: TrainedModel, graph: NewsHIN) -> Outputs:
        texts, links = graph.nodes[self.source.name].texts, graph.links[self.source.name]
        return [sorted(texts.gather(columns)) if columns else [] for columns in links.tolil().rows]

    @cached_property
    def sample(self) -> Sample:
        return super().sample.with_source(self.source.name)

    def shapes(self) -> None:
        records = Records.of(self.rows).without("id", "split", "label")
        links = self.learned.member.pipeline.node_types[self.source.name].links(records)
        expect(
            isinstance(links, pl.DataFrame) and has_link_columns(links),
            "`links` must give the columns row (Int64), name and profile (String), as `link_table` does.",
        )
        expect(
            not any(links.select(*LINK_COLUMNS).null_count().row(0)),
            "A node's name and profile must be text, and not None.",
        )
        if not self.learned.train.graph.links[self.source.name].nnz:
            self.warnings.append(
                "It finds no nodes in the sample, so the checks prove little. Name data in which it does, "
                "with --set data=FILE."
            )

    def held_out_labels(self) -> None:
        expect_same(
            self.expected,
            self.score(self.sample.relabelled(self.rows)),
            "An article's nodes change with its label. Do not read the label from `columns`.",
        )
        data, member = self.learned
        before, rows = self.outputs(member, self.learned.train.graph), list(self.sample.rows)
        for at, row in enumerate(data.split.train[:_RELABELLED]):
            changed = [*rows[:row], *self.sample.relabelled([rows[row]]), *rows[row + 1 :]]
            again = self.learn(replace(self.sample, rows=changed))
            expect(
                self.outputs(again.member, again.train.graph)[at] == before[at],
                "A training article's nodes change with its own label. A type that learns from labels must "
                "return cross-fitted links from `fit`.",
            )

    def unfamiliar_schema(self) -> None:
        with suppress(UserError):  # it may refuse data that lacks what it reads, if it says why
            sample = self.sample.unfamiliar()
            self.score(sample.part("test"), self.learn(sample).member)
