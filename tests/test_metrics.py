import numpy as np
import pytest
import scipy.special
import torch
from sklearn import metrics as sk
from torchmetrics.functional.classification import binary_calibration_error

from fakehin.data.labels import POLITIFACT_SCALE, Task
from fakehin.evaluation import metrics
from fakehin.evaluation.calibration import fit_temperature
from fakehin.evaluation.intervals import intervals

TASKS = [Task("binary", POLITIFACT_SCALE), Task("multiclass", POLITIFACT_SCALE)]
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def draw(task, rows, seed=0):
    """Logits, and classes drawn from their softmax, which is therefore calibrated."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, len(task.classes)))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def reference(task, targets, probabilities):
    predicted, binary = probabilities.argmax(axis=1), task.name == "binary"
    how = {"average": "binary", "pos_label": 0} if binary else {"average": "macro"}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(targets, predicted, zero_division=0, **how)
    scores = {"accuracy": (targets == predicted).mean(), "precision": precision, "recall": recall, "f1": f1}
    if not binary:
        return scores | {"roc_auc": sk.roc_auc_score(targets, probabilities, multi_class="ovr")}
    top = np.argsort(-probabilities[:, 0])[: -(-len(targets) // 10)]
    area = sk.roc_auc_score(targets == 0, probabilities[:, 0])
    return scores | {"roc_auc": area, "top_precision": (targets[top] == 0).mean()}


@each_task
@pytest.mark.parametrize("rows", [70, 333])
def test_scores_match_scikit_learn(task, rows):
    logits, targets = draw(task, rows, seed=rows)
    probabilities = scipy.special.softmax(2 * logits, axis=1)
    expected = reference(task, targets, probabilities)
    said, happened = probabilities.max(axis=1), probabilities.argmax(axis=1) == targets
    if task.name == "binary":
        said, happened = probabilities[:, 0], targets == 0
    error = binary_calibration_error(torch.tensor(said), torch.tensor(happened).long(), n_bins=10)
    expected["calibration_error"] = error.item()
    scores = metrics.full_score(task, targets, probabilities, [1] * len(task.classes))
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)


@each_task
def test_intervals_match_a_plain_bootstrap(task):
    logits, targets = draw(task, 300)
    probabilities, rng = scipy.special.softmax(logits, axis=1), np.random.default_rng(1)
    drawn = [
        reference(task, targets[rows], probabilities[rows]) for rows in rng.integers(300, size=(80, 300))
    ]
    found = intervals(task, targets, probabilities)
    assert found.keys() == drawn[0].keys()
    for name, (low, high) in found.items():
        values = [scores[name] for scores in drawn]
        assert (low + high) / 2 == pytest.approx(np.mean(values), abs=0.5 * np.std(values))
        assert high - low == pytest.approx(2 * 1.96 * np.std(values), rel=0.25)


def test_an_interval_over_groups_of_rows_has_the_binomial_width():
    logits, targets = draw(TASKS[0], 50_000)
    order = np.argsort(targets == logits.argmax(axis=1))
    low, high = intervals(TASKS[0], targets[order], scipy.special.softmax(logits[order], axis=1))["accuracy"]
    accuracy = (targets == logits.argmax(axis=1)).mean()
    assert low < accuracy < high
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(accuracy * (1 - accuracy) / 50_000), rel=0.12)


def test_tied_scores_do_not_profit_from_row_order():
    scores = metrics.probability_scores(TASKS[0], np.repeat([0, 1], [30, 70]), np.full((100, 2), 0.5))
    assert (scores["top_precision"], scores["roc_auc"]) == (0.3, 0.5)


@each_task
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("targets", [[0], [1, 1, 1], [0, 1]])
def test_few_rows_and_absent_classes(task, targets):
    probabilities = scipy.special.softmax(3 * np.eye(len(task.classes))[targets], axis=1)
    scores = metrics.full_score(task, np.array(targets), probabilities, [1] * len(task.classes))
    assert scores["roc_auc"] == (1 if len(set(targets)) > 1 else None)
    assert ("roc_auc" in scores["intervals"]) == (len(set(targets)) > 1)
    assert scores["intervals"]["accuracy"] == [1, 1]


@each_task
@pytest.mark.parametrize("scale", [0.05, 1, 20])
def test_the_temperature_undoes_a_known_scale(task, scale):
    logits, targets = draw(task, 20_000)
    found = fit_temperature(torch.tensor(logits * scale).float(), torch.tensor(targets))
    assert found == pytest.approx(scale, rel=0.05)


@each_task
@pytest.mark.parametrize("scale", [1, 3])
def test_a_new_base_rate_can_be_kept_out_of_the_temperature(task, scale):
    logits, targets = draw(task, 5000)
    logits[:, 0] += 3
    shifted = torch.tensor(logits * scale).float(), torch.tensor(targets)
    assert fit_temperature(*shifted) > 1.5 * scale
    assert fit_temperature(*shifted, any_base_rate=True) == pytest.approx(scale, rel=0.15)


def test_a_few_right_answers_do_not_make_a_model_certain():
    assert fit_temperature(torch.eye(2).repeat(5, 1), torch.arange(2).repeat(5)) > 0.2


def test_a_class_ruled_out_does_not_spoil_the_temperature():
    logits, targets = draw(TASKS[1], 5000)
    logits[:, 0] = -np.inf
    assert fit_temperature(torch.tensor(3 * logits), torch.tensor(targets)) == pytest.approx(3, rel=0.15)
