"""Twitter15 and FANG, on tiny invented files in the published formats."""

import hashlib
import json

import pytest

from fakehin.config import Choice
from fakehin.data.loading import load_data
from fakehin.errors import UserError

TWITTER = {
    "twitter15.train": '11\t"ferry sinks URL\tfalse\n12\tbridge opens\tunverified\n',
    "twitter15.dev": "13\ttolls rise\ttrue\n",
    "twitter15.test": "14\tgood morning\tnon-rumor\n",
    "twitter15_graph.txt": "12\t7:1.0 8:2.5e-05\n11\t8:0.5\n13\t\n",
    "Twitter15_eventsep.train": "7\t12\tbridge opens\tfalse\r\n9\t14\tgood morning\tnon-rumor\r\n",
    "Twitter15_eventsep.dev": '5\t11\t"ferry sinks URL\tfalse',
    "Twitter15_eventsep.test": "7\t13\ttolls rise\ttrue\n",
}
FANG = {
    "news_info.tsv": "news_a\tfake\tferry sinks\nnews_b\treal\t\nnews_c\treal\ttolls rise\n",
    "report.tsv": "user_1\tnews_a\t0.0\nuser_1\tnews_a\t60.0\n",
    "deny.tsv": "user_2\tnews_a\t610.0\n",
    "support_neutral.tsv": "user_2\tnews_b\t5.0\n",
    "support_negative.tsv": "user_3\tnews_b\t9.0\n",
    "source_publication.tsv": "source_gull\tnews_a\nsource_tern\tnews_b\nsource_gull\tnews_c\n",
    "source_citation.tsv": "source_gull\tsource_tern\n",
    **{
        f"train_test_{percent}.json": json.dumps({"train": [train, "news_gone"], "val": [], "test": [test]})
        for percent in (10, 30, 50, 70, 90)
        for train, test in [("news_a", "news_b") if percent == 50 else ("news_b", "news_c")]
    },
}


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_DATA", str(tmp_path))
    for folder, files in {"twitter15": TWITTER, "fang": FANG}.items():
        (tmp_path / folder).mkdir()
        for name, text in files.items():
            (tmp_path / folder / name).write_bytes(text.encode())
    return tmp_path


def rows(source_ids, **choice):
    """The records with these ids in the source, if the ids and the order hide them as the docs say."""
    records = {record.id: record for record in load_data(Choice(**choice)).records}
    ids = [hashlib.sha256(source_id.encode()).hexdigest()[:12] for source_id in source_ids]
    assert list(records) == sorted(ids)
    assert all(record.date is None for record in records.values())
    return [records[digest] for digest in ids]


@pytest.mark.parametrize(
    ("options", "splits", "label"),
    [({}, "val train test train", "false"), ({"splits": "glan"}, "train train val test", "unverified")],
)
def test_each_twitter_split_has_its_own_labels_and_all_the_links(options, splits, label):
    tweets = rows(["11", "12", "13", "14"], name="twitter15", **options)
    assert [tweet.split for tweet in tweets] == splits.split()
    assert (tweets[0].text, tweets[1].label) == ('"ferry sinks URL', label)
    assert [tweet.nodes["publisher"][0].name for tweet in tweets] == ["5", "7", "7", "9"]
    users = [[(user.name, user.weight) for user in tweet.nodes["user"]] for tweet in tweets]
    assert users == [[("8", 0.5)], [("7", 1.0), ("8", 2.5e-05)], [], []]


def test_twitter_is_binary_without_its_unverified_tweets():
    data = load_data(Choice(name="twitter15", splits="glan", ignore_labels="unverified"))
    labels = data.dataset.labels
    assert len(data.records) == 3
    assert (labels.fake, labels.real) == (("false",), ("true", "non-rumor"))
    assert set(labels.names) == {*labels.fake, *labels.real}


def test_a_new_tweet_is_written_as_the_published_ones_are():
    claim = load_data(Choice(name="twitter15")).dataset.read_claim({"text": "Ferry SINKS https://t.co/x1"})
    assert claim.articles["text"].item() == "ferry sinks URL"


def test_fang_keeps_stances_delays_and_citations():
    first, second, third = rows(["news_a", "news_b", "news_c"], name="fang")
    responses = [(user.name, user.kind, user.time) for user in first.nodes["user"]]
    assert responses == [("user_1", "report", 0), ("user_1", "report", 60), ("user_2", "deny", 610)]
    assert (second.text, second.nodes["source"][0].name, third.nodes["user"]) == ("", "tern", [])
    assert (first.split, second.split, third.split) == ("train", "test", None)
    records = load_data(Choice(name="fang", train_percent=90)).records
    assert records.node_links["source", "cites", "source"].rows() == [("gull", "tern")]
    assert {row.text: row.split for row in records} == {
        "ferry sinks": None,
        "": "train",
        "tolls rise": "test",
    }


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("twitter15/Twitter15_eventsep.dev", "\n5\t11\tferry\tmaybe", "dev, line 2: expected"),
        ("twitter15/twitter15_graph.txt", "12\t7:1.0 8", "tweet 12 has '8'"),
        ("fang/deny.tsv", "user_2\tnews_a\t6\t7\n", "deny.tsv, line 1"),
        ("fang/train_test_50.json", "[]", "must list the ids"),
    ],
)
def test_a_damaged_file_is_named(own, path, text, said):
    (own / path).write_text(text)
    with pytest.raises(UserError, match=said):
        load_data(Choice(name=path.partition("/")[0]))
