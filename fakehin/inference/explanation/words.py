"""The words of a claim, as an explanation takes them out and quotes them."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fakehin.text.tokens import TOKENIZER, Tokenizer, find

MOST_CHARACTERS = 6
"""In a word of a script without spaces."""
_WEAKEST_BOND = 0.7
"""How common a pair within such a word is at least, as a share of the commoner pair beside it."""


def leanings(words: pl.DataFrame, of_fake: bool) -> pl.DataFrame:
    """How far each of an archive's words went with fake verdicts, shrunk if it was rare or very common."""
    texts, fake = pl.col("texts"), pl.col("fake")
    excess = fake - texts * fake.sum() / texts.sum() if of_fake else texts
    rarity = (2 * texts.max() / texts).log()
    return words.select("word", "texts", leaning=excess / (texts + 10) * rarity)


def cut(texts: pl.Series, tokenizer: Tokenizer, leanings: pl.DataFrame) -> pl.DataFrame:
    """The texts in pieces: row, piece, `word` (the piece folded, or null between words) and its leaning."""
    rows, written = find(texts, tokenizer.pieces)
    is_word = written.str.contains(tokenizer.word_start)
    pieces = pl.DataFrame({"row": rows.astype(np.int64), "piece": written}).with_columns(
        word=pl.when(is_word).then(tokenizer.fold(written))
    )
    pieces = pieces.join(leanings, on="word", how="left", maintain_order="left")
    if tokenizer.character and (is_character := written.str.contains(f"^{tokenizer.character}")).any():
        pieces = _join_characters(pieces.with_columns(is_character=is_character), leanings)
    return pieces.select("row", "piece", "word", pl.col("leaning").fill_null(0))


def marked(text: str, effects: Mapping[str, float]) -> list[tuple[str, float]]:
    """The text in pieces, each with its effect if it is one of these words of an explanation."""
    _, pieces = find(pl.Series([text]), TOKENIZER.preferring(list(effects), TOKENIZER.pieces))
    return [(piece, effects.get(piece.lower(), 0.0)) for piece in pieces]


def _join_characters(pieces: pl.DataFrame, leanings: pl.DataFrame) -> pl.DataFrame:
    """Without spaces, a word ends between two characters that are a rarer pair than a pair beside them.

    That needs no dictionary: a pair within a word comes with every use of it, unlike one across its end.
    """
    word, is_character, bond = pl.col("word"), pl.col("is_character"), pl.col("bond")
    follows = is_character & is_character.shift() & (pl.col("row") == pl.col("row").shift())
    pairs = leanings.select(pair="word", bond="texts", pair_leaning="leaning")
    bonds = pieces.with_columns(pair=pl.when(follows).then(word.shift() + word)).join(
        pairs, on="pair", how="left", maintain_order="left"
    )
    holds = (bond >= _WEAKEST_BOND * pl.max_horizontal(bond.shift(1), bond.shift(-1), 0)).fill_null(False)
    return (
        bonds.with_columns(pl.when(holds).then("pair_leaning"), run=(~holds).cum_sum())
        .with_columns(part=pl.int_range(pl.len()).over("run") // MOST_CHARACTERS)
        .group_by("run", "part", maintain_order=True)
        .agg(
            pl.col("row").first(),
            pl.col("piece", "word").str.join(),
            leaning=pl.col("pair_leaning").mean().fill_null(pl.col("leaning").first()),
        )
        .with_columns(word.replace("", None))
    )
