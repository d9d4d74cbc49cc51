"""What an editor meets in the queue: a "did you mean", the workbook's layout, and the report's dates."""

import random

import numpy as np
import openpyxl
import polars as pl
import pytest

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.inference.explanation.known_names import KnownNames
from fakehin.text.normal_forms import name_key

RECORDS = {
    "Facebook posts": 300,
    "Ilse Fenimont": 60,
    "Ann Lee": 3,
    "Tim Marsh": 30,
    "Ola Marsh": 10,
    "Per K. Dahl": 2,
    "Tenants Union": 2,
    "@user1041": 9,
    "81234567": 9,
    "Иван Петренко": 4,
}
ROWS = pl.concat(synthesize(200, 0))


def key(name):
    return pl.select(name_key(pl.lit(name))).item()


@pytest.fixture(scope="module")
def known():
    names = pl.DataFrame({"name": list(RECORDS), "articles": list(RECORDS.values())})
    return KnownNames(names.with_columns(key=name_key(pl.col("name"))))


@pytest.mark.parametrize(
    ("meant", "given"),
    [
        ("Facebook posts", ["Facebook post", "face book posts", "Facebok posts"]),
        ("Ilse Fenimont", ["Fenimont", "Mayor Fenimont", "Burgemeester Ilse Fenimont", "Ilse Fenimnot"]),
        ("Ann Lee", ["Former Ohio Gov. Ann Lee", "Lee, Ann", "Ann B. Lee", "Ann Lee (D-Ohio)", "@AnnLee"]),
        ("Per K. Dahl", ["Per Dahl"]),
        ("Иван Петренко", ["Иван Петринко"]),
        (None, ["Tom Marsh", "Marsh", "Lee", "Per J. Dahl", "Ann Lee Jr.", "Friends of Ilse Fenimont"]),
        (None, ["Ohio Tenants Union", "@user1042", "81234568", "Ilse Benimont", "", "?", ",", "a " * 5000]),
    ],
)
def test_a_name_is_suggested_only_for_the_same_source(known, meant, given):
    assert [known.closest(key(name)) for name in given] == [meant] * len(given)


def test_any_one_slip_after_the_first_letter_of_a_long_word_is_found(known):
    rng = random.Random(0)
    for _ in range(200):
        letters, place = list("fenimont"), rng.randrange(1, 7)
        one, other, new = letters[place], letters[place + 1], rng.choice("xyz")
        letters[place : place + 2] = rng.choice([other, other + one, new + other, one + new + other])
        assert known.closest("ilse " + "".join(letters)) == "Ilse Fenimont"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    ROWS.rename({"text": "claim"}).write_csv(folder / "verdicts.csv")
    columns = {"text_column": "claim", "date_column": "date", "node": {"creator": "creator"}}
    return fakehin.fit(folder / "verdicts.csv", "linear", task="binary", out=folder / "run", **columns)


def test_the_queue_explain_and_one_claim_all_ask_the_same_question(fitted, cli):
    text, asked = ROWS["text"][0], "unknown creator (did you mean Ilse Fenimont?)"
    names = ["Ilse Fenimont", "Dr. Ilse Fenimont", "A Newcomer", None]
    rows = [{"id": number, "claim": text, "creator": name} for number, name in enumerate(names)]
    expected = [None, asked, "unknown creator", "no creator"]
    assert fitted.predictor.predict(rows, rank=True).sort("id")["flags"].to_list() == expected
    assert [next(iter(found.flags), None) for found in fitted.predictor.explain(rows)] == expected
    claim = ["--ckpt", fitted.checkpoint, "--text", text, "--with", f"creator={names[1]}"]
    assert asked in cli("predict", *claim).err
    assert asked in cli("explain", *claim).out


@pytest.mark.parametrize("given", ["file", "text"])
def test_the_workbook_opens_on_what_an_editor_reads_first(given, fitted, tmp_path, cli):
    ROWS.head(8).select("creator", claim="text", **{"^day$": "date"}).write_csv(tmp_path / "new.csv")
    source = [tmp_path / "new.csv"] if given == "file" else ["--text", ROWS["text"][0]]
    for name in ("queue.xlsx", "queue.jsonl"):
        cli("predict", "--ckpt", fitted.checkpoint, *source, "--rank", "--out", tmp_path / name)
    header, *rows = openpyxl.load_workbook(tmp_path / "queue.xlsx").active.values
    claim = "claim" if given == "file" else "text"
    assert header[:6] == ("rank", "p_fake", claim, "reason", "nearest_verdict", "nearest_claim")
    cells = [dict(zip(header, row, strict=True)) for row in rows]
    assert cells == pl.read_ndjson(tmp_path / "queue.jsonl").to_dicts()


def test_the_report_gives_its_dates(fitted, tmp_path):
    page = fakehin.report(fitted.checkpoint, out=tmp_path / "report.html").read_text()
    split = fitted.predictor.checkpoint.provenance.split
    for verb, rows in (("Trained", split.train), ("Scored", split.test)):
        dates = ROWS["date"].gather(rows)
        assert f"{verb} on articles dated {dates.min()} to {dates.max()}." in page


def test_a_numbers_effect_is_what_emptying_its_cell_does(tmp_path):
    rng, fake = np.random.default_rng(0), ROWS["label"].is_in(POLITIFACT_SCALE.fake).to_numpy()
    likes, image = 10 + 5000 * fake + rng.integers(9, size=len(fake)), rng.normal(size=(len(fake), 2))
    rows = ROWS.select("text", "label", likes=likes, image=image).to_dicts()
    columns = {"number_column": ["likes"], "vector": {"image": "image"}, "reads": ["numbers", "vectors"]}
    predictor = fakehin.fit(rows, "linear", task="binary", out=tmp_path, **columns).predictor
    row = rows[int(fake.argmin())]
    found, unknown = predictor.explain([row, row | {"likes": None}])
    assert [each.name for each in unknown.attributes] == ["image"]
    assert [(each.name, each.value) for each in found.attributes] == [
        ("likes", row["likes"]),
        ("image", None),
    ]
    emptied = predictor.predict([row | {each.name: None} for each in found.attributes])["p_fake"]
    assert [each.effect for each in found.attributes] == pytest.approx(list(found.score - emptied), abs=1e-5)
    assert f"its likes ({row['likes']})" in found.reason
