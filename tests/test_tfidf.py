import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from fakehin.featurizers.identity import Identity
from fakehin.featurizers.tfidf import Tfidf
from fakehin.text import terms

PIECES = [
    "Tax",
    "tax",
    "año",
    "ÉL",
    "a",
    "I",
    "x_1",
    "2016",
    "don't",
    "$5,000",
    "—",
    "новости",
    "\n",
    "cuts.",
]


def random_texts(seed, count):
    rng = random.Random(seed)
    return [" ".join(rng.choices(PIECES, k=rng.randint(0, 12))) for _ in range(count)]


def fitted(texts, **options):
    featurizer = Tfidf(Tfidf.Options(**options))
    featurizer.fit(texts)
    return featurizer


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"ngrams": (1, 3), "sublinear": True}, {"ngram_range": (1, 3), "sublinear_tf": True}),
        ({"ngrams": (2, 2), "min_texts": 2}, {"ngram_range": (2, 2), "min_df": 2}),
        ({"unit": "char", "ngrams": (2, 5)}, {"analyzer": "char_wb", "ngram_range": (2, 5)}),
        ({"unit": "char", "ngrams": (4, 6)}, {"analyzer": "char_wb", "ngram_range": (4, 6)}),
    ],
)
def test_matches_scikit_learn(seed, ours, theirs, monkeypatch):
    monkeypatch.setattr(terms, "CHUNK_BYTES", 300)
    training, new = random_texts(seed, 40), [*random_texts(seed + 10, 20), "never seen", ""]
    featurizer, oracle = fitted(training, **ours), TfidfVectorizer(**theirs).fit(training)

    assert featurizer.state()["terms"] == oracle.get_feature_names_out().tolist()
    np.testing.assert_allclose(
        featurizer.transform(new).toarray(), oracle.transform(new).toarray(), atol=1e-6
    )


@pytest.mark.parametrize("options", [{}, {"ngrams": (1, 4)}, {"unit": "char", "ngrams": (2, 4)}])
@pytest.mark.parametrize("text", ["", "tax", "tax cuts"])
def test_one_short_text_is_treated_as_it_is_among_others(options, text):
    featurizer = fitted(random_texts(0, 40), **options)
    together = featurizer.transform(["tax tax", text, "cuts"]).toarray()
    np.testing.assert_allclose(featurizer.transform([text]).toarray(), together[1:2])


@pytest.mark.parametrize("options", [{"ngrams": (1, 3), "max_terms": 30}, {"unit": "char", "ngrams": (2, 4)}])
def test_the_counts_left_from_fitting_are_those_of_a_fresh_count(options):
    texts = random_texts(0, 40)
    featurizer = Tfidf(Tfidf.Options(**options))
    np.testing.assert_array_equal(
        featurizer.fit_transform(texts).toarray(), featurizer.transform(texts).toarray()
    )


@pytest.mark.parametrize("most", [1, 7, 40])
@pytest.mark.parametrize("min_texts", [1, 3])
def test_keeps_the_commonest_of_the_terms_that_enough_texts_have(most, min_texts, monkeypatch):
    """The last text repeats its own words, which are the commonest but are in no other text."""
    monkeypatch.setattr(terms, "CHUNK_BYTES", 300)
    texts = [*random_texts(most, 60), " ".join(f"own{number}" for number in range(30)) * 50]
    oracle = CountVectorizer(ngram_range=(1, 3), min_df=min_texts)
    uses = zip(-oracle.fit_transform(texts).sum(0).A1, oracle.get_feature_names_out(), strict=True)
    ours = fitted(texts, ngrams=(1, 3), max_terms=most, min_texts=min_texts).state()["terms"]
    assert ours == sorted(term for _, term in sorted(uses)[:most])


def test_keeps_the_commonest_terms_whatever_the_row_order():
    texts = ["bb bb aa", "cc dd", "ee bb dd"]
    for ordered in (texts, texts[::-1]):
        assert fitted(ordered, max_terms=3).state()["terms"] == ["aa", "bb", "dd"]


def test_accents_match_however_they_are_encoded():
    assert fitted(["a\u00f1o nuevo"]).transform(["an\u0303o"]).nnz == 1


def test_identity_gives_unseen_nodes_no_feature():
    identity = Identity()
    identity.fit(["b", "a"])
    assert identity.transform(["b", "z", "a"]).toarray().tolist() == [[0, 1], [0, 0], [1, 0]]
