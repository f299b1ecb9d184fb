"""Shortcuts on objects' masks of one byte. They read and make patches."""

from collections.abc import Callable
from enum import IntEnum

import numba
import numpy as np

from augkit.engine.geometry.patches import PATCH_SIZE, patch_at, patches_of, shrink
from augkit.engine.geometry.views import put, put_corners, view_at
from augkit.engine.host.shortcuts.calling import (
    finish,
    hand_over,
    instruction_of,
    lay_like,
    link_of,
    new_link,
    new_result,
    number,
    own_link_id,
    settings_of,
)
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.records import MACHINE
from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, Record, copy_bytes, pointer, set_bytes

Measure = IntEnum("Measure", "CORNERS ANY SUM")
Change = IntEnum("Change", "NOT_ZERO CUT_OUT")


def _vectorised_shortcut(function: Callable[[Record], None]) -> Compiled:
    return compiled(numba.void(numba.from_dtype(MACHINE)))(function)


@helper
def _row(patch: Record, y: int) -> Address:
    return patch.origin + y * patch.stride + patch.left


@helper
def _same_size(a: Record, b: Record) -> bool:
    return (a.frame.height == b.frame.height) & (a.frame.width == b.frame.width)


@helper
def _finish_pixels(machine: Record, address: Address, patches: Address, count: int) -> None:
    """They lie where the first argument does."""
    link = new_link(machine, address, count)
    link.outlines = patches
    lay_like(link, link_of(machine, 0))
    hand_over(machine, float(own_link_id(machine)))


@helper
def _sum(patch: Record) -> int:
    total = 0
    for y in range(patch.top, patch.bottom):
        row = pointer(_row(patch, y), np.uint8)
        for x in range(patch.right - patch.left):
            total += int(row[x])
    return total


@_vectorised_shortcut
def measure(machine: Record) -> None:
    """A row for each mask."""
    how, table = settings_of(machine).function, patches_of(machine, int(number(machine, 0)))
    count = link_of(machine, 0).count
    address = new_result(machine, count, 4 if how == Measure.CORNERS else 1, 1) if table else 0
    if not address:
        return
    result = view_at(address, 0)
    for row in range(count):
        patch = patch_at(table, row)
        if how == Measure.CORNERS:
            put_corners(
                result, row, 0, (float(patch.left), float(patch.top), float(patch.right), float(patch.bottom))
            )
        else:
            value = _sum(patch) if how == Measure.SUM else patch.right
            put(result.address + row * result.strides[0], result.element, float(value))
    finish(machine, result)


@_vectorised_shortcut
def union(machine: Record) -> None:
    link, table = link_of(machine, 0), patches_of(machine, int(number(machine, 0)))
    height, width = link.frame.height, link.frame.width
    address = allocate(machine, height * width) if table else 0
    if not address or not height * width:
        return
    set_bytes(address, 0, height * width)
    for plane in range(link.count):
        patch = patch_at(table, plane)
        for y in range(patch.top, patch.bottom):
            row, to = pointer(_row(patch, y), np.uint8), pointer(address + y * width + patch.left, np.uint8)
            for x in range(patch.right - patch.left):
                to[x] |= np.uint8(row[x] != 0)
    _finish_pixels(machine, address, 0, height)


@_vectorised_shortcut
def complement(machine: Record) -> None:
    """Of one stored mask."""
    link = link_of(machine, 0)
    size = link.frame.height * link.frame.width
    address = allocate(machine, size) if link.address else 0
    if address:
        pixels, to = pointer(link.address, np.uint8), pointer(address, np.uint8)
        for i in range(size):
            to[i] = pixels[i] == 0
        _finish_pixels(machine, address, 0, link.frame.height)


@_vectorised_shortcut
def change(machine: Record) -> None:
    """`masks != 0`, or the masks where one stored mask of booleans is true."""
    link, cuts = link_of(machine, 0), settings_of(machine).function == Change.CUT_OUT
    if cuts and not (link_of(machine, 1).address and _same_size(link, link_of(machine, 1))):
        return
    table = patches_of(machine, int(number(machine, 0)))
    changed = allocate(machine, link.count * PATCH_SIZE) if table else 0
    if not changed:
        return
    copy_bytes(changed, table, link.count * PATCH_SIZE)
    for plane in range(link.count):
        old, new = patch_at(table, plane), patch_at(changed, plane)
        width = new.stride = old.right - old.left
        address = allocate(machine, width * (old.bottom - old.top))
        if not address:
            return
        new.origin = address - old.top * width - old.left
        for y in range(old.top, old.bottom):
            row, to = pointer(_row(old, y), np.uint8), pointer(_row(new, y), np.uint8)
            if cuts:
                shown = pointer(link_of(machine, 1).address + y * link.frame.width + old.left, np.uint8)
                for x in range(width):
                    to[x] = row[x] * np.uint8(shown[x] != 0)
            else:
                for x in range(width):
                    to[x] = row[x] != 0
        if cuts:
            shrink(new)
    _finish_pixels(machine, 0, changed, link.count)


@_vectorised_shortcut
def join(machine: Record) -> None:
    arguments, count = instruction_of(machine).count, 0
    for position in range(arguments):
        link = link_of(machine, position)
        if not (
            _same_size(link, link_of(machine, 0)) and patches_of(machine, int(number(machine, position)))
        ):
            return
        count += link.count
    table = to = allocate(machine, count * PATCH_SIZE)
    if table:
        for position in range(arguments):
            link = link_of(machine, position)
            copy_bytes(to, link.outlines, link.count * PATCH_SIZE)
            to += link.count * PATCH_SIZE
        _finish_pixels(machine, 0, table, count)
