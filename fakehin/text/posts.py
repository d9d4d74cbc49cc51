"""Turning the links, hashtags and handles of a social media post into plain words."""

import polars as pl

# Copied tweets run a picture's address into the word before it.
_PICTURE = r"pic\.(?:twitter|x)\.com/[0-9A-Za-z]+"
_ADDRESS = r"(?i:https?://|(?-u:\b)www\.|(?-u:\b)(?:[a-z0-9-]+\.)+[a-z]{2,6}/)[!-~]+"
LINK = rf"{_PICTURE}|{_ADDRESS}"
TAG = r"[#@]\w+"
_SLUG = r"(?:[A-Za-z]+|[0-9]+)(?:[-_](?:[A-Za-z]+|[0-9]{1,4})){2,}(?-u:\b)"
_JOINTS = (r"(\p{Ll})(\p{Lu})", r"(\p{Lu})(\p{Lu}\p{Ll})", r"(\p{L})(\d)", r"(\d)(\p{L})")


def wording(texts: pl.Series) -> pl.Series:
    """`#FakeNews` and `@city_news` become words, and of a link only the headline in its path is left."""
    marked = texts.str.contains("[#@/]|www").arg_true()
    if marked.is_empty():
        return texts
    posts = texts.gather(marked).str.replace_all(_PICTURE, " ")
    headlines = posts.str.extract_all(_ADDRESS).list.join(" ").str.extract_all(_SLUG).list.join(" ")
    pieces = posts.str.replace_all(_ADDRESS, " ").str.extract_all(rf"{TAG}|[^#@]+|[#@]")
    words = pieces.list.eval(_untagged(pl.element())).list.join("")
    plain = words + " " + headlines.str.replace_all("[-_]", " ")
    return texts.clone().scatter(marked, plain.str.replace_all(" {2,}", " ").str.strip_chars())


def _untagged(piece: pl.Expr) -> pl.Expr:
    words = pl.when(piece.str.contains(rf"^{TAG}")).then(piece).str.replace_all("[#@_]", " ")
    for joint in _JOINTS:
        words = words.str.replace_all(joint, "${1} ${2}")
    return words.fill_null(piece)
