"""What an explanation holds, and its reason in one line.

An `effect` is the score with a thing less the score without it, so a positive one raises the score.
"""

from dataclasses import dataclass

from fakehin.data.records import ARTICLE
from fakehin.errors import listing
from fakehin.explanation.flags import UNFAMILIAR
from fakehin.explanation.precedents import Precedent

SMALLEST_EFFECT = 0.05
"""In log-odds, since little can move a probability that is near 0 or 1."""
UNSURE = "unsure"


@dataclass(frozen=True)
class Word:
    word: str
    effect: float


@dataclass(frozen=True)
class TrackRecord:
    """A node's training articles. `fake` is None if no label is known to mean fake."""

    articles: int
    fake: int | None
    labels: dict[str, int]

    def __str__(self) -> str:
        if self.fake is not None:
            return f"{self.fake:,} of {self.articles:,} fake"
        label, count = max(self.labels.items(), key=lambda item: item[1])
        return f"{count:,} of {self.articles:,} {label}"


@dataclass(frozen=True)
class Neighbour:
    """`record` is None for a node that training never saw, or of a type that the data itself lacks."""

    name: str
    effect: float
    attention: float | None
    record: TrackRecord | None


@dataclass(frozen=True)
class NodeType:
    """All an article's `count` nodes of one type, and the chief of them. `ARTICLE` stands for its text."""

    type: str
    effect: float
    attention: float | None
    count: int
    neighbours: list[Neighbour]


@dataclass(frozen=True)
class Explanation:
    """`score` is the probability of `score_of`: fake or, if no label means fake, the likeliest class."""

    id: str
    text: str
    predicted: str
    probabilities: dict[str, float]
    score_of: str
    score: float
    reason: str
    flags: list[str]
    node_types: list[NodeType]
    words: list[Word]
    similar: list[Precedent]

    @property
    def unfamiliar(self) -> bool:
        return UNFAMILIAR in self.flags


def reason(node_types: list[NodeType], words: list[Word], flags: list[str], score: float, high: bool) -> str:
    """The two things that did most to make the score `high`, or low."""
    if UNFAMILIAR in flags:
        return "The text is like no past claim, so the score says nothing about it."
    sign, smallest = 1 if high else -1, SMALLEST_EFFECT * score * (1 - score)
    telling = [word for word in words if sign * word.effect > smallest][:2]
    causes = [(sign * kind.effect, _nodes(kind, sign)) for kind in node_types if kind.type != ARTICLE]
    of_text = [sign * kind.effect for kind in node_types if kind.type == ARTICLE]
    of_text += [sign * word.effect for word in telling]
    quoted = f" ({listing(repr(word.word) for word in telling)})" if telling else ""
    chief = sorted([*causes, (max(of_text), f"the wording{quoted}")], reverse=True)[:2]
    named = [cause for effect, cause in chief if effect > smallest]
    if not named:
        return "No one word or node accounts for the score."
    return f"{'Raised' if high else 'Lowered'} by {' and '.join(named)}."


def _nodes(kind: NodeType, sign: int) -> str:
    chief = max(kind.neighbours, key=lambda neighbour: sign * neighbour.effect)
    if kind.count > 1 and abs(chief.effect) < abs(kind.effect) / 4:
        return f"its {kind.count:,} {kind.type} links"
    return f"{kind.type} {chief.name} ({chief.record})" if chief.record else f"{kind.type} {chief.name!r}"
