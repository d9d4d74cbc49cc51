"""Near copies are found, stay on one side of a split, and are not scored by `test --data`."""
# ruff: noqa: RUF001

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fakehin
from fakehin.config import SplitConfig
from fakehin.data import splits
from fakehin.data.folds import exact_groups
from fakehin.data.records import Record, Records
from fakehin.text import terms
from fakehin.text.copies import CopyKeys, near_copies

CASES = Path(__file__).parent / "cases"
CLAIM = "José's town spent 1.5 million on a U.S. flag last year"
DRESSINGS = [
    "{}.",
    "“{}!!”",
    "Says {}",
    "BREAKING: {}",
    "🚨 UPDATE - {} 😱",
    "{} https://example.com/2020/some-long-story?id=1",
    "RT @someone: {}. #truth #share #now #please",
    "wow {} pls share",
    "Leute aufgepasst: {}",
]


def sentences(count, seed=0, words=8):
    letters = np.random.default_rng(seed).choice(list("bcdfgklmnprstaeiou"), (count, words, 6))
    return [" ".join(map("".join, sentence)) for sentence in letters]


def groups(*texts):
    return near_copies(pl.Series(texts, dtype=pl.String))


def parts(split, count):
    part = np.full(count, -1)
    for number, rows in enumerate(vars(split).values()):
        part[rows] = number
    return part


def test_dressing_a_claim_up_leaves_it_a_near_copy():
    respelt = [
        CLAIM.replace("'", "’"),
        CLAIM.replace("U.S.", "US"),
        CLAIM.upper(),
        CLAIM.replace(" a ", " 🇺🇸 a "),
    ]
    assert len(set(groups(CLAIM, *respelt, *(dressing.format(CLAIM) for dressing in DRESSINGS)))) == 1
    assert len(set(groups(f"Says {CLAIM}", f"BREAKING {CLAIM}"))) == 1
    assert (
        len(
            set(
                groups(
                    "医院昨天秘密取消了房租。",
                    "【突发】医院昨天秘密取消了房租！",
                    "据说医院昨天秘密取消了房租",
                )
            )
        )
        == 1
    )


def test_other_claims_and_texts_with_no_words_are_not():
    changes = [("1.5", "15"), ("José's", "Ana's"), ("year", "week"), ("spent", "never spent")]
    texts = [
        CLAIM,
        *(CLAIM.replace(*change) for change in changes),
        "",
        "",
        "😱",
        "🚨",
        "Taxes",
        "Taxes rose",
    ]
    assert len(set(groups(*texts))) == len(texts)


def test_groups_are_those_of_comparing_every_pair(monkeypatch):
    monkeypatch.setattr(terms, "CHUNK_BYTES", 500)
    rng, pool = np.random.default_rng(0), [sentence.split() for sentence in sentences(60, words=12)]
    texts = [pool[rng.integers(60)][rng.integers(5) : 12 - rng.integers(5)] for _ in range(150)]
    expected = list(range(len(texts)))
    for i, short in enumerate(texts):
        for j, long in enumerate(texts):
            added = len(long) - len(short)
            if " ".join(short) in " ".join(long) and added <= 3 and 3 * added < len(long):
                expected = [expected[i] if group == expected[j] else group for group in expected]
    found = groups(*map(" ".join, texts))
    assert 60 < len(set(expected)) < 130
    assert np.array_equal(found[:, None] == found, np.equal.outer(expected, expected))


def test_chains_and_templates_make_no_giant_group():
    [words] = (sentence.split() for sentence in sentences(1, words=600))
    chain = [" ".join(words[start : start + length]) for start in range(500) for length in (8, 9)]
    template = "the council says that it will close the school in"
    assert np.bincount(groups(*chain, template, *(f"{template} {word}" for word in words))).max() == 1
    assert len(set(groups(*(f"{CLAIM} https://t.co/{word}" for word in words)))) == 1


def test_the_keys_that_checkpoints_hold_do_not_change():
    base, digest = 0x9E3779B97F4A7C15, 0
    for byte in reversed("josétaxesrose".encode()):
        digest = (digest + byte) * base % 2**64
    assert CopyKeys.of(pl.Series(["Other words first.", "Says José: taxes rose!"])).whole[1] == digest


@pytest.mark.parametrize("kind", ["folds", "time", "unseen:story", "unseen:creator"])
def test_a_split_keeps_near_copies_together(kind):
    claims, rng = sentences(200), np.random.default_rng(1)
    texts = claims + [DRESSINGS[number % len(DRESSINGS)].format(claim) for number, claim in enumerate(claims)]
    days = (np.datetime64("2020-01-01") + rng.integers(300, size=400)).tolist()
    records = Records.of(
        Record(text, rng.choice(["fake", "real"]), {"creator": f"c{number}"}, date=day)
        for number, (text, day) in enumerate(zip(texts, days, strict=True))
    )
    part = parts(splits.make_split(records, SplitConfig(kind=kind)), 400)
    assert part[:200].tolist() == part[200:].tolist()
    assert np.bincount(part) == pytest.approx([320, 40, 40], abs=6)


def test_a_few_near_copies_move_few_other_rows(monkeypatch):
    claims = sentences(1000)
    texts = claims + [f"{claim}." for claim in claims[:3]]
    records = Records.of(Record(text, ["fake", "real"][row % 2]) for row, text in enumerate(texts))
    now = parts(splits.make_split(records, SplitConfig()), len(texts))
    monkeypatch.setattr(splits, "text_groups", exact_groups)
    assert np.sum(now != parts(splits.make_split(records, SplitConfig()), len(texts))) <= 10


def test_a_split_by_story_keeps_rewordings_together(cli, tmp_path):
    claims, rng = [sentence.split() for sentence in sentences(150)], np.random.default_rng(0)
    others = " ".join(sentences(150, seed=1)).split()
    reworded = [
        [*rng.permutation(words)[:6], *others[3 * row : 3 * row + 3]] for row, words in enumerate(claims)
    ]
    labels = [*rng.choice(["fake", "real"], 150)] * 2
    pl.DataFrame({"text": map(" ".join, claims + reworded), "label": labels}).write_csv(tmp_path / "a.csv")

    def copying(kind):
        return json.loads(cli("data", "inspect", "--data", tmp_path / "a.csv", "--split", kind, "--json").out)

    assert copying("folds")["nearest_label"]["matched_accuracy"] == 1
    assert copying("folds")["nearest_label"]["matched_rows"] > 15
    assert copying("unseen:story")["nearest_label"]["matched_rows"] == 0


def test_coin_flips_score_as_coin_flips(tmp_path):
    assert fakehin.fit(CASES / "near-copies.csv", "svm", out=tmp_path).metrics["accuracy"] < 0.62


def test_inspection_counts_near_copies_across_an_official_split(cli, tmp_path):
    claims, labels = sentences(60), ["fake", "real"] * 30
    rows = {"text": claims + [f"Says {claim}." for claim in claims[:10]], "label": labels + labels[:10]}
    pl.DataFrame(rows | {"part": ["train"] * 50 + ["val"] * 10 + ["test"] * 10}).write_csv(tmp_path / "a.csv")
    command = ("data", "inspect", "--data", tmp_path / "a.csv", "--set", "data.split_column=part")
    report = json.loads(cli(*command, "--json").out)

    assert report["duplicates"]["texts"] == 0
    assert (report["near_copies"]["across_splits"], report["near_copies"]["test_rows_in_training"]) == (
        10,
        10,
    )
    assert (report["nearest_label"]["accuracy"], report["nearest_label"]["majority_accuracy"]) == (1, 0.5)
    assert "near copy of 10 test articles" in cli(*command).out


@pytest.mark.parametrize("keep_texts", [True, False])
def test_testing_leaves_out_near_copies_of_training_and_validation_rows(keep_texts, tmp_path, capfd):
    claims = sentences(98) + sentences(2, seed=2, words=300)
    learned = [f"Hey folks {claim}" if row % 2 else claim for row, claim in enumerate(claims)]
    rows = pl.DataFrame({"text": learned, "label": ["fake", "fake", "real", "real"] * 25})
    fitted = fakehin.fit(rows, "majority", keep_texts=keep_texts, out=tmp_path)
    again = [
        claim if row % 2 else DRESSINGS[row % len(DRESSINGS)].format(claim)
        for row, claim in enumerate(claims)
    ]
    new = pl.DataFrame({"text": again + sentences(4, seed=1), "label": ["fake", "real"] * 52})

    assert fakehin.test(fitted.checkpoint, new)["n"] == 10 + 4
    assert "Left out 90 rows with nearly the text" in capfd.readouterr().err


def test_a_released_checkpoint_leaves_out_its_rows_and_their_near_copies():
    path = Path(__file__).parent / "fixtures" / "format-1" / "hgat-plus.ckpt"
    past = fakehin.load(path).checkpoint.provenance.archive.cases.head(6)
    texts = [*past["text"][:3], *("BREAKING: " + past["text"][3:]), *sentences(2)]
    assert fakehin.test(path, pl.DataFrame({"text": texts, "label": ["true", "false"] * 4}))["n"] == 2
