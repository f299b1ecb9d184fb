"""Products and inverses. Those of small matrices go entry by entry, so that what is 0 is known to be."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from augkit.graph.builtins.numbers import broadcast
from augkit.lowered.symbols.shapes import from_numbers
from augkit.lowered.symbols.symbol import Symbol, Unsupported, implements, tape_of
from augkit.reference.portable import is_known


def _dot(first: Sequence[Any], second: Sequence[Any]) -> Any:
    pairs = zip(first, second, strict=True)
    terms = [a * b for a, b in pairs if not any(is_known(x) and x == 0 for x in (a, b))]
    return reduce(np.add, terms, 0.0)


@implements(np.matmul)
def _matmul(first: Any, second: Any) -> Any:
    if all(x.parts is not None if isinstance(x, Symbol) else np.size(x) <= 9 for x in (first, second)):
        if first.ndim == 2 and second.ndim == 1:
            return from_numbers([_dot(row, second) for row in first])
        if first.ndim == second.ndim == 2:
            columns = [second[:, column] for column in range(second.shape[1])]
            return from_numbers([[_dot(row, column) for column in columns] for row in first])
    tape, dtype = tape_of(first, second), np.result_type(first.dtype, second.dtype)
    first, second = tape.lift(first, dtype), tape.lift(second, dtype)
    if second.ndim == 1:
        return _matmul_of_stacks(first, second[:, None])[..., 0]
    return _matmul_of_stacks(first, second)


def _matmul_of_stacks(first: Symbol, second: Symbol) -> Symbol:
    if first.ndim == 1:
        return _matmul_of_stacks(first[None], second)[..., 0, :]
    if first.ndim > 2 and second.ndim == 2:  # one tall product is faster than many short ones
        *stack, inner = first.shape
        rows = first.reshape(reduce(np.multiply, stack), inner)
        return _matmul_of_stacks(rows, second).reshape(*stack, second.shape[1])
    dims = (*broadcast(first.dims[:-2], second.dims[:-2]), first.dims[-2], second.dims[-1])
    return first.tape.emit("matmul", [first, second], first.dtype, dims)


def _cofactor(matrix: Symbol, row: int, column: int) -> Any:
    if matrix.dims == (2, 2):
        return matrix[1 - row, 1 - column] * (-1) ** (row + column)
    if matrix.dims != (3, 3):
        raise Unsupported("it inverts only matrices of two or three rows")
    (top, bottom), (left, right) = ([(at + 1) % 3, (at + 2) % 3] for at in (row, column))
    return _dot([matrix[top, left], -matrix[top, right]], [matrix[bottom, right], matrix[bottom, left]])


@implements(np.linalg.det)
def _determinant(matrix: Symbol) -> Any:
    return _dot(matrix[-1], [_cofactor(matrix, len(matrix) - 1, column) for column in range(len(matrix))])


@implements(np.linalg.inv)
def _inverse(matrix: Symbol) -> Any:
    determinant, sides = _determinant(matrix), range(len(matrix))

    def entry(cofactor: Any) -> Any:
        if cofactor is determinant:
            return 1.0
        return 0.0 if is_known(cofactor) and cofactor == 0 else cofactor / determinant

    return from_numbers([[entry(_cofactor(matrix, column, row)) for column in sides] for row in sides])
