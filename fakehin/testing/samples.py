"""The small synthetic datasets that models, featurizers and node types are checked on."""

import itertools
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from fakehin.config import Choice
from fakehin.data.attributes import Attributes
from fakehin.data.base import Dataset, FeaturizerChoice
from fakehin.data.datasets.demo import Demo
from fakehin.data.labels import Labels
from fakehin.data.loading import Data
from fakehin.data.records import Link, Node, Record, Records, Relation

ARTICLES = 120
HELD_OUT = 20
"""The number of validation articles, and also of test articles."""
_ASIDES = [
    "",
    " See https://example.org/report and #budget.",
    ' "It cost $4,500 in 2019", said Mara Quill of the Roads Office.',
    "",
    " Ask @tobin_bram WHY!",
]
_ODD_TEXTS = ["", " ", "?!", "zzyzx qwfp", "¿Señor Müller dijo 新闻 🙂?", "It rose, and then it fell. " * 150]
_OTHER_TYPES = {"training": "identity", "web.site name": "tfidf", "región": "identity"}
_OTHER_LABELS = Labels(("bulo", "dudoso", "cierto"), fake=("bulo", "dudoso"), real=("cierto",))


@dataclass(frozen=True, eq=False)
class Sample:
    """Articles with an official split, and the labels and node types that a dataset would declare."""

    rows: Sequence[Record]
    labels: Labels
    node_types: Mapping[str, FeaturizerChoice]
    node_attributes: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    node_links: Mapping[Relation, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Data) -> "Sample":
        """A few labelled articles, with the label among their columns too, as in a user's own table."""
        labelled = data.records.articles["label"].is_not_null().arg_true().shuffle(seed=0)
        rows = list(data.records.take(labelled.head(ARTICLES).to_numpy()))
        parts: list[Any] = (["test"] * HELD_OUT + ["val"] * HELD_OUT + ["train"] * ARTICLES)[: len(rows)]
        rows = [_labelled(replace(row, split=part), row.label) for row, part in zip(rows, parts, strict=True)]
        return cls(
            rows,
            data.dataset.labels,
            data.dataset.node_types,
            data.records.node_attributes,
            data.records.node_links,
        )

    @classmethod
    def demo(cls) -> "Sample":
        demo = Demo(Demo.Options(articles=ARTICLES))
        sample = cls.of(Data(Choice(name="demo"), demo, demo.records()))
        # A few test articles name a creator whom training never saw.
        strangers = [
            replace(row, nodes={**row.nodes, "creator": [Node(f"Newcomer {at % 2}", f"profile {at}")]})
            for at, row in enumerate(sample.rows[:4])
        ]
        rows = [*strangers, *sample.rows[4:]]
        asides = itertools.cycle(_ASIDES)
        return replace(sample, rows=[replace(row, text=row.text + next(asides)) for row in rows]).enriched()

    def enriched(self) -> "Sample":
        """Add random link values, attributes and links between nodes, with some values missing.

        The articles' nodes link to each other, which exposes a model that passes messages too far.
        """
        chance = random.Random(0)

        def maybe(value: Any) -> Any:
            return value if chance.random() < 0.9 else None

        def attributes() -> Attributes:
            return {
                "size": maybe(chance.paretovariate(0.5)),
                "look": maybe([chance.random() for _ in range(3)]),
            }

        def link(node: Any) -> Link:
            weight, kind, time = (
                chance.expovariate(0.1),
                chance.choice(["cites", "denies"]),
                chance.randrange(9999),
            )
            return Link(
                *node, weight=maybe(weight), kind=maybe(kind), time=maybe(time), attributes=attributes()
            )

        rows = [
            replace(
                row,
                nodes={kind: list(map(link, of)) for kind, of in row.nodes.items()},
                attributes=attributes(),
            )
            for row in self.rows
        ]
        creators, subjects = (
            ["Nobody's own", *sorted({node[0] for row in self.rows[4:] for node in row.nodes[kind]})]
            for kind in ("creator", "subject")
        )
        node_links = {
            ("creator", "follows", "creator"): [
                (a, b, chance.random()) for a in creators for b in chance.sample(creators, 2)
            ],
            ("creator", "covers", "subject"): [(name, chance.choice(subjects)) for name in creators[::2]],
        }
        return replace(self, rows=rows, node_links=node_links)

    @cached_property
    def data(self) -> Data:
        dataset = Dataset()
        dataset.labels, dataset.node_types = self.labels, self.node_types
        return Data(
            Choice(name="demo"),
            dataset,
            Records.of(self.rows).with_nodes(self.node_attributes, self.node_links),
        )

    def part(self, split: str) -> list[Record]:
        return [row for row in self.rows if row.split == split]

    def with_source(self, name: str) -> "Sample":
        """Add links and a column called `name`, for a node type of that name to read."""
        values = [f"{name} {number % 7}" for number in range(len(self.rows))]
        rows = [
            replace(row, nodes={name: [value], **row.nodes}, columns={name: value, **row.columns})
            for row, value in zip(self.rows, values, strict=True)
        ]
        return replace(self, rows=rows)

    def relabelled(self, rows: Iterable[Record]) -> list[Record]:
        """The rows with wrong labels: each is moved by half the number of labels."""
        names = self.labels.names
        return [_labelled(row, names[names.index(str(row.label)) - len(names) // 2]) for row in rows]

    def with_gaps(self) -> "Sample":
        """A copy in which many articles lack some node types, and a few have no text."""
        chance = random.Random(0)
        rows = [
            replace(
                row,
                text=row.text if chance.random() < 0.95 else "",
                nodes={kind: nodes if chance.random() < 0.6 else [] for kind, nodes in row.nodes.items()},
            )
            for row in self.rows
        ]
        return replace(self, rows=rows)

    def unfamiliar(self, node_types: bool = True) -> "Sample":
        """The same texts with other labels, and with oddly named node types, or none."""
        chance, kinds = random.Random(0), _OTHER_TYPES if node_types else {}
        rows = [
            Record(
                row.text,
                _OTHER_LABELS.names[number % 3],
                {
                    kind: [f"nodo {n}" for n in chance.sample(range(12), at + 1)]
                    for at, kind in enumerate(kinds)
                },
                split=row.split,
            )
            for number, row in enumerate(self.rows)
        ]
        return Sample(rows, _OTHER_LABELS, kinds)

    def awkward(self) -> list[Record]:
        """New articles with no nodes, with only unseen nodes, with one type alone, or with odd texts."""
        row = self.part("test")[-1]
        return [
            Record(row.text),
            replace(row, nodes={kind: ["Never seen", "Nor this"] for kind in row.nodes}),
            *(replace(row, nodes={kind: nodes}) for kind, nodes in row.nodes.items()),
            *(replace(row, text=text) for text in _ODD_TEXTS),
            Record(""),
        ]


def _labelled(row: Record, label: str | None) -> Record:
    return replace(row, label=label, columns={**row.columns, "label": label})
