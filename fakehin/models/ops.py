"""The graph operations that models share.

The long axis, of articles or edges, is kept innermost: a width of 12 is too narrow to vectorize over.
"""

import torch
from torch import Tensor
from torch.nn import functional

from fakehin.graph.sparse import SparseMatrix

SAFE_EXPONENT = 20
"""Scores within this need no shift before a softmax, which spares the slowest step."""


def cross_entropy(logits: Tensor, classes: Tensor, weights: Tensor | None = None) -> Tensor:
    """The mean cross-entropy of [articles, classes] logits, with `weights` for the classes."""
    likelihoods = logits.T.float().log_softmax(0).gather(0, classes[None])
    return -(likelihoods if weights is None else likelihoods * weights.to(logits.device)[classes]).mean()


def dropout(values: Tensor, rate: float) -> Tensor:
    """Dropout that cuts each random 64-bit number into four draws, for torch's CPU generator is slow."""
    if not rate:
        return values
    count = values.numel()
    bits = torch.empty(count // 4 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
    draws = bits.view(torch.int16)[:count].view(values.shape).float()
    return values * draws.ge_((rate - 0.5) * 2**16).div_(1 - rate)


def edge_softmax(scores: Tensor, edges: SparseMatrix) -> Tensor:
    """Softmax of [heads, edges] scores over the edges of each row."""
    scores, rows = scores.float(), edges.rows.expand_as(scores)
    shape = len(scores), edges.shape[0]
    if scores.numel() and scores.detach().abs().max() > SAFE_EXPONENT:
        peaks = scores.new_full(shape, -torch.inf).scatter_reduce_(1, rows, scores.detach(), "amax")
        scores = scores - peaks.gather(1, rows)
    weights = scores.exp()
    return weights / scores.new_zeros(shape).scatter_add_(1, rows, weights).gather(1, rows)


def attention_weights(row_scores: Tensor, column_scores: Tensor, edges: SparseMatrix, slope: float) -> Tensor:
    """Graph attention, [heads, edges], from its two halves: [heads, rows] and [heads, columns].

    a·[x‖y] is a₁·x + a₂·y, so each node is scored once and an edge only adds two numbers.
    """
    heads = len(row_scores)
    of_rows = row_scores.gather(1, edges.rows.expand(heads, -1))
    of_columns = column_scores.gather(1, edges.long_columns.expand(heads, -1))
    return edge_softmax(functional.leaky_relu(of_rows + of_columns, slope), edges)


def aggregate(weights: Tensor, states: Tensor, edges: SparseMatrix) -> Tensor:
    """Each row's weighted sum of [columns, heads * width] states, head by head: [rows, heads * width]."""
    if len(weights) == 1:
        return edges.weighted_product(weights.squeeze(0), states)
    heads = zip(weights, states.chunk(len(weights), dim=1), strict=True)
    return torch.cat([edges.weighted_product(*head) for head in heads], dim=1)


def read(matrix: Tensor, states: Tensor) -> Tensor:
    """[outputs, width] applied to [nodes, width] states: [outputs, nodes]."""
    return matrix @ states.T


def head_scores(attention: Tensor, states: Tensor) -> Tensor:
    """Each head's dot product of [heads, width] attention with [nodes, heads * width] states."""
    return read(attention if len(attention) == 1 else torch.block_diag(*attention), states)
