"""Store the pictures that kernels will read, such as a paste's, with no array in Python for each."""

import numpy as np
from numba import int64, void

from augkit.engine.fusing.fuser import Target, fuse_plan
from augkit.engine.planning.arena import KEPT_BYTES, allocate
from augkit.engine.planning.records import Layout, instruction_at, link_at, machine_at
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.decoding import decode_whole
from augkit.engine.running.render import run_plan
from augkit.engine.running.whole_jpegs import keep_sources
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, address_of, pointer

_MOST_BYTES = KEPT_BYTES // 4  # or the arena would be let go after each batch
_DECLINED, _HAS_FILES = -1, -2


def store_pictures(workspace: Workspace, index: int, rows: Rows) -> bool:
    """The results of instruction `index`, in the arena. False if `store_pixels` must do it."""
    if workspace.backend.device or workspace.observer:
        return False
    if workspace.files.keeps:
        keep_sources(workspace, index, rows)
    size = len(rows.numbers)
    table = np.empty(2 * size, np.int64)
    ids_at = address_of(table)
    places_at = ids_at + 8 * size
    arguments = workspace.address, index, rows.address, size, ids_at, places_at
    if (count := place_pictures.call(*arguments)) == _HAS_FILES:
        links = filter(workspace.values.is_bound, set(workspace.ids(index, rows).tolist()))
        decode_whole(workspace, sorted(link for link in links if not workspace.addresses.item(link)))
        count = place_pictures.call(*arguments)
    while count < 0:
        if not workspace.arena.grow():
            return False
        count = place_pictures.call(*arguments)
    run_plan(workspace, fuse_plan(workspace, [Target(table[:count], places_at)]), is_last=False)
    settle_pictures.call(workspace.address, count, ids_at, places_at)
    return True


@helper
def is_repeated(ids_at: Address, place: int) -> bool:
    """Whether the link at this place of a list also stands before it."""
    ids, found = pointer(ids_at, np.int64), False
    for earlier in range(place):
        found |= ids[earlier] == ids[place]
    return found


@compiled(int64(int64, int64, int64, int64, int64, int64), bookkeeping=True, both_ways=True)
def place_pictures(
    machine_address: Address, index: int, rows_at: Address, size: int, ids_at: Address, places_at: Address
) -> int:
    """List each link that has no pixels once, with memory for them. Returns how many there are."""
    machine, count, total = machine_at(machine_address, 0), 0, 0
    ids, places = pointer(ids_at, np.int64), pointer(places_at, np.int64)
    for k in range(size):
        registers = pointer(
            machine.registers + 8 * pointer(rows_at, np.int64)[k] * machine.length, np.float64
        )
        link_id = int(registers[index])
        link = link_at(machine.links, link_id)
        instruction, is_new = instruction_at(machine.instructions, link.instruction), link.address == 0
        if is_new and instruction.layout != Layout.PICTURE:
            return _DECLINED
        if is_new and link.parent < 0:
            return _HAS_FILES
        ids[count] = link_id
        if is_new and not is_repeated(ids_at, count):
            places[count] = total
            total += link.frame.height * link.frame.width * link.channels * instruction.item_size
            count += 1
    address = allocate(machine, total) if total <= _MOST_BYTES else 0
    for k in range(count):
        places[k] += address
    return count if address else _DECLINED


@compiled(void(int64, int64, int64, int64), bookkeeping=True, both_ways=True)
def settle_pictures(machine_address: Address, count: int, ids_at: Address, places_at: Address) -> None:
    for k in range(count):
        link = link_at(machine_at(machine_address, 0).links, pointer(ids_at, np.int64)[k])
        link.address = pointer(places_at, np.int64)[k]
        link.count = link.frame.height  # as any stored array's, in case Python asks for it after all
