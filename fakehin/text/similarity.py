"""The similarity of two claims, from their stems, their character n-grams and an encoder's vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit

from fakehin.text.inverted_index import NO_ITEM
from fakehin.text.posts import wording

Embed = Callable[[Sequence[str]], np.ndarray]
"""From texts to [texts, dimensions]."""

_RIVALS, _USUAL_RIVAL = 8, 0.4
_SAMPLE = 200
_UNRELATED = (
    "The harbour bridge will close for repairs in March.",
    "A video shows a bear opening a car door.",
    "Eating garlic every day lowers blood pressure.",
    "The senator voted against the pension bill twice.",
    "Astronomers have found a second moon.",
    "This bank is giving every customer a free phone.",
    "The striker was banned for ten matches.",
    "Half of all teachers leave within five years.",
    "An old painting was sold for a record price.",
    "Wheat exports doubled after the drought ended.",
)


class Meaning:
    """An encoder's vectors, with a baseline cosine for each text.

    Some encoders give a cosine of 0.8 to any two texts, so a cosine is compared with the text's `usual` one.
    That is its median cosine with a sample of the archive and with a few unrelated claims.
    """

    def __init__(self, embed: Embed, archive: pl.Series | None = None) -> None:
        self._embed, texts = embed, pl.Series(_UNRELATED)
        self._others = self.vectors(texts if archive is None else texts.append(sample(archive, _SAMPLE)))

    def vectors(self, texts: pl.Series) -> np.ndarray:
        """[texts, dimensions], of length one."""
        vectors = np.asarray(self._embed(wording(texts).to_list()), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def usual(self, vectors: np.ndarray) -> np.ndarray:
        return np.median(vectors @ self._others.T, axis=1)


def closeness(cosines: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """An encoder's cosines, rescaled so that the `usual` cosine is 0 and identical vectors are 1."""
    return ((cosines - usual) / (1 - usual).clip(0.1)).clip(0)


def sample(texts: pl.Series, most: int) -> pl.Series:
    return texts.gather_every(len(texts) // most + 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each new claim has in common with each of its candidates. All are [claims, candidates].

    rows: the candidates' positions in the archive, or `NO_ITEM`.
    stems, grams, meaning: cosines.
    shared: the weight of the stems that both have.
    longer: the logarithm of how many times longer the candidate is, by the weight of its n-grams.
    words: how many the claim has.
    repeats: whether the candidate is the most similar one by words, or nearly repeats that one.
    """

    rows: np.ndarray
    stems: np.ndarray
    grams: np.ndarray
    meaning: np.ndarray
    shared: np.ndarray
    longer: np.ndarray
    words: np.ndarray
    repeats: np.ndarray

    def likenesses(self) -> np.ndarray:
        """[claims, candidates, 4]. The last one offsets the cosine's bias against long candidates."""
        return np.stack([np.sqrt(self.stems), np.sqrt(self.grams), self.meaning, self.longer], axis=-1)


@dataclass(frozen=True)
class Weights:
    """Two linear models. One ranks by `Evidence.likenesses`, and one gives `p_same` from `grounds`."""

    likenesses: tuple[float, ...]
    odds: dict[str, float] = field(default_factory=dict)

    def scores(self, evidence: Evidence) -> np.ndarray:
        return np.where(evidence.rows == NO_ITEM, -np.inf, evidence.likenesses() @ self.likenesses)

    def p_same(self, evidence: Evidence, scores: np.ndarray) -> np.ndarray:
        log_odds = sum(self.odds[name] * values for name, values in self.grounds(evidence, scores).items())
        return np.where(evidence.rows == NO_ITEM, 0, expit(log_odds))

    def grounds(self, evidence: Evidence, scores: np.ndarray) -> dict[str, np.ndarray]:
        """The features for `p_same`, each [claims, candidates].

        The strongest is a candidate's margin over the runners-up. A margin adapts to the archive, because a
        high similarity means little if all the claims are similar.
        """
        first = scores.argmax(axis=1, keepdims=True)
        own = np.where(evidence.rows == NO_ITEM, 0, scores)
        unrelated = self.likenesses[-1] * evidence.longer  # the score with nothing in common
        # Other checks of the same claim must not count as runners-up.
        repeats = evidence.repeats & np.take_along_axis(evidence.repeats, first, axis=1)
        rest = np.minimum(
            scores, np.where(repeats, unrelated + _USUAL_RIVAL * sum(self.likenesses[:-1]), np.inf)
        )
        np.put_along_axis(rest, first, -np.inf, axis=1)
        rivals = -np.sort(-rest, axis=1)[:, :_RIVALS]
        missing = np.isinf(rivals)
        rivals = np.where(missing, np.take_along_axis(unrelated, first, axis=1), rivals)
        return {
            "above_rivals": own - rivals.mean(axis=1, keepdims=True),
            "above_third": np.log1p((own - rivals[:, 1:2]).clip(0)),
            "below_best": (np.take_along_axis(own, first, axis=1) - own).clip(max=4),  # both may be right
            "no_rivals": np.broadcast_to(missing.mean(axis=1, keepdims=True), own.shape),
            "shared": np.log1p(evidence.shared),
            "stems": evidence.stems,
            "meaning": evidence.meaning,
            "shorter": (-evidence.longer).clip(0, 1.5),
            "longer": evidence.longer.clip(0, 1.5),
            "fragment": 1 / evidence.words.clip(1) ** 2,  # a word or two is no claim
            "article": np.log((evidence.words / 50).clip(1)),  # and a long text shares words with anything
            "intercept": np.ones(own.shape),
        }


# From benchmarks/matching_weights.py.
BY_WORDS = Weights(
    likenesses=(20.0, 16.9, 0.0, 2.1),
    odds={
        "above_rivals": 0.26,
        "above_third": 1.02,
        "below_best": -0.41,
        "no_rivals": -3.83,
        "shared": 0.85,
        "stems": 1.04,
        "meaning": 0.0,
        "shorter": 0.18,
        "longer": -0.09,
        "fragment": -10.99,
        "article": -0.77,
        "intercept": -6.69,
    },
)
BY_MEANING = Weights(
    likenesses=(5.9, 11.5, 19.0, 1.6),
    odds={
        "above_rivals": 0.3,
        "above_third": 0.56,
        "below_best": -0.52,
        "no_rivals": -3.14,
        "shared": 0.54,
        "stems": -1.94,
        "meaning": 5.11,
        "shorter": -0.15,
        "longer": -0.98,
        "fragment": -2.55,
        "article": -0.46,
        "intercept": -6.78,
    },
)
