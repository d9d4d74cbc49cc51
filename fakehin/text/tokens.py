"""The one tokenizer of the featurizers, the audit and the explanations.

A token is a word, an emoji or a punctuation mark. Chinese, Japanese, Thai, Khmer and their like put no
spaces between words, so there each character is a token, and pairs of characters stand in for words.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from fakehin.text.normal_forms import fold, fold_v1

_SCRIPTS = "Han Hiragana Katakana Bopomofo Yi Thai Lao Khmer Myanmar Tai_Le Tai_Tham New_Tai_Lue Javanese"
UNSPACED = r"[[{}\u30fc\uff70]&&\p{{L}}]".format("".join(rf"\p{{{script}}}" for script in _SCRIPTS.split()))
"""A letter of a script that has no spaces between words. Japanese's two long-vowel marks are of no script."""

FIRST_UNSPACED = "\u0e00"
"""Every such letter sorts after this."""

_VOWEL_BEFORE = r"[\u0e40-\u0e44\u0ec0-\u0ec4]"  # of Thai and Lao, which write some vowels as letters
_VOWEL_AFTER = r"[\u0e30\u0e32\u0e33\u0eb0\u0eb2\u0eb3]"
_STACKED = rf"[\u17d2\u1039]{UNSPACED}"  # a Khmer or Burmese consonant that is written below another
_CHARACTER = rf"{_VOWEL_BEFORE}?{UNSPACED}(?:{_STACKED}|{_VOWEL_AFTER}|[\p{{M}}\uff9e\uff9f])*"

_PICTURE = r"\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]*"
_EMOJI = rf"\p{{RI}}{{2}}|{_PICTURE}(?:\u200d{_PICTURE})*"  # a flag is two regional indicators
_SIGN = rf"{_CHARACTER}|{_EMOJI}"
_LETTER = rf"[\w--{UNSPACED}]"


class Tokens(NamedTuple):
    """The tokens of many texts, end to end, and the position of the text that each is from."""

    rows: np.ndarray
    tokens: pl.Series


@dataclass(frozen=True)
class Tokenizer:
    """How texts are folded, and a pattern for each choice among their tokens, to give to `find`."""

    fold: Callable[[Iterable[str]], pl.Series]
    with_punctuation: str
    words: str
    """No punctuation."""
    long_words: str
    """Nor words of one letter or digit."""
    lettered_words: str
    """Nor numbers."""
    with_apostrophes: str
    """As `words`, but "don't" is one."""
    pieces: str
    """All of a text, also unfolded: `words`, with 1,000.5 as one, and what lies between them."""
    word_start: str
    """Tells the words among `pieces`."""
    character: str | None
    """One token of a script without spaces."""

    def split(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's `words`, folded."""
        return self.fold(texts).str.extract_all(self.words).to_list()

    def pairs(self, texts: pl.Series) -> Tokens:
        """Each two characters that stand side by side in a script without spaces."""
        if self.character is None:
            return Tokens(np.empty(0, np.int32), texts.clear())
        rows, runs = find(texts, f"(?:{self.character})+")
        run, characters = find(runs, self.character)
        in_one_run = run[:-1] == run[1:]
        return Tokens(rows[run[1:][in_one_run]], (characters[:-1] + characters[1:]).filter(in_one_run))

    def preferring(self, words: Sequence[str], pattern: str) -> str:
        """`pattern`, but where there are no spaces it takes the longest of `words` that fits as one token."""
        if self.character is None:
            return pattern
        known = pl.Series(sorted(words, key=len, reverse=True), dtype=pl.String)
        return "|".join([*known.filter(known.str.contains(f"^{UNSPACED}")).str.escape_regex(), pattern])


def find(texts: pl.Series, pattern: str) -> Tokens:
    """Every match of `pattern`, in order. The texts have no nulls."""
    found = texts.str.extract_all(pattern)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), found.list.len().to_numpy())
    return Tokens(rows, found.explode(empty_as_null=False))


TOKENIZER = Tokenizer(
    fold,
    with_punctuation=rf"{_SIGN}|{_LETTER}+|[^\w\s]",
    words=rf"{_SIGN}|{_LETTER}+",
    long_words=rf"{_SIGN}|{_LETTER}{{2,}}",
    lettered_words=rf"{_SIGN}|[\p{{L}}\p{{M}}--{UNSPACED}]{{2,}}",
    with_apostrophes=rf"{_SIGN}|{_LETTER}+(?:'{_LETTER}+)*",
    pieces=rf"{_SIGN}|\d+(?:[.,]\d+)+|{_LETTER}+|[\W--\p{{Extended_Pictographic}}--\p{{RI}}]+|\W",
    word_start=rf"^(?:\w|{_EMOJI})",
    character=_CHARACTER,
)

_UNSPACED_V1 = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_TOKENIZER_V1 = Tokenizer(
    fold_v1,
    with_punctuation=rf"{_UNSPACED_V1}|[\w--{_UNSPACED_V1}]+|[^\w\s]",
    words=r"\w+",
    long_words=r"\w\w+",
    lettered_words=r"[\p{L}\p{M}]{2,}",
    with_apostrophes=r"\w+(?:'\w+)*",
    pieces=r"\d+(?:[.,]\d+)+|\w+|\W+",
    word_start=r"^\w",
    character=None,
)

TOKENIZERS = {1: _TOKENIZER_V1, 2: TOKENIZER}
"""By a config's `text_version`. A stored model keeps the tokens that it was trained on."""
