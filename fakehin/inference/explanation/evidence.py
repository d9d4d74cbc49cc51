"""What an explanation holds, and its reason in one line.

An `effect` is the score with a thing less the score without it, so a positive one raises the score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fakehin.data.records import ARTICLE
from fakehin.errors import listing
from fakehin.inference.explanation.flags import UNFAMILIAR
from fakehin.inference.matcher import PastClaim

SMALLEST_EFFECT = 0.05
"""In log-odds, since little can move a probability that is near 0 or 1."""
UNSURE = "unsure"


@dataclass(frozen=True)
class Word:
    word: str
    effect: float


@dataclass(frozen=True)
class Attribute:
    """One of the article's own numbers, or one of its vectors, which has no `value` to show."""

    name: str
    value: float | None
    effect: float

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        return f"{self.name} ({self.value:,.10g})"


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
    """What moved one claim's score, its nodes' records and similar past verdicts.

    Its fields are the keys of `fakehin explain --json`. `score` is the probability of `score_of`, which is
    fake or, if no label means fake, the likeliest class.
    """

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
    match: PastClaim | None
    """The first of `similar`, if that is probably the same claim."""
    similar: list[PastClaim]
    attributes: list[Attribute] = field(default_factory=list)

    @property
    def unfamiliar(self) -> bool:
        return UNFAMILIAR in self.flags


class _Cause(NamedTuple):
    size: float
    sign: int
    name: str


def reason(
    node_types: list[NodeTypeEffect],
    words: list[Word],
    flags: list[str],
    score: float,
    attributes: Sequence[Attribute] = (),
) -> str:
    """The two largest effects, and the largest that pulls the other way if those two agree."""
    smallest = SMALLEST_EFFECT * score * (1 - score)
    causes = [
        _text(kind, words, sign, smallest) if kind.type == ARTICLE else _nodes(kind, flags, sign)
        for kind in node_types
        for sign in (1, -1)
    ]
    causes += [_Cause(abs(each.effect), 1 if each.effect > 0 else -1, f"its {each}") for each in attributes]
    causes = sorted((cause for cause in causes if cause.size > smallest), reverse=True)
    caution = "The text is like no past claim. " if UNFAMILIAR in flags else ""
    if not causes:
        return f"{caution}No one word or node accounts for the score."
    sign = causes[0].sign
    along = [cause.name for cause in causes[:2] if cause.sign == sign]
    against = next((cause.name for cause in causes if cause.sign != sign), None)
    first, second = ("Raised", "lowered") if sign > 0 else ("Lowered", "raised")
    return f"{caution}{first} by {' and '.join(along)}{f', but {second} by {against}' if against else ''}."


def _text(whole: NodeTypeEffect, words: list[Word], sign: int, smallest: float) -> _Cause:
    """Words may pull one way while the text as a whole pulls the other."""
    telling = [word for word in words if sign * word.effect > smallest][:2]
    size = max([sign * whole.effect, *(sign * word.effect for word in telling)])
    quoted = listing(f"'{word.word}'" for word in telling)
    if sign * whole.effect > 0:
        return _Cause(size, sign, f"the wording ({quoted})" if telling else "the wording")
    return _Cause(size, sign, f"the word{'s' * (len(telling) > 1)} {quoted}")


def _nodes(kind: NodeTypeEffect, flags: list[str], sign: int) -> _Cause:
    """Likewise, one node may pull against the others of its type."""
    if f"unknown {kind.type}" in flags:  # a name here would read as that person's doing
        return _Cause(sign * kind.effect, sign, f"an unknown {kind.type}")
    chief = max(kind.neighbours, key=lambda neighbour: sign * neighbour.effect)
    size = max(sign * kind.effect, sign * chief.effect)
    if kind.count > 1 and sign * chief.effect < size / 4:
        return _Cause(size, sign, f"its {kind.count:,} {kind.type} links")
    return _Cause(
        size,
        sign,
        f"{kind.type} {chief.name} ({chief.record})" if chief.record else f"{kind.type} {chief.name!r}",
    )
