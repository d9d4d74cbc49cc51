"""Fit the two sets of `Weights` in fakehin/text/similarity.py. No dev or test tweet is read.

    FAKEHIN_DATA=... python benchmarks/matching_weights.py

Several kinds of tip and sizes of archive count alike, so that the weights suit none in particular.
"""

import claim_sets
import numpy as np
import polars as pl
import scipy.optimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from fakehin.text.inverted_index import NO_ITEM
from fakehin.text.similarity import Weights

TOP = 5


def gather(sets, embed):
    """Each set's evidence, and which of its candidates are right."""
    found = [claims.index(embed).evidence(claims.tips) for claims in sets]
    return [(evidence, claims.right(evidence.rows)) for evidence, claims in zip(found, sets, strict=True)]


def fit_ranking(gathered):
    """A softmax over each tip's candidates."""
    parts = [(evidence.likenesses(), evidence.rows != NO_ITEM, right) for evidence, right in gathered]
    likenesses, real, right = map(np.concatenate, zip(*parts, strict=True))
    likenesses, real, right = (values[right.any(axis=1)] for values in (likenesses, real, right))

    def loss(weights):
        scores = likenesses @ weights
        return np.mean(logsumexp(scores, axis=1, b=real) - logsumexp(scores, axis=1, b=right))

    return Weights(tuple(scipy.optimize.minimize(loss, np.zeros(likenesses.shape[-1])).x.round(1).tolist()))


def table(ranking, evidence, chosen):
    grounds = ranking.grounds(evidence, ranking.scores(evidence))
    return pl.DataFrame({name: values[chosen].astype(float) for name, values in grounds.items()})


def examples(ranking, gathered):
    """The grounds of each tip's first few candidates, whether they are right, and the weight of each."""
    grounds, same = [], []
    for evidence, right in gathered:
        scores = ranking.scores(evidence)
        shown = (np.argsort(np.argsort(-scores)) < TOP) & (evidence.rows != NO_ITEM)
        grounds.append(table(ranking, evidence, shown))
        same.append(right[shown])
    tips = sum(len(right) for _, right in gathered)
    return pl.concat(grounds), np.concatenate(same), np.full(sum(map(len, same)), 1 / tips)


def fit(embed):
    rng = np.random.default_rng(0)
    sets = [
        claim_sets.checkthat("train"),
        claim_sets.checkthat("train", titles=False),
        claim_sets.titles(0, 800),
    ]
    sets += [] if embed else [claim_sets.spanish("train")]  # the default encoder reads English
    ranking = fit_ranking(gather(sets, embed))

    kinds = [
        gather([part for one in kind for part in (one, *one.without_answers())], embed)
        for kind in (*([one] for one in sets), [claim_sets.rewordings(0)], claim_sets.articles())
    ]
    sizes = ((2, 10), (8, 10), (40, 5), (400, 2))
    kinds.append(gather([part for one in sets for size in sizes for part in one.small(*size, rng)], embed))
    kinds.append(gather([one.fragments(200, rng) for one in sets[1:]], embed))
    parts = [examples(ranking, kind) for kind in kinds]

    desk, pairs = claim_sets.politifact()
    [(evidence, labelled)] = gather([desk], embed)
    same = pairs["same"].to_numpy()[labelled.any(axis=1)] == 1
    parts.append((table(ranking, evidence, labelled), same, np.full(len(same), 1 / len(same))))

    tables, same, weights = zip(*parts, strict=True)
    odds = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cg")
    odds.fit(pl.concat(tables), np.concatenate(same), np.concatenate(weights))
    return Weights(
        ranking.likenesses, dict(zip(tables[0].columns, odds.coef_[0].round(2).tolist(), strict=True))
    )


if __name__ == "__main__":
    print(f"BY_WORDS = {fit(None)}")
    print(f"BY_MEANING = {fit(claim_sets.encoder())}")
