"""Where a score rests on little: a text or a node that is like nothing in training."""

from functools import cache

import numpy as np
import polars as pl

from fakehin.data.records import Records
from fakehin.inference.archive import Archive, word_presence
from fakehin.inference.explanation.known_names import KnownNames

UNFAMILIAR = "unfamiliar text"
_TEXTS_AT_ONCE = 50_000
_FEW_NODES = 3
"""Among more unknown nodes than these, one that is misspelt changes little."""


def flags(archive: Archive, records: Records) -> pl.DataFrame:
    """A boolean column for each flag, named after it."""
    texts = records.articles["text"]
    starts = range(0, len(texts) or 1, _TEXTS_AT_ONCE)
    raised = {UNFAMILIAR: np.hstack([unfamiliar(archive, texts.slice(at, _TEXTS_AT_ONCE)) for at in starts])}
    for node_type, known in archive.records.items():
        linked, recorded = np.zeros((2, len(records)), dtype=bool)
        if (links := records.links.get(node_type)) is not None:
            names = links.select(pl.col("name").unique())
            seen = names.filter(archive.name_key(pl.col("name")).is_in(known["key"].implode()))
            linked[links["row"].to_numpy()] = True
            recorded[links.join(seen, on="name", how="semi")["row"].to_numpy()] = True
        raised |= {f"unknown {node_type}": linked & ~recorded, f"no {node_type}": ~linked}
    return pl.DataFrame(raised)


class Wording:
    """Flags as a person reads them, with the known name that an unknown one may mean."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._known = cache(lambda node_type: KnownNames(archive.records[node_type]))

    def __call__(self, records: Records) -> pl.DataFrame:
        """As `flags`, but each column has the flag's text, or null."""
        raised = flags(self._archive, records)
        worded = raised.select(pl.when(flag).then(pl.lit(flag)).alias(flag) for flag in raised.columns)
        for node_type in self._archive.records:
            if (unknown := raised[flag := f"unknown {node_type}"]).any():
                links = records.links[node_type]
                meant = self._meant(node_type, links.filter(unknown.gather(links["row"])))
                hints = f"{flag} (did you mean " + meant["meant"] + "?)"
                worded = worded.with_columns(worded[flag].scatter(meant["row"], hints))
        return worded

    def _meant(self, node_type: str, links: pl.DataFrame) -> pl.DataFrame:
        """The rows that have a suggestion, and the name that each may have `meant`."""
        links = links.select("row", "name").unique(maintain_order=True)
        links = links.filter(pl.len().over("row") <= _FEW_NODES)
        names = links.select(pl.col("name").unique())
        keys = names.select(self._archive.name_key(pl.col("name"))).to_series()
        meant = pl.Series([self._known(node_type).closest(key) for key in keys], dtype=pl.String)
        found = links.join(names.with_columns(meant=meant).drop_nulls(), on="name", maintain_order="left")
        return found.unique("row", keep="first", maintain_order=True)


def unfamiliar(archive: Archive, texts: pl.Series) -> np.ndarray:
    """Whether each text has too few of the words that training had.

    Words count by their length. In any language the short ones are mostly grammar, which every text shares.
    """
    training = archive.words
    uses = training["texts"].to_numpy()
    letters = uses * training["word"].str.len_chars().to_numpy()
    # A new text's words are known about as often as a training text's are found in another (Good-Turing).
    usual_share = letters[uses > 1].sum() / max(letters.sum(), 1)
    found, words = word_presence(texts, archive.tokenizer)
    known, lengths = words.is_in(training["word"].implode()).to_numpy(), words.str.len_chars().to_numpy()
    return (found @ known < 2) | (found @ (known * lengths) < found @ lengths * usual_share / 3)
