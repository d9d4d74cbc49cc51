"""Which known name an unknown one may mean. Each guess is a few look-ups, however many names are known."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

MOST_NAMES = 50_000
"""Only those with the longest records are suggested."""
_MOST_WORDS, _LONGEST_WORD = 12, 30
_SHORTEST_MISSPELT = 5
"""One letter makes another name of a shorter word, as with Tim and Tom."""
_FAMOUS = 20
"""With so many articles, a name is recognised after any title, in any language, and by its last word."""
_TITLES = (
    "the mr mrs ms dr sir dame lord lady prof professor rev reverend judge justice president senator sen rep "
    "representative congressman congresswoman governor gov mayor minister secretary speaker leader chair "
    "chairman chairwoman chancellor candidate commissioner councillor councilman councilwoman delegate "
    "general gen sheriff mp elect presidente presidenta senador senadora diputado diputada gobernador "
    "gobernadora ministro ministra alcalde alcaldesa sr sra ministre depute maire mme herr frau kanzler"
)
_TITLE = frozenset(_TITLES.split())
_RELATIONS = frozenset(("of", "for", "against", "to", "with", "and", "anti", "stop", "not", "fake", "de"))
_WORD, _REMARK = re.compile(r"[^\s!-/:-@\[-`{-~\u2010-\u201f]+"), re.compile(r"\([^()]*\)\s*$")

Words = tuple[str, ...]


class _Known(NamedTuple):
    name: str
    articles: int


class KnownNames:
    """The names of one node type. `records` is an archive's table of them."""

    def __init__(self, records: pl.DataFrame) -> None:
        self._by_letters: dict[str, _Known] = {}
        self._without_initials: dict[Words, _Known] = {}
        self._spellings: dict[str, dict[str, None]] = defaultdict(dict)
        surnames: dict[str, _Known] = {}
        articles_by_surname: Counter[str] = Counter()
        best_known = records.sort(-pl.col("articles").cast(pl.Int64), "key").head(MOST_NAMES)
        for key, name, articles in best_known.select("key", "name", "articles").iter_rows():
            if words := _words(key):
                known = _Known(name, articles)
                self._by_letters.setdefault("".join(words), known)
                self._without_initials.setdefault(_less_initials(words), known)
                surnames.setdefault(words[-1], known)
                articles_by_surname[words[-1]] += articles
                for word in filter(_may_be_misspelt, words):
                    for shorter in _less_a_letter(word):
                        self._spellings[shorter][word] = None
        self._by_surname = {
            surname: known
            for surname, known in surnames.items()
            if known.articles >= max(_FAMOUS, 0.9 * articles_by_surname[surname])
        }

    def closest(self, key: str) -> str | None:
        """The known name that differs only by punctuation, a title, an initial, a plural or one slip."""
        words = _words(_REMARK.sub("", key))
        if key.count(",") == 1 and (known := self._spelt(_words(" ".join(key.split(",")[::-1])))):
            return known.name
        for start in range(len(words)):
            before, rest = words[start - 1] if start else None, words[start:]
            if before is None or before in _TITLE:
                known = self._spelt(rest) or self._respelt(rest) or self._by_surname.get(" ".join(rest))
            elif before not in _RELATIONS and len(rest) > 1:  # Friends of Ann Lee are not Ann Lee
                known = found if (found := self._spelt(rest)) and found.articles >= _FAMOUS else None
            else:
                continue
            if known:
                return known.name
        return None

    def _spelt(self, words: Words) -> _Known | None:
        """One of the two names may have middle initials. If both have, they must agree."""
        return (
            self._by_letters.get("".join(words))
            or self._by_letters.get("".join(_less_initials(words)))
            or self._without_initials.get(words)
        )

    def _respelt(self, words: Words) -> _Known | None:
        for place, word in enumerate(words):
            for spelling in self._respellings(word):
                if known := self._by_letters.get("".join((*words[:place], spelling, *words[place + 1 :]))):
                    return known
        return None

    def _respellings(self, word: str) -> Iterator[str]:
        """Words that are a slip apart are the same once each may lose a letter."""
        if len(word) > 3 and word.isalpha():
            yield word.removesuffix("s") if word.endswith("s") else word + "s"
        if _may_be_misspelt(word) and word not in self._spellings.get(word, ()):  # a known word is no slip
            for shorter in _less_a_letter(word):
                yield from (known for known in self._spellings.get(shorter, ()) if _is_slip(word, known))


def _words(key: str) -> Words:
    """No words for a sentence, or for a number, since the next number is someone else's."""
    words = tuple(_WORD.findall(key))
    return words if len(words) <= _MOST_WORDS and not "".join(words).isdigit() else ()


def _less_initials(words: Words) -> Words:
    middle = (word for word in words[1:-1] if len(word) > 1 or word.isdigit())
    return (words[0], *middle, words[-1]) if len(words) > 2 else words


def _may_be_misspelt(word: str) -> bool:
    return _SHORTEST_MISSPELT <= len(word) <= _LONGEST_WORD and word.isalpha()


def _less_a_letter(word: str) -> list[str]:
    """The word, and the word without each letter but its first, which people seldom get wrong."""
    return [word, *(word[:place] + word[place + 1 :] for place in range(1, len(word)))]


def _is_slip(word: str, known: str) -> bool:
    """A letter added, dropped or changed, or two swapped."""
    if len(word) != len(known):
        return True
    changed = sum(ours != theirs for ours, theirs in zip(word, known, strict=True))
    return changed == 1 or (changed == 2 and sorted(word) == sorted(known))
