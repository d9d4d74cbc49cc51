"""Links articles that mention the same names: `fakehin fit --set nodes.entities=entities`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pydantic import Field

from fakehin import plugins

_TOKEN = re.compile(r"(?:[A-Z]\.)+|\w+(?:[-'\u2019&]\w+)*|\S")
_POSSESSIVE = re.compile("['\u2019]s$")
_OPENERS = set('.!?:"\u201c¿¡')
_JOINERS = {"of", "for", "de", "del", "van", "von", "bin", "&"}
_TITLES = {"president", "senator", "sen", "governor", "gov", "rep", "mayor", "mr", "mrs", "ms", "dr", "no"}
_PRONOUN = re.compile("I['\u2019]?(m|ve|d|ll)?")


class Entities(plugins.NodeType):
    """The people, organisations and other proper names that an article mentions.

    A name is a run of capitalised words, so this suits English and Spanish, and not German or titles in
    capitals. It needs no language model, and does not tell a person from a place.
    """

    api_version = 1
    featurizer = "identity"

    class Options(plugins.Options):
        min_articles: int = Field(2, ge=1)
        """Keep the names that this many training articles mention."""
        surnames: bool = True
        """Read a lone surname as the full name that it usually ends."""

    def fit(self, records: plugins.Records) -> None:
        texts = [record.text for record in records]
        # Any word has a capital at the start of a sentence. Its spelling elsewhere shows if it is a name.
        inner = Counter(word for text in texts for word, opens in _words(text) if not opens)
        self.proper = {word for word, count in inner.items() if count > inner[word.lower()]}
        mentions = Counter(name for text in texts for name in set(self._names(text)))
        common = {name: count for name, count in mentions.items() if count >= self.options.min_articles}
        self.nodes_by_name = {name: name for name in common}
        if self.options.surnames:
            self.nodes_by_name |= _full_names(common)

    def nodes(self, record: plugins.Record) -> list[str]:
        return [self.nodes_by_name[name] for name in self._names(record.text) if name in self.nodes_by_name]

    def state(self) -> plugins.State:
        return {"proper": sorted(self.proper), "nodes_by_name": self.nodes_by_name}

    def load_state(self, state: plugins.State) -> None:
        self.proper, self.nodes_by_name = set(state["proper"]), state["nodes_by_name"]

    def _names(self, text: str) -> Iterator[str]:
        run: list[str] = []
        for word, opens in [*_words(text), (".", False)]:
            capital = word[0].isupper() and word.lower() not in _TITLES and not _PRONOUN.fullmatch(word)
            if (capital and (not opens or word in self.proper)) or (run and word in _JOINERS):
                run.append(word)
                continue
            while run and run[-1] in _JOINERS:
                run.pop()
            if run:
                yield " ".join(run)
            run = []


def _full_names(mentions: dict[str, int]) -> dict[str, str]:
    """Each surname that nearly always means one person."""
    by_surname: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in mentions.items():
        if len(words := name.split()) == 2:
            by_surname[words[1]][name] = count
    found = {}
    for surname, names in by_surname.items():
        [(name, count)] = names.most_common(1)
        # A word that mostly stands alone is a name of its own: Florida is not short for South Florida.
        if count >= 0.8 * names.total() and count >= mentions.get(surname, 0) / 3:
            found[surname] = name
    return found


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Each word or mark, and whether it opens a sentence."""
    before, opens = "", True
    for token in _TOKEN.findall(text):
        word = _POSSESSIVE.sub("", token)
        yield word, opens
        if word != token:
            yield "'s", False
        opens = token in _OPENERS and before.lower() not in _TITLES
        before = token
