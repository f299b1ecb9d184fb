"""Objects' masks as patches: each is kept only within its bounds, so its cost follows its area.

A link of one-byte masks in the host's memory may have a table with a patch for each mask. A link that a
shortcut has made has nothing else, until something needs it whole.
"""

import numpy as np
from numba import int64

from augkit.engine.planning.arena import allocate
from augkit.engine.planning.links import link_argument
from augkit.engine.planning.records import Layout, instruction_at, link_at, machine_at
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, Record, copy_bytes, pointer, records, set_bytes
from augkit.native.vectors import CACHE_LINE, everywhere, fence, load, prefetch, splat, stream
from augkit.plan.instructions import Op

PATCH = np.dtype(
    [
        # The tight bounds of what is not 0. An empty mask's are all 0.
        ("left", "i8"),
        ("top", "i8"),
        ("right", "i8"),
        ("bottom", "i8"),
        ("origin", "i8"),  # where pixel (0, 0) would be. Only the bounds are backed by memory
        ("stride", "i8"),
    ]
)
PATCH_SIZE = PATCH.itemsize
patch_at = records(PATCH)

_RUN = 32
_AHEAD = 4096  # bytes that a scan prefetches by
_STREAMED = 4096  # a run of zeros this long goes past the cache


@helper
def set_bounds(patch: Record, left: int, top: int, right: int, bottom: int) -> None:
    if right <= left or bottom <= top:
        left = top = right = bottom = 0
    patch.left, patch.top, patch.right, patch.bottom = left, top, right, bottom


@helper
def is_blank(row: Address, start: int, stop: int) -> bool:
    pixels = pointer(row, np.uint8)
    if stop - start < _RUN:
        seen = 0
        for x in range(start, stop):
            seen |= pixels[x]
        return seen == 0
    lanes = load(pixels, stop - _RUN, _RUN)
    for x in range(start, stop - _RUN, _RUN):
        lanes |= load(pixels, x, _RUN)
    return everywhere(lanes == 0)


@subroutine
def shrink(patch: Record) -> None:
    """To what is not 0."""
    start, stop, top, bottom = patch.left, patch.right, patch.bottom, patch.top
    left, right = stop, start
    for y in range(patch.top, patch.bottom):
        address = patch.origin + y * patch.stride
        for x in range(start, stop, CACHE_LINE):
            prefetch(address + x + _AHEAD)
        if is_blank(address, start, stop):
            continue
        row, top, bottom = pointer(address, np.uint8), min(top, y), y + 1
        if not is_blank(address, start, left):
            left = start
            while left + _RUN <= stop and everywhere(load(row, left, _RUN) == 0):
                left += _RUN
            while row[left] == 0:
                left += 1
        if not is_blank(address, right, stop):
            right = stop
            while right - _RUN >= start and everywhere(load(row, right - _RUN, _RUN) == 0):
                right -= _RUN
            while row[right - 1] == 0:
                right -= 1
    set_bounds(patch, left, top, right, bottom)


@helper
def scan(patch: Record, link: Record, plane: int) -> None:
    """Make it a view of one of a stored link's masks."""
    height, width = link.frame.height, link.frame.width
    patch.origin, patch.stride = link.address + plane * height * width, width
    set_bounds(patch, 0, 0, width, height)
    shrink(patch)


@helper
def taken_from(machine: Record, link_id: int) -> int:
    """The nearest link that has patches or pixels, or that is more than a choice among its parent's masks."""
    link = link_at(machine.links, link_id)
    while not (link.outlines | link.address) and _is_take(machine, link):
        link_id = link.parent
        link = link_at(machine.links, link_id)
    return link_id


@helper
def _is_take(machine: Record, link: Record) -> bool:
    return instruction_at(machine.instructions, link.instruction).op == Op.TAKE


@helper
def row_in_parent(machine: Record, link: Record, row: int) -> int:
    if not _is_take(machine, link):
        return row
    instruction = instruction_at(machine.instructions, link.instruction)
    return pointer(link_argument(machine, instruction, link.registers, 1).address, np.int64)[row]


@subroutine
def patches_of(machine: Record, link_id: int) -> Address:
    """The link's table, or 0: then give up. If masks must be rendered first, the machine's row wants that."""
    base_id = taken_from(machine, link_id)
    link, base = link_at(machine.links, link_id), link_at(machine.links, base_id)
    if not base.outlines:
        if not base.address:
            pointer(machine.wanted_masks, np.int64)[machine.row] = base_id
            return 0
        base.outlines = allocate(machine, base.count * PATCH_SIZE)
        for plane in range(base.count if base.outlines else 0):
            scan(patch_at(base.outlines, plane), base, plane)
    if base.outlines and not link.outlines:
        link.outlines = allocate(machine, link.count * PATCH_SIZE)
        for plane in range(link.count if link.outlines else 0):
            row, at = plane, link_id
            while at != base_id:
                row, at = (
                    row_in_parent(machine, link_at(machine.links, at), row),
                    link_at(machine.links, at).parent,
                )
            copy_bytes(link.outlines + plane * PATCH_SIZE, base.outlines + row * PATCH_SIZE, PATCH_SIZE)
    return link.outlines


@subroutine
def clear_bytes(address: Address, size: int) -> None:
    """Other threads see the zeros only after a `fence`."""
    if size < _STREAMED:
        set_bytes(address, 0, size)
        return
    head = -address & 63
    tail = head + ((size - head) & -64)
    set_bytes(address, 0, head)
    for offset in range(head, tail, 64):
        stream(pointer(address + offset, np.float32), 0, splat(0, np.float32, 16))
    set_bytes(address + tail, 0, size - tail)


@subroutine
def spread(table: Address, count: int, target: Address, size: int, plane_stride: int, stride: int) -> None:
    """Write all `size` bytes of a target: the patches where they lie, and zeros around and after them."""
    written = target
    for plane in range(count):
        patch = patch_at(table, plane)
        width = patch.right - patch.left
        for y in range(patch.top, patch.bottom):
            start = target + plane * plane_stride + y * stride + patch.left
            clear_bytes(written, start - written)
            copy_bytes(start, patch.origin + y * patch.stride + patch.left, width)
            written = start + width
    clear_bytes(written, target + size - written)
    fence()


@compiled(int64(int64, int64, int64), bookkeeping=True, both_ways=True)
def make_whole(machine_address: Address, ids_at: Address, count: int) -> int:
    """Give pixels to the masks that these links start from, if they are only patches. 0 if memory lacks."""
    machine = machine_at(machine_address, 0)
    for k in range(count):
        link = link_at(machine.links, pointer(ids_at, np.int64)[k])
        while link.parent >= 0 and not link.address:
            link = link_at(machine.links, link.parent)
        is_masks = instruction_at(machine.instructions, link.instruction).layout == Layout.PLANES
        if is_masks and link.outlines and not link.address:
            area = link.frame.height * link.frame.width
            link.address = allocate(machine, link.count * area)
            if not link.address:
                return 0
            spread(link.outlines, link.count, link.address, link.count * area, area, link.frame.width)
    return 1
