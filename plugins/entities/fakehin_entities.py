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
_TITLES = {"president", "senator", "sen", "governor", "gov", "rep", "mayor", "mr", "mrs", "ms", "dr", "i"}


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
        """Read a lone surname as the one full name that ends in it."""

    def fit(self, records: plugins.Records) -> None:
        texts = [record.text for record in records]
        # Any word has a capital at the start of a sentence. Its spelling elsewhere shows if it is a name.
        inner = Counter(word for text in texts for word, opens in _words(text) if not opens)
        self.proper = {word for word, count in inner.items() if count > inner[word.lower()]}
        mentions = Counter(name for text in texts for name in set(self._names(text)))
        common = [name for name, count in mentions.items() if count >= self.options.min_articles]
        self.nodes_by_name = {name: name for name in common}
        if self.options.surnames:
            self.nodes_by_name |= self._full_names(common)

    def nodes(self, record: plugins.Record) -> list[str]:
        return [self.nodes_by_name[name] for name in self._names(record.text) if name in self.nodes_by_name]

    def state(self) -> plugins.State:
        return {"proper": sorted(self.proper), "nodes_by_name": self.nodes_by_name}

    def load_state(self, state: plugins.State) -> None:
        self.proper, self.nodes_by_name = set(state["proper"]), state["nodes_by_name"]

    def _names(self, text: str) -> Iterator[str]:
        run: list[str] = []
        for word, opens in [*_words(text), (".", False)]:
            capital = word[0].isupper() and word.lower() not in _TITLES
            if (capital and (not opens or word in self.proper)) or (run and word in _JOINERS):
                run.append(word)
                continue
            while run and run[-1] in _JOINERS:
                run.pop()
            if run:
                yield " ".join(run)
            run = []

    def _full_names(self, names: list[str]) -> dict[str, str]:
        by_surname = defaultdict(list)
        for name in names:
            if len(words := name.split()) == 2 and words[1] in self.proper:
                by_surname[words[1]].append(name)
        return {surname: full[0] for surname, full in by_surname.items() if len(full) == 1}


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
