"""Shortcuts that compute: by element, and along axes."""

import math
from enum import IntEnum

import numpy as np

from augkit.engine.geometry.views import MOST_AXES, get, place_in, put, size_of, value_at, view_at
from augkit.engine.host.shortcuts.calling import (
    finish,
    instruction_of,
    new_result,
    operand,
    result_form,
    settings_of,
    shortcut,
)
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Record

# Named after their primitives. For all of these, float64 that is rounded afterwards gives float32's result.
Function = IntEnum(
    "Function",
    "ADD SUBTRACT MULTIPLY DIVIDE MINIMUM MAXIMUM LESS LESS_EQUAL EQUAL NOT_EQUAL AND OR XOR "
    "NOT NEGATIVE ABSOLUTE ROUND FLOOR CEIL TRUNC SQRT WHERE CAST DECLARE",
)
Reduction = IntEnum("Reduction", "ANY ALL MIN MAX SUM ARGMAX")


@helper
def _applied(function: int, a: float, b: float, c: float) -> float:
    if function == Function.ADD:
        return a + b
    if function == Function.SUBTRACT:
        return a - b
    if function == Function.MULTIPLY:
        return a * b
    if function == Function.DIVIDE:
        return a / b
    if function == Function.MINIMUM:
        return a if a < b or math.isnan(a) else b
    if function == Function.MAXIMUM:
        return a if a > b or math.isnan(a) else b
    if function == Function.LESS:
        return np.float64(a < b)
    if function == Function.LESS_EQUAL:
        return np.float64(a <= b)
    if function == Function.EQUAL:
        return np.float64(a == b)
    if function == Function.NOT_EQUAL:
        return np.float64(a != b)
    if function == Function.AND:
        return np.float64((a != 0.0) & (b != 0.0))
    if function == Function.OR:
        return np.float64((a != 0.0) | (b != 0.0))
    if function == Function.XOR:
        return np.float64((a != 0.0) ^ (b != 0.0))
    if function == Function.NOT:
        return np.float64(a == 0.0)
    if function == Function.NEGATIVE:
        return -a
    if function == Function.ABSOLUTE:
        return abs(a)
    if function == Function.ROUND:
        return np.rint(a)
    if function == Function.FLOOR:
        return np.floor(a)
    if function == Function.CEIL:
        return np.ceil(a)
    if function == Function.TRUNC:
        return np.trunc(a)
    if function == Function.SQRT:
        return math.sqrt(a)
    if function == Function.WHERE:
        return b if a != 0.0 else c
    return a


@subroutine
def _broadcast_operand(machine: Record, position: int) -> Address:
    """With the result's axes. Those of size 1 repeat."""
    address = operand(machine, position)
    if address:
        view = view_at(address, 0)
        added = result_form(machine).rank - view.rank
        for axis in range(MOST_AXES - 1, -1, -1):
            view.shape[axis] = view.shape[axis - added] if axis >= added else 1
            view.strides[axis] = view.strides[axis - added] if view.shape[axis] != 1 else 0
    return address


@helper
def _agreed(a: Record, b: Record, c: Record, axis: int) -> int:
    """Negative if the sizes do not broadcast."""
    size = 1
    for own in (a.shape[axis], b.shape[axis], c.shape[axis]):
        if own != 1:
            size = own if size == 1 or size == own else -1
    return size


@shortcut
def by_element(machine: Record) -> None:
    function, arity = settings_of(machine).function, instruction_of(machine).count
    arity = 1 if function == Function.DECLARE else arity
    first = _broadcast_operand(machine, 0)
    second = _broadcast_operand(machine, 1) if arity > 1 else first
    third = _broadcast_operand(machine, 2) if arity > 2 else first
    if not (first and second and third):
        return
    a, b, c = view_at(first, 0), view_at(second, 0), view_at(third, 0)
    address = new_result(machine, _agreed(a, b, c, 0), _agreed(a, b, c, 1), _agreed(a, b, c, 2))
    if not address:
        return
    result = view_at(address, 0)
    to, element, size = result.address, result.element, size_of(result.element)
    for i in range(result.shape[0]):
        for j in range(result.shape[1]):
            for k in range(result.shape[2]):
                last = value_at(c, i, j, k) if arity > 2 else 0.0
                if not put(to, element, _applied(function, value_at(a, i, j, k), value_at(b, i, j, k), last)):
                    return
                to += size
    finish(machine, result)


@helper
def _reduced(view: Record, start: Address, how: int, sizes: tuple[int, int, int]) -> float:
    """NaN if a value is, or if a sum may be inexact."""
    total = magnitude = 0.0
    least, most, largest_at, nonzero, seen = math.inf, -math.inf, 0, 0, 0
    for i in range(sizes[0]):
        for j in range(sizes[1]):
            for k in range(sizes[2]):
                value = get(start + place_in(view, i, j, k) - view.address, view.element)
                if math.isnan(value):
                    return value
                if value > most:
                    most, largest_at = value, seen
                least, total, magnitude = min(least, value), total + value, magnitude + abs(value)
                nonzero, seen = nonzero + (value != 0.0), seen + 1
    if how == Reduction.ANY:
        return np.float64(nonzero > 0)
    if how == Reduction.ALL:
        return np.float64(nonzero == seen)
    if how == Reduction.SUM:
        return total if magnitude < 2.0**53 else math.nan
    return least if how == Reduction.MIN else most if how == Reduction.MAX else float(largest_at)


@shortcut
def reduce(machine: Record) -> None:
    settings, source = settings_of(machine), operand(machine, 0)
    if not source:
        return
    view, axes, how = view_at(source, 0), settings.axes, settings.function
    shape = view.shape
    inner = (shape[0] if axes & 1 else 1, shape[1] if axes & 2 else 1, shape[2] if axes & 4 else 1)
    outer = (1 if axes & 1 else shape[0], 1 if axes & 2 else shape[1], 1 if axes & 4 else shape[2])
    sizes = (outer[0], outer[2], 1) if axes & 2 else outer
    sizes = (sizes[1], sizes[2], 1) if axes & 1 else sizes
    address = new_result(machine, sizes[0], sizes[1], sizes[2])
    takes_nothing = how == Reduction.ANY or how == Reduction.ALL or how == Reduction.SUM
    if not address or not (takes_nothing or inner[0] * inner[1] * inner[2]):
        return
    result = view_at(address, 0)
    to = result.address
    for i in range(outer[0]):
        for j in range(outer[1]):
            for k in range(outer[2]):
                value = _reduced(view, place_in(view, i, j, k), how, inner)
                if math.isnan(value) or not put(to, result.element, value):
                    return
                to += size_of(result.element)
    finish(machine, result)
