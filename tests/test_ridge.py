"""The ridge solver against scikit-learn, and its variances against the exact marginal likelihood."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import sklearn.linear_model
import torch

from fakehin.graph.sparse import SparseMatrix
from fakehin.models.hgat_plus import ridge
from fakehin.models.hgat_plus.ridge import Block, Ridge


def matrices(rng, rows):
    sparse = scipy.sparse.random_array(
        (rows, 40), density=0.1, random_state=rng, dtype=np.float32, format="csr"
    )
    return [sparse, (3 + rng.normal(size=(rows, 8))).astype(np.float32)]


def regression(blocks):
    return Ridge([Block(matrix, np.ones(matrix.shape[0])) for matrix in blocks])


def standardized(matrix):
    dense = matrix.toarray() if scipy.sparse.issparse(matrix) else matrix
    centred = dense - dense.mean(0)
    return centred / np.sqrt(((centred**2).sum() + 1e-3 * (dense**2).sum()) / len(dense))


@pytest.mark.parametrize("seed", range(4))
def test_it_solves_what_scikit_learn_does_and_never_reads_rows_left_out(seed, monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-6)
    rng = np.random.default_rng(seed)
    blocks, targets = matrices(rng, 60), rng.normal(size=(60, 2)).astype(np.float32)
    variances, used = rng.uniform(0.05, 2, (2, 2)).astype(np.float32), rng.random(60) < 0.8
    problem, mask = regression(blocks), torch.tensor(used).float()[:, None]
    weights = problem.solve(torch.tensor(targets), torch.tensor(variances), mask)

    for column in range(2):
        inputs = np.hstack(
            [standardized(m) * v**0.5 for m, v in zip(blocks, variances[:, column], strict=True)]
        )
        peer = sklearn.linear_model.Ridge(fit_intercept=False).fit(inputs[used], targets[used, column])
        np.testing.assert_allclose(problem.predict(weights)[:, column], peer.predict(inputs), atol=1e-4)
    targets[~used] = 100
    assert torch.equal(problem.solve(torch.tensor(targets), torch.tensor(variances), mask), weights)


@pytest.mark.parametrize("planted", [(1.0, 0.0), (0.0, 1.0), (0.5, 0.2)])
def test_the_variances_are_nearly_the_likeliest(planted, monkeypatch):
    monkeypatch.setattr(ridge, "PRIOR_ROWS", 1e-3)
    rng, rows = np.random.default_rng(0), 300
    torch.manual_seed(0)
    blocks = matrices(rng, rows)
    inputs = [standardized(matrix) for matrix in blocks]
    targets = rng.normal(size=rows)
    targets += sum(x @ rng.normal(size=x.shape[1]) * v**0.5 for x, v in zip(inputs, planted, strict=True))
    targets -= targets.mean()

    def objective(log_variances):
        kernel = np.eye(rows) + sum(x @ x.T * np.exp(v) for x, v in zip(inputs, log_variances, strict=True))
        return (rows * np.log(targets @ np.linalg.solve(kernel, targets)) + np.linalg.slogdet(kernel)[1]) / 2

    chosen = regression(blocks).choose_variances(torch.tensor(targets).float()[:, None], torch.tensor([0]))
    best = scipy.optimize.minimize(objective, [0, 0], bounds=[(-8, 3)] * 2).fun
    assert objective(np.log([ridge.USUAL_VARIANCE] * 2)) > best + 10
    assert objective(chosen[:, 0].log().numpy()) < best + 1.5


@pytest.mark.parametrize("with_a_node", [200, 40])
def test_a_node_with_one_row_gets_a_third_of_it_at_most(with_a_node):
    torch.manual_seed(0)
    nodes = np.r_[0, 1 + np.arange(with_a_node - 1) % 10]
    links = scipy.sparse.csr_array((np.ones(len(nodes), np.float32), (range(len(nodes)), nodes)), (200, 11))
    problem = Ridge([Block(links, links.sum(axis=1))])
    targets = torch.tensor(links @ (np.arange(11) % 2 * 2.0 - 1)).float()[:, None]  # with no noise at all
    fitted = problem.predict(problem.solve(targets, problem.choose_variances(targets, torch.tensor([0]))))
    assert 0.25 < fitted[0] / targets[0] < 0.36


def test_a_row_with_no_mass_stays_at_zero_and_the_others_are_centred():
    matrix = scipy.sparse.csr_array(np.array([[1, 0], [0, 0], [0, 1], [1, 0]], np.float32))
    values = Block(matrix, np.array([1.0, 0, 1, 1])).times(torch.tensor([[3.0], [0.0]]))
    np.testing.assert_allclose(values[:, 0], [1, 0, -2, 1], atol=1e-6)


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_a_block_takes_entries_in_any_order(kind):
    entries = np.array([1, 2, 3, 4], "f4"), np.array([2, 0, 1, 0], kind), np.array([0, 2, 4], kind)
    block = Block(scipy.sparse.csr_array(entries), np.zeros(2))
    assert block.times(torch.eye(3)).tolist() == [[2, 0, 1], [4, 3, 0]]


def test_a_block_of_two_hops_acts_as_their_product():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    links, features = matrices(rng, 60)[0], matrices(rng, 40)[0]
    mass, weights, values = links.sum(axis=1), torch.randn(40, 2), torch.randn(60, 2)
    lazy, whole = Block(links, mass, [SparseMatrix(features)]), Block(links @ features, mass)
    np.testing.assert_allclose(lazy.times(weights), whole.times(weights), atol=1e-5)
    np.testing.assert_allclose(lazy.transposed_times(values), whole.transposed_times(values), atol=1e-5)
    assert lazy.spread == pytest.approx(whole.spread, rel=0.2)
    assert lazy.most_variance() == pytest.approx(whole.most_variance(), rel=0.4)
