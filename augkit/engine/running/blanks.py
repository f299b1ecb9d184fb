"""Write what no kernel does into batches in the host's memory: margins of zeros, and masks from patches."""

from array import array

import numpy as np
from numba import int64, void

from augkit.engine.fusing.fuser import Target
from augkit.engine.geometry.patches import clear_bytes, spread
from augkit.engine.planning.records import Layout, instruction_at, link_at, machine_at
from augkit.engine.planning.workspace import Workspace
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, pointer, records, set_bytes
from augkit.native.vectors import fence

_WORDS = ("ids", "count", "address", "sample_stride", "object_stride", "row_stride", "planes", "pixel")
_blank_at = records(np.dtype([(name, "i8") for name in _WORDS]))
_PATCHES = 0  # in place of a pixel's bytes


class Targets(list[Target]):
    """The places that kernels write. It also lists the blanks, which are all filled in one compiled call."""

    def __init__(self) -> None:
        self.size = 0  # in bytes, of the pictures' batches
        self._blanks = array("q")
        self._links: list[np.ndarray] = []

    def add_margins(self, target: Target, planes: int, pixel_bytes: int) -> None:
        """Zeros around the links' pixels. Each has room for `planes` pictures."""
        links, address, sample_stride, object_stride, row_stride, _ = target
        strides = sample_stride, object_stride, row_stride
        self._blanks.extend((address_of(links), len(links), address, *strides, planes, pixel_bytes))
        self._links.append(links)

    def add_patches(self, target: Target) -> None:
        """Masks whose links have their patches, with zeros around them."""
        self.add_margins(target, 0, _PATCHES)

    def fill_blanks(self, workspace: Workspace) -> None:
        if self._blanks:
            table, words = self._blanks.buffer_info()
            _fill.call(workspace.address, table, words // len(_WORDS))


@helper
def _clear_around(machine: Record, link: Record, start: Address, blank: Record) -> None:
    has_planes = instruction_at(machine.instructions, link.instruction).layout == Layout.PLANES
    used, row_stride = link.frame.width * blank.pixel, blank.row_stride
    for plane in range(blank.planes):
        top = start + plane * blank.object_stride
        height = 0 if has_planes and plane >= link.count else link.frame.height
        for y in range(height if used < row_stride else 0):
            set_bytes(top + y * row_stride + used, 0, row_stride - used)
        clear_bytes(top + height * row_stride, blank.object_stride - height * row_stride)


@compiled(void(int64, int64, int64), bookkeeping=True)
def _fill(machine_address: Address, table: Address, count: int) -> None:
    machine = machine_at(machine_address, 0)
    for number in range(count):
        blank = _blank_at(table, number)
        for k in range(blank.count):
            link = link_at(machine.links, pointer(blank.ids, np.int64)[k])
            start, size = blank.address + k * blank.sample_stride, blank.sample_stride
            if blank.pixel == _PATCHES:
                spread(link.outlines, link.count, start, size, blank.object_stride, blank.row_stride)
            else:
                _clear_around(machine, link, start, blank)
    fence()
