"""Articles with one thing taken out. Scoring them again measures evidence in a way that suits any model."""

from dataclasses import replace

import polars as pl

from fakehin.data.records import Records
from fakehin.graph.hin import NewsHIN

PIECE = r"\d+(?:[.,]\d+)+|\w+|\W+"


def without_words(records: Records, pieces: pl.DataFrame, trials: pl.DataFrame) -> Records:
    """An article for each of the trials' `row`s, less every use of its `word`, or all its text if null.

    `pieces` are the articles' texts, as `words.cut` gives them.
    """
    word, rows = pl.col("word"), trials.select("row", removed="word").with_row_index("trial")
    # A space keeps the words on either side from running together.
    between_words = (word.shift(1).is_not_null() & word.shift(-1).is_not_null()).over("row")
    gaps = pieces.select("row", "piece", word, gap=pl.when(between_words).then(pl.lit(" ")))
    left = (
        rows.drop_nulls()
        .join(gaps, on="row", maintain_order="left_right")
        .select("trial", pl.when(word.ne_missing(pl.col("removed"))).then("piece").otherwise("gap"))
        .group_by("trial")
        .agg(pl.col("piece").str.join())
    )
    texts = rows.join(left, on="trial", how="left", maintain_order="left")["piece"].fill_null("")
    taken = records.take(rows["row"].to_numpy())
    return replace(taken, articles=taken.articles.with_columns(text=texts))


def without_attributes(records: Records, trials: pl.DataFrame) -> Records:
    """An article for each of the trials' `row`s, for which the number or vector of that `name` is unknown."""
    taken = records.take(trials["row"].to_numpy())
    kept = [pl.when(trials["name"] != each.name).then(each).alias(each.name) for each in taken.attributes]
    return replace(taken, attributes=pl.select(kept))


def without_nodes(graph: NewsHIN, trials: pl.DataFrame) -> NewsHIN:
    """An article for each of the trials' `row`s, less its node of that `type` and `key`, or all if null."""
    graph, kept = graph.take(trials["row"].to_numpy()), {}
    for node_type, matrix in graph.links.items():
        edges = trials.select("type", "key")[matrix.tocoo().row]
        named = (edges["key"] == graph.nodes[node_type].keys.gather(matrix.indices)).fill_null(True)
        kept[node_type] = ~((edges["type"] == node_type) & named).fill_null(False).to_numpy()
    return graph.with_links(kept)
