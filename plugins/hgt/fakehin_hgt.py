"""Hu, Dong, Wang and Sun, "Heterogeneous Graph Transformer" (WWW 2020): `fakehin fit --model hgt`."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.nn import HGTConv

from fakehin import plugins


class HGT(plugins.Model):
    """The Heterogeneous Graph Transformer, through PyTorch Geometric's HGTConv.

    In each layer an article attends to itself and to its nodes. No message leaves an article, so its
    prediction does not depend on the others in its batch.
    """

    api_version = 1
    defaults = {"train": {"patience": 30}}

    class Options(plugins.Options):
        width: Annotated[int, Field(ge=1), plugins.Tune(4, 32, log=True)] = 8
        """The width of one head."""
        heads: Annotated[int, Field(ge=1), plugins.Tune(1, 4)] = 2
        """How many attention heads each layer has."""
        layers: int = Field(1, ge=1)
        """How many times an article attends to its nodes."""
        dropout: Annotated[float, Field(ge=0, lt=1), plugins.Tune(0.0, 0.7)] = 0.6
        """The share of each node's state that is dropped in training."""

    def __init__(self, schema: plugins.Schema, options: Options | None = None) -> None:
        super().__init__(schema, options)
        heads, width = self.options.heads, self.options.heads * self.options.width
        # PyG makes attributes of the types' names, and a user's may be anything. So they go by number.
        self.types = {f"type{at}": name for at, name in enumerate([plugins.ARTICLE, *schema.node_types])}
        metadata = list(self.types), [(key, "to", "type0") for key in self.types]
        self.project = nn.ModuleDict(
            {key: schema.projection(name, width) for key, name in self.types.items()}
        )
        self.layers = nn.ModuleList(
            HGTConv(width, width, metadata, heads) for _ in range(self.options.layers)
        )
        self.dropout = nn.Dropout(self.options.dropout)
        self.classify = nn.Linear(width, schema.num_classes)

    def forward(self, batch: plugins.Batch) -> Tensor:
        states, edge_indices = {}, {}
        for key, name in self.types.items():
            edges = batch.loops if name == plugins.ARTICLE else batch.edges[name]
            states[key] = self.dropout(self.project[key](batch.features[name]))
            edge_indices[key, "to", "type0"] = torch.stack([edges.nodes, edges.articles])
        for layer in self.layers:
            states |= layer(states, edge_indices)
        return self.classify(states["type0"])
