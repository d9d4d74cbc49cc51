"""Near copies: the same words, but for punctuation, emoji, links, a lead-in or a few words at the ends.

Each text gets a key, and one for each way of trimming it. Texts are near copies if the key of one is among
the keys of the other, so that finding them is a join. Checkpoints hold these keys, so they must not change.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fakehin.text import terms
from fakehin.text.posts import LINK, TAG
from fakehin.text.tokens import UNSPACED

MOST_ADDED_WORDS = 3
NO_KEY = 0
"""The key of a text with no words, and of a trim that would remove a third of a text's words."""

_TRIMS = np.array(
    [(left, added - left) for added in range(1, MOST_ADDED_WORDS + 1) for left in range(added + 1)]
)
_LEAD_INS = (
    "says that|says|claims that|reportedly|breaking news|breaking|just in|urgent|fwd|dicen? que|urgente|"
    "última hora|último momento|eilmeldung|flash info|son dakika|срочно|عاجل"
)
_HEADINGS = "update|alert[ae]?|exclusive|watch|viral|video|report|claim|fact check|fw|forwarded|atención"
_UNSPACED_LEAD_INS = "突发|突發|快讯|快訊|网传|網傳|速報|拡散希望|ด่วน"
_LEAD_IN = (
    rf"^(?:\W*(?:rt\s+@\w+|(?:{_LEAD_INS})(?:\W|$)|(?:{_HEADINGS})\s*[:!|\]\p{{Pd}}]|{_UNSPACED_LEAD_INS}))+"
)
_SIGN_OFF = rf"(?:\bvia\s+@\w+|[.!?\"\u201d](?:\W*{TAG})+)\W*$"
_DECIMAL_POINT = r"(\d)[.,](\d\d?(?:\D|$))"
_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64


@dataclass(frozen=True, eq=False)
class CopyKeys:
    """`whole` is [texts], and `trimmed` is [texts, trims]."""

    whole: np.ndarray
    trimmed: np.ndarray

    @classmethod
    def of(cls, texts: pl.Series) -> "CopyKeys":
        keys = np.concatenate(terms.in_threads(lambda part: _keys(_bare(part)), terms.chunks(texts)))
        return cls(keys[:, 0], keys[:, 1:])

    def among(self, others: "CopyKeys") -> np.ndarray:
        """Whether each text is a near copy of one of `others`."""
        longer = _is_in(self.trimmed.ravel(), others.whole).reshape(self.trimmed.shape).any(axis=1)
        return longer | _is_in(self.whole, np.append(others.whole, others.trimmed))


def near_copies(texts: pl.Series) -> np.ndarray:
    """A number for each text, shared by near copies. A text with no words is like no other.

    Templates invite chains, in which each text is a little longer or shorter than the last. So in a group
    with too many wordings, fewer added words are allowed, until it falls apart.
    """
    keys = CopyKeys.of(texts)
    distinct, first, wording = np.unique(keys.whole, return_index=True, return_inverse=True)
    trims = pl.DataFrame({"key": keys.trimmed[first].ravel()}).with_row_index("trim")
    found = trims.filter(pl.col("key") != NO_KEY).join(
        pl.DataFrame({"key": distinct}).with_row_index(), "key"
    )
    longer, trim = np.divmod(found["trim"].to_numpy(), len(_TRIMS))
    shorter, added = found["index"].to_numpy(), _TRIMS.sum(axis=1)[trim]
    most_wordings = np.clip(len(distinct) // 20, 10, 100)
    kept = np.ones(len(found), dtype=bool)
    for too_many_words in range(MOST_ADDED_WORDS, 0, -1):
        groups = connected(longer[kept], shorter[kept], len(distinct))
        kept &= (np.bincount(groups)[groups[longer]] <= most_wordings) | (added < too_many_words)
    groups = connected(longer[kept], shorter[kept], len(distinct))[wording]
    return np.where(keys.whole == NO_KEY, len(distinct) + np.arange(len(texts)), groups)


def connected(ends: np.ndarray, other_ends: np.ndarray, size: int) -> np.ndarray:
    """Number the sets that these edges connect, among `size` nodes."""
    from scipy.sparse import coo_array, csgraph

    edges = coo_array((np.ones(len(ends), dtype=bool), (ends, other_ends)), shape=(size, size))
    return csgraph.connected_components(edges, directed=False)[1].astype(np.int64)


def _bare(folded: pl.Series) -> pl.Series:
    """Letters and digits only, with spaces between words, and between the characters of unspaced scripts."""
    for sign, pattern in ((r"/|www\.", LINK), ("[#@]", _SIGN_OFF)):
        marked = folded.str.contains(sign).arg_true()
        folded = folded.clone().scatter(marked, folded.gather(marked).str.replace_all(pattern, " "))
    claims = folded.str.replace(_LEAD_IN, "").str.replace_all(_DECIMAL_POINT, "${1}point${2}")
    words = claims.str.replace_all("['\u2019]", "").str.replace_all(r"[^\p{L}\p{M}\p{N} ]+", " ")
    return words.str.replace_all(UNSPACED, " ${0}")


def _keys(bare: pl.Series) -> np.ndarray:
    """[texts, 1 + trims]: polynomial hashes of the bytes between two word boundaries, less the spaces."""
    written = np.frombuffer((bare + " ").str.join("").item().encode(), np.uint8)
    is_letter = written != ord(" ")
    letters = written[is_letter]
    edges = np.flatnonzero(np.diff(is_letter, prepend=False))
    starts, ends = edges[::2], edges[1::2]
    letters_before = np.concatenate([[0], np.cumsum(ends - starts)])
    last = np.searchsorted(starts, np.cumsum(bare.str.len_bytes().to_numpy().astype(np.int64) + 1))
    first = np.concatenate([[0], last])[:-1]

    left, right = np.vstack([(0, 0), _TRIMS]).T
    valid = (last - first)[:, None] > 3 * (left + right)
    start, end = (
        letters_before[(first[:, None] + left) * valid],
        letters_before[(last[:, None] - right) * valid],
    )
    powers = np.full(len(letters) + 1, _BASE, np.uint64).cumprod()
    sums = np.zeros_like(powers)
    np.cumsum(letters * powers[:-1], out=sums[1:])
    # Multiplying by base ** -start makes a hash the same wherever its text stands.
    return (
        (sums[end] - sums[start]) * powers[len(letters) - start] * np.uint64(pow(_BASE, -len(powers), 2**64))
    )


def _is_in(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    return pl.Series(keys).is_in(pl.Series(others).implode()).to_numpy() & (keys != NO_KEY)
