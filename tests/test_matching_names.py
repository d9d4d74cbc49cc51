"""Which names and labels are one, and where `true` is a verdict."""
# ruff: noqa: RUF001

import json
from pathlib import Path

import polars as pl
import pytest

import fakehin
from fakehin.data.labels import FAKE_OR_REAL
from fakehin.data.records import link_table
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.verdicts import Verdicts, label_keys
from fakehin.errors import UserError
from fakehin.graph.index import NodeIndex

CASES = Path(__file__).parent / "cases"

NAMES = [
    ["barack-obama", "Barack Obama", " BARACK_OBAMA ", "Barack  Obama", "barack - obama"],
    ["j-r-r", "J R R"],
    ["José Peña", "jose-pena", "Jose\u0301 Pen\u0303a"],
    ["IŞIK İNCE", "Işık İnce", "ışık ince"],
    ["@city_news", "@City_News "],
    *([name] for name in ["@city_news_", "@_city_news", "@city__news", "@city-news", "@citynews"]),
    *(
        [name]
        for name in ["city_news", "city_news_", "city_news__", "_city_news", "city__news", "-100", "100"]
    ),
]
LABELS = [
    ["pants-fire", "Pants on Fire!", "PANTS_FIRE", "pants on fire"],
    ["half-true", "Half True.", "half_true", "Half \u2013 True"],
    ["YANLIŞ", "yanlış", "Yanlış"],
    ["1", "1.0", "1,00"],
    ["A-", "a-", "A\u2212"],
    *([label] for label in ["A", "A+", "A--", "-1", "+", "-", "--", "!", "!!"]),
]


def test_names_are_one_node_only_if_they_are_spellings_of_one():
    links = link_table([name] for names in NAMES for name in names)
    nodes = iter(NodeIndex.fit(links)[1])
    found = [{next(nodes) for _ in names} for names in NAMES]
    assert sum(map(len, found)) == len(set.union(*found)) == len(NAMES)


def test_a_dash_for_an_empty_cell_is_no_node_and_no_label():
    assert len(NodeIndex.fit(link_table([["-"], ["--"], [" _ "]]))[0]) == 0
    assert infer("label", "fake", "real", "-", "\u2014", ".").names == ("fake", "real")
    assert set(infer("label", "+", "-", "--").names) == {"+", "-", "--"}


def test_labels_are_one_only_if_they_are_spellings_of_one():
    found = [set(label_keys(spellings)) for spellings in LABELS]
    assert sum(map(len, found)) == len(set.union(*found)) == len(LABELS)


def infer(header, *cells, **given):
    return Verdicts.infer(pl.Series(header, cells), **given).labels


@pytest.mark.parametrize("header", ["label", "Verdict", "our_rating", "isTrue", "is_real", "True or False"])
def test_true_is_real_under_a_header_of_verdicts(header):
    assert infer(header, "TRUE", "FALSE").real == ("true",)


@pytest.mark.parametrize(
    "header",
    ["debunked", "is_fake", "fake_label", "not_true", "isFalse", "fact_check", "y", "谣言", "label 谣言"],
)
@pytest.mark.parametrize("others", [[], ["pending"]])
def test_true_has_no_side_under_any_other_header_until_it_is_given_one(header, others):
    labels = infer(header, "true", "false", *others)
    assert (labels.fake, labels.real, labels.ordered) == ((), (), False)
    for given in ({"fake": ["true"]}, {"real": ["false"]}):
        labels = infer(header, "true", "false", *others, **given)
        assert (labels.fake, labels.real) == (("true",), ("false",))


def test_other_labels_or_the_users_scale_show_that_true_is_a_verdict():
    assert infer("outcome", "true", "false", "Mostly False").real == ("true",)
    assert infer("outcome", "true", "false", "mixture", ignore=["mixture"]).real == ("true",)
    assert infer("outcome", "True", "Fake").real == ("true",)
    assert infer("outcome", "true", "false", scale=["false", "true"]).real == ("true",)
    assert infer("outcome", "falso", "cierto", merge={"false": ["falso"], "true": ["cierto"]}).real == (
        "true",
    )


def test_a_model_of_fake_and_real_does_not_guess_at_true_in_a_test_file():
    sheet = Sheet.of("week.csv", pl.DataFrame({"verdict": ["true", "false"], "debunked": ["false", "true"]}))
    verdicts = Verdicts.of(FAKE_OR_REAL)
    assert verdicts.read(sheet, sheet.column("verdict")).to_list() == ["real", "fake"]
    with pytest.raises(UserError, match="'debunked', 'true' could mean fake"):
        verdicts.read(sheet, sheet.column("debunked"))


def test_handles_that_differ_by_an_underscore_are_two_sources(tmp_path):
    fitted = fakehin.fit({"name": str(CASES / "handles.csv"), "nodes": {"creator": "creator"}}, out=tmp_path)
    assert fitted.metrics["accuracy"] == 1
    found = fitted.predictor.explain_one("Rents rose.", {"creator": "@City_News_"})
    [node] = (node for kind in found.node_types for node in kind.neighbours)
    assert (node.name, node.record.fake) == ("@city_news_", node.record.articles)


def test_a_column_called_debunked_needs_its_side(tmp_path, cli):
    command = ["fit", "--data", CASES / "debunked.csv", "--label-column", "debunked", "--model", "majority"]
    refused = cli(*command, "--out", tmp_path / "refused")
    assert (refused.status, "--fake-label" in refused.err) == (2, True)
    assert "true -> fake" in cli(*command, "--fake-label", "true", "--out", tmp_path / "told").err


def test_a_turkish_label_is_named_in_lower_case(tmp_path, cli):
    data = ["--data", CASES / "turkish-labels.csv", "--fake-label", "yanlış"]
    done = cli("fit", *data, "--model", "majority", "--out", tmp_path, "--json")
    assert "YANLIŞ -> fake" in done.err
    assert json.loads(done.out)
