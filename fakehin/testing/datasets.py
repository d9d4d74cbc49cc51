"""The checks of a dataset: of its own articles, and of how it reads new ones for `predict`."""

from functools import cached_property

import numpy as np
import polars as pl

from fakehin.config import Config
from fakehin.data.base import Dataset
from fakehin.data.loading import Data, load_data
from fakehin.data.records import ARTICLE_COLUMNS, LINK_COLUMNS, Records
from fakehin.errors import UserError, listing
from fakehin.inference.fingerprint import of_articles
from fakehin.plugins import registry
from fakehin.testing.trial import Outputs, Trial, expect, expect_same, has_link_columns, stored
from fakehin.text.normal_forms import name_key
from fakehin.training.experiment import Experiment

_ROWS = 12
_GIVEAWAY = 0.9


class DatasetTrial(Trial):
    def prepare(self) -> None:
        _ = self.data

    @cached_property
    def data(self) -> Data:
        return load_data(Config.parse(self.settings).data)

    @cached_property
    def table(self) -> pl.DataFrame:
        """Some of its articles as a user's new table would hold them, with one node of each type."""
        records = self.data.records
        rows = records.articles["label"].is_not_null().arg_true().shuffle(seed=0).head(_ROWS)
        return pl.DataFrame(
            {"text": row.text, "label": row.label}
            | {kind: nodes[0].name if nodes else "" for kind, nodes in row.nodes.items()}  # type: ignore[union-attr]
            for row in records.take(rows.to_numpy())
        )

    def read(self, table: pl.DataFrame, dataset: Dataset | None = None) -> Outputs:
        """Write the rows to a file, read it as `predict` does, and return what a model would see."""
        path = self.folder / "new articles.csv"
        table.write_csv(path, quote_style="always")
        dataset = dataset or self.data.dataset
        try:
            records = Records.join(dataset.read(path, labelled=False))
        except UserError:  # a dataset may take files of its own format alone
            records = dataset.read_frame(table, labelled=False)
        expect(
            len(records) == len(table), f"A file of {len(table)} rows was read as {len(records)} articles."
        )
        return _seen(records)

    @cached_property
    def expected(self) -> Outputs:
        return self.read(self.table)

    def shapes(self) -> None:
        records, dataset = self.data.records, self.data.dataset
        articles, labels = records.articles, dataset.labels
        expect(
            dict(articles.schema) == dict(ARTICLE_COLUMNS), f"Articles need the columns {ARTICLE_COLUMNS}."
        )
        expect(
            set(records.links) <= set(dataset.node_types),
            f"The records link to {listing(records.links)}, and `node_types` has "
            f"{listing(dataset.node_types) or 'nothing'}. `predict` reads only the types that are there.",
        )
        for node_type, links in records.links.items():
            expect(
                has_link_columns(links)
                and not any(links.select(*LINK_COLUMNS).null_count().row(0))
                and links["row"].is_sorted()
                and links["row"].is_between(0, len(records) - 1).all(),
                f"The links to {node_type} need the columns {LINK_COLUMNS}, sorted by row, with no None.",
            )
        expect(
            {*labels.fake, *labels.real} <= set(labels.names) and not set(labels.fake) & set(labels.real),
            "`labels.fake` and `labels.real` must be disjoint subsets of `labels.names`.",
        )
        strangers = set(articles["split"]) - {"train", "val", "test", None}
        expect(not strangers, f"A split is train, val, test or None, and not {listing(strangers)}.")
        Experiment.plan(Config.layered({"model": "hgat"}, self.settings), self.data)

    def repeatability(self) -> None:
        ours, again = self.data.records, load_data(self.data.choice).records
        expect(
            ours.articles.equals(again.articles) and of_articles(ours) == of_articles(again),
            "Reading twice gave different articles or order, so `test` could not find its rows again.",
        )

    def save_and_load(self) -> None:
        dataset = self.data.dataset
        restored = registry.create("dataset", Config.parse({"data": self.data.choice.model_dump()}).data)
        restored.load_state(stored(dataset.state()))
        message = "A restored dataset differs. What `records` finds out must be in `state()`."
        expect(
            (restored.labels, list(restored.node_types)) == (dataset.labels, list(dataset.node_types)),
            message,
        )
        expect_same(self.expected, self.read(self.table, restored), message)

    def batch_independence(self) -> None:
        alone = [self.read(self.table[at])[0] for at in range(3)]
        expect_same(self.expected[:3], alone, "How a new row is read depends on the other rows of its file.")
        expect_same(
            self.expected,
            _seen(self.data.dataset.read_frame(self.table, labelled=False)),
            "`read` and `read_frame` read the same rows differently.",
        )

    def row_order(self) -> None:
        expect_same(
            self.expected[::-1],
            self.read(self.table.reverse()),
            "A new file's rows come back in another order, or are read by their place in it.",
        )

    def held_out_labels(self) -> None:
        expect_same(
            self.expected,
            self.read(self.table.drop("label")),
            "A new row's text or nodes change with its label.",
        )
        records = self.data.records
        labels = records.articles["label"]
        others = labels.replace(self.data.dataset.labels.names, np.roll(self.data.dataset.labels.names, 1))
        places = {"text": records.articles.select(name="text").with_row_index("row"), **records.links}
        for place, table in places.items():
            expect(
                _share_that_spells(table, labels) < _GIVEAWAY
                or _share_that_spells(table, others) >= _GIVEAWAY,
                f"Nearly every article's {place} spells out its label. Leave the verdict out of it.",
            )

    def missing_neighbours(self) -> None:
        blanks = {kind: pl.lit("") for kind in self.data.records.links}
        worded = self.table.filter(pl.col("text").str.strip_chars() != "")  # or else the row would be empty
        if worded.is_empty():
            return
        for table in (worded.select("text"), worded.with_columns(**blanks)):
            expect_same(
                [text for text, _ in self.read(worded)],
                [text for text, _ in self.read(table)],
                "Rows that name no nodes get different texts.",
            )

    def unfamiliar_schema(self) -> None:
        table = self.table.select(pl.lit("7").alias("some other column"), *reversed(self.table.columns))
        expect_same(
            self.expected, self.read(table), "Extra columns, or their order, change how a row is read."
        )


def _seen(records: Records) -> Outputs:
    return [
        (row.text.split(), {kind: nodes for kind, nodes in row.nodes.items() if nodes}) for row in records
    ]


def _share_that_spells(table: pl.DataFrame, labels: pl.Series) -> float:
    """The share of labelled articles whose label occurs, as whole words, in a `name` of their `row`."""

    def words(text: pl.Expr) -> pl.Expr:
        return " " + name_key(text).str.replace_all(r"\W+", " ") + " "

    spelled = words(pl.col("name")).str.contains(words(pl.lit(labels.gather(table["row"]))), literal=True)
    return table.filter(spelled)["row"].n_unique() / max(labels.count(), 1)
