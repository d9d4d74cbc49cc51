"""What words, names and texts are matched by."""

from collections.abc import Callable

import polars as pl

NameKey = Callable[[pl.Expr], pl.Expr]

_SAME_LETTER = {"i\u0307": "i", "\u0131": "i", "\u03c2": "\u03c3", "\u00df": "ss"}
"""Lower-case letters that share a capital. Turkish has a dotted and a dotless i, each with its own."""
_UNSEEN = "\u00ad\u200b\u2060\ufeff\ufe0e\ufe0f"
_SKIN_TONES = "".join(map(chr, range(0x1F3FB, 0x1F400)))
_FOLDED = _SAME_LETTER | dict.fromkeys(_UNSEEN + _SKIN_TONES, "")
_ACCENT = "[\u0300-\u036f]"


def caseless(text: pl.Expr) -> pl.Expr:
    """With no letter case in any language, no invisible characters and no skin tones."""
    return text.str.to_lowercase().str.replace_many(list(_FOLDED), list(_FOLDED.values()))


def fold(texts: pl.Series) -> pl.Series:
    """`caseless`, with one spelling for each letter: accents are composed, and wide or bold forms plain."""
    return _lowered(texts, lambda text: caseless(text.str.normalize("NFKC")))


def name_key(name: pl.Expr) -> pl.Expr:
    """What nodes' names are matched by: no letter case, accents or outer spaces.

    One `-` or `_` between words is a space. At either end, doubled or in an @handle it tells names apart.
    """
    plain = _unaccented(name).str.strip_chars()
    spaced = plain.str.replace_all(r"^[\s_-]+$|(^[_-]+|[_-]+$|[_-]{2,})|[_-]", "${1} ")
    words = spaced.str.replace_all(r"\s+", " ").str.strip_chars()
    return pl.when(plain.str.starts_with("@")).then(plain).otherwise(words)


def header_key(name: pl.Expr) -> pl.Expr:
    """What columns' names are matched by: as `name_key`, but every `-` and `_` is a space."""
    return _unaccented(name).str.replace_all(r"[\s_-]+", " ").str.strip_chars()


def text_key(text: pl.Expr) -> pl.Expr:
    """What texts are matched by: no letter case and no spacing. Checkpoints hold digests of these."""
    # Plain spaces go first, without a pattern, for speed.
    return text.str.to_lowercase().str.replace_all(" ", "", literal=True).str.replace_all(r"\s", "")


def fold_v1(texts: pl.Series) -> pl.Series:
    """`fold` for the models of `text_version` 1."""
    return _lowered(texts, lambda text: text.str.normalize("NFC").str.to_lowercase())


def name_key_v1(name: pl.Expr) -> pl.Expr:
    """`name_key` for the models of `text_version` 1."""
    unaccented = name.str.normalize("NFKD").str.replace_all(_ACCENT, "")
    return unaccented.str.to_lowercase().str.replace_all(r"[\s_-]+", " ").str.strip_chars()


NAME_KEYS: dict[int, NameKey] = {1: name_key_v1, 2: name_key}
"""By a config's `text_version`."""


def _unaccented(name: pl.Expr) -> pl.Expr:
    return caseless(name.str.normalize("NFKD").str.replace_all(_ACCENT, ""))


def _lowered(texts: pl.Series, beyond_ascii: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Normalizing is slow, so it is spared the texts that are ASCII."""
    text = pl.first()
    is_ascii = text.str.len_bytes() == text.str.len_chars()
    lowered = pl.when(is_ascii).then(text).str.to_lowercase()
    return texts.to_frame().select(lowered.fill_null(beyond_ascii(pl.when(~is_ascii).then(text)))).to_series()
