"""The best constant answer beside each score, and what is said of a model that does no better."""

import html
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.special
import scipy.stats
from sklearn.metrics import precision_recall_fscore_support

import fakehin
from fakehin.data.labels import POLITIFACT_SCALE, Task
from fakehin.evaluation import baselines, metrics

BINARY, SIX = Task("binary", POLITIFACT_SCALE), Task("multiclass", POLITIFACT_SCALE)
DRIFT = ("--data", Path(__file__).parent / "cases" / "drift.csv", "--date-column", "date")
each_task = pytest.mark.parametrize("task", [BINARY, SIX], ids=lambda task: task.name)


def scored(fake, p_fake):
    return metrics.full_score(BINARY, 1 - np.asarray(fake, int), np.c_[p_fake, 1 - p_fake], [1, 9])


@each_task
@pytest.mark.parametrize("seed", range(8))
def test_no_constant_answer_scores_more_than_the_one_shown(task, seed):
    rng, size = np.random.default_rng(seed), len(task.classes)
    targets = rng.choice(size, 1 + 4 * seed, p=rng.dirichlet(np.ones(size)))
    how = {"average": "macro", "labels": [0] if task is BINARY else None, "zero_division": 0}
    of_answer = {
        name: (
            (targets == index).mean(),
            *precision_recall_fscore_support(targets, np.full_like(targets, index), **how)[:3],
        )
        for index, name in enumerate(task.classes)
    }
    best = metrics.score(task, targets, np.eye(size)[targets], [1] * size)["best_constant"]
    for place, metric in enumerate(("accuracy", "precision", "recall", "f1")):
        assert best[metric] == pytest.approx(max(row[place] for row in of_answer.values()), abs=1e-6)
        assert best[metric] == pytest.approx(of_answer[best["answers"][metric]][place], abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_the_two_tests_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    fake = np.arange(60) < 35
    p_fake = scipy.special.expit(rng.normal(size=60) + seed / 20 * (2 * fake - 1))
    scores, won, lost = scored(fake, p_fake), (p_fake[~fake] < 0.5).sum(), (p_fake[fake] < 0.5).sum()
    signs = scipy.stats.binomtest(won, won + lost, alternative="greater")
    ranks = scipy.stats.mannwhitneyu(p_fake[fake], p_fake[~fake], False, "greater", method="asymptotic")
    assert scores["beats_constant"] == (signs.pvalue < 0.025)
    assert baselines.beats_chance(scores["roc_auc"], np.array([35, 25])) == (ranks.pvalue < 0.025)


@each_task
def test_guessing_seldom_passes_for_ranking(task):
    rng, size, passed = np.random.default_rng(0), len(task.classes), []
    for _ in range(300):
        targets = rng.choice(size, 80, p=scipy.special.softmax(np.arange(size) / 2))
        area = metrics.roc_auc(task, targets, rng.dirichlet(np.ones(size), 80))
        passed.append(baselines.beats_chance(area, np.bincount(targets)))
    assert 0 < np.mean(passed) < 0.05


def test_the_caution_judges_by_ranking_as_well_as_accuracy():
    fake, noise = np.arange(200) < 160, np.random.default_rng(0).random(200)
    assert scored(fake, 0.1 + 0.6 * fake + 0.2 * noise)["caution"] is None
    ranks_only = scored(fake, 0.6 + 0.2 * fake + 0.1 * noise)["caution"]
    assert "no better than always answering 'fake' (accuracy 0.800 against 0.800)" in ranks_only
    assert "ranking is better than chance (ROC AUC 1.000)" in ranks_only
    assert "ranking is no better than chance" in scored(fake, np.full(200, 0.9))["caution"]
    assert "all of that class" in scored(fake[:9], noise[:9])["caution"]
    assert "not clearly better than chance" in scored([1, 0], np.array([0.9, 0.1]))["caution"]


def test_an_f1_under_that_of_always_fake_is_pointed_out():
    fake = np.arange(200) < 90
    caution = scored(fake, np.where(np.arange(200) < 30, 0.9, 0.1 + 0.2 * fake))["caution"]
    assert "not in F1: 0.500 against 0.621 for always answering 'fake'" in caution


def test_errors_on_either_side_of_a_half_do_not_cancel_in_the_calibration_error():
    p_fake = np.repeat([0.25, 0.75], 100)
    fake = np.r_[np.arange(100) < 45, np.arange(100) < 95]
    assert scored(fake, p_fake)["calibration_error"] == pytest.approx(0.2)


def test_after_drift_every_command_shows_what_always_fake_scores(cli, tmp_path):
    fitted = cli("fit", *DRIFT, "--out", tmp_path / "run")
    tested = cli("test", "--ckpt", tmp_path / "run")
    scores = json.loads(cli("test", "--ckpt", tmp_path / "run", "--json").out)
    assert (scores["best_constant"]["accuracy"], scores["majority"]["accuracy"]) == (0.9, 0.1)
    assert scores["beats_constant"] is False
    for result in (fitted, tested):
        assert "always fake 0.9000" in result.out
        assert "majority" not in result.out
        assert "no better than always answering 'fake'" in " ".join(result.err.split())
    page = html.unescape(fakehin.report(tmp_path / "run", out=tmp_path / "r.html").read_text("utf-8"))
    assert "always fake: 0.900" in page
    assert scores["caution"] in page


def test_a_benchmark_shows_it_too(cli, tmp_path):
    flags = ("--split", "time", "--seeds", 2, "--model", "majority", "--workers", 1, "--out", tmp_path)
    shown = cli("benchmark", *DRIFT, *flags).out
    [row] = json.loads((tmp_path / "results.json").read_text())
    assert (row["accuracy"], row["best_constant"]["accuracy"], row["roc_auc"]) == (0.1, 0.9, 0.5)
    assert pl.read_csv(tmp_path / "results.csv")["constant_accuracy"].to_list() == [0.9]
    for table in (shown, (tmp_path / "results.md").read_text("utf-8")):
        assert any("best constant" in line and "90.0" in line for line in table.splitlines())
        assert "Not clearly better than a constant answer" in " ".join(table.split())


def test_scores_recorded_without_baselines_are_judged_as_new_ones_are():
    scores = scored(np.arange(50) < 40, np.linspace(0.9, 0.4, 50))
    added = ("best_constant", "beats_constant", "beats_chance", "caution")
    assert baselines.with_baselines({key: scores[key] for key in scores if key not in added}) == scores
