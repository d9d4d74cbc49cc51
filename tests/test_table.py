"""A user's table as a dataset, and new files read as it was."""

import datetime
import json
import random
import shutil
from pathlib import Path

import polars as pl
import pytest

from fakehin.config.layers import merge
from fakehin.data import limits
from fakehin.data.base import Dataset
from fakehin.data.datasets.table import Table
from fakehin.data.labels import POLITIFACT_SCALE, Labels
from fakehin.data.records import Node, Record, Records
from fakehin.data.tables import delimited
from fakehin.data.tables.description import describe
from fakehin.errors import UserError
from fakehin.inference.fingerprint import of_articles

CONFIGS = Path(__file__).parents[1] / "configs"
DESK = """Ref,Claim,Ruling,Speaker,Job,Tags,Day,Part
007,Rents doubled,Pants on Fire!,"Smith, John",mayor,"economy, jobs",13/01/2024,Train
008,Fares fell,TRUE,NA,,jobs,01/02/2024,dev
009,Schools shut,Pending,None,blogger,,,test
010,Crime rose,,"Smith, John; Ada Vell",,economy,02/02/2024,test
"""
SETTINGS = {
    "text_column": "claim",
    "label_column": "RULING",
    "id_column": "Ref",
    "date_column": "Day",
    "split_column": "Part",
    "ignore_labels": "Pending",
    "nodes": {"creator": {"column": "Speaker", "profile_columns": "Job"}, "subject": "Tags"},
}


class Plain(Dataset):
    labels = POLITIFACT_SCALE
    node_types = {"creator": "identity", "subject": "tfidf"}


@pytest.fixture
def write(tmp_path):
    def write(text, name="new.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def table(path, **settings):
    merged = merge(describe(path), settings)
    assert merged.pop("name") == "table"
    return Table(Table.Options.parse(merged, "data"))


def restored(dataset):
    """The dataset as a checkpoint brings it back."""
    copy = Table(Table.Options.parse(json.loads(json.dumps(dataset.options.model_dump(mode="json")))))
    copy.load_state(json.loads(json.dumps(dataset.state())))
    return copy


def rows(dataset, path, labelled=False):
    return [record for part in dataset.read(path, labelled) for record in part]


def names(records, node_type):
    return [[node.name for node in record.nodes[node_type]] for record in records]


def test_a_desks_table(write, capsys):
    dataset = table(write(DESK), **SETTINGS)
    records = dataset.records()
    assert records.articles.rows() == [
        ("007", "Rents doubled", "pants-fire", datetime.date(2024, 1, 13), "train"),
        ("008", "Fares fell", "true", datetime.date(2024, 2, 1), "val"),
        ("009", "Schools shut", None, None, "test"),
        ("010", "Crime rose", None, datetime.date(2024, 2, 2), "test"),
    ]
    assert names(records, "creator") == [["Smith, John"], ["NA"], ["None"], ["Smith, John", "Ada Vell"]]
    assert names(records, "subject") == [["economy", "jobs"], ["jobs"], [], ["economy"]]
    assert records.links["creator"]["profile"].to_list() == ["mayor", "", "blogger", "", ""]
    assert records.columns.columns == DESK.splitlines()[0].split(",")
    assert dataset.node_types == {"creator": ["identity", "tfidf"], "subject": "identity"}
    messages = capsys.readouterr().err
    for message in (
        "pants-fire -> fake (1 row, written 'Pants on Fire!')",
        "1 row with an ignored label (Pending)",
        "1 row with no label",
        "'Smith, John' is one name",
        "'economy, jobs' is 'economy', 'jobs'",
        "read day-first",
    ):
        assert message in messages


@pytest.mark.parametrize("seed", range(5))
def test_a_row_reads_the_same_in_any_company(write, monkeypatch, seed):
    dataset = table(write(DESK, "train.csv"), **SETTINGS)
    trained = list(dataset.records().without("split"))
    dataset = restored(dataset)
    dataset.options.path.unlink()
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1 + 50 * seed)
    header, *lines = DESK.splitlines()
    chosen = random.Random(seed).choices(range(4), k=seed + 1)
    path = write("\n".join([header, *(lines[row] for row in chosen)]))
    assert rows(dataset, path, labelled=True) == [trained[row] for row in chosen]


def test_plain_names_serve_a_trained_table(write):
    dataset = restored(table(write(DESK, "train.csv"), **SETTINGS))
    [record] = rows(dataset, write('text,creator,creator_profile,subjects\nHello,"Lee, Ann",nurse,"a, b"\n'))
    assert (record.id, record.text, record.label) == ("1", "Hello", None)
    assert record.nodes == {"creator": [Node("Lee, Ann", "nurse")], "subject": [Node("a"), Node("b")]}


def test_ids_count_on_and_a_missing_column_is_named_once(write, monkeypatch, capsys):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    records = rows(Plain(), write("Text,Subjects,label\na,x;y,?!\n\nb,,\nc,z,\n"))
    assert [record.id for record in records] == ["1", "2", "3"]
    assert names(records, "subject") == [["x", "y"], [], ["z"]]
    assert capsys.readouterr().err.count("no column 'creator'") == 1


def test_a_header_alone_is_one_empty_part(write):
    assert [len(part) for part in Plain().read(write("text,label,creator,subject\n"), True)] == [0]


def test_scoring_needs_labels(write):
    with pytest.raises(UserError, match="Unknown column 'label'"):
        rows(Plain(), write("text\na\n"), labelled=True)


def test_a_frame_keeps_every_row():
    columns = {"id": [7.0, None], "text": ["a", None], "subject": [["x, y", "z"], None]}
    records = Plain().read_frame(pl.DataFrame(columns | {"label": [False, None]}), labelled=True)
    assert records.articles.select("id", "text", "label").rows() == [("7", "a", "false"), ("2", "", None)]
    assert names(records, "subject") == [["x, y", "z"], []]


@pytest.mark.parametrize("node_type", ["text", "label", "row", "who said.it", "^a.*$", "Medio de difusión"])
def test_node_types_and_headers_may_have_any_name(write, node_type):
    dataset = table(write("text,label,^.*$,*\na,fake,x,1\nb,real,y,2\n"), nodes={node_type: "^.*$"})
    assert names(dataset.records(), node_type) == [["x"], ["y"]]


def test_a_header_like_a_pattern_is_refused_where_its_column_is_needed(write):
    with pytest.raises(UserError, match="rename the column"):
        table(write("^x$,label\na,fake\nb,real\n"), text_column="^x$").records()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ((), {"text_column": "Clam"}, "Did you mean 'Claim'.*--text-column"),
        ((), {"id_column": "Number"}, "Unknown column 'Number'"),
        ((), {"nodes": {"outlet": "Paper"}}, "--node outlet=COLUMN"),
        ((), {"nodes": {"article": "Tags"}}, "type of the rows themselves"),
        ((), {"nodes": {"verdict": "Ruling"}}, "holds the labels"),
        ((), {"date_order": "month-first"}, "row 2: '13/01/2024' is not a month-first date"),
        (("dev", "later"), {}, "row 3: 'later' is not a split"),
        ((DESK.partition("\n")[2], ""), {}, "no rows below it"),
    ],
)
def test_mistakes(write, change, settings, message):
    with pytest.raises(UserError, match=message):
        table(write(DESK.replace(*change) if change else DESK), **SETTINGS | settings).records()


def test_a_setting_can_be_laid_over_a_bare_column(write):
    settings = merge(SETTINGS, {"nodes.subject.separator": ""})
    assert names(table(write(DESK), **settings).records(), "subject")[0] == ["economy, jobs"]


def test_the_worked_example(tmp_path):
    shutil.copytree(CONFIGS / "own-data", tmp_path / "own-data")
    dataset = table(Path(shutil.copy(CONFIGS / "own-data.yaml", tmp_path)))
    records = dataset.records()
    scale = ("Fabricated", "Misleading", "Mostly right", "Right")
    assert dataset.labels == Labels(scale, fake=scale[:2], real=scale[2:], ordered=True)
    assert (len(records), records.articles["label"].null_count()) == (80, 4)
    shares = pl.read_csv(tmp_path / "own-data/synthetic-shares.csv").rows()
    assert records.links["sharer"].rows() == [(ref - 1, account, "", *said) for ref, account, *said in shares]
    assert records.node_attributes["creator"]["Followers"].to_list() == [2400, 8150, 960, 54_000, 1.2e6, None]
    assert records.node_links["sharer", "follows", "sharer"].height == 5

    dataset = restored(dataset)
    assert of_articles(next(dataset.read(dataset.options.path, True))) == of_articles(records)
    shutil.rmtree(tmp_path / "own-data")
    first, second, third = rows(dataset, CONFIGS / "own-data/synthetic-new.csv")
    assert first.text.startswith("Bus fares in Quillaford An audit")
    assert first.nodes["creator"] == [Node("Vell, Ada", "city auditor Quillaford")]
    assert second.nodes["creator"][0].name == "The Daily Klaxon"
    assert [(user.name, user.weight) for user in second.nodes["sharer"]] == [
        ("klaxonfan", 3),
        ("truthgull", 1),
    ]
    assert third.nodes == {"creator": [Node("Newcomb, Wren")], "subject": [], "sharer": []}


def test_side_tables_report_what_they_cannot_use(write, capsys):
    write("id,text,label\n1,a,0\n2,b,1\n", "claims.csv")
    write("id,user\n2,josé\n9,bo\n1,cy\n", "shares.csv")
    write("name,bio\nJOSE,a nurse\nJosé,a pilot\n", "users.csv")
    nodes = "nodes: {user: {link_table: shares.csv, profile_table: users.csv}}"
    description = write(f"path: claims.csv\nfake_labels: 1\n{nodes}", "desk.yaml")
    assert table(description).records().links["user"].rows() == [(0, "cy", ""), (1, "josé", "a nurse")]
    messages = capsys.readouterr().err
    assert "shares.csv, row 3: no article has the id '9'" in messages
    assert "users.csv, row 3: 'José' is listed again" in messages
    write("id,text,label\n1,a,0\n1,b,1\n", "claims.csv")
    with pytest.raises(UserError, match="row 3: the id '1' was used before"):
        table(description).records()


@pytest.mark.parametrize(
    ("text", "message"),
    [("data: demo", "--config"), ("nodes: {}", "path: "), ("path: a\nscael: []", "Did you mean 'scale'")],
)
def test_wrong_descriptions(write, text, message):
    with pytest.raises(UserError, match=message):
        describe(write(text, "desk.yaml"))


@pytest.mark.parametrize("count", [30, 500])
def test_free_text_is_refused_as_labels(write, count):
    path = write("text,label\n" + "".join(f"a,Because of reason {n}\n" for n in range(count)))
    with pytest.raises(UserError, match=rf"new\.csv, row \d+: 'label' looks like free text, with {count} "):
        table(path).records()


def test_long_texts_are_refused_by_characters(write):
    longest = "é" * limits.MAX_TEXT_CHARACTERS
    assert rows(Plain(), write(f"text,id\n{longest},1\n"))[0].text == longest
    with pytest.raises(UserError, match="row 4: the text has 1,000,001 characters"):
        rows(Plain(), write(f"text,id\na,1\n\n{longest}!,2\n"))


def test_the_limit_on_neighbours():
    def check(count):
        users = {"user": [str(number) for number in range(count)]}
        limits.check_limits(
            Records.of([Record("a", nodes={"user": ["x"]}), Record("b", nodes=users)]), "shares"
        )

    check(limits.MAX_NEIGHBOURS)
    with pytest.raises(
        UserError, match="shares, row 2: the article links to 100,001 nodes of the type 'user'"
    ):
        check(limits.MAX_NEIGHBOURS + 1)


def test_liar2(real_data):
    nodes = {"creator": "speaker", "subject": "subject"}
    dataset = table(real_data / "liar2/valid.csv", text_column="statement", date_column="date", nodes=nodes)
    records = dataset.records()
    assert len(records) == records.links["creator"].height == records.articles["date"].count() == 2297
    assert records.links["subject"].height == 4895
    assert dataset.labels == Labels(tuple("012345"))


def test_liars_plain_quotes_lose_no_row(real_data, write):
    lines = (real_data / "liar/train.tsv").read_text(encoding="utf-8")
    header = "\t".join(["id", "label", "text", *"abcdefghijk"])
    assert len(table(write(f"{header}\n{lines}", "liar.tsv")).records()) == 10_269


def test_texts_that_look_the_same_are_the_same(write):
    records = rows(Plain(), write("text,id\nun café,1\nplain\0\0,2\nun\u00a0cafe\u0301,3\n"))
    assert [record.text for record in records] == ["un café", "plain", "un café"]
    assert records[2].columns["text"] == "un\u00a0cafe\u0301"


def test_a_node_type_called_label_never_reads_the_verdicts(write):
    dataset = table(
        write("text,label,Imprint\na,fake,x\nb,real,y\n", "train.csv"), nodes={"label": "Imprint"}
    )
    assert names(rows(dataset, write("text,label\nc,fake\n"), labelled=True), "label") == [[]]


def test_rulings_on_a_change_of_position_are_left_out_unless_asked_for(write, capsys):
    path = write("text,label\na,true\nb,Full Flop\nc,false\nd,half-flip\n")
    dataset = table(path)
    assert dataset.records().articles["label"].to_list() == ["true", None, "false", None]
    assert "2 rows with a ruling on a change of position" in capsys.readouterr().err
    assert rows(dataset, write("text,label\ne,no-flip\n", "more.csv"), labelled=True)[0].label is None
    assert table(path, fake_labels=["false", "full-flop"]).records().articles["label"].count() == 3
    assert table(path, text_version=1).records().articles["label"].count() == 4
    assert table(write("text,label\na,no-flip\nb,full-flop\n")).records().articles["label"].count() == 2
