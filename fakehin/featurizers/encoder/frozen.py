"""Embedding with an encoder that does not learn."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from fakehin import console
from fakehin.featurizers.encoder import loading
from fakehin.featurizers.encoder.cache import VectorCache
from fakehin.featurizers.encoder.network import Encoder, by_length
from fakehin.featurizers.encoder.recipe import Recipe
from fakehin.featurizers.encoder.source import EncoderSource
from fakehin.featurizers.encoder.windows import Windows
from fakehin.graph.hin import PADDING

TEXTS_AT_ONCE = 16_384


def embed(
    texts: Sequence[str], source: EncoderSource, recipe: Recipe, device: torch.device, cached: bool = True
) -> np.ndarray:
    """[texts, dim]. The encoder reads each distinct text once, and is not even loaded if all are cached."""
    settings = {name: value for name, value in asdict(recipe).items() if value is not None}
    cache = VectorCache({"revision": source.revision, **settings}, cached)
    distinct = list(dict.fromkeys(texts))
    vectors = cache.get(distinct)
    if new := [text for text in distinct if text not in vectors]:
        try:
            for batch in _encode(new, source, recipe, device):
                vectors |= batch
                cache.put(batch)
        finally:
            cache.flush()
    return np.stack([vectors[text] for text in texts])


def _encode(
    texts: list[str], source: EncoderSource, recipe: Recipe, device: torch.device
) -> Iterator[dict[str, np.ndarray]]:
    with console.progress(f"Embedding with {source.name}", len(texts)) as update:
        tokenizer, network = _load(source, recipe.layers)
        windows = Windows(tokenizer, recipe)
        encoder = Encoder(network, recipe.pooling, recipe.max_length).to(device).eval()
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = texts[start : start + TEXTS_AT_ONCE]
            tokens = torch.from_numpy(windows(part))
            lengths = (tokens != PADDING).sum(1)
            for rows, longest in by_length(lengths, device):
                with torch.inference_mode():
                    vectors = encoder(tokens[rows, :longest].to(device, torch.int64)).cpu().numpy()
                yield dict(zip((part[row] for row in rows.tolist()), vectors, strict=True))
                update(advance=len(part) * float(lengths[rows].sum() / lengths.sum().clamp(min=1)))


@lru_cache(maxsize=2)
def _load(source: EncoderSource, layers: int | None) -> tuple[Any, Any]:
    """Node types, folds and an ensemble's members all share one copy."""
    folder = source.folder()
    network = loading.load_network(folder, layers)
    return loading.load_tokenizer(folder), network
