from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB

from fakehin.data.datasets import world
from fakehin.data.datasets.demo import Demo
from fakehin.data.datasets.synthetic import synthesize


def table(articles, seed=0):
    return pl.concat(synthesize(articles, seed))


@pytest.fixture(scope="module")
def large():
    return list(synthesize(60_000))


def test_a_seed_decides_the_table():
    assert table(300).equals(table(300))
    assert (table(300)["text"] == table(300, seed=1)["text"]).sum() == 0
    assert table(1).columns == ["id", "text", "label", "creator", "subjects", "date"]


def test_the_demo_is_the_synthetic_table():
    records, rows = Demo().records(), table(2000)
    assert records.articles.select("id", "text", "label", "date").equals(rows.drop("creator", "subjects"))
    assert records.links["creator"]["name"].to_list() == rows["creator"].to_list()
    assert [";".join(node.name for node in row.nodes["subject"]) for row in records] == rows[
        "subjects"
    ].to_list()
    shares = rows["label"].value_counts(normalize=True)
    assert set(shares["label"]) == set(Demo.labels.names)
    assert shares["proportion"].is_between(0.12, 0.22).all()


@pytest.mark.parametrize(("column", "token"), [("text", r"\w+"), ("creator", ".+"), ("subjects", "[^;]+")])
def test_each_source_carries_signal_of_its_own(column, token):
    rows = table(4000)
    features = CountVectorizer(token_pattern=token, min_df=5).fit_transform(rows[column])
    fake = rows["label"].is_in(Demo.labels.fake).to_numpy()
    assert 0.45 < fake.mean() < 0.57
    assert 0.62 < BernoulliNB().fit(features[:3000], fake[:3000]).score(features[3000:], fake[3000:]) < 0.85


def test_large_tables_come_in_parts_that_join_up(large):
    assert [len(part) for part in large] == [50_000, 10_000]
    rows = pl.concat(large)
    assert rows["id"].n_unique() == 60_000
    assert rows["text"].n_unique() > 59_900
    assert rows["date"].is_sorted()
    assert rows.null_count().sum_horizontal().item() == 0
    subjects = rows["subjects"].str.split(";")
    assert (subjects.list.n_unique() == subjects.list.len()).all()


def test_lengths_vocabulary_and_degrees_look_real(large):
    words = large[0]["text"].str.to_lowercase().str.extract_all(r"\w+")
    assert 16 < words.list.len().mean() < 20
    small, medium, big = (words.head(count).explode().n_unique() for count in (500, 5000, 50_000))
    assert 2 * small < medium < big / 2 < 5 * medium
    degrees = large[0]["creator"].value_counts()["count"].to_numpy()
    assert degrees.max() > 100 * np.median(degrees)


def test_invented_names_are_distinct():
    assert world.people(world.PEOPLE).n_unique() == world.PEOPLE
    assert world.places().is_unique().all()


def test_the_example_claims_belong_to_the_demo_but_for_one_creator():
    claims, rows = pl.read_csv(Path(__file__).parents[1] / "examples" / "new_claims.csv"), table(2000)
    assert claims.columns == ["id", "text", "creator", "subjects"]
    assert len(set(claims["creator"]) - set(rows["creator"])) == 1
    assert set(claims["subjects"].str.split(";").explode()) <= set(world.SUBJECTS)
    assert not set(claims["text"]) & set(rows["text"])
