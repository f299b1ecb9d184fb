"""Write each of a batch's small per-object arrays, with its padding, in one compiled call."""

import numpy as np
from numba import float64, int64

from augkit.engine.geometry.outlines import prefetch_outlines
from augkit.engine.geometry.views import form_address, form_at, form_of, put, size_of, view_at, view_of
from augkit.engine.planning.records import link_at, machine_at
from augkit.engine.planning.survey import Links
from augkit.engine.planning.workspace import Workspace
from augkit.graph.types import Type
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, copy_bytes, pointer
from augkit.native.vectors import prefetch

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
