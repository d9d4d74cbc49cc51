"""How well claims are matched and grouped, by words alone and with the default encoder.

    FAKEHIN_DATA=... python benchmarks/matching.py [train] [dev] [test]

"Found" is measured on each tip twice: against the archive, and against it without the right claim and its
copies. It is the share of the right claims that come first with a `p_same` from 0.5, or at 90% precision.
"""

import sys
from dataclasses import replace
from pathlib import Path

import claim_sets
import numpy as np
import polars as pl
from sklearn.metrics import pair_confusion_matrix, precision_recall_curve

from fakehin import console
from fakehin.text.matching import PROBABLE
from fakehin.text.similarity import Meaning
from fakehin.text.stories import stories

RUMOUR = Path(__file__).parents[1] / "tests" / "cases" / "one-rumour.csv"


def average_precision(rows, relevant):
    hits = np.isin(rows, relevant)
    return (hits * hits.cumsum() / np.arange(1, len(rows) + 1)).sum() / len(relevant)


def best_matches(sets, embed):
    """Each tip's highest `p_same`, and whether that match is right."""
    found = [one.index(embed).search(one.tips, 1) for one in sets]
    right = [one.right(matches.rows) for one, matches in zip(sets, found, strict=True)]
    return np.concatenate([matches.p_same for matches in found])[:, 0], np.concatenate(right)[:, 0]


def calibration_error(p_same, right):
    return np.abs(np.bincount((p_same * 9.999).astype(int), p_same - right)).sum() / len(right)


def report(name, claims, embed, relevant=None):
    rows = claims.index(embed).search(claims.tips, 5).rows
    if relevant is None:
        right = claims.right(rows)
        mean_precision = np.mean(right.any(axis=1) / (right.argmax(axis=1) + 1))
    else:
        mean_precision = np.mean([*map(average_precision, rows, relevant)])
    p_same, right = best_matches([claims, *claims.without_answers(rounds=4)], embed)
    precision, recall, _ = precision_recall_curve(right, p_same)
    surely_found = recall[precision >= 0.9].max() * right.sum()
    shown, tips = p_same >= PROBABLE, len(claims.tips)
    print(
        f"  {name:<28}MAP@5 {mean_precision:.3f}   found {right[shown].sum() / tips:.0%} at precision "
        f"{right[shown].mean():.0%}, {surely_found / tips:.0%} at 90%   "
        f"calibration error {calibration_error(p_same, right):.3f}"
    )


def report_desk(embed):
    desk, pairs = claim_sets.politifact()
    matches = desk.index(embed).search(desk.tips, 5)
    p_same = (matches.p_same * desk.right(matches.rows)).sum(axis=1)
    same, weight = pairs["same"].to_numpy(), pairs["weight"].to_numpy()
    for least in (PROBABLE, 0.8):
        right = weight @ (same * (p_same >= least))
        print(
            f"  PolitiFact, p_same from {least}: found {right / (weight @ same):.0%} "
            f"at precision {right / (weight @ (p_same >= least)):.0%}"
        )


def report_stories(name, claims, embed):
    found = stories(claims.tips, embed and Meaning(embed, claims.archive), claims.archive)
    (_, wrong), (missed, right) = pair_confusion_matrix(claims.wanted, found) // 2
    print(
        f"  stories, {name:<19}pair precision {right / (right + wrong):.2f}, "
        f"recall {right / (right + missed):.2f}, of {right + missed} pairs"
    )


def report_rumour(embed):
    """Twenty synthetic wordings of one rumour among 80 claims, for five draws of those."""
    rumour, past = pl.read_csv(RUMOUR)["text"], claim_sets.rulings()["claim"].shuffle(seed=0)
    meaning, sizes = embed and Meaning(embed, past[400:]), []
    for start in range(0, 400, 80):
        found = stories(pl.concat([rumour, past[start : start + 80]]), meaning, past[400:])
        story = found == np.bincount(found[:20]).argmax()
        sizes.append(f"{story[:20].sum()} + {story[20:].sum()}")
    print(f"  one rumour: its largest story's tips + other claims: {', '.join(sizes)}")


def main(*parts):
    for embed in (None, claim_sets.encoder()):
        print("With all-MiniLM-L6-v2" if embed else "Words and characters")
        for part in parts:
            report(f"CheckThat! {part}", claim_sets.checkthat(part), embed, claim_sets.tweets(part)["rows"])
        report("dev, claims with no titles", claim_sets.checkthat("dev", titles=False), embed)
        titles = claim_sets.titles(800, 1500)
        report("Snopes titles", titles, embed)
        report("synthetic rewordings", claim_sets.rewordings(1), embed)
        if embed is None:
            misspelt = titles.tips.str.replace_all(r"\b(\w\w)(\w)(\w)(\w{3,})", "${1}${3}${2}${4}")
            report("the same, misspelt", replace(titles, tips=pl.Series(misspelt)), embed)
            report("FakeDeS headlines", claim_sets.spanish("development"), embed)
        report_desk(embed)
        report_stories("train and dev", claim_sets.checkthat("train", "dev"), embed)
        report_rumour(embed)
        if "test" in parts:
            report_stories("test", claim_sets.checkthat("test"), embed)


if __name__ == "__main__":
    with console.silenced():
        main(*sys.argv[1:] or ("train", "dev"))
