"""Articles with one thing taken out. Scoring them again measures evidence in a way that suits any model."""

import polars as pl

from fakehin.data.records import ARTICLE, Records
from fakehin.graph.hin import NewsHIN, Nodes

PIECE = r"\d+(?:[.,]\d+)+|\w+|\W+"


def pieces(texts: pl.Series) -> pl.DataFrame:
    """The texts cut into words and what lies between: row, piece, and `word`, a word's lower case or null."""
    cut = pl.DataFrame({"piece": texts.str.extract_all(PIECE)}).with_row_index("row")
    piece = pl.col("piece")
    return cut.explode("piece", empty_as_null=False).with_columns(
        pl.col("row").cast(pl.Int64), word=pl.when(piece.str.contains(r"^\w")).then(piece.str.to_lowercase())
    )


def without_words(records: Records, trials: pl.DataFrame) -> Records:
    """An article for each of the trials' `row`s, less every use of its `word`, or all its text if null."""
    rows = trials.select("row", removed="word").with_row_index("trial")
    left = (
        rows.drop_nulls()
        .join(pieces(records.articles["text"]), on="row", maintain_order="left_right")
        .filter(pl.col("word").ne_missing(pl.col("removed")))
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
