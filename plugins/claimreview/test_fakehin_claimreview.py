"""Every review here is invented."""

import datetime
import json

import pytest
from fakehin_claimreview import ClaimReview

from fakehin import plugins, testing


def review(**rating):
    return {
        "@type": "ClaimReview",
        "name": "No, rents did not double",
        "author": {"@type": "Organization", "name": "Checkers"},
        "datePublished": "2021-03-04T10:00:00Z",
        "claimReviewed": "Rents doubled.",
        "itemReviewed": {"@type": "Claim", "author": [{"name": "Mara Quill"}, "Tobin Bram"]},
        "reviewRating": rating,
    }


def read(folder, content, **options):
    (folder / "feed.json").write_text(json.dumps(content))
    return list(ClaimReview(ClaimReview.Options(path=folder / "feed.json", **options)).records())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda one: one,
        lambda one: {"@graph": [{"@type": "WebPage"}, one]},
        lambda one: {"@type": "DataFeed", "dataFeedElement": [{"item": None}, {"item": [one]}]},
    ],
)
def test_finds_a_review_however_it_is_wrapped(tmp_path, wrap):
    [record] = read(tmp_path, wrap(review(alternateName="Pants on Fire!")))
    assert (record.text, record.label, record.date) == ("Rents doubled.", "false", datetime.date(2021, 3, 4))
    assert [node.name for node in record.nodes["creator"]] == ["Mara Quill", "Tobin Bram"]


def test_reads_ratings_by_name(tmp_path, capsys):
    reviews = [
        review(alternateName="Mostly-True", ratingValue=1),
        review(ratingValue=-1, worstRating=-1, bestRating=-1, alternateName="Unproven"),
        review(alternateName="Satire", ratingValue=1),
        review(alternateName="Bulo"),
        review(alternateName="❌"),
        review(alternateName="✅"),
    ]
    records = read(tmp_path, reviews, ratings={"satire": None, "bulo": False, "❌": "false"})
    assert [record.label for record in records] == ["mostly-true", None, None, "false", "false", None]
    assert "2 reviews with an unknown rating, such as 'Unproven'" in capsys.readouterr().err


def test_never_guesses_a_rating_from_its_number(tmp_path, capsys):
    scale = {"worstRating": 1, "bestRating": 5}
    reviews = [
        review(alternateName="Altered image", ratingValue=5, **scale),
        review(alternateName="Altered Image", ratingValue=1, **scale),
        *(review(ratingValue=value, **scale) for value in (1, "5.0", -1)),
    ]
    assert [record.label for record in read(tmp_path, reviews)] == [None] * 5
    assert "'Altered image'" in capsys.readouterr().err
    records = read(tmp_path, reviews, ratings={1: "false", 5: True, "altered image": "mostly-false"})
    assert [record.label for record in records] == ["mostly-false", "mostly-false", "false", "true", None]


@pytest.mark.parametrize("pages", [lambda page: page, lambda page: [page, {}], lambda page: page["claims"]])
def test_reads_responses_of_googles_fact_check_api(pages, tmp_path):
    first = {"publisher": {"name": "Checkers"}, "url": "urn:example:1", "title": "No, rents did not double"}
    first |= {"reviewDate": "2021-03-04T00:00:00Z", "textualRating": "False", "languageCode": "en"}
    second = {"publisher": {"site": "checks.example"}, "textualRating": "Misleading"}
    claim = {"text": "Rents doubled.", "claimant": "Mara Quill", "claimDate": "2021-03-01T00:00:00Z"}
    claims = [claim | {"claimReview": [first, second]}, {"text": "Wages fell.", "claimReview": []}]
    records = read(tmp_path, pages({"claims": claims, "nextPageToken": "CAo"}))
    assert [(record.text, record.label, record.date) for record in records] == [
        ("Rents doubled.", "false", datetime.date(2021, 3, 4)),
        ("Rents doubled.", "mostly-false", datetime.date(2021, 3, 1)),
        ("Wages fell.", None, None),
    ]
    assert [node.name for node in records[0].nodes["creator"]] == ["Mara Quill"]
    assert [record.columns["checker"] for record in records[:2]] == ["Checkers", "checks.example"]


def test_refuses_other_json(tmp_path):
    with pytest.raises(plugins.UserError, match="holds no object"):
        read(tmp_path, [{"text": "Rents doubled."}])


def test_conforms():
    testing.assert_conforms(ClaimReview)
