"""What an explanation holds, and its reason in one line.

An `effect` is the score with a thing less the score without it, so a positive one raises the score.
"""

from dataclasses import dataclass

from fakehin.data.records import ARTICLE
from fakehin.errors import listing
from fakehin.inference.explanation.flags import UNFAMILIAR
from fakehin.inference.explanation.nearest import PastClaim
from fakehin.inference.explanation.small_talk import GRAMMAR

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
class NodeTypeEffect:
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
    node_types: list[NodeTypeEffect]
    words: list[Word]
    similar: list[PastClaim]

    @property
    def unfamiliar(self) -> bool:
        return UNFAMILIAR in self.flags


def reason(
    node_types: list[NodeTypeEffect], words: list[Word], flags: list[str], score: float, high: bool
) -> str:
    """The two things that did most to make the score `high`, or low."""
    if UNFAMILIAR in flags:
        return "The text is like no past claim, so the score says nothing about it."
    sign, smallest = 1 if high else -1, SMALLEST_EFFECT * score * (1 - score)
    telling = [word for word in words if sign * word.effect > smallest and word.word not in GRAMMAR][:2]
    causes = [
        _text(kind, telling, sign)
        if kind.type == ARTICLE
        else (sign * kind.effect, _nodes(kind, flags, sign))
        for kind in node_types
    ]
    named = [cause for effect, cause in sorted(causes, reverse=True)[:2] if effect > smallest]
    if not named:
        return "No one word or node accounts for the score."
    return f"{'Raised' if high else 'Lowered'} by {' and '.join(named)}."


def _text(whole: NodeTypeEffect, telling: list[Word], sign: int) -> tuple[float, str]:
    """Words may pull one way while the text as a whole pulls the other."""
    effect = max([sign * whole.effect, *(sign * word.effect for word in telling)])
    quoted = listing(repr(word.word) for word in telling)
    if sign * whole.effect > 0:
        return effect, f"the wording ({quoted})" if telling else "the wording"
    return effect, f"the word{'s' * (len(telling) > 1)} {quoted}"


def _nodes(kind: NodeTypeEffect, flags: list[str], sign: int) -> str:
    if f"unknown {kind.type}" in flags:  # a name here would read as that person's doing
        return f"an unknown {kind.type}"
    chief = max(kind.neighbours, key=lambda neighbour: sign * neighbour.effect)
    if kind.count > 1 and abs(chief.effect) < abs(kind.effect) / 4:
        return f"its {kind.count:,} {kind.type} links"
    return f"{kind.type} {chief.name} ({chief.record})" if chief.record else f"{kind.type} {chief.name!r}"
