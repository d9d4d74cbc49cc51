"""Any Hugging Face encoder as a featurizer: frozen, or fine-tuned with the model that it feeds."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from fakehin.config.layers import Settings
from fakehin.featurizers.base import Featurizer, Projection
from fakehin.featurizers.encoder import cleaning, frozen, loading
from fakehin.featurizers.encoder.network import Encoder
from fakehin.featurizers.encoder.recipe import LongTexts, Pooling, Recipe
from fakehin.featurizers.encoder.source import EncoderSource
from fakehin.featurizers.encoder.windows import Windows
from fakehin.plugins import base


class UnitLength(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


class Transformer(Featurizer):
    """A pretrained encoder from Hugging Face, frozen or fine-tuned: all-MiniLM-L6-v2 unless you name one."""

    class Options(base.Options):
        encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
        """A name on the Hugging Face Hub, or a folder."""
        revision: str | None = None
        """A branch, tag or commit on the Hub."""
        fine_tune: bool = False
        lr: float | None = Field(2e-5, gt=0)
        """The encoder's own rate when it is fine-tuned. With none, it takes `train.lr`."""
        pooling: Pooling | None = None
        """By default what the encoder was published with, else the mean."""
        layers: int | None = Field(None, ge=1)
        """Run only the first so many layers."""
        scale: Literal["unit", "standard", "none"] = "unit"
        """`standard` centres and scales each feature by the training texts, to a mean squared length of 1."""
        prefix: str | None = None
        """Put before each text. By default what the encoder was trained to expect."""
        max_length: int | None = Field(None, ge=8)
        """Tokens read at a time. By default what the encoder was published with, up to 512."""
        long_texts: LongTexts = "head"
        max_chunks: int = Field(8, ge=1)
        lowercase: bool = False
        strip_punctuation: bool = False
        strip_digits: bool = False
        stop_words: str | None = None
        """The language whose stop words are removed, such as `spanish` or `english`."""
        cache: bool = True
        """Keep a frozen encoder's vectors on disk."""

        @model_validator(mode="after")
        def _scalable(self) -> Self:
            if self.fine_tune and self.scale == "standard":
                raise ValueError("a fine-tuned encoder's vectors keep moving, so its scale is unit or none.")
            return self

    def __init__(self, options: Any = None) -> None:
        super().__init__(options)
        self.kind = "tokens" if self.options.fine_tune else "dense"
        self._arrays: dict[str, np.ndarray] = {}  # fine-tuned: the encoder's files. Frozen: statistics.
        self._pretrained = True

    def fit(self, texts: Sequence[str]) -> None:
        options = self.options
        self._stop_words = cleaning.stop_words_of(options.stop_words) if options.stop_words else []
        self.source = EncoderSource.find(options.encoder, options.revision)
        self.recipe = Recipe.of(options, self.source.folder())
        if options.fine_tune:
            self._arrays, self._pretrained = dict(loading.pack(self.source.folder())), True
            self.dim = len(self._windows.tokenizer)
        elif options.scale == "standard":
            vectors = self._embed(texts or [""])
            spread = vectors.std(axis=0, dtype=np.float64)
            self.dim = len(spread)
            spread = np.where(spread > 1e-4, spread * self.dim**0.5, np.inf)  # the rest is rounding
            self._arrays = {"mean": vectors.mean(axis=0, dtype=np.float64), "spread": spread}
        else:
            self.dim = self._embed([""]).shape[1]

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        if self.options.fine_tune:
            return self._windows(cleaning.clean(texts, self.options, self._stop_words))
        vectors = self._embed(texts) if texts else np.empty((0, self.dim), np.float32)
        if self.options.scale == "standard":
            return ((vectors - self._arrays["mean"]) / self._arrays["spread"]).astype(np.float32)
        return UnitLength()(torch.from_numpy(vectors)).numpy() if self.options.scale == "unit" else vectors

    def projection(self, width: int) -> nn.Module:
        if not self.options.fine_tune:
            return super().projection(width)
        encoder = self.encoder(self.recipe.pooling)
        scale = UnitLength() if self.options.scale == "unit" else nn.Identity()
        return nn.Sequential(encoder, scale, Projection(encoder.dim, width))

    def encoder(self, pooling: Pooling) -> Encoder:
        """A new encoder to fine-tune. After `load_state` it is blank, for the model's state to fill."""
        if self._pretrained:
            network = loading.load_network(self.source.folder(), self.recipe.layers)
        else:
            with loading.unpacked(self._arrays) as folder:
                network = loading.load_network(folder, self.recipe.layers, pretrained=False)
        if pooling != "pooler" and hasattr(network, "pooler"):
            network.pooler = nn.Identity()  # DDP refuses weights that get no gradient
        encoder = Encoder(network, pooling, self.recipe.max_length).train()
        encoder.learning_rate = self.options.lr
        return encoder

    def train_defaults(self) -> Settings:
        return {"batch_size": 16, "max_epochs": 10, "patience": 3} if self.options.fine_tune else {}

    def state(self) -> base.State:
        about = {"source": asdict(self.source), "recipe": asdict(self.recipe), "stop_words": self._stop_words}
        return about | {"dim": self.dim} | self._arrays

    def load_state(self, state: base.State) -> None:
        self.source, self.recipe = EncoderSource(**state["source"]), Recipe(**state["recipe"])
        self._stop_words, self.dim, self._pretrained = state["stop_words"], state["dim"], False
        self._arrays = {key: value for key, value in state.items() if isinstance(value, np.ndarray)}

    def __getstate__(self) -> dict[str, Any]:
        # Some tokenizers are pickled as the path of their files, which are gone by then.
        return {name: value for name, value in vars(self).items() if name != "_windows"}

    @cached_property
    def _windows(self) -> Windows:
        with loading.unpacked(self._arrays) as folder:
            return Windows(loading.load_tokenizer(folder), self.recipe)

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        cleaned = cleaning.clean(texts, self.options, self._stop_words)
        return frozen.embed(cleaned, self.source, self.recipe, self.device, self.options.cache)


class Albert(Transformer):
    """ALBERT base v2, the encoder of the YETI paper. It was pretrained on English."""

    class Options(Transformer.Options):
        encoder: str = "albert/albert-base-v2"


class Multilingual(Transformer):
    """A sentence encoder for some fifty languages (paraphrase-multilingual-MiniLM-L12-v2)."""

    class Options(Transformer.Options):
        encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
