"""A News-HIN as PyTorch Geometric's `HeteroData`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from fakehin.data.records import ARTICLE
from fakehin.errors import UserError, require
from fakehin.graph.batch import Batch, Features
from fakehin.graph.hin import LabelledGraph, NewsHIN
from fakehin.graph.sparse import SparseMatrix

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


def to_hetero_data(graph: NewsHIN | LabelledGraph | Batch, features: bool = True) -> "HeteroData":
    """Each node type has `num_nodes` and `known`, and its edges are `(type, "to", "article")`.

    With `features`, `x` is a type's features side by side, dense, and `tokens` is its token ids.
    A labelled graph's articles have their classes as `y`. Links between nodes keep their relation as their
    type. Edges have `edge_weight`, `edge_attr` and `time` where `Edges` has weights, attributes and times.

    No edge leaves an article, so none affects another. PyG's `ToUndirected` adds the reverse edges.
    """
    if isinstance(graph, LabelledGraph):
        labelled = to_hetero_data(graph.graph, features)
        labelled[ARTICLE].y = graph.targets.classes
        return labelled
    batch = graph if isinstance(graph, Batch) else graph.batch()
    data = require("torch_geometric.data", "pyg").HeteroData()
    for node_type, known in batch.known.items():
        data[node_type].update({"num_nodes": len(known), "known": known})
        if features:
            data[node_type].update(_attributes(node_type, batch.features[node_type]))
    into_articles = {(node_type, "to", ARTICLE): edges for node_type, edges in batch.edges.items()}
    for relation, edges in {**into_articles, **batch.node_edges}.items():
        data[relation].edge_index = torch.stack([edges.nodes, edges.articles])
        values = {"edge_weight": edges.weights, "edge_attr": edges.attributes, "time": edges.times}
        data[relation].update({name: tensor for name, tensor in values.items() if tensor is not None})
    return data


def _attributes(node_type: str, features: Sequence[Features]) -> dict[str, Tensor]:
    tensors = [item.to_dense() if isinstance(item, SparseMatrix) else item for item in features]
    numbers = [tensor for tensor in tensors if tensor.is_floating_point()]
    tokens = [tensor for tensor in tensors if not tensor.is_floating_point()]
    if len(tokens) > 1:
        raise UserError(
            f"HeteroData holds one set of token ids for {node_type}. Give it only one such featurizer."
        )
    return ({"x": torch.cat(numbers, dim=1)} if numbers else {}) | ({"tokens": tokens[0]} if tokens else {})
