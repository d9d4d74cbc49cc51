"""Numbers, vectors, link values, links between nodes and aliases in users' tables."""

import datetime
import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from fastapi.testclient import TestClient

import fakehin
from fakehin.config import Choice
from fakehin.data.arguments import plain_data
from fakehin.data.base import ModelInputs
from fakehin.data.datasets.table import Table
from fakehin.data.inputs import files_read
from fakehin.data.loading import load_data
from fakehin.data.new_table import read_articles
from fakehin.data.records import Records
from fakehin.data.tables.numbers import infer_style, read_numbers
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.values import LINK_VALUE_COLUMNS, ValueColumn
from fakehin.errors import UserError
from fakehin.graph.link_values import LinkSpace
from fakehin.serving.app import create_app

FILES = {
    "claims.csv": "id,text,label,Likes,Sound,Who,Fans\n"
    '1,a,fake,"1,234.5","[1, 2]",Ann,12K\n2,b,real,n/a,,Bo,7\n',
    "shares.csv": "id,user,Count,Stance,Delay\n2,u1,3,Deny,60\n1,u2,,report,5\n2,User Two,0.5,,\n",
    "users.csv": "user,bio,age,zip\nu1,a nurse,31,02134\nu2,a pilot,-,90210\n",
    "follows.csv": "from,to,w\nu1,User Two; u9,2\n",
    "desk.yaml": """
path: claims.csv
number_columns: Likes
vectors: {sound: Sound, image: images.npy}
nodes:
  creator: {column: Who, profile_columns: Fans, aliases: {Ann: [Dr Ann]}}
  user:
    aliases: {u2: User Two}
    link_table: {path: shares.csv, weight_column: Count, kind_column: Stance, time_column: Delay}
    profile_table: {path: users.csv, vectors: faces.npy}
node_links:
  follows: {path: follows.csv, source_type: user, weight_column: w}
""",
}
ROW = {
    "text": "c",
    "Likes": 2.5,
    "sound": [3, 4],
    "image": [0, None, 1],
    "creator": {"name": "dr ann", "Fans": 9000},
    "user": [{"name": "u1", "kind": "deny", "age": 32}, {"name": "user two", "weight": 2, "time": 60}],
}
AS_CSV = (
    "text,Likes,Sound,image,Who,Fans,user,user_weight,user_kind,user_time,user_age\n"
    'c,2.5,3 4,"[0, nan, 1]",dr ann,"9,000",u1; user two,;2,deny;,;60,32;\n'
)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    np.save(folder / "images.npy", np.arange(6).reshape(2, 3))
    np.save(folder / "faces.npy", np.eye(2))
    return load_data(Choice(name=str(folder / "desk.yaml")))


@pytest.fixture(scope="module")
def trained(desk):
    """The dataset as a checkpoint brings it back."""
    dataset = Table(Table.Options.parse(json.loads(json.dumps(desk.choice.options))))
    dataset.load_state(json.loads(json.dumps(desk.dataset.state())))
    return dataset


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def read(dataset, articles, **columns):
    return Records.join(read_articles(dataset, articles, **columns))


def column(*cells, decimal=None):
    sheet = Sheet.of("f.csv", pl.DataFrame({"n": cells}, {"n": pl.String}))
    return Sheet(sheet.source, sheet.cells, sheet.rows, decimal), sheet.cells["n"]


def numbers(*cells, new=None, **told):
    style = infer_style(*column(*cells, **told))
    return read_numbers(*(column(*new) if new else column(*cells, **told)), style).to_list()


@pytest.mark.parametrize(
    "typed",
    [
        {"1,234": 1234, "56": 56, "n/a": None, "": None, "-": None},
        {"1.234,5": 1234.5, "1.234": 1234, "1,234": 1.234, "1 234,567": 1234.567, "1,5E+03": 1500},
        {"1,234.5": 1234.5, "1.234": 1.234, "1,23,456": 123_456, "1'000": 1000, "1.234e-5": 1.234e-5},
        {"12K": 12_000, "1.1k": 1100, "2,5 M": 2.5e6, "3 billion": 3e9, "500+": 500, "\uff11\uff12": 12},
        {"$3": 3, "-$4.50": -4.5, "5\u00a0€": 5, "(6)": -6, "\u22127": -7, "inf": None, "Yes": 1, "FALSE": 0},
        {"45%": 0.45, "7,5 %": 0.075, "0.2": 0.2},
    ],
)
def test_numbers_as_people_type_them(typed):
    assert numbers(*typed) == list(typed.values())


def test_any_formatted_numbers_come_back_or_are_refused():
    rng, read_back = random.Random(0), 0
    for _ in range(30):
        group, point = rng.choice([(",", "."), (".", ","), (" ", ","), ("", "."), ("", ",")])
        places = rng.choice([0, 1, 2, 4])
        values = [round(rng.choice([-1, 1]) * 10 ** rng.uniform(0, 7), places) for _ in range(8)]
        cells = [f"{value:,.{places}f}".translate({44: group, 46: point}) for value in values]
        try:
            assert numbers(*cells) == values
            read_back += 1
        except UserError as error:
            assert "could be" in str(error)  # noqa: PT017
    assert read_back > 25


@pytest.mark.parametrize(
    ("cells", "new", "said"),
    [
        (["1.234", "56"], None, "row 1: '1.234' in 'n' could be 1.234 or 1234"),
        (["1,5", "2.5", "1,234"], None, "row 3: '1,234' in 'n' could be"),
        (["1,5"], ["1.234"], "could be"),  # perhaps a JSON number
        (["1.5"], ["1,234", "2,5"], "could be"),
        (["5000"], ["1.234", "2.5"], "could be"),
        (["45%", "45"], None, "'45' in 'n' is unclear"),
        (["45", "50"], ["45%"], "not in percent"),
        *(
            ([cell], None, "is not a number")
            for cell in ["1.2.3", "10-20", "many", "K", "2024-01-31", "1,2,3"]
        ),
    ],
)
def test_an_unclear_number_is_refused(cells, new, said):
    with pytest.raises(UserError, match=said):
        numbers(*cells, new=new)


def test_training_or_an_option_settles_what_a_lone_cell_means():
    assert numbers("5000", "7", new=["1.234", "1,234", "1.234K"]) == [1234] * 3
    assert numbers("2,5", new=["1,234"]) == numbers("2.5", new=["1.234"]) == [1.234]
    assert numbers("1.234", "56", decimal=",") == [1234, 56]


def test_a_float_in_parquet_is_never_in_thousands(tmp_path):
    path = tmp_path / "table.parquet"
    pl.DataFrame({"text": "a", "label": "fake", "likes": [1.125, 2.0]}).write_parquet(path)
    loaded = load_data(Choice(name="table", path=path, number_columns="likes"))
    assert loaded.records.attributes["likes"].to_list() == [1.125, 2]


@pytest.mark.parametrize("form", [pl.DataFrame, list])
def test_a_float_from_python_is_never_in_thousands(form):
    def table(*likes):
        return form([{"text": "a", "label": "fake", "likes": each} for each in likes])

    def loaded(*likes):
        return load_data(Choice(**plain_data(table(*likes)), number_columns="likes"))

    assert loaded(1.125, 2.0).records.attributes["likes"].to_list() == [1.125, 2]
    assert read(loaded(5000, 7).dataset, table(1.234)).attributes["likes"].to_list() == [1.234]


def test_times_are_seconds():
    noon = datetime.datetime(2024, 1, 31, 12, 5, tzinfo=datetime.UTC).timestamp()
    spellings = [
        *("2024-01-31T12:05:00Z", "2024-01-31 14:05:00+02:00", "31/01/2024 12:05", "Jan 31, 2024 12:05 PM"),
        *("Wed Jan 31 07:05:00 -0500 2024", "Wed, 31 Jan 2024 12:05:00 GMT"),
    ]
    for cells in (column(*spellings), column(*(str(int(noon) * 1000**power) for power in range(4)))):
        assert set(LINK_VALUE_COLUMNS["time"].fit(*cells).read(*cells)) == {noon}
    days = column("45322.5", "45323", "45324", "45325")
    assert LINK_VALUE_COLUMNS["time"].fit(*days).read(*days)[0] == noon - 300
    for cells, said in [
        (column("60", "5", "2024-01-31"), "row 3.*unlike"),
        (column("5m"), "not a time"),
        (column("20240131", None, "20240131120500"), "looks like a date"),
    ]:
        with pytest.raises(UserError, match=said):
            LINK_VALUE_COLUMNS["time"].fit(*cells).read(*cells)


def test_kinds_have_one_spelling_and_any_column_may_be_empty():
    kinds = LINK_VALUE_COLUMNS["kind"].read(*column("Support  neutral.", "support_neutral", "-", None))
    assert kinds.to_list() == ["support_neutral", "support_neutral", "-", None]
    for values in LINK_VALUE_COLUMNS.values():
        for cells in (column(), column(None)):
            assert values.fit(*cells).read(*cells).to_list() == cells[1].to_list()


def test_vectors_as_programs_write_them():
    vector = np.array([0.5, -2, 1e-3], np.float32)
    cells = [json.dumps(vector.tolist()), str(vector), repr(vector), str(list(vector)), "0,5; -2; 0,001"]
    cells += ["0,5 -2,0 0,001", "tensor([0.5, -2., 0.001], device='cuda:0')"]
    sheet = column(*cells, "tensor([0.5, -2., 0.001])", "n/a", "[]", "[null, null]")
    vectors = ValueColumn("v", "vectors").fit(*sheet).read(*sheet).to_list()
    assert vectors == [vector.tolist()] * 8 + [None] * 3
    with pytest.raises(UserError, match="shortened for display"):
        ValueColumn("v", "vectors").fit(*column(str(np.zeros(2000))))


def test_a_description_gives_everything(desk):
    records = desk.records
    assert records.attributes.rows() == [(1234.5, [1, 2], [0, 1, 2]), (None, None, [3, 4, 5])]
    assert records.links["creator"].rows() == [(0, "Ann", "", {"Fans": 12_000}), (1, "Bo", "", {"Fans": 7})]
    assert records.links["user"].rows() == [
        (0, "u2", "a pilot 90210", None, "report", 5),
        (1, "u1", "a nurse 02134", 3, "deny", 60),
        (1, "u2", "a pilot 90210", 0.5, None, None),
    ]
    users = records.node_attributes["user"].select("name", "age", "faces")
    assert users.rows() == [("u1", 31, [1, 0]), ("u2", None, [0, 1])]
    assert records.node_links["user", "follows", "user"].rows() == [("u1", "u2", 2), ("u1", "u9", 2)]
    assert desk.dataset.node_types == {"creator": "identity", "user": ["identity", "tfidf"]}
    assert "Sound" not in records.columns


def test_every_file_is_an_input(desk):
    folder = Path(desk.choice.options["path"]).parent
    assert set(files_read(folder / "desk.yaml")) >= set(folder.iterdir())
    assert set(files_read(desk.choice)) >= set(folder.iterdir()) - {folder / "desk.yaml"}


def test_a_new_row_reads_alike_in_every_form(trained, write, tmp_path):
    frame = pl.from_dicts([ROW], strict=False).cast({"sound": pl.List(pl.Float32)})
    frame.write_parquet(tmp_path / "new.parquet")
    forms = [
        [ROW],
        frame,
        tmp_path / "new.parquet",
        write("a.jsonl", json.dumps(ROW)),
        write("a.csv", AS_CSV),
    ]
    for records in [*(read(trained, form) for form in forms), trained.read_claim(ROW)]:
        np.testing.assert_equal(records.attributes.rows(), [(2.5, [3, 4], [0, np.nan, 1])])
        assert records.links["creator"].rows() == [(0, "Ann", "", {"Fans": 9000})]
        assert records.links["user"].drop("profile").rows() == [
            (0, "u1", None, "deny", None, {"age": 32}),
            (0, "u2", 2, None, 60, {"age": None}),
        ]


def test_the_training_file_reads_as_it_did(desk, trained):
    again = read(trained, desk.choice.options["path"])
    assert again.attributes.equals(desk.records.attributes)
    assert all(links.equals(desk.records.links[kind]) for kind, links in again.links.items())


@pytest.mark.parametrize("to_test", [False, True])
def test_a_new_description_brings_its_own_files_and_more_aliases(trained, write, tmp_path, to_test):
    write(
        "new.csv", "id,text,label,Likes,Audio,Who,Fans\n7,c,fake,1,1 1,Dr Ann,1999\n8,d,real,2,,Annie,2000\n"
    )
    write("links.csv", "id,user,Count,kind,Later\n8,u7,4,deny,9\n")
    write("people.csv", "name,age,faces\nu7,40,0 1\n")
    np.save(tmp_path / "new.npy", np.ones((2, 1, 3)))
    told = write(
        "new.yaml",
        "path: new.csv\nvectors: {sound: Audio, image: new.npy}\nnodes:\n"
        "  creator: {column: Who, aliases: {Dr Ann: Annie}}\n"
        "  user: {link_table: {path: links.csv, time_column: Later}, profile_table: people.csv}",
    )
    records = (
        load_data(Choice(name=str(told)), like=trained.layout()).records if to_test else read(trained, told)
    )
    assert records.attributes.rows() == [(1, [1, 1], [1, 1, 1]), (2, None, [1, 1, 1])]
    assert records.links["creator"].rows() == [(0, "Ann", "", {"Fans": 1999}), (1, "Ann", "", {"Fans": 2000})]
    assert records.links["user"].rows() == [(1, "u7", "", 4, "deny", 9)]
    assert records.node_attributes["user"].select("name", "age", "faces").rows() == [("u7", 40, [0, 1])]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Likes", "Hearts", "has no column 'Likes', which the model reads"),
        ("image", "picture", "--vector image=FILE.npy"),
        ("3 4", "3 4 5", "row 2: 'Sound' has 3 numbers, and the training rows have 2"),
        ("3 4", "3 x", "is not a list of numbers"),
        (";2,", "1;2;3,", "row 2: 'user_weight' lists 3 values for 2 nodes"),
        (";2,", "[2],", "lists 1 value for 2 nodes"),
    ],
)
def test_a_new_file_that_does_not_fit_is_refused(trained, write, old, new, said):
    with pytest.raises(UserError, match=said):
        read(trained, write("new.csv", AS_CSV.replace(old, new)))


def test_nothing_that_is_given_for_a_new_file_is_passed_over_in_silence(trained, write, tmp_path, capsys):
    np.save(tmp_path / "new.npy", [[7, 8, 9]])
    write("new.csv", AS_CSV)
    told = "path: new.csv\nvectors: {IMAGE: new.npy}\nnode_links: {folows: {path: f.csv, source_type: user}}"
    assert read(trained, write("new.yaml", told)).attributes["image"].to_list() == [[7, 8, 9]]
    assert "no relation 'folows'" in " ".join(capsys.readouterr().err.split())
    LinkSpace(kinds=["deny"]).merge(pl.DataFrame({"row": [0], "kind": ["refute"]}), np.zeros(1), (1, 1))
    assert "'refute', are of no kind" in capsys.readouterr().err


def test_a_row_may_hold_tensors(trained):
    tensors = ROW | {"Likes": torch.tensor(2.5), "sound": torch.tensor([3.0, 4.0], requires_grad=True)}
    assert read(trained, [tensors]).attributes["Likes", "sound"].rows() == [(2.5, [3, 4])]


def test_a_claim_may_leave_values_out(trained, capsys):
    assert trained.read_claim({"text": "c", "user": "u1"}).attributes.is_empty()
    warnings = " ".join(capsys.readouterr().err.split())
    assert "No 'Likes' is given" in warnings
    assert "Add user_weight, user_kind" in warnings


def test_what_the_model_does_not_read_may_be_absent(trained, write, monkeypatch, capsys):
    monkeypatch.setattr(trained, "model_inputs", ModelInputs({"article": {"Likes": pl.Float64()}}, {}))
    records = read(trained, write("new.csv", "text,Likes,Who,user\nc,2,Ann,u1\n"))
    assert records.attributes.rows() == [(2,)]
    assert "user_weight" not in capsys.readouterr().err


class Trap:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


@pytest.mark.parametrize(
    ("array", "said"),
    [
        (np.array([Trap()]), "not a whole .npy array of numbers"),
        (np.array(["a"]), "not a whole .npy array of numbers"),
        (np.zeros((2, 3)), r"has the shape \(2, 3\), and .* has 1 row"),
        (np.zeros((1, 4)), "has vectors of 4 numbers, and the training rows have 3"),
        (np.zeros((1, 100_001), np.int8), "limit is 100,000"),
    ],
)
def test_a_vector_file_that_does_not_fit_is_refused(trained, write, tmp_path, array, said):
    np.save(tmp_path / "new.npy", array)
    with pytest.raises(UserError, match=said):
        read(trained, write("new.csv", AS_CSV), vector={"image": tmp_path / "new.npy"})


def test_only_amounts_in_a_profile_become_numbers(write, capsys):
    people = {
        "name": [f"p{n}" for n in range(12)],
        "followers": [7**n for n in range(12)],
        "rank": range(12),
        "userId": range(12),
        "elected": range(2000, 2012),
        "area": range(90210, 90222),
        "height": [*map(str, range(11)), "tall"],
        "pants_on_fire_counts": range(100, 112),
    }
    write("people.csv", pl.DataFrame(people).write_csv())
    path = write("claims.csv", "text,label,who\na,fake,p1\nb,real,p2\n")
    table = {"path": str(path.with_name("people.csv")), "word_columns": "rank"}
    choice = {"name": str(path), "nodes": {"who": {"profile_table": table}}}
    records = load_data(Choice(**choice)).records
    assert records.node_attributes["who"].columns == ["name", "followers"]
    assert records.links["who"]["profile"][0] == "1 1 2001 90211 1"
    warnings = " ".join(capsys.readouterr().err.split())
    assert "left out pants_on_fire_counts" in warnings
    assert "row 13: 'tall' in 'height' is not a number" in warnings

    released = load_data(Choice(**choice, text_version=1)).records
    assert (released.node_attributes, released.links["who"]["profile"][0]) == ({}, "7 1 1 2001 90211 1 101")


@pytest.mark.parametrize(
    ("told", "said"),
    [
        ("number_columns: label", "holds the labels"),
        ("nodes: {who: {aliases: {a: x, b: X}}}", "alias of both"),
        ("nodes: {who: {aliases: {a: b, b: c, c: a}}}", "in a circle"),
        ("nodes: {who: {vectors: faces.npy}}", "belongs under the profile_table"),
        ("nodes: {who: who}\nnode_links: {r: {path: pairs.csv, source_type: whom}}", "Did you mean 'who'"),
    ],
)
def test_a_description_that_cannot_be_meant_is_refused(write, told, said):
    write("claims.csv", "text,label,who\na,0,p1\nb,1,p2\n")
    write("pairs.csv", "source,target\np1,p2\n")
    with pytest.raises(UserError, match=said):
        load_data(Choice(name=str(write("desk.yaml", f"path: claims.csv\nfake_labels: 1\n{told}"))))


def test_a_model_scores_a_row_alike_from_a_file_from_python_and_over_http(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = np.random.default_rng(0).normal(size=(20, 3))
    rows = [
        {"text": f"claim {n}", "label": n % 2, "Likes": f"{n % 2 + 1}.5K", "who": "Ann"} for n in range(20)
    ]
    pl.DataFrame(rows).write_csv("posts.csv")
    np.save("images.npy", images)
    table = ["--fake-label", "1", "--number-column", "Likes", "--vector", "image=images.npy"]
    settings = ["--set", "reads=[numbers,vectors]", "--set", "data.nodes.who.aliases={Ann: Annie}"]
    cli(
        "fit",
        "--data",
        "posts.csv",
        *table,
        *settings,
        "--model",
        "hgat",
        "--max-epochs",
        "2",
        "--out",
        "run",
    )
    predictor = fakehin.load("run")
    from_file = predictor.predict("posts.csv", vector={"image": "images.npy"})["p_fake"][0]
    values = {"Likes": 1500, "image": images[0].tolist()}
    with TestClient(create_app(predictor), base_url="http://127.0.0.1") as client:
        (served,) = client.post("/predict", json=[{"text": "claim 0", "who": "Annie"} | values]).json()
    alone = predictor.predict_one("claim 0", {"who": "Annie"}, values)
    assert [served["p_fake"], alone["p_fake"]] == pytest.approx([from_file] * 2, abs=1e-5)
    for changed in ({"Likes": 2500}, {"image": images[1]}):
        assert (
            abs(predictor.predict_one("claim 0", {"who": "Ann"}, values | changed)["p_fake"] - from_file)
            > 1e-5
        )


def test_links_between_nodes_that_reach_no_article_are_reported(write, capsys):
    write("claims.csv", "text,label,who\na,fake,p1\nb,real,p2\n")
    write("pairs.csv", "source,target\nP1,@p2\np2,\n")
    told = "path: claims.csv\nnodes: {who: who}\nnode_links: {r: {path: pairs.csv, source_type: who}}"
    load_data(Choice(name=str(write("desk.yaml", told))))
    warnings = " ".join(capsys.readouterr().err.split())
    assert "row 3: the link lacks an end" in warnings
    assert ("No target of" in warnings, "No source of" in warnings) == (True, False)
