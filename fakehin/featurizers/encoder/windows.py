"""Texts as token ids, cut to windows that an encoder can read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fakehin.errors import UserError
from fakehin.featurizers.encoder.recipe import Recipe
from fakehin.graph.hin import PADDING

TEXTS_AT_ONCE = 1024


class Windows:
    """A text's windows lie end to end in a row, each with its special tokens. All but the last are full."""

    def __init__(self, tokenizer: Any, recipe: Recipe) -> None:
        self.tokenizer, self.recipe = tokenizer, recipe
        probe = tokenizer("a", return_special_tokens_mask=True)
        content = np.flatnonzero(np.equal(probe["special_tokens_mask"], 0))
        self._opening, self._closing = probe["input_ids"][: content[0]], probe["input_ids"][content[-1] + 1 :]
        self._prefix_length = len(self._tokenize([recipe.prefix.strip()])[0])
        self._room = recipe.max_length - len(self._opening) - self._prefix_length - len(self._closing)
        if self._room < 1:
            raise UserError(f"A max_length of {recipe.max_length} leaves no room after the prefix. Raise it.")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, tokens], padded with -1."""
        rows = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            prefixed = [self.recipe.prefix + text for text in texts[start : start + TEXTS_AT_ONCE]]
            rows += [np.array(self._cut(tokens), np.int32) for tokens in self._tokenize(prefixed)]
        table = np.full((len(rows), max([1, *map(len, rows)])), PADDING, np.int32)
        for row, tokens in zip(table, rows, strict=True):
            row[: len(tokens)] = tokens
        return table

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        # An article that says "[SEP]" is only saying it.
        plain = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
        return self.tokenizer(texts, verbose=False, **plain)["input_ids"]

    def _cut(self, tokens: list[int]) -> list[int]:
        opening, body = self._opening + tokens[: self._prefix_length], tokens[self._prefix_length :]
        room = self._room
        if self.recipe.long_texts == "head_tail" and len(body) > room:
            body = body[: room - room // 2] + body[len(body) - room // 2 :]
        row = []
        for start in range(0, len(body) or 1, room)[: self.recipe.max_chunks]:
            row += opening + body[start : start + room] + self._closing
        return row
