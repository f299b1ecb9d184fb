"""Turn a plan's doubles into what kernels without doubles read. `source.py` has the same types in C++."""

import numpy as np

from augkit.native.jit import helper
from augkit.native.memory import Address, Record, address_of_record, pointer
from augkit.plan.tables import OP, PASS, Interpolation, Sampler

_LARGEST_SEED = float(2**40)
_LARGEST_SHIFT = float(2**20)
_STRETCH_X, _STRETCH_Y, _MATRIX, _EDGES, _PEAK = (
    dict(table.fields or ())[name][1]
    for table, name in [
        (PASS, "stretch_x"),
        (PASS, "stretch_y"),
        (PASS, "matrix"),
        (PASS, "edges"),
        (OP, "peak"),
    ]
)


@helper
def needs_doubles(step: Record) -> bool:
    """Whether it picks nearest pixels at places where rounding could pick another than the CPU does."""
    if step.sampler > Sampler.DISPLACE:
        return False
    if step.sampler > Sampler.NEAREST and step.interpolation != Interpolation.NEAREST:
        return False
    matrix, edges = step.matrix, step.edges
    is_whole = step.sampler != Sampler.DISPLACE and matrix[6] == 0 and matrix[7] == 0 and matrix[8] == 1
    is_whole &= _is_whole(matrix[0], matrix[1], matrix[2]) & _is_whole(matrix[3], matrix[4], matrix[5])
    for k in range(step.edge_count):
        is_whole &= _is_whole(edges[3 * k], edges[3 * k + 1], edges[3 * k + 2])
    return not is_whole


@helper
def _is_whole(a: float, b: float, c: float) -> bool:
    """Whether a x + b y + c is a flip or a shift by half pixels, which floats compute without error."""
    is_unit = ((a == 0) | (abs(a) == 1)) & ((b == 0) | (abs(b) == 1))
    return is_unit & (abs(c) < _LARGEST_SHIFT) & (2 * c == np.floor(2 * c))


@helper
def narrow_pass(step: Record) -> None:
    at = address_of_record(step)
    _to_wide(at + _STRETCH_X, 1)
    _to_wide(at + _STRETCH_Y, 1)
    _to_wide(at + _MATRIX, 9)
    _to_wide(at + _EDGES, 3 * step.edge_count)


@helper
def narrow_op(op: Record) -> None:
    _to_wide(address_of_record(op) + _PEAK, 1)


@helper
def _to_wide(address: Address, count: int) -> None:
    """Each double becomes the nearest float, and a float for the rest."""
    for k in range(count):
        value, halves = pointer(address, np.float64)[k], pointer(address + 8 * k, np.float32)
        halves[0] = np.float32(value)
        halves[1] = np.float32(value - np.float64(np.float32(value)))


@helper
def narrow_numbers(target: Address, source: Address, count: int) -> None:
    """Each double becomes a float, and the low 32 bits of its floor: counts, places and seeds stay exact."""
    for k in range(count):
        value = pointer(source, np.float64)[k]
        bounded = min(value, _LARGEST_SEED) if value > -_LARGEST_SEED else -_LARGEST_SEED
        pointer(target, np.float32)[2 * k] = np.float32(value)
        pointer(target, np.int32)[2 * k + 1] = np.int32(np.int64(np.floor(bounded)))
