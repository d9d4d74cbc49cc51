"""Articles with one thing taken out. Scoring them again measures evidence in a way that suits any model."""

import polars as pl

from fakehin.data.records import ARTICLE, Records
from fakehin.graph.hin import NewsHIN, Nodes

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
    links = {
        node_type: rows.join(table, on="row", maintain_order="left_right").select(
            pl.col("trial").cast(pl.Int64).alias("row"), "name", "profile"
        )
        for node_type, table in records.links.items()
    }
    return Records(
        records.articles[rows["row"]].with_columns(text=texts),
        links,
        records.columns[rows["row"]] if records.columns.width else records.columns,
    )


def without_nodes(graph: NewsHIN, trials: pl.DataFrame) -> NewsHIN:
    """An article for each of the trials' `row`s, less its node of that `type` and `key`, or all if null."""
    rows, links = trials["row"].to_numpy(), {}
    for node_type, matrix in graph.links.items():
        links[node_type] = copies = matrix[rows]
        edges = trials.select("type", "key")[copies.tocoo().row]
        named = (edges["key"] == graph.nodes[node_type].keys.gather(copies.indices)).fill_null(True)
        copies.data[((edges["type"] == node_type) & named).to_numpy()] = 0
        copies.eliminate_zeros()
    own = graph.nodes[ARTICLE]
    articles = Nodes(
        own.keys[rows], own.texts[rows], own.known[rows], [matrix[rows] for matrix in own.features]
    )
    return NewsHIN({**graph.nodes, ARTICLE: articles}, links)
