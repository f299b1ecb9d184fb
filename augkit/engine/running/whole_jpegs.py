"""Decode ordinary JPEG files whole, with no array in Python for each."""

from array import array

import numpy as np
from numba import int64

from augkit.codecs.jpeg.ordinary import decode_file
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.planning.records import NO_LINK, link_at, machine_at
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.native.jit import compiled
from augkit.native.memory import Address, copy_bytes, pointer, records

_BYTE = np.dtype(np.uint8)
_file_at, _FILE_BYTES = records(FILE), FILE.itemsize


def decode_jpegs(workspace: Workspace, links: list[int]) -> int:
    """Give those of the links their pixels that have such a file. Returns how many they are."""
    files = workspace.files
    if not (files.jpegs and links):
        return 0
    setup, state, *_ = files.jpegs.for_one_window()
    ids, spare = array("q", links), array("q", bytes(_FILE_BYTES))
    tables = files.table_address, *ids.buffer_info(), spare.buffer_info()[0]
    arguments = workspace.address, *tables, setup, state
    memory, address = files.pool.take((_decode.call(*arguments, 0),), _BYTE)
    _decode.call(*arguments, address)
    decoded = {link: memory for link in ids if link != NO_LINK}
    workspace.values.holders.update(decoded)
    return len(decoded)


def keep_sources(workspace: Workspace, index: int, rows: Rows) -> None:
    """Decode the files from which the results of instruction `index` are made, if there is room for all."""
    files, found = workspace.files, array("q", [NO_LINK]) * len(rows.numbers)
    size = _list_sources.call(
        workspace.address, index, rows.address, files.table_address, *found.buffer_info()
    )
    if size and files.may_keep(size):
        decode_jpegs(workspace, sorted(set(found) - {NO_LINK}))


@compiled(int64(int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _list_sources(
    machine_address: Address, index: int, rows_at: Address, table: Address, found: Address, count: int
) -> int:
    """For each row, the link of an ordinary file that its chain starts from. Returns their pixels' bytes."""
    machine, size = machine_at(machine_address, 0), 0
    for k in range(count):
        row = pointer(rows_at, np.int64)[k]
        link_id = int(pointer(machine.registers, np.float64)[row * machine.length + index])
        link = link_at(machine.links, link_id)
        while link.parent >= 0 and not link.address:
            link_id, link = link.parent, link_at(machine.links, link.parent)
        file = _file_at(table, link_id)
        if file.size and not link.address:
            pointer(found, np.int64)[k] = link_id
            size += file.height * file.width * file.channels
    return size


@compiled(int64(int64, int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _decode(
    machine_address: Address,
    table: Address,
    ids: Address,
    count: int,
    spare: Address,
    setup: Address,
    state: Address,
    memory: Address,
) -> int:
    """Returns the bytes that they take. With `memory` it decodes them, and strikes out those it cannot."""
    links, file, used = machine_at(machine_address, 0).links, _file_at(spare, 0), 0
    for k in range(count):
        link_id = pointer(ids, np.int64)[k]
        copy_bytes(spare, table + link_id * _FILE_BYTES, _FILE_BYTES)
        file.left, file.top, file.right, file.bottom = 0, 0, file.width, file.height
        size = file.height * file.width * file.channels if file.size else 0
        if memory and decode_file(spare, setup, state, memory + used, size):
            link_at(links, link_id).address = file.origin
        elif memory:
            pointer(ids, np.int64)[k] = NO_LINK
        used += size
    return used
