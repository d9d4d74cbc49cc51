"""How an encoder reads a text: the user's choices, filled in from what its makers published with it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fakehin import console
from fakehin.errors import UserError

Pooling = Literal["mean", "cls", "pooler", "last_three", "max", "last_token"]
LongTexts = Literal["head", "head_tail", "chunks"]

USUAL_LENGTH = 512
_PUBLISHED_POOLINGS: dict[str, Pooling] = {"cls": "cls", "max": "max", "lasttoken": "last_token"}


@dataclass(frozen=True)
class Recipe:
    """With the encoder's revision, this is all that decides a text's vector."""

    pooling: Pooling
    prefix: str
    max_length: int
    long_texts: LongTexts
    max_chunks: int
    layers: int | None = None

    @classmethod
    def of(cls, options: Any, folder: Path) -> "Recipe":
        return cls(
            options.pooling or _pooling(folder),
            _prefix(folder, options.encoder) if options.prefix is None else options.prefix,
            _length(folder, options.max_length),
            options.long_texts,
            options.max_chunks if options.long_texts == "chunks" else 1,
            options.layers,
        )


def _pooling(folder: Path) -> Pooling:
    """That of a sentence-transformers model, in either way of writing it. Else the mean."""
    published = _read(folder / "1_Pooling" / "config.json")
    for mode, pooling in _PUBLISHED_POOLINGS.items():
        flags = (on for key, on in published.items() if key.startswith(f"pooling_mode_{mode}"))
        if published.get("pooling_mode") == mode or any(flags):
            return pooling
    return "mean"


def _prefix(folder: Path, name: str) -> str:
    published = _read(folder / "config_sentence_transformers.json")
    prompts = {task.lower(): prompt for task, prompt in published.get("prompts", {}).items()}
    default = str(published.get("default_prompt_name")).lower()
    # E5 models publish no prompts, but were trained with this one for all but retrieval.
    otherwise = "query: " if re.search(r"\be5-(small|base|large)", name.lower()) else ""
    return prompts.get("classification") or prompts.get(default) or otherwise


def _length(folder: Path, asked: int | None) -> int:
    config = _read(folder / "config.json")
    limit = config.get("max_position_embeddings") or config.get("n_positions") or -1
    if limit < 0:  # its positions are relative
        limit = asked or USUAL_LENGTH
    elif limit % 8 == 2:  # RoBERTa and its kin count two positions that no token can take
        limit -= 2
    if asked is None:
        trained = _read(folder / "sentence_bert_config.json").get("max_seq_length")
        trained = trained or _read(folder / "tokenizer_config.json").get("model_max_length")
        return int(min(limit, trained or limit, USUAL_LENGTH))
    if asked > limit:
        console.warn(f"This encoder reads at most {limit} tokens at a time, not {asked}.")
    return min(asked, limit)


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}. Fetch or save the encoder again.") from None
