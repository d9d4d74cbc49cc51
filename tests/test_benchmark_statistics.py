"""The paired comparisons, against scipy, scikit-learn and simulation."""

from functools import partial

import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from fakehin.data.labels import POLITIFACT_SCALE, Task
from fakehin.evaluation import significance
from fakehin.evaluation.significance import Jackknife, across_folds, holm

BINARY, SIX = Task("binary", POLITIFACT_SCALE), Task("multiclass", POLITIFACT_SCALE)
versus_best = partial(significance.versus, is_best=True)


def guesses(random, targets, skill, classes=2):
    return np.where(random.random(len(targets)) < skill, targets, random.integers(classes, size=len(targets)))


def on_one_split(task, metric, targets, *models):
    return significance.on_one_split(*(Jackknife.of(task, metric, targets, seeds) for seeds in models))


def test_the_correction_widens_the_paired_t_test_by_nadeau_and_bengios_factor():
    differences = np.random.default_rng(0).normal(0.01, 0.01, 10)
    plain = scipy.stats.ttest_1samp(differences, 0)
    assert across_folds(differences, 0).p == pytest.approx(plain.pvalue)
    assert across_folds(differences, 0).interval == pytest.approx(list(plain.confidence_interval()))
    corrected = plain.statistic / np.sqrt(1 + 10 / 8)
    assert across_folds(differences, 1 / 8).p == pytest.approx(2 * scipy.stats.t.sf(abs(corrected), 9))


def test_identical_models_do_not_differ():
    assert across_folds(np.zeros(10), 1 / 8).p == 1
    targets = np.arange(20) % 2
    same = on_one_split(BINARY, "f1", targets, [targets[::-1]] * 3, [targets[::-1]])
    assert (same.p, same.interval) == (1, [0, 0])


def test_on_one_split_accuracy_is_a_paired_t_test_that_repeating_a_seed_cannot_sharpen():
    random = np.random.default_rng(1)
    targets = random.integers(2, size=200)
    first, second = guesses(random, targets, 0.5), guesses(random, targets, 0.3)
    expected = scipy.stats.ttest_rel((first == targets) * 1.0, (second == targets) * 1.0).pvalue
    for seeds in (1, 8):
        found = on_one_split(BINARY, "accuracy", targets, [first] * seeds, [second] * seeds)
        assert found.p == pytest.approx(expected)


@pytest.mark.parametrize(("task", "metric"), [(BINARY, "f1"), (BINARY, "recall"), (SIX, "precision")])
def test_the_jackknife_equals_leaving_each_article_out(task, metric):
    random, classes = np.random.default_rng(2), len(task.classes)
    targets = random.integers(classes, size=24)
    first, second = (guesses(random, targets, skill, classes) for skill in (0.6, 0.2))
    average = {"average": "binary", "pos_label": 0} if task is BINARY else {"average": "macro"}

    def lead(rows):
        ours, theirs = (
            precision_recall_fscore_support(targets[rows], predicted[rows], zero_division=0, **average)
            for predicted in (first, second)
        )
        column = ["precision", "recall", "f1"].index(metric)
        return ours[column] - theirs[column]

    found, everything = on_one_split(task, metric, targets, [first], [second]), np.arange(24)
    assert found.mean == pytest.approx(lead(everything))
    assert found.variance == pytest.approx(23 * np.var([lead(everything != row) for row in everything]))


@pytest.mark.parametrize("task", [BINARY, SIX], ids=lambda task: task.name)
def test_the_jackknife_of_the_roc_auc_equals_leaving_each_article_out(task):
    classes = len(task.classes)
    targets, scores = np.arange(18) % classes, np.random.default_rng(7).integers(4, size=(18, classes)) / 4

    def area(rows):
        ranked = [0] if task is BINARY else range(classes)
        return np.mean([roc_auc_score(targets[rows] == one, scores[rows, one]) for one in ranked])

    found, everything = Jackknife.of(task, "roc_auc", targets, [scores]), np.arange(18)
    assert found.scores == pytest.approx([area(everything)])
    assert found.left_out[:6] == pytest.approx([area(everything != row) for row in range(6)])


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_equally_good_models_are_seldom_told_apart_where_a_test_over_seeds_alone_often_would():
    random, alarms, naive_alarms = np.random.default_rng(3), 0, 0
    for _ in range(200):
        targets = random.integers(2, size=150)
        habits = [guesses(random, targets, 0.4) for _ in range(2)]
        models = [[guesses(random, habit, 0.95) for _ in range(5)] for habit in habits]
        alarms += on_one_split(BINARY, "accuracy", targets, *models).p < 0.05
        naive_alarms += (
            scipy.stats.ttest_ind(*((np.array(m) == targets).mean(1) for m in models)).pvalue < 0.05
        )
    assert alarms <= 16
    assert naive_alarms > 80


def test_holm_matches_the_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]
    assert holm([]) == []


def false_alarms(tables, compare, score):
    """The share of tables with some p under 0.05: as adjusted, and if only the best's pairs counted."""
    alarms = []
    for models in tables:
        found = versus_best(models, int(np.argmax([score(model) for model in models])), compare).values()
        alarms.append((min(p for _, p in found), min(holm([difference.p for difference, _ in found]))))
    return (np.array(alarms) < 0.05).mean(axis=0)


def test_twelve_equal_models_raise_a_false_alarm_in_one_table_of_twenty_at_most():
    tables = np.random.default_rng(4).normal(0.6, 0.01, (1000, 12, 10))
    alarms, ignoring_the_pick = false_alarms(tables, lambda a, b: across_folds(a - b, 0), np.mean)
    assert alarms <= 0.05 < 0.09 < ignoring_the_pick


def test_twelve_equal_models_on_one_split_do_likewise():
    right = np.random.default_rng(5).random((400, 12, 200)) < 0.7
    tables = (
        [Jackknife(np.array([hits.mean()]), (hits.sum() - hits) / 199) for hits in table] for table in right
    )
    alarms, ignoring_the_pick = false_alarms(tables, significance.on_one_split, lambda model: model.scores[0])
    assert alarms <= 0.05 < 0.09 < ignoring_the_pick


def test_a_worse_model_is_still_found_and_two_models_need_no_adjustment():
    folds = np.random.default_rng(6).normal(0.6, 0.01, (12, 10))
    folds[3] -= 0.05
    found = versus_best(folds, 0, lambda a, b: across_folds(a - b, 1 / 8))
    assert [model for model, (_, p) in found.items() if p < 0.05] == [3]
    [(difference, p)] = versus_best(folds[2:4], 0, lambda a, b: across_folds(a - b, 1 / 8)).values()
    assert (difference.p, difference.mean) == (p, pytest.approx(-0.05, abs=0.02))
