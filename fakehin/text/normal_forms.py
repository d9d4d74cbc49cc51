"""What names and texts are matched by."""

import polars as pl


def name_key(name: pl.Expr) -> pl.Expr:
    """What names are matched by: no letter case, accents or outer spaces, and `-` and `_` as spaces."""
    unaccented = name.str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "")
    return unaccented.str.to_lowercase().str.replace_all(r"[\s_\-]+", " ").str.strip_chars()


def text_key(text: pl.Expr) -> pl.Expr:
    """What texts are matched by: no letter case and no spacing."""
    # Plain spaces go first, without a pattern, for speed.
    return text.str.to_lowercase().str.replace_all(" ", "", literal=True).str.replace_all(r"\s", "")
