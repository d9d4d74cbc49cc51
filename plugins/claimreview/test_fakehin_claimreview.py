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


def test_reads_ratings_by_name_and_then_by_number(tmp_path, capsys):
    reviews = [
        review(alternateName="Mostly-True", ratingValue=1),
        review(ratingValue="10", worstRating=0, bestRating=10),
        review(ratingValue=-1, worstRating=-1, bestRating=-1, alternateName="Unproven"),
        review(alternateName="Satire", ratingValue=1),
        review(alternateName="Bulo"),
    ]
    records = read(tmp_path, reviews, ratings={"satire": None, "bulo": False})
    assert [record.label for record in records] == ["mostly-true", "true", None, None, "false"]
    assert "1 reviews with an unknown rating, such as 'Unproven'" in capsys.readouterr().err


def test_refuses_other_json(tmp_path):
    with pytest.raises(plugins.UserError, match="holds no object"):
        read(tmp_path, [{"text": "Rents doubled."}])


def test_conforms():
    testing.assert_conforms(ClaimReview)
