"""What a checkpoint remembers of its training rows, to set beside a new claim."""

import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.data.labels import Labels
from fakehin.data.records import Records
from fakehin.errors import UserError
from fakehin.graph.index import NodeIndex
from fakehin.text import terms
from fakehin.text.normal_forms import NAME_KEYS, NameKey
from fakehin.text.tokens import TOKENIZERS, Tokenizer

OPENING_CHARACTERS = 1000
MOST_CASES = 50_000
MOST_CHARACTERS = 10_000_000
MOST_WORDS = 100_000
MOST_NAMES = 3
_OPENING = pl.col("text").str.head(OPENING_CHARACTERS)


@dataclass(frozen=True, eq=False)
class Archive:
    """Tables as Parquet bytes, so that saving one is a copy and only what is used is ever decoded.

    `cases` and `words` come from the newest rows, up to the bounds above. Records count every row.
    `text_version` is the config's: it says how the words were cut and the names' keys were made.
    """

    tables: dict[str, np.ndarray]
    text_version: int

    @classmethod
    def collect(
        cls,
        records: Records,
        rows: np.ndarray,
        labels: Labels,
        node_types: list[str],
        keep_texts: bool,
        text_version: int,
    ) -> "Archive":
        """From the articles at `rows`. Of those with one date, or none, the first are kept."""
        newest = records.articles.select("date", size=_OPENING.str.len_bytes())[rows]
        newest = newest.with_columns(row=rows).sort(
            "date", descending=True, nulls_last=True, maintain_order=True
        )
        kept = newest.head(MOST_CASES).filter(pl.col("size").cum_sum() <= MOST_CHARACTERS)
        cases = _cases(records.take(kept["row"].to_numpy()), node_types)
        verdicts = (
            np.ones(len(rows), np.int32),
            (rows, labels.codes(records.articles["label"].gather(rows))),
        )
        by_label = scipy.sparse.csr_array(verdicts, shape=(len(records), len(labels.names)))
        key = NAME_KEYS[text_version]
        tables = {
            "cases": cases if keep_texts else cases.clear(),
            "words": _words(cases, labels, TOKENIZERS[text_version]),
            **{
                f"records/{name}": _records(records.links[name], by_label, labels, key) for name in node_types
            },
        }
        return cls({name: _encode(table) for name, table in tables.items()}, text_version)

    @property
    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.text_version]

    @property
    def name_key(self) -> NameKey:
        return NAME_KEYS[self.text_version]

    @cached_property
    def cases(self) -> pl.DataFrame:
        """id, text (its opening), label, date, and `by`: the names of its nodes of the first type."""
        return self._decode("cases")

    @cached_property
    def words(self) -> pl.DataFrame:
        """word, the number of texts that have it, and how many of those are `fake`."""
        return self._decode("words")

    @cached_property
    def records(self) -> dict[str, pl.DataFrame]:
        """For each node type: key, name, articles, how many are `fake`, and the count of each of `labels`."""
        names = [name for name in self.tables if name.startswith("records/")]
        return {name.removeprefix("records/"): self._decode(name) for name in names}

    def _decode(self, name: str) -> pl.DataFrame:
        try:
            return pl.read_parquet(self.tables[name].tobytes())
        except (KeyError, pl.exceptions.PolarsError) as error:
            raise UserError("This checkpoint's past verdicts are damaged. Train again.") from error


def word_presence(texts: pl.Series, tokenizer: Tokenizer) -> tuple[scipy.sparse.csr_array, pl.Series]:
    """[texts, words], with a one where a text's opening has a word; and those words."""
    openings = tokenizer.fold(texts.str.head(OPENING_CHARACTERS))
    counts, vocabulary = terms.count_words(openings, pattern=tokenizer.lettered_words, tokenizer=tokenizer)
    counts.data[:] = 1
    return counts, vocabulary.terms.alias("word")


def _cases(records: Records, node_types: list[str]) -> pl.DataFrame:
    cases = records.articles.select("id", _OPENING, "label", "date")
    if not node_types:
        return cases.with_columns(by=pl.lit(None, pl.String))
    names = records.links[node_types[0]].group_by("row").agg(by=pl.col("name").head(MOST_NAMES))
    named = cases.with_row_index("row").join(names, on="row", how="left", maintain_order="left")
    return named.drop("row").with_columns(pl.col("by").list.join("; "))


def _words(cases: pl.DataFrame, labels: Labels, tokenizer: Tokenizer) -> pl.DataFrame:
    found, words = word_presence(cases["text"], tokenizer)
    fake = cases["label"].is_in(labels.fake).to_numpy()
    table = pl.DataFrame({"word": words, "texts": found.sum(axis=0), "fake": fake @ found})
    return table.cast({"texts": pl.Int32, "fake": pl.Int32}).sort(-pl.col("texts"), "word").head(MOST_WORDS)


def _records(
    links: pl.DataFrame, by_label: scipy.sparse.csr_array, labels: Labels, name_key: NameKey
) -> pl.DataFrame:
    counted = np.diff(by_label.indptr)[links["row"].to_numpy()] > 0
    links = links.with_columns(profile=pl.lit("")).filter(counted)
    index = NodeIndex.fit(links, name_key)
    counts = (index.connect(links, by_label.shape[0])[1].T @ by_label).astype(np.int32).toarray()
    fake = counts[:, np.isin(labels.names, labels.fake)].sum(axis=1)
    columns = {"key": index.keys, "name": index.names, "articles": counts.sum(axis=1), "fake": fake}
    return pl.DataFrame(columns | {"labels": counts}, schema_overrides={"key": pl.String, "name": pl.String})


def _encode(table: pl.DataFrame) -> np.ndarray:
    buffer = io.BytesIO()
    table.write_parquet(buffer, statistics=False)
    return np.frombuffer(buffer.getbuffer(), np.uint8)
