"""Write a batch's padding and its small per-object arrays, each in one compiled call."""

import numpy as np
from numba import float64, int64, void

from augkit.engine.fusing.fuser import Target
from augkit.engine.geometry.outlines import prefetch_outlines
from augkit.engine.geometry.patches import clear_bytes
from augkit.engine.geometry.views import form_address, form_at, form_of, put, size_of, view_at, view_of
from augkit.engine.planning.records import link_at, machine_at
from augkit.engine.planning.survey import Links
from augkit.engine.planning.workspace import Workspace
from augkit.graph.types import Type
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, copy_bytes, pointer, set_bytes
from augkit.native.vectors import fence, prefetch

_AHEAD = 3  # samples whose rows are on their way to the cache


class RowWriter:
    """Pads the arrays of one per-object output to one batch."""

    def __init__(self, kind: Type, form: tuple[int, ...]) -> None:
        self._form, self._dtype, self._padding = form_address(form), np.dtype(kind.dtype), float(kind.padding)
        self._row = [size or 0 for size in kind.shape[1:]]

    @classmethod
    def of(cls, kind: Type) -> "RowWriter | None":
        form = form_of(kind) if kind.is_per_object and None not in kind.shape[1:] else None
        return cls(kind, form) if form else None

    def __call__(self, workspace: Workspace, links: Links) -> np.ndarray | None:
        """None if Python must make the batch."""
        count = len(links.ids)
        batch = np.empty((count, links.most, *self._row), self._dtype)
        target = address_of(batch), batch.nbytes // count, self._padding
        while not _copy_rows.call(workspace.address, address_of(links.ids), count, self._form, *target):
            if not workspace.arena.grow():
                return None
        return batch


@helper
def _prefetch_rows(link: Record) -> None:
    if link.outlines:
        prefetch_outlines(link.outlines, link.count)
    elif link.address:
        prefetch(link.address)


@compiled(int64(int64, int64, int64, int64, int64, int64, float64), bookkeeping=True)
def _copy_rows(
    machine_address: Address,
    ids_at: Address,
    count: int,
    form_address: Address,
    target: Address,
    stride: int,
    padding: float,
) -> int:
    machine, form, ids = machine_at(machine_address, 0), form_at(form_address, 0), pointer(ids_at, np.int64)
    for k in range(count):
        _prefetch_rows(link_at(machine.links, ids[min(k + _AHEAD, count - 1)]))
        address = view_of(machine, ids[k], form)
        size = view_at(address, 0).shape[0] * view_at(address, 0).strides[0] if address else 0
        if not address or size > stride:
            return 0
        copy_bytes(target + k * stride, view_at(address, 0).address, size)
        for offset in range(size, stride, size_of(form.element)):
            if not put(target + k * stride + offset, form.element, padding):
                return 0
    return 1


def clear_margins(workspace: Workspace, target: Target, planes: int, pixel: int, has_planes: bool) -> None:
    """Put zeros around the links' pixels in the host's memory. Each has room for `planes` pictures."""
    ids = target.links
    strides = target.sample_stride, target.object_stride, target.row_stride
    _clear_margins.call(
        workspace.address, address_of(ids), len(ids), target.address, *strides, planes, pixel, has_planes
    )


@compiled(void(int64, int64, int64, int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _clear_margins(
    machine_address: Address,
    ids_at: Address,
    count: int,
    target: Address,
    sample_stride: int,
    plane_stride: int,
    row_stride: int,
    planes: int,
    pixel: int,
    has_planes: int,
) -> None:
    for k in range(count):
        link = link_at(machine_at(machine_address, 0).links, pointer(ids_at, np.int64)[k])
        used = link.frame.width * pixel
        for plane in range(planes):
            start = target + k * sample_stride + plane * plane_stride
            height = 0 if has_planes and plane >= link.count else link.frame.height
            for y in range(height if used < row_stride else 0):
                set_bytes(start + y * row_stride + used, 0, row_stride - used)
            clear_bytes(start + height * row_stride, plane_stride - height * row_stride)
    fence()
