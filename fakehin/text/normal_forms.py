"""The normalized forms in which words, names and texts are compared."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import polars as pl

NameKey = Callable[[pl.Expr], pl.Expr]

_UNSEEN = "\u00ad\u200b\u2060\ufeff\ufe0e\ufe0f"
_ACCENTS = "\u0300-\u036f"
_IGNORED = re.compile(f"[{_UNSEEN}\U0001f3fb-\U0001f3ff]")  # the range is of emoji's skin tones


def fold(texts: Iterable[str]) -> pl.Series:
    """With no letter case, invisible characters or skin tones, and with one spelling for each letter.

    Accents are composed, and wide or bold forms are made plain.
    """
    return pl.Series("text", [text.lower() if text.isascii() else _fold(text) for text in texts], pl.String)


def name_key(name: pl.Expr) -> pl.Expr:
    """What nodes' names are matched by: no letter case, accents or outer spaces.

    One `-` or `_` between words is a space. At either end, doubled or in an @handle it tells names apart.
    """
    kept = r"^@.*|^[_-]+|[_-]+$|[_-]{2,}"
    spaced = _bare(name).str.strip_chars().str.replace_all(rf"^[\s_-]+$|({kept})|[_-]", "${1} ")
    return spaced.str.replace_all(r"\s+", " ").str.strip_chars()


def header_key(name: pl.Expr) -> pl.Expr:
    """What columns' names are matched by: as `name_key`, but every `-` and `_` is a space."""
    return _bare(name).str.replace_all(r"[\s_-]+", " ").str.strip_chars()


def text_key(text: pl.Expr) -> pl.Expr:
    """What texts are matched by: no letter case and no spacing. Checkpoints hold digests of these."""
    # Plain spaces go first, without a pattern, for speed.
    return text.str.to_lowercase().str.replace_all(" ", "", literal=True).str.replace_all(r"\s", "")


def fold_v1(texts: Iterable[str]) -> pl.Series:
    """`fold` for the models of `text_version` 1."""
    composed = [unicodedata.normalize("NFC", text) for text in texts]
    return pl.Series("text", composed, pl.String).str.to_lowercase()


def name_key_v1(name: pl.Expr) -> pl.Expr:
    """`name_key` for the models of `text_version` 1."""
    unaccented = name.str.normalize("NFKD").str.replace_all(f"[{_ACCENTS}]", "")
    return unaccented.str.to_lowercase().str.replace_all(r"[\s_-]+", " ").str.strip_chars()


NAME_KEYS: dict[int, NameKey] = {1: name_key_v1, 2: name_key}
"""By a config's `text_version`."""


def _fold(text: str) -> str:
    folded = unicodedata.normalize("NFKC", _IGNORED.sub("", text)).casefold()
    # Turkish has a dotted and a dotless i. Their capitals look like others', so all four must be one letter.
    return folded.replace("i\u0307", "i").replace("\u0131", "i")


def _bare(name: pl.Expr) -> pl.Expr:
    """Going by way of capitals joins the letters that share one, such as the dotted and the dotless i."""
    unaccented = name.str.normalize("NFKD").str.replace_all(f"[{_ACCENTS}{_UNSEEN}]", "")
    return unaccented.str.to_uppercase().str.to_lowercase()
