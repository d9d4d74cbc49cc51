"""The built-in datasets' traps, on tiny invented files and then on the real ones."""

import hashlib
import json
import re

import polars as pl
import pytest

from fakehin.config import SplitConfig
from fakehin.data.datasets.fakedes import FakeDeS
from fakehin.data.datasets.fakenewsnet import BuzzFeed, PolitiFact
from fakehin.data.datasets.fang import Fang
from fakehin.data.datasets.liar import Liar
from fakehin.data.datasets.twitter import Twitter15, Twitter16
from fakehin.data.records import Node, Records
from fakehin.data.splits import make_split
from fakehin.errors import UserError


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_DATA", str(tmp_path))
    return tmp_path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def read(dataset, path, labelled=True):
    return list(Records.join(dataset.read(path, labelled)))


def liar_row(number, label, text, subjects="boats,tolls", job="Ferry pilot"):
    fields = [f"{number}.json", label, text, subjects, "ann-oak", job, "", "blue", *["777"] * 5, "a rally"]
    return "\t".join(fields) + "\n"


@pytest.fixture
def liar(own):
    rows = liar_row(1, "barely-true", '"An open quote') + liar_row(2, "true", 'and "its" end"', "", job="")
    write(own / "liar/train.tsv", rows)
    write(own / "liar/valid.tsv", liar_row(3, "false", "Third"))
    return write(
        own / "liar/test.tsv", "\ufeff" + liar_row(4, "pants-fire", "Fourth").replace("\n", "\r\n\r\n")
    )


def test_liar_keeps_quotes_renames_barely_true_and_never_reads_the_counts(liar):
    first, second, *_ = records = list(Liar().records())
    assert [(row.id, row.label, row.split) for row in records] == [
        ("1.json", "mostly-false", "train"),
        ("2.json", "true", "train"),
        ("3.json", "false", "val"),
        ("4.json", "pants-fire", "test"),
    ]
    assert (first.text, second.text) == ('"An open quote', 'and "its" end"')
    assert first.nodes == {
        "creator": [Node("ann-oak", "Ferry pilot blue")],
        "subject": [Node("boats"), Node("tolls")],
    }
    assert second.nodes == {"creator": [Node("ann-oak", "blue")], "subject": []}
    assert list(first.columns) == ["speaker", "subjects", "job", "state", "party", "context"]
    assert records[-1].columns["context"] == "a rally"
    assert "777" not in repr(records)


def test_liar_reads_its_own_files_and_tables_with_a_header_alike(liar, tmp_path):
    (own_row,) = read(Liar(), liar)
    assert (own_row.id, own_row.text, own_row.label) == ("4.json", "Fourth", "pants-fire")
    assert read(Liar(), liar, labelled=False)[0].label is None
    for header in ("statement\tspeaker\tsubject\tjob\tparty", "text\tcreator\tsubjects\tjob\tparty"):
        table = write(tmp_path / "new.tsv", f"{header}\nFourth\tann-oak\tboats,tolls\tFerry pilot\tblue\n")
        (row,) = read(Liar(), table, labelled=False)
        assert (row.text, row.nodes) == (own_row.text, own_row.nodes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (liar_row(4, "true", "a").encode() + b"5.json\ttrue\n", "line 2: LIAR's rows have 14 .* has 2"),
        (liar_row(4, "maybe", "a").encode(), "line 1: 'maybe' is not one of"),
        (liar_row(4, "true", "café").encode("cp1252"), "UTF-8"),
        (b"", "holds no rows"),
    ],
)
def test_a_broken_liar_file_is_named(liar, content, message):
    liar.write_bytes(content)
    with pytest.raises(UserError, match=rf"test\.tsv.*{message}"):
        Liar().records()


@pytest.fixture
def buzzfeed(own):
    """Real articles first, as in the source. The last two share a body, and the very last has no source."""
    folder = own / "fakenewsnet/BuzzFeed"
    ids = [f"BuzzFeed_{side}_{number}" for side in ("Real", "Fake") for number in range(1, 11)]
    for row, news_id in enumerate(ids):
        page = {"title": f"Title {row}", "text": f"Body {min(row, 18)}" if row else ""}
        page |= {"source": f"http://site{row % 3}.example", "url": "http://leak"} if row < 19 else {}
        write(folder / f"{news_id.split('_')[1]}NewsContent/{news_id}-Webpage.json", json.dumps(page))
    write(folder / "News.txt", "\n".join(ids) + "\n")
    write(folder / "User.txt", "una\nugo\n")
    write(folder / "BuzzFeedNewsUser.txt", "2\t2\t3\n2\t1\t1\n20\t2\t1\n")
    return folder


def test_fakenewsnet_hides_the_ids_and_order_that_give_the_label_away(buzzfeed):
    records = BuzzFeed().records()
    labels = records.articles["label"]
    assert labels.value_counts()["count"].to_list() == [10, 10]
    assert labels.rle().len() > 6
    assert all(re.fullmatch("[0-9a-f]{12}", name) for name in records.articles["id"])
    assert records.columns.columns == ["publisher"]


def test_fakenewsnet_links_users_once_and_invents_no_publisher(buzzfeed):
    records = list(BuzzFeed().records())
    shared = {row.label: (row.text, row.nodes) for row in records if row.nodes["user"]}
    assert shared == {
        "real": ("Body 1", {"publisher": [Node("site1.example")], "user": [Node("ugo"), Node("una")]}),
        "fake": ("Body 18", {"publisher": [], "user": [Node("ugo")]}),
    }
    assert sum(row.text == "" for row in records) == 1
    sourced = BuzzFeed(BuzzFeed.Options(require_source=True)).records()
    assert len(sourced) == sourced.links["publisher"].height == 19


@pytest.mark.parametrize(("title", "text"), [(False, "Body 10"), (True, "Title 10 Body 10")])
def test_fakenewsnet_reads_a_page_or_a_table_as_it_read_the_dataset(buzzfeed, title, text):
    dataset = BuzzFeed(BuzzFeed.Options(title=title))
    (known,) = (row for row in dataset.records() if row.text == text)
    (page,) = read(dataset, buzzfeed / "FakeNewsContent/BuzzFeed_Fake_1-Webpage.json")
    assert page == known
    frame = pl.DataFrame(
        {"title": "Title 10", "text": "Body 10", "source": "https://site1.example/", "users": ""}
    )
    (new,) = dataset.read_frame(frame, labelled=False)
    assert (new.text, new.nodes) == (known.text, known.nodes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("BuzzFeedNewsUser.txt", "1\t1\t1\n21\t1\t1\n", "line 2: expected an article from 1 to 20"),
        ("RealNewsContent/BuzzFeed_Real_2-Webpage.json", "[1", "Real_2-Webpage.json must hold a JSON object"),
        ("News.txt", "\n".join(f"BuzzFeed_Real_{n}" for n in range(1, 21)), "Cannot read .*Real_11-Webpage"),
    ],
)
def test_a_broken_fakenewsnet_file_is_named(buzzfeed, name, content, message):
    write(buzzfeed / name, content)
    with pytest.raises(UserError, match=message):
        BuzzFeed().records()


MASKED = 'Suben *NUMBER* trenes Cuestan USD*NUMBER* con "5G", ver *URL*'


@pytest.fixture
def fakedes(own):
    folder = own / "fakedes"
    folder.mkdir()
    headline = "Suben *NUMBER* trenes"
    earlier = [(1, "Fake", "Politics", "El Tren", headline, MASKED.replace(" C", "\nC"), "http://leak")]
    for name in ("train", "development"):
        header = ["Id", "Category", "Topic", "Source", "Headline", "Text", "Link"]
        pl.DataFrame(earlier, header, orient="row").write_excel(folder / f"{name}.xlsx")
    body = "Cuestan $1.250,50 con \u201c5G\u201d, ver https://a.example/2"
    later = [
        (1, True, "Política", "El Tren", "Suben 12 trenes", body, "http://leak"),
        (2, False, "Covid-19", "AFPFactual", None, f"Suben 3 trenes {body}", None),
    ]
    header = ["ID", "CATEGORY", "TOPICS", "SOURCE", "HEADLINE", "TEXT", "LINK"]
    pl.DataFrame(later, header, orient="row").write_excel(folder / "test.xlsx")
    return folder


def test_fakedes_makes_its_three_files_alike(fakedes):
    records = list(FakeDeS().records())
    assert [(row.id, row.split, row.label, row.nodes) for row in records] == [
        ("train-1", "train", "fake", {"topic": [Node("Politics")]}),
        ("val-1", "val", "fake", {"topic": [Node("Politics")]}),
        ("test-1", "test", "real", {"topic": [Node("Politics")]}),
        ("test-2", "test", "fake", {"topic": [Node("Covid-19")]}),
    ]
    assert {row.text for row in records} == {MASKED}, "no trace of the split, or of a missing headline"
    assert [row.columns for row in records[2:]] == [{"topic": "Politics"}, {"topic": "Covid-19"}]


def test_fakedes_has_publishers_on_request_and_no_fact_checker_among_them(fakedes, capsys):
    dataset = FakeDeS(FakeDeS.Options(publisher=True))
    assert list(dataset.node_types) == ["topic", "publisher"]
    assert [row.nodes["publisher"] for row in dataset.records()] == [[Node("El Tren")]] * 3 + [[]]
    assert "cannot be compared" in capsys.readouterr().err


def test_fakedes_masks_new_texts_and_keeps_the_input_columns(fakedes, tmp_path):
    assert [(row.id, row.text) for row in read(FakeDeS(), fakedes / "test.xlsx")] == [
        ("1", MASKED),
        ("2", MASKED),
    ]
    (from_file,) = read(
        FakeDeS(), write(tmp_path / "new.csv", "text,topic\nHay 40 casos,salud\n"), labelled=False
    )
    (from_frame,) = FakeDeS().read_frame(
        pl.DataFrame({"text": "Hay 40 casos", "topic": "salud"}), labelled=False
    )
    assert from_file == from_frame
    assert (from_file.text, from_file.nodes) == ("Hay *NUMBER* casos", {"topic": [Node("Health")]})
    assert from_file.columns["text"] == "Hay 40 casos"


def sizes(records):
    nodes = {kind: (links["name"].n_unique(), links.height) for kind, links in records.links.items()}
    split = make_split(records, SplitConfig())
    return (len(split.train), len(split.val), len(split.test)), nodes


@pytest.mark.parametrize(
    ("dataset", "parts", "nodes"),
    [
        (Liar, (10_269, 1284, 1283), {"creator": (3318, 12_836), "subject": (144, 27_796)}),
        (BuzzFeed, (146, 18, 18), {"publisher": (28, 174), "user": (15_257, 22_779)}),
        (PolitiFact, (192, 24, 24), {"publisher": (90, 209), "user": (23_865, 32_791)}),
        (FakeDeS, (676, 295, 572), {"topic": (12, 1543)}),
        (Twitter15, (1004, 149, 337), {"publisher": (708, 1490), "user": (2968, 27_329)}),
        (Twitter16, (548, 83, 187), {"publisher": (425, 818), "user": (2731, 17_916)}),
        (Fang, (518, 259, 259), {"source": (442, 1054), "user": (54_461, 75_809)}),
    ],
)
def test_real_sizes(real_data, dataset, parts, nodes):
    records = dataset().records()
    assert sizes(records) == (parts, nodes)
    assert len(records) == dataset.about.articles == records.articles["id"].n_unique()


@pytest.mark.parametrize("dataset", [BuzzFeed, PolitiFact, FakeDeS, Twitter15, Twitter16, Fang])
def test_real_files_have_the_pinned_checksums(real_data, dataset):
    download = dataset.download
    contents = ((download.locate() / name).read_bytes() for name in download.files + download.more)
    assert hashlib.sha256(b"".join(contents)).hexdigest() == download.sha256


def test_real_liar_test_file_reads_as_the_test_split(real_data):
    official = [(row.id, row.text, row.label, row.nodes) for row in Liar().records() if row.split == "test"]
    assert [(r.id, r.text, r.label, r.nodes) for r in read(Liar(), real_data / "liar/test.tsv")] == official


def test_real_fakedes_is_masked_in_every_split(real_data):
    articles = FakeDeS().records().articles
    assert not articles["text"].str.contains(r"\b\d+\b|\n|\$").any()
    shares = articles.group_by("split").agg(pl.col("text").str.contains("*NUMBER*", literal=True).mean())
    assert shares["text"].min() > 0.7
    assert (articles.filter(split="test")["label"] == "fake").sum() == 286
