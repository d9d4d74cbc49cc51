"""The ALBERT Classifier: Luo, "YETI at FakeDeS 2021: Fake News Detection in Spanish with ALBERT".

N articles, C classes, hidden states of width H. It reads the articles' text, and none of the graph.
"""

from typing import Any, Literal

from pydantic import Field
from torch import Tensor, nn

from fakehin.data.records import ARTICLE
from fakehin.errors import UserError
from fakehin.featurizers.transformer import Transformer
from fakehin.graph.batch import Batch
from fakehin.graph.schema import Schema
from fakehin.models.base import Model
from fakehin.plugins import base


class AlbertClassifier(Model):
    """ALBERT fine-tuned on the text alone, read from the CLS states of its last three layers (YETI)."""

    accepts = ("tokens",)
    featurized = "articles"
    reads = ()
    defaults = {
        "featurizer": "albert",
        "train": {"batch_size": 16, "lr": 1e-5, "warmup_steps": 100, "weight_decay": 0.0},
    }
    featurizer_defaults = {
        "fine_tune": True,
        "lr": None,
        "max_length": 512,
        "lowercase": True,
        "strip_punctuation": True,
        "strip_digits": True,
    }

    class Options(base.Options):
        head: Literal["last_three", "pooler", "cls", "mean"] = "last_three"
        """What the classifier reads. The paper compares `last_three`, [N, 3H], with `pooler`, [N, H]."""
        dropout: float = Field(0.1, ge=0, lt=1)

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        featurizer, *others = schema.features[ARTICLE]
        if others or not isinstance(featurizer, Transformer):
            raise UserError("The model albert takes one encoder. Name it with --set featurizer.encoder=NAME.")
        if featurizer.options.pooling not in (None, self.options.head):
            raise UserError("The model albert does its own pooling. Set model.head, not featurizer.pooling.")
        self.encoder = featurizer.encoder(self.options.head)
        self.dropout = nn.Dropout(self.options.dropout)
        self.classify = nn.Linear(self.encoder.dim, schema.num_classes)

    def forward(self, batch: Batch) -> Tensor:
        return self.classify(self.dropout(self.encoder(batch.features[ARTICLE][0])))
