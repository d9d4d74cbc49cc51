"""TextCNN: Kim, "Convolutional Neural Networks for Sentence Classification", with embeddings from scratch.

N articles of up to L tokens, embeddings of width E, F filters of each size.
"""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from fakehin.config.options import Tune
from fakehin.data.records import ARTICLE
from fakehin.errors import UserError
from fakehin.graph.batch import Batch
from fakehin.graph.hin import PADDING
from fakehin.graph.schema import Schema
from fakehin.models.base import Model
from fakehin.plugins import base


class TextCNN(Model):
    """Convolutions over the words of the text alone, each pooled by its maximum."""

    accepts = ("tokens",)
    featurized = "articles"
    reads = ()
    defaults = {
        "featurizer": {"name": "words", "min_count": 2},
        "train": {"batch_size": 50, "lr": 1e-3, "weight_decay": 0.0, "max_epochs": 50, "patience": 3},
    }

    class Options(base.Options):
        width: Annotated[int, Field(ge=1, le=4096), Tune(32, 256, log=True)] = 64
        filters: Annotated[int, Field(ge=1, le=4096), Tune(32, 200, log=True)] = 100
        sizes: list[Annotated[int, Field(ge=1, le=64)]] = Field([3, 4, 5], min_length=1)
        """How many tokens a filter spans."""
        dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.5

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        vocabulary, *others = schema.features[ARTICLE]
        if others:
            raise UserError("The model textcnn reads one sequence of tokens. Give it one featurizer.")
        width, filters, sizes = self.options.width, self.options.filters, self.options.sizes
        self.embed = nn.Embedding(vocabulary.dim + 1, width, padding_idx=0)
        nn.init.uniform_(self.embed.weight[1:], -0.25, 0.25)
        self.convolutions = nn.ModuleList(nn.Conv1d(width, filters, size, padding=size - 1) for size in sizes)
        self.dropout = nn.Dropout(self.options.dropout)
        self.classify = nn.Linear(filters * len(sizes), schema.num_classes)

    def forward(self, batch: Batch) -> Tensor:
        tokens = batch.features[ARTICLE][0]
        assert isinstance(tokens, Tensor)
        embedded = self.embed(tokens - PADDING).transpose(1, 2)  # [N, E, L]
        lengths = (tokens != PADDING).sum(1)
        pooled = []
        for size, convolve in zip(self.options.sizes, self.convolutions, strict=True):
            with torch.backends.cudnn.flags(enabled=False):  # its TF32 would make a score depend on its batch
                found = convolve(embedded)  # [N, F, L + size - 1]
            # A window of nothing but padding is there only because another article is longer.
            beyond = torch.arange(found.shape[2], device=found.device) >= (lengths + size - 1)[:, None]
            pooled.append(found.masked_fill(beyond[:, None], 0).max(2).values)
        return self.classify(self.dropout(functional.relu(torch.cat(pooled, dim=1))))
