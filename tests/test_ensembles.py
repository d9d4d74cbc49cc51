"""Ensembles: their folds, their votes, and the one checkpoint that holds them."""

import io
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest

import fakehin
from fakehin.config import Config
from fakehin.data.loading import load_data
from fakehin.errors import UserError
from fakehin.inference.voting import vote
from fakehin.training.experiment import Experiment

BASE = {"data": {"name": "demo", "articles": 300}, "model": "hgat", "task": "binary", "train.max_epochs": 6}
MEMBERS = [{}, {"seed": 1, "model.heads": 2}, {"model": "svm"}, {"model": "fasttext", "train.max_epochs": 2}]


def voted(probabilities, texts, kind="hard", seed=0):
    return vote(
        list(probabilities), pl.Series(texts), Config.parse({"ensemble": {"vote": kind}, "seed": seed})
    )


def planned(**settings):
    config = Config.layered(BASE, settings)
    return Experiment.plan(config, load_data(config.data))


@pytest.fixture(scope="module")
def records():
    return planned().data.records


@pytest.fixture(scope="module")
def alone(tmp_path_factory, records):
    """[members, articles, classes], from a run of its own for each of `MEMBERS`."""
    runs = [fakehin.fit(config=BASE, out=tmp_path_factory.mktemp("alone"), **member) for member in MEMBERS]
    return np.stack([run.predictor.probabilities(records) for run in runs])


@pytest.mark.parametrize("seed", range(8))
def test_a_hard_vote_goes_to_a_class_with_the_most_votes(seed):
    rng = np.random.default_rng(seed)
    opinions = rng.dirichlet(np.ones(rng.integers(2, 7)), (rng.integers(2, 8), 50))
    texts, order = np.array([f"claim {number}" for number in range(50)]), rng.permutation(50)
    shares = voted(opinions, texts)

    np.testing.assert_allclose(shares.sum(axis=1), 1)
    for picks, row in zip(opinions.argmax(axis=2).T, shares, strict=True):
        counts = Counter(picks)
        assert counts[row.argmax()] == max(counts.values())
        assert np.count_nonzero(row == row.max()) == 1
    np.testing.assert_array_equal(voted(opinions[::-1, order], texts[order]), shares[order])


def test_a_confident_minority_wins_only_a_soft_vote():
    opinions = np.array([[[0.99, 0.01]], [[0.4, 0.6]], [[0.4, 0.6]]])
    np.testing.assert_allclose(voted(opinions, ["a"], "soft"), [[1.79 / 3, 1.21 / 3]])
    np.testing.assert_allclose(voted(opinions, ["a"], "hard"), [[1 / 3, 2 / 3]])


def test_a_tie_is_a_fair_coin_fixed_by_the_seed_and_the_text():
    texts = [f"claim {number}" for number in range(1000)] * 2
    tied = np.broadcast_to(np.array([[0.9, 0.1], [0.4, 0.6]])[:, None], (2, 2000, 2))
    first, second = (voted(tied, texts, seed=seed).argmax(axis=1) for seed in (0, 1))

    np.testing.assert_array_equal(first[:1000], first[1000:])
    assert 0.45 < first.mean() < 0.55
    assert 0.45 < (first == second).mean() < 0.55


def test_folds_share_out_the_rows_that_are_not_for_testing():
    experiment = planned(ensemble={"folds": 5, "members": MEMBERS[:2]})
    jobs, split = experiment.jobs(), experiment.split
    rest = sorted([*split.train, *split.val])

    assert [job.config.seed for job in jobs] == [0, 1] * 5
    assert sorted(np.concatenate([job.split.val for job in jobs[::2]])) == rest
    for job in jobs:
        assert sorted([*job.split.train, *job.split.val]) == rest
        assert abs(experiment.targets(job.split.val).mean() - experiment.targets(rest).mean()) < 0.06


@pytest.mark.parametrize("kind", ["soft", "hard"])
def test_members_vote_as_if_trained_alone(kind, alone, records, tmp_path):
    run = fakehin.fit(config=BASE, ensemble={"members": MEMBERS, "vote": kind}, out=tmp_path)
    together = run.predictor.probabilities(records)

    if kind == "soft":
        np.testing.assert_allclose(together, alone.mean(axis=0), atol=1e-6)
    else:
        share = alone.argmax(axis=2).mean(axis=0)
        assert 0 < (share == 0.5).sum() < len(share)
        np.testing.assert_allclose(together[share != 0.5, 1], share[share != 0.5])
    assert fakehin.test(run.checkpoint)["confusion"] == run.metrics["confusion"]


@pytest.mark.parametrize("ensemble", [{"folds": 4, "vote": "hard"}, {"folds": 2, "members": MEMBERS[1:3]}])
def test_one_checkpoint_serves_test_predict_and_replay(ensemble, tmp_path, cli):
    run = fakehin.fit(config=BASE, ensemble=ensemble, out=tmp_path / "run")
    tested = json.loads(cli("test", "--ckpt", run.checkpoint, "--json").out)
    cli("data", "synth", "--articles", 20, "--out", tmp_path / "new.csv")
    predicted = pl.read_csv(io.StringIO(cli("predict", "--ckpt", run.checkpoint, tmp_path / "new.csv").out))
    one_by_one = [run.predictor.predict([row]) for row in pl.read_csv(tmp_path / "new.csv").to_dicts()]

    assert len(run.predictor.members) == len(run.metrics["best_epoch"]) == 4
    assert "val" not in run.metrics  # the members have learned from those rows
    assert tested["confusion"] == run.metrics["confusion"]
    np.testing.assert_allclose(predicted["p_fake"], pl.concat(one_by_one)["p_fake"], atol=1e-4)
    assert fakehin.fit(config=run.folder / "config.yaml", out=tmp_path / "again").metrics == run.metrics


def test_no_member_learns_from_a_test_row(tmp_path):
    parts = ["train"] * 60 + ["val"] * 20 + ["test"] * 20
    texts = [f"{part} claim{number}" for number, part in enumerate(parts)]
    pl.DataFrame({"text": texts, "label": ["fake", "real"] * 50, "part": parts}).write_csv(tmp_path / "t.csv")
    data = {"name": tmp_path / "t.csv", "split_column": "part"}
    run = fakehin.fit(data, config=BASE, ensemble={"folds": 4}, out=tmp_path / "run")
    vocabularies = [
        member.pipeline.featurizers["article"][0].state()["terms"] for member in run.predictor.members
    ]

    uses = Counter(term for terms in vocabularies for term in terms if term.startswith("claim"))
    assert uses == {f"claim{number}": 3 for number in range(80)}


@pytest.mark.parametrize(
    ("ensemble", "message"),
    [
        ({"folds": 1}, "ensemble.folds"),
        ({"vote": "loud"}, "ensemble.vote"),
        ({"members": [{"task": "multiclass"}]}, "member 'task'"),
        ({"members": [{"model.head": 2}]}, "Did you mean 'heads'"),
    ],
)
def test_mistakes_are_explained(ensemble, message):
    with pytest.raises(UserError, match=message):
        planned(ensemble=ensemble)


def test_more_folds_than_rows_is_refused():
    with pytest.raises(UserError, match="folds"):
        planned(ensemble={"folds": 100}, data={"articles": 40}).jobs()
