"""The training claims that are most like a new one, by the cosine of their TF-IDF."""

from dataclasses import dataclass

import polars as pl
import torch

from fakehin.featurizers.tfidf import Tfidf
from fakehin.graph.sparse import SparseMatrix
from fakehin.inference.archive import OPENING_CHARACTERS, Archive

CLAIMS_AT_ONCE = 128


@dataclass(frozen=True)
class PastClaim:
    """A training claim with its verdict. `by` names its nodes of the first type, such as its creator."""

    id: str
    text: str
    label: str
    date: str | None
    by: str | None
    similarity: float


class NearestClaims:
    def __init__(self, archive: Archive) -> None:
        self._cases = archive.cases.cast({"date": pl.String})
        self._tfidf = Tfidf(Tfidf.Options(max_terms=None, sublinear=True))
        self._tfidf.tokenizer = archive.tokenizer
        texts = self._cases["text"].to_list() or [""]
        self._tfidf.fit(texts)
        self._by_word = self._tfidf.transform(texts).tocsc()

    def nearest(self, texts: pl.Series, count: int) -> list[list[PastClaim]]:
        """For each text, up to `count` that share a word with it, the most alike first."""
        found: list[list[PastClaim]] = [[] for _ in texts]
        claims = self._tfidf.transform(texts.str.head(OPENING_CHARACTERS).to_list())
        for start in range(0, len(texts), CLAIMS_AT_ONCE):
            part = claims[start : start + CLAIMS_AT_ONCE]
            if not len(words := part.sum(axis=0).nonzero()[0]):
                continue
            cosines = SparseMatrix(self._by_word[:, words].tocsr()) @ torch.tensor(part[:, words].T.toarray())
            for _ in range(min(count, len(cosines))):  # far quicker than `topk` along this axis
                best, cases = cosines.max(dim=0)
                cosines.scatter_(0, cases[None], 0)
                rows = self._cases[cases.numpy()].with_columns(similarity=best.double().clamp(max=1).numpy())
                for row, case in enumerate(rows.iter_rows(named=True), start):
                    found[row] += [PastClaim(**case)] if case["similarity"] else []
        return found
