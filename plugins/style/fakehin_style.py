"""How a text is written, not what it says: `fakehin fit --featurizer tfidf --featurizer style`."""

import math
import re
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fakehin import plugins

_WORD = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)?")
_SENTENCE_END = re.compile(r"[.!?]+(?=\s+\S)")
_VOWELS = re.compile("[aeiouyáéíóúü]+")
_SILENT_E = re.compile("[^aeiouyl]e$")
_MARKS = {"exclamations": "!", "questions": "?", "commas": ",", "quotes": '"\u201c\u201d', "amounts": "%$€£"}
_WORD_LISTS = {
    "first_person": {"i", "me", "my", "we", "us", "our"},
    "second_person": {"you", "your"},
    "negations": {"no", "not", "never", "nobody", "nothing", "none"},
    "absolutes": {"all", "always", "every", "everyone", "ever", "entire", "totally", "only"},
    "hedges": {"about", "almost", "nearly", "roughly", "may", "might", "could", "perhaps", "likely"},
}


class Style(plugins.Featurizer):
    """Writing style and readability: length, reading ease, capitals, punctuation and hedging.

    Each measure is standardised by the training texts. The word lists and the syllable count are for English.
    """

    api_version = 1
    kind = "dense"

    class Options(plugins.Options):
        clip: float = Field(3.0, gt=0)
        """The most standard deviations that a measure may lie from its mean."""

    def fit(self, texts: Sequence[str]) -> None:
        table = _table(texts or [""])
        spread = table.std(axis=0)
        # A measure that never varied in training says nothing, whatever it is in a new text.
        self.load_state({"mean": table.mean(axis=0), "spread": np.where(spread > 1e-9, spread, np.inf)})

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        scores = ((_table(texts) - self.mean) / self.spread).clip(-self.options.clip, self.options.clip)
        return scores / math.sqrt(self.dim)  # about as long as a TF-IDF row, so neither drowns the other

    def state(self) -> plugins.State:
        return {"mean": self.mean, "spread": self.spread}

    def load_state(self, state: plugins.State) -> None:
        self.mean, self.spread = state["mean"], state["spread"]
        self.dim = len(self.mean)


def measure(text: str) -> dict[str, float]:
    """Counts are given per word, so that only `length` grows with the text."""
    written = _WORD.findall(text)
    words = [word.lower() for word in written]
    count = max(len(words), 1)
    sentence_length = len(words) / (len(_SENTENCE_END.findall(text)) + 1)
    return {
        "length": math.log1p(len(words)),
        "sentence_length": sentence_length,
        "word_length": sum(map(len, words)) / count,
        "flesch": 206.835 - 1.015 * sentence_length - 84.6 * sum(map(_syllables, words)) / count,
        "lix": sentence_length + 100 * sum(len(word) > 6 for word in words) / count,
        "variety": len(set(words)) / count,
        "capitalised": sum(word.istitle() for word in written) / count,
        "shouted": sum(word.isupper() and len(word) > 1 for word in written) / count,
        "numbers": len(re.findall(r"\d+(?:[.,]\d+)*", text)) / count,
        **{name: sum(map(text.count, marks)) / count for name, marks in _MARKS.items()},
        **{name: sum(word in listed for word in words) / count for name, listed in _WORD_LISTS.items()},
    }


def _syllables(word: str) -> int:
    return max(len(_VOWELS.findall(word)) - bool(_SILENT_E.search(word)), 1)


def _table(texts: Sequence[str]) -> np.ndarray:
    return np.array([list(measure(text).values()) for text in texts])
