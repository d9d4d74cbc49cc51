"""Matching new claims to past ones, and grouping them into stories. All claims here are synthetic."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import fakehin
from fakehin import plugins
from fakehin.data.datasets.synthetic import synthesize
from fakehin.inference.explanation import queue
from fakehin.text import stories as grouping
from fakehin.text.bags import TermSpace, Words, grams
from fakehin.text.inverted_index import NO_ITEM, InvertedIndex
from fakehin.text.matching import ClaimIndex
from fakehin.text.posts import wording
from fakehin.text.similarity import Meaning

CASES = Path(__file__).parent / "cases"
FILLER = next(synthesize(300))["text"]
CHECKED = [
    "Drinking bleach cures measles in children.",
    "A photograph shows a shark swimming on a flooded motorway.",
    "The mayor sold the harbour lighthouse to a foreign casino.",
    "医院昨天秘密取消了所有病人的房租补贴。",
    "รัฐบาลประกาศแจกเงินให้ชาวนาทุกครอบครัว",
    "Губернатор запретил продажу мороженого зимой.",
]
TIPS = [
    "is it true?? bleech drinking can cure kids' measles",
    "#SharkOnTheMotorway after the flood!pic.twitter.com/Xy12ab",
    "look https://example.com/2021/05/mayor-sells-harbour-lighthouse-to-casino?ref=9",
    "听说病人的房租补贴被医院取消了",
    "จริงไหม รัฐบาลจะแจกเงินชาวนา",
    "губернаторы запретили зимой продавать мороженое",
]
UNRELATED = ["My cat has learned to open the fridge.", "Is the moon hollow?", "42", "", "😱"]
ARCHIVE = pl.DataFrame({"claim": [*CHECKED, *FILLER]}).with_columns(
    key=pl.format("c{}", pl.int_range(pl.len())),
    ruling=pl.Series(["fake", "real"] * 153),
    day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len())),
    speaker=pl.lit("Ann Lee"),
    url=pl.format("https://example.org/{}", pl.int_range(pl.len())),
)
COLUMNS = {"text_column": "claim", "id_column": "key", "label_column": "ruling", "date_column": "day"}
FLAGS = [f"--{name.replace('_', '-')}={column}" for name, column in COLUMNS.items()]
SYNONYMS = {"chlorine": "bleach", "heals": "cures", "rubeola": "measles", "kids": "children"}


def by_concept(texts):
    """An encoder that knows a few synonyms and, like some real ones, finds all texts rather alike."""
    words = [[SYNONYMS.get(word, word) for word in text.lower().strip(".").split()] for text in texts]
    sums = [
        sum((np.random.default_rng([*word.encode()]).normal(size=128) for word in text), np.zeros(128))
        for text in words
    ]
    return np.array([vector / max(np.linalg.norm(vector), 1) + 0.12 for vector in sums])


class Concepts(plugins.Featurizer):
    dim = 128

    def transform(self, texts):
        return by_concept(texts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matching")
    ARCHIVE.write_csv(folder / "archive.csv")
    pl.DataFrame({"id": list("abcdefg"), "text": [*TIPS, UNRELATED[0]]}).write_csv(folder / "tips.csv")
    return folder


@pytest.fixture(scope="module")
def fitted(folder):
    settings = COLUMNS | {"node": {"creator": "speaker"}, "keep_column": "url"}
    return fakehin.fit(folder / "archive.csv", "svm", out=folder / "run", **settings)


def table(result):
    assert result.status == 0, result.err
    return pl.read_csv(io.StringIO(result.out))


def test_tags_and_links_become_words():
    posts = [
        "#FakeNews by @city_news: #G7Summitpic.twitter.com/a1",
        "see bit.ly/3x and/or 9/11",
        "a  plain text",
    ]
    assert wording(pl.Series(posts)).to_list() == [
        "Fake News by city news: G 7 Summit",
        "see and/or 9/11",
        posts[2],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_the_highest_dot_products_that_its_budget_allows(seed):
    rng = np.random.default_rng(seed)
    items = rng.random((200, 60)) < np.linspace(0.01, 0.3, 60)
    weights, queries = rng.random(200) + 0.5, rng.random((30, 60)) * (rng.random((30, 60)) < 0.1)
    for budget in (10_000, 100):
        index = InvertedIndex(scipy.sparse.csr_array(items), weights, budget)
        rows, products = index.search(scipy.sparse.csr_array(queries), 4)
        rarest = np.argsort(items.sum(axis=0), kind="stable")
        read = (queries[:, rarest] > 0) * items.sum(axis=0)[rarest]
        expected = (queries[:, rarest] * (read.cumsum(axis=1) <= budget)) @ items[:, rarest].T * weights
        assert np.sort(products) == pytest.approx(np.sort(expected)[:, -4:], rel=1e-5)
        assert np.take_along_axis(expected, rows, axis=1) * (rows != NO_ITEM) == pytest.approx(
            products, rel=1e-5
        )


def test_cosines_are_those_of_the_weighted_sets():
    words = Words.of(FILLER)
    space, rows = TermSpace(grams, words), np.random.default_rng(0).integers(300, size=(300, 7))
    past = space.own(words.of_text)
    vectors = past.terms.toarray() * np.sqrt(space.weights)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines, _ = space.compare(space.new(words)[0], past, rows)
    assert cosines == pytest.approx(np.take_along_axis(vectors @ vectors.T, rows, axis=1), abs=1e-5)


def test_rewordings_are_found_in_any_script_and_other_claims_are_not():
    found = fakehin.match(TIPS + UNRELATED, ARCHIVE, top=1, **COLUMNS)
    assert found["match_text"][:6].to_list() == CHECKED
    assert found["p_same"][:6].min() > 0.5
    assert found["p_same"][6:].max() < 0.2
    assert found["id"].to_list() == [str(number) for number in range(1, 12)]


@pytest.mark.parametrize("size", [1, 5, 300])
@pytest.mark.parametrize("featurizer", [None, Concepts])
def test_no_match_is_an_answer_in_an_archive_of_any_size(size, featurizer):
    others = FILLER[:size]
    assert fakehin.match(TIPS + UNRELATED, others, featurizer=featurizer)["p_same"].max() < 0.3
    assert fakehin.match([f"BREAKING: {FILLER[0]} 😱"], others, featurizer=featurizer)["p_same"][0] == 1


def test_a_claim_that_was_checked_many_times_matches_and_its_newest_check_comes_first():
    repeats = [f"{CHECKED[0]} {word}" for word in ("", "Really", "Again", "Truly", "Indeed", "Sadly") * 3]
    archive = pl.concat([ARCHIVE[6:], ARCHIVE[6:24].with_columns(claim=pl.Series(repeats))])
    for featurizer in (None, Concepts):
        tip = ["measles is cured in children by drinking bleach"]
        [best] = fakehin.match(tip, archive, top=1, featurizer=featurizer, **COLUMNS).to_dicts()
        assert (best["match_id"], best["p_same"] > 0.8) == ("c18", True)


def test_a_copy_in_the_archive_does_not_hide_a_rewording():
    reworded = "A foreign casino was sold the lighthouse of the harbour by our mayor."
    found = fakehin.match([CHECKED[2]], [*ARCHIVE["claim"], reworded], top=3)
    assert (found["p_same"] > 0.5).to_list() == [True, True, False]


def test_an_encoder_finds_what_shares_no_word():
    tip = ["chlorine heals rubeola kids"]
    assert fakehin.match(tip, ARCHIVE, **COLUMNS)["p_same"].max() < 0.2
    [best] = fakehin.match(tip, ARCHIVE, top=1, featurizer=Concepts, **COLUMNS).to_dicts()
    assert (best["match_text"], best["p_same"] > 0.5) == (CHECKED[0], True)


@pytest.mark.parametrize("embed", [None, by_concept])
def test_matches_do_not_depend_on_the_other_claims(embed):
    index = ClaimIndex(ARCHIVE["claim"], embed and Meaning(embed, ARCHIVE["claim"]))
    tips = pl.Series([*TIPS, *UNRELATED, *next(synthesize(10, seed=1))["text"]])
    together = index.search(tips, 5)
    assert (np.diff(together.p_same) <= 0).all()
    for row in range(len(tips)):
        alone = index.search(tips[row : row + 1], 5)
        assert alone.p_same[0] == pytest.approx(together.p_same[row], abs=1e-5)
        assert alone.rows[0].tolist() == together.rows[row].tolist()


def test_the_command_gives_what_the_archive_has(cli, folder):
    archive = ("--data", folder / "archive.csv", *FLAGS, "--node", "creator=speaker", "--keep-column", "URL")
    result = cli("match", *archive, folder / "tips.csv")
    found = table(result)
    assert found.columns == [
        "id",
        "rank",
        "match_id",
        "p_same",
        "match_text",
        "label",
        "date",
        "creator",
        "url",
    ]
    best = found.drop("p_same").row(0)
    assert best == ("a", 1, "c0", CHECKED[0], "fake", "2020-01-01", "Ann Lee", "https://example.org/0")
    assert found["rank"].max() == 5
    assert "6 of 7 claims" in result.err
    assert "Warning" not in result.err


def test_an_archive_needs_no_labels_and_any_stay_as_written(cli, tmp_path):
    ARCHIVE.select(text="claim").write_csv(tmp_path / "bare.csv")
    assert table(cli("match", "--data", tmp_path / "bare.csv", "--text", TIPS[0])).columns[2:] == [
        "match_id",
        "p_same",
        "match_text",
    ]
    verdicts = ARCHIVE.select(
        text="claim", label=pl.format("Not so, see {}", "key"), date=pl.lit("spring"), rank=1
    )
    best = fakehin.Matcher.from_data(verdicts, keep_column="rank").match_one(TIPS[0])[0]
    assert (best["label"], best["date"], best["rank"], best["archive_rank"]) == (
        "Not so, see c0",
        "spring",
        1,
        "1",
    )
    assert "c0" not in fakehin.match(TIPS, ARCHIVE, ignore_label="FAKE", **COLUMNS)["match_id"]


def test_a_checkpoint_matches_as_its_training_rows_do(cli, fitted, folder):
    result = cli("match", "--ckpt", fitted.checkpoint, folder / "tips.csv")
    assert "holds 245 of its data's 306 verdicts" in result.err
    settings = COLUMNS | {"node": {"creator": "speaker"}, "keep_column": "url"}
    expected = fakehin.match(folder / "tips.csv", ARCHIVE[:245], **settings)
    assert_frame_equal(fitted.predictor.match(folder / "tips.csv"), expected)
    assert table(result)["match_id"].to_list() == expected["match_id"].to_list()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--text x", "either a checkpoint"),
        ("--ckpt run", "either a file"),
        ("--ckpt run --text x --keep-column speaker", "did not keep speaker"),
        ("--ckpt run --text x --label-column ruling", "leave out label_column"),
        ("--ckpt run --text x --featurizer tfidf", "frozen encoder"),
        ("--ckpt run --text x --top 5000", "from 1 to 1,000"),
        ("--data archive.csv --text x", "--text-column"),
        ("--data tips.csv archive.csv", "--input-text-column"),
        ("--data tips.csv --text x --keep-column link", "link"),
        ("--data tips.csv --text x --out tips.csv", "tips.csv"),
    ],
)
def test_mistakes_are_named(arguments, message, cli, fitted, folder, monkeypatch):
    monkeypatch.chdir(folder)
    result = cli("match", *arguments.split())
    assert (result.status, message in result.err) == (2, True), result.err


def test_a_verdict_is_shown_only_for_a_probable_match(cli, fitted, folder, monkeypatch):
    ranked = fitted.predictor.predict(folder / "tips.csv", rank=True).sort("id")
    assert ranked["nearest_verdict"].to_list() == [*["fake", "real"] * 3, None]
    assert (ranked["nearest_url"][0], ranked["nearest_claim"][-1]) == ("https://example.org/0", None)
    claim = ("--ckpt", fitted.checkpoint, "--text")
    assert json.loads(cli("explain", *claim, TIPS[0], "--json").out)["match"]["id"] == "c0"
    assert json.loads(cli("explain", *claim, UNRELATED[0], "--json").out)["match"] is None
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    for command in ("explain", "match"):
        assert "Probably checked before\nfake" in cli(command, *claim, TIPS[0]).out
        shown = cli(command, *claim, UNRELATED[0]).out.partition("No past fact-check matches.")[2]
        assert "probably other claims" in shown
        assert not {"fake", "real"} & set(shown.split())


def test_the_queue_groups_tips_and_changes_no_score(cli, fitted, tmp_path, monkeypatch):
    same = [
        CHECKED[2],
        f"Says {CHECKED[2]}",
        TIPS[2],
        "a foreign casino was sold the lighthouse by our mayor",
    ]
    tips = pl.DataFrame({"text": [*same, *TIPS[:2], *UNRELATED], "speaker": "Ann Lee", "story": "theirs"})
    ranked = fitted.predictor.predict(tips, rank=True)
    assert ranked["rank"].to_list() == list(range(1, 12))
    assert ranked["story"].unique(maintain_order=True).to_list() == list(range(1, 9))
    assert set(ranked.filter(story_size=4)["text"]) == set(same)
    plain = fitted.predictor.predict(tips).drop("predicted")
    assert_frame_equal(ranked.select(plain.columns), plain, check_row_order=False)

    firsts = ranked.unique("story", keep="first", maintain_order=True)
    assert_frame_equal(fitted.predictor.predict(tips, stories=True), firsts)
    tips.write_csv(tmp_path / "tips.csv")
    shown = table(cli("predict", "--ckpt", fitted.checkpoint, tmp_path / "tips.csv", "--stories", "--top", 6))
    assert_frame_equal(shown["rank", "story_size"], firsts["rank", "story_size"].head(6))

    monkeypatch.setattr(queue, "GROUPED_ROWS", 4)
    monkeypatch.setattr("fakehin.data.tables.reader.PART_ROWS", 3)
    result = cli("predict", "--ckpt", fitted.checkpoint, tmp_path / "tips.csv", "--top", 2)
    assert table(result)["id"].cast(pl.String).to_list() == ranked["id"][:2].to_list()
    assert "among the first 4 claims" in result.err


@pytest.mark.parametrize("largest_block", [2048, 128])
@pytest.mark.parametrize("embed", [None, by_concept])
def test_planted_stories_are_recovered_in_any_order(largest_block, embed, monkeypatch):
    monkeypatch.setattr(grouping, "_LARGEST_BLOCK", largest_block)
    rng = np.random.default_rng(0)
    words = np.array(["".join(word) for word in rng.choice(list("bcdfgklmnprstaeiou"), (4000, 6))])
    planted = np.repeat(np.arange(100), [40, 20, *[3] * 48, *[1] * 50])
    cores = rng.choice(words, (100, 8))
    texts = pl.Series(
        [" ".join([*rng.permutation(cores[story])[:7], *rng.choice(words, 2)]) for story in planted]
    )
    found = grouping.stories(texts, embed and Meaning(embed))
    assert adjusted_rand_score(planted, found) > 0.95
    order = rng.permutation(len(texts))
    assert grouping.stories(texts[order], embed and Meaning(embed)).tolist() == found[order].tolist()


def test_tips_that_only_point_to_a_link_are_grouped_by_it():
    links = ["t.co/a1", "t.co/b2", "x.org/shark-swims-on-motorway", "x.org/mayor-sells-old-lighthouse"]
    tips = [f"Is this true? https://{link}" for link in links] + [
        "https://t.co/a1",
        "A shark swims on a motorway",
    ]
    assert adjusted_rand_score([0, 1, 2, 3, 0, 2], grouping.stories(pl.Series(tips))) == 1


def test_a_template_is_no_story():
    new = next(synthesize(400, seed=1))["text"]
    assert np.bincount(grouping.stories(new)).max() < 30
    assert np.bincount(grouping.stories(new, archive=FILLER)).max() < 10


def test_one_rumour_is_one_story_with_the_default_encoder(real_data, tmp_path):
    pytest.importorskip("transformers")
    claims = (
        pl.read_csv(real_data / "politifact-archive" / "verdicts.csv")
        .select(text="claim")
        .sample(180, seed=0)
    )
    past = claims[80:].with_columns(label=pl.Series(["fake", "real"] * 50))
    predictor = fakehin.fit(past, "linear", featurizer="transformer", out=tmp_path).predictor
    ranked = predictor.predict(pl.concat([pl.read_csv(CASES / "one-rumour.csv"), claims[:80]]), rank=True)
    largest = ranked.filter(pl.col("story_size") == pl.max("story_size"))["id"].cast(pl.Int64)
    assert (len(largest) >= 12, largest.max() <= 20) == (True, True)


def test_the_report_sets_a_past_verdict_beside_a_mistake_that_was_checked_before(fitted, tmp_path):
    tips = pl.DataFrame({"text": [TIPS[0], f"{CHECKED[0]} Or so my aunt keeps telling us"], "label": "real"})
    page = fakehin.report(fitted.checkpoint, tips, out=tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Possibly checked before, as <b>fake</b> (id <bdi>c0</bdi>" in page
