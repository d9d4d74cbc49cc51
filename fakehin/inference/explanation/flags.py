"""Where a score rests on little: a text or a node that is like nothing in training."""

import numpy as np
import polars as pl

from fakehin.data.records import Records
from fakehin.inference.archive import Archive, word_presence

UNFAMILIAR = "unfamiliar text"


def flags(archive: Archive, records: Records) -> pl.DataFrame:
    """A boolean column for each flag, named after it."""
    raised = {UNFAMILIAR: unfamiliar(archive, records.articles["text"])}
    for node_type, known in archive.records.items():
        linked, recorded = np.zeros((2, len(records)), dtype=bool)
        if (links := records.links.get(node_type)) is not None:
            names = links.select(pl.col("name").unique())
            seen = names.filter(archive.name_key(pl.col("name")).is_in(known["key"].implode()))
            linked[links["row"].to_numpy()] = True
            recorded[links.join(seen, on="name", how="semi")["row"].to_numpy()] = True
        raised |= {f"unknown {node_type}": linked & ~recorded, f"no {node_type}": ~linked}
    return pl.DataFrame(raised)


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
