"""Each short cut that prediction takes, for few rows or for many, against the long way round."""

import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fakehin.config import Choice
from fakehin.data.records import link_table
from fakehin.featurizers.tfidf import Tfidf
from fakehin.graph.index import NodeIndex
from fakehin.graph.link_values import LinkSpace
from fakehin.plugins import registry

CELLS = [
    "",
    " Ann Lee ",
    "a; b|c, d;;",
    '["x", "y; z"]',
    "[x",
    ["a, b", " c", ""],
    "Economía",
    "http://www.a.org/b",
]
TEXTS = ["Rents fell 5% ", "cafe\u0301\u00a0noir", " "]


@pytest.mark.parametrize("name", ["demo", "politifact", "buzzfeed", "fakedes"])
def test_one_claim_is_read_as_a_row_of_a_table_is(name):
    dataset, rng = registry.create("dataset", Choice(name=name)), random.Random(0)
    for _ in range(30):
        cells = {"text": rng.choice(TEXTS)} | {
            kind: rng.choice(CELLS) for kind in [*dataset.node_types, "party"]
        }
        quick, slow = dataset.read_claim(cells), dataset.read_frame(pl.DataFrame([cells]), labelled=False)
        assert_frame_equal(quick.articles, slow.articles)
        assert_frame_equal(quick.columns.select(list(cells)), slow.columns.select(list(cells)))
        for kind, links in slow.links.items():
            assert_frame_equal(quick.links[kind], links)


@pytest.mark.parametrize(
    "options", [{}, {"ngrams": (1, 3), "sublinear": True}, {"unit": "char", "ngrams": (2, 3)}]
)
def test_a_text_has_the_same_features_alone_as_among_many(options):
    characters = [*map(chr, [*range(0x180), *range(0x2000, 0x2070), 0x20AC, 0x301])]
    texts = [f"Ab{one}cD {one}{one} ab cd ab" for one in characters]
    tfidf = Tfidf(Tfidf.Options(max_terms=None, **options))
    tfidf.fit(texts[::2])
    together = tfidf.transform(texts)
    for rows in np.array_split(range(len(texts)), 30):
        assert abs(tfidf.transform([texts[row] for row in rows]) - together[rows]).max() < 1e-6


@pytest.mark.parametrize("articles", [5, 300])
@pytest.mark.parametrize("profiles", [[""], ["", "red", "blue"]])
def test_links_reach_the_nodes_that_they_name(articles, profiles):
    rng, known = random.Random(articles), {"ann": "stored", "bo": ""}
    index, _ = NodeIndex.fit(link_table([[(name, profile)] for name, profile in known.items()]))
    names = ["Ann", "ann", "Bo", "cy", "CY", "di", " "]
    rows = [
        [(rng.choice(names), rng.choice(profiles)) for _ in range(rng.randrange(4))] for _ in range(articles)
    ]
    nodes, columns = index.place(links := link_table(rows))
    matrix, _ = LinkSpace().merge(links, columns, (articles, len(nodes)))
    for row, linked in zip(rows, matrix.toarray(), strict=True):
        named = {
            f"{name.lower()} {known.get(name.lower(), profile)}".strip()
            for name, profile in row
            if name != " "
        }
        assert set(nodes.texts.filter(linked == 1)) == named
