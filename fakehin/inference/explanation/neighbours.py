"""The nodes that articles link to, as the models see them, and the attention that each gets."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
import torch

from fakehin.data.records import ARTICLE
from fakehin.graph.hin import NewsHIN
from fakehin.inference.trained_model import TrainedModel

_WEIGHTS = pl.Schema({"row": pl.Int64, "type": pl.String, "key": pl.String, "attention": pl.Float64})


def attention(members: Sequence[TrainedModel], graphs: Sequence[NewsHIN]) -> pl.DataFrame:
    """row, type, key and attention: a line for each link, and one with no key for each type in a row.

    The article's own text is the type `ARTICLE`. Attention is the mean over the members that have any.
    """
    tables = [
        table for member, graph in zip(members, graphs, strict=True) for table in _weights(member, graph)
    ]
    return pl.concat(tables).fill_nan(None).group_by("row", "type", "key", maintain_order=True).mean()


def _weights(member: TrainedModel, graph: NewsHIN) -> list[pl.DataFrame]:
    of_types, of_links = _attend(member, graph)
    tables = [_table(np.arange(len(graph)), ARTICLE, None, of_types.get(ARTICLE))]
    for node_type, links in graph.links.items():
        rows, linked = links.tocoo().row, np.flatnonzero(np.diff(links.indptr))
        keys = graph.nodes[node_type].keys.gather(links.indices)
        tables.append(_table(linked, node_type, None, of_types[node_type][linked] if of_types else None))
        tables.append(_table(rows, node_type, keys, of_links.get(node_type)))
    return tables


@torch.no_grad()
def _attend(member: TrainedModel, graph: NewsHIN) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """By node type: a weight for each article, and one for each link."""
    of_types, of_links = defaultdict(list), defaultdict(list)
    for batch in graph.batches(size=member.config.train.batch_size):
        if (paid := member.model.attention(batch.to(member.device))) is None:
            break
        for node_type, weights in zip([ARTICLE, *graph.links], paid.types, strict=True):
            of_types[node_type].append(weights)
        for node_type, weights in paid.neighbours.items():
            of_links[node_type].append(weights)
    return _joined(of_types), _joined(of_links)


def _joined(parts: dict[str, list[torch.Tensor]]) -> dict[str, np.ndarray]:
    return {node_type: torch.cat(weights).float().cpu().numpy() for node_type, weights in parts.items()}


def _table(
    rows: np.ndarray, node_type: str, keys: pl.Series | None, weights: np.ndarray | None
) -> pl.DataFrame:
    return (
        pl.DataFrame({"row": rows})
        .with_columns(type=pl.lit(node_type), key=keys, attention=weights)
        .cast(_WEIGHTS)
    )
