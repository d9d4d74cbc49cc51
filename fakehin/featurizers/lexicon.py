import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.charsets import open_text
from fakehin.errors import UserError, require
from fakehin.featurizers.base import Featurizer
from fakehin.plugins import base
from fakehin.text import terms
from fakehin.text.tokens import find

Entries = dict[str, list[int]]
"""The categories of each word, or of each stem, which ends with `*`."""


class Lexicon(Featurizer):
    """The share of a text's words in each category of a LIWC file, or of Empath's open lexicon.

    Each share is divided by its root mean square in the training texts.
    """

    kind = "sparse"

    class Options(base.Options):
        dictionary: str | None = None
        """The path of a LIWC `.dic` file. Its entries are copied into the checkpoint."""

    def fit(self, texts: Sequence[str]) -> None:
        if self.options.dictionary is None:
            self.source, (self.categories, self.entries) = "Empath, in place of LIWC", _empath()
        else:
            path = Path(self.options.dictionary).expanduser()
            self.source, (self.categories, self.entries) = path.name, read_dictionary(path)
        self.dim = len(self.categories)
        sizes = np.sqrt(self.shares(texts).power(2).sum(axis=0) / max(len(texts), 1))
        self.scales = np.divide(1, sizes, out=np.zeros(self.dim), where=sizes > 0)

    def transform(self, texts: Sequence[str]) -> scipy.sparse.csr_array:
        return self.shares(texts) @ scipy.sparse.diags_array(self.scales)

    def shares(self, texts: Sequence[str]) -> scipy.sparse.csr_array:
        chunks = terms.chunks(texts, self.tokenizer)
        return scipy.sparse.vstack([self._shares(chunk) for chunk in chunks], format="csr")

    def state(self) -> base.State:
        return {name: getattr(self, name) for name in ("source", "categories", "entries", "scales")}

    def load_state(self, state: base.State) -> None:
        self.source, self.categories = state["source"], state["categories"]
        self.entries, self.scales = state["entries"], state["scales"]
        self.dim = len(self.categories)

    def _shares(self, texts: pl.Series) -> scipy.sparse.csr_array:
        counts, words = terms.tally([find(texts.str.replace_all("\u2019", "'"), self._pattern)], len(texts))
        found = [(row, column) for row, word in enumerate(words.terms) for column in self._look_up(word)]
        places = np.array(found, dtype=np.int32).reshape(-1, 2).T
        categories = scipy.sparse.csr_array((np.ones(len(found)), places), (counts.shape[1], self.dim))
        return scipy.sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1)) @ counts @ categories

    @cached_property
    def _folded(self) -> Entries:
        words = self.tokenizer.fold(self.entries)
        return dict(zip(words, self.entries.values(), strict=True))

    @cached_property
    def _pattern(self) -> str:
        words = [entry.removesuffix("*") for entry in self._folded]
        return self.tokenizer.preferring(words, self.tokenizer.with_apostrophes)

    def _look_up(self, word: str) -> list[int]:
        """As in LIWC, a word's own entry comes before a stem's, and a longer stem before a shorter."""
        if word in self._folded:
            return self._folded[word]
        stems = (f"{word[:end]}*" for end in range(min(len(word), 50), 0, -1))
        return next((self._folded[stem] for stem in stems if stem in self._folded), [])


def read_dictionary(path: Path) -> tuple[list[str], Entries]:
    """The categories and entries of a `.dic` file. Rules that depend on nearby words are left out."""
    try:
        with open_text(path) as file:
            text = file.read()
    except OSError as error:
        raise UserError(f"Cannot read the LIWC dictionary {path}: {error.strerror}.") from None
    _, header, body = [*re.split(r"(?m)^\s*%\s*$", text, maxsplit=2), "", ""][:3]
    names = dict(re.findall(r"(?m)^\s*0*(\d+)[ \t]+(\S+)", header))
    columns = {number: column for column, number in enumerate(names)}
    entries = {}
    for line in body.strip().lower().splitlines():
        word, *numbers = re.split(r"\s*\t\s*| +(?=\d)", line.strip())
        if found := {columns[key] for number in numbers if (key := number.lstrip("0")) in columns}:
            entries[word] = sorted(found)
    if not entries:
        raise UserError(
            f"{path} is not a LIWC dictionary. One has a line with %, a number and a name for each category, "
            f"another %, and then each word with its categories' numbers."
        )
    return list(names.values()), entries


def _empath() -> tuple[list[str], Entries]:
    words_by_category = require("empath", "baselines").Empath().cats
    categories, entries = sorted(words_by_category), defaultdict(list)
    for column, category in enumerate(categories):
        for word in sorted(set(words_by_category[category])):
            entries[word].append(column)
    return categories, dict(entries)
