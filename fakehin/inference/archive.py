"""What a checkpoint remembers of its training rows, to set beside a new claim."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.config import Config
from fakehin.data.labels import Labels
from fakehin.data.records import Records
from fakehin.errors import UserError
from fakehin.graph.index import NodeIndex
from fakehin.graph.link_values import LinkSpace
from fakehin.inference.cases import cases_of
from fakehin.text import terms
from fakehin.text.copies import CopyKeys
from fakehin.text.normal_forms import NAME_KEYS, NameKey
from fakehin.text.tokens import TOKENIZERS, Tokenizer

OPENING_CHARACTERS = 1000
MOST_WORDS, WORDS_FROM_TEXTS, WORDS_FROM_BYTES = 100_000, 50_000, 10_000_000
_OPENING = pl.col("text").str.head(OPENING_CHARACTERS)


@dataclass(frozen=True, eq=False)
class Archive:
    """Tables as Parquet bytes, so that saving one is a copy and only what is used is ever decoded.

    `cases` and `records` cover every training row, and `words` the newest, up to the bounds above.
    `text_version` is the config's: it says how the words were cut and the names' keys were made.
    """

    tables: dict[str, np.ndarray]
    text_version: int

    @classmethod
    def collect(
        cls,
        records: Records,
        rows: np.ndarray,
        used: np.ndarray,
        labels: Labels,
        node_types: list[str],
        config: Config,
    ) -> "Archive":
        """From the articles at `rows`, which trained. Those at `used` trained or validated."""
        text_version, texts = config.text_version, records.articles["text"]
        named = Records(
            records.articles,
            {name: records.links[name][["row", "name"]] for name in node_types},
            records.columns,
        )
        cases = cases_of(named.take(rows), node_types, config.keep_columns).with_columns(_OPENING)
        held_whole = rows[(texts.str.len_chars() < OPENING_CHARACTERS).to_numpy()[rows] & config.keep_texts]
        others = texts.gather(np.setdiff1d(used, held_whole))
        verdicts = (
            np.ones(len(rows), np.int32),
            (rows, labels.codes(records.articles["label"].gather(rows))),
        )
        by_label = scipy.sparse.csr_array(verdicts, shape=(len(records), len(labels.names)))
        key = NAME_KEYS[text_version]
        makers: dict[str, Callable[[], pl.DataFrame]] = {
            "words": partial(_words, cases, labels, TOKENIZERS[text_version]),
            "cases": lambda: cases if config.keep_texts else cases.clear(),
            "copy_keys": lambda: pl.DataFrame(vars(CopyKeys.of(others))).sort("whole"),
        }
        for name in node_types:
            makers[f"records/{name}"] = partial(_records, records.links[name], by_label, labels, key)
        tables = terms.in_threads(lambda make: encode(make()), makers.values())
        return cls(dict(zip(makers, tables, strict=True)), text_version)

    @property
    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.text_version]

    @property
    def name_key(self) -> NameKey:
        return NAME_KEYS[self.text_version]

    @cached_property
    def cases(self) -> pl.DataFrame:
        """As `cases_of` gives them, with the opening of each text."""
        return self._decode("cases")

    def near_copies(self, texts: pl.Series) -> np.ndarray:
        """Whether each is a near copy of a text that trained or validated the model.

        Texts that `cases` lacks, or has only the opening of, left their keys.
        """
        keys, stored = CopyKeys.of(texts), self._decode("copy_keys")
        known = CopyKeys.of(self.cases["text"]), CopyKeys(*(column.to_numpy() for column in stored))
        return keys.among(known[0]) | keys.among(known[1])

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
        return decode(self.tables.get(name, np.empty(0, np.uint8)))


def word_presence(texts: pl.Series, tokenizer: Tokenizer) -> tuple[scipy.sparse.csr_array, pl.Series]:
    """[texts, words], with a one where a text's opening has a word; and those words."""
    openings = tokenizer.fold(texts.str.head(OPENING_CHARACTERS))
    counts, vocabulary = terms.count_words(openings, pattern=tokenizer.lettered_words, tokenizer=tokenizer)
    counts.data[:] = 1
    return counts, vocabulary.terms.alias("word")


def _words(cases: pl.DataFrame, labels: Labels, tokenizer: Tokenizer) -> pl.DataFrame:
    cases = cases.head(WORDS_FROM_TEXTS).filter(pl.col("text").str.len_bytes().cum_sum() <= WORDS_FROM_BYTES)
    found, words = word_presence(cases["text"], tokenizer)
    fake = cases["label"].is_in(labels.fake).to_numpy()
    table = pl.DataFrame({"word": words, "texts": found.sum(axis=0), "fake": fake @ found})
    return table.cast({"texts": pl.Int32, "fake": pl.Int32}).sort(-pl.col("texts"), "word").head(MOST_WORDS)


def _records(
    links: pl.DataFrame, by_label: scipy.sparse.csr_array, labels: Labels, name_key: NameKey
) -> pl.DataFrame:
    counted = np.diff(by_label.indptr)[links["row"].to_numpy()] > 0
    links = links.select("row", "name", profile=pl.lit("")).filter(counted)
    index, numbers = NodeIndex.fit(links, name_key)
    matrix, _ = LinkSpace().merge(links, numbers, (by_label.shape[0], len(index)))
    counts = (matrix.T @ by_label).astype(np.int32).toarray()
    fake = counts[:, np.isin(labels.names, labels.fake)].sum(axis=1)
    columns = {"key": index.keys, "name": index.names, "articles": counts.sum(axis=1), "fake": fake}
    return pl.DataFrame(columns | {"labels": counts}, schema_overrides={"key": pl.String, "name": pl.String})


def encode(table: pl.DataFrame) -> np.ndarray:
    buffer = io.BytesIO()
    table.write_parquet(buffer, statistics=False)
    return np.frombuffer(buffer.getbuffer(), np.uint8)


def decode(stored: np.ndarray) -> pl.DataFrame:
    try:
        return pl.read_parquet(stored.tobytes())
    except pl.exceptions.PolarsError as error:
        raise UserError("This checkpoint's past verdicts are damaged. Train again.") from error
