"""Sparse matrices that multiply quickly, both forwards and backwards."""

import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

_SUM = 0  # embedding_bag's mode


class SparseMatrix:
    """A CSR matrix for `matrix @ dense`.

    The product is an `embedding_bag`, and so is its gradient, over a transpose that is prepared once.
    That is several times faster than torch's own sparse product, and the gradients are dense.
    """

    def __init__(self, matrix: scipy.sparse.csr_array, device: torch.device | str = "cpu") -> None:
        self._source = matrix
        self.shape: tuple[int, int] = matrix.shape
        self.offsets = torch.as_tensor(matrix.indptr, dtype=torch.int32, device=device)
        self.columns = torch.as_tensor(matrix.indices, dtype=torch.int32, device=device)
        self.values = torch.as_tensor(matrix.data, dtype=torch.float32, device=device)

    @property
    def device(self) -> torch.device:
        return self.values.device

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self._source, device)

    def to_scipy(self) -> scipy.sparse.csr_array:
        return self._source

    def to_dense(self) -> Tensor:
        return torch.as_tensor(self._source.toarray(), dtype=torch.float32, device=self.device)

    @cached_property
    def rows(self) -> Tensor:
        """The row of each stored entry."""
        return torch.repeat_interleave(self.offsets.diff().long())

    @cached_property
    def long_columns(self) -> Tensor:
        """`columns` in the type that indexing wants."""
        return self.columns.long()

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self._source.T.tocsr(), self.device)

    @cached_property
    def transposed_order(self) -> Tensor:
        """For each stored entry of `T`, its position among this matrix's entries."""
        source = self._source
        numbered = scipy.sparse.csr_array((np.arange(source.nnz), source.indices, source.indptr), self.shape)
        return torch.as_tensor(numbered.tocsc().data, device=self.device)

    @cached_property
    def _pattern(self) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta
            return torch.sparse_csr_tensor(
                self.offsets, self.columns, self.values, self.shape, check_invariants=False
            )

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.weighted_product(self.values, dense)

    def weighted_product(self, values: Tensor, dense: Tensor) -> Tensor:
        """`self @ dense` with `values` in place of the stored entries. Gradients reach `values` too."""
        multiply = _Product.apply if torch.is_grad_enabled() else _multiply
        return multiply(self, values.float().contiguous(), dense.float().contiguous())

    def sampled_product(self, left: Tensor, right: Tensor) -> Tensor:
        """For each stored entry, the dot product of its row of `left` and its column's row of `right`."""
        if not left.is_cpu:  # MPS has no sparse layouts, and this is deterministic on CUDA
            return (left[self.rows] * right[self.long_columns]).sum(1)
        return torch.sparse.sampled_addmm(self._pattern, left, right.T, beta=0).values()


def _multiply(matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
    if not len(values):
        return dense.new_zeros(matrix.shape[0], dense.shape[1])
    # Detached, since tensors that need a gradient take a slower kernel.
    return torch.embedding_bag(
        dense.detach(), matrix.columns, matrix.offsets, False, _SUM, False, values.detach(), True
    )[0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix, ctx.own_values = matrix, values is matrix.values
        ctx.save_for_backward(values, dense)
        return _multiply(matrix, values, dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        matrix, (values, dense), grad = ctx.matrix, ctx.saved_tensors, grad.contiguous()
        values_grad = dense_grad = None
        if ctx.needs_input_grad[1]:
            values_grad = matrix.sampled_product(grad, dense)
        if ctx.needs_input_grad[2]:
            values = matrix.T.values if ctx.own_values else values.index_select(0, matrix.transposed_order)
            dense_grad = _multiply(matrix.T, values, grad)
        return None, values_grad, dense_grad
