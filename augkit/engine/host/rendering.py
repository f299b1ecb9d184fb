"""Make the pixels that samples have stopped for without leaving compiled code: stored pictures, and patches.

It takes the steps of `store_pictures` and `render_patches`, by the same compiled functions and at the same
points of a batch, so the pixels are the same. On any doubt it gives up. Then Python does it, and provides
what was lacking.
"""

from array import array
from functools import cache

import numpy as np
from numba import int64

from augkit.backends import cpu
from augkit.backends.cpu.driver import drive
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.fusing.decodes import list_decodes
from augkit.engine.fusing.fuse import fuse
from augkit.engine.fusing.fuser import own_tables
from augkit.engine.fusing.passes import builder_at
from augkit.engine.geometry.patches import make_whole
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.files import note_windows
from augkit.engine.planning.records import NO_LINK, instruction_at, machine_at
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.decoding import are_apart
from augkit.engine.running.masks import keep_patches, narrow_jobs
from augkit.engine.running.storing import is_repeated, place_pictures, settle_pictures
from augkit.engine.running.supplying import DECODER, supply
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, Record, address_of_record, ask, call, pointer, records, set_bytes
from augkit.plan.instructions import Op

_FUNCTIONS = ("render", "fuse", "drive", "place", "settle", "make_whole", "narrow", "keep")
_MEMORY = ("most_numbers", "task", "builder", "decodes", "room", "links", "rows")
_FOR_FILES = ("list_decodes", "note_windows", "table", "last_seen", "totals")
_KIT = np.dtype([*((name, "i8") for name in _FUNCTIONS + _MEMORY + _FOR_FILES), ("decoder", DECODER)])
_NO_FILES = (0,) * (len(_FOR_FILES) + DECODER.itemsize // 8)
_kit_at, _file_at = records(_KIT), records(FILE)


def kit_for(workspace: Workspace) -> "array[int] | None":
    """A `_KIT` for the planner, if it may do without Python. It is good until this thread runs a plan."""
    program, files = workspace.program, workspace.files
    if not (program.stores or program.has_patches) or workspace.backend.run is not cpu.run:
        return None
    if workspace.observer or are_apart():
        return None
    tables, decoding = own_tables(), _NO_FILES
    decodes = tables.decodes
    memory = tables.address, decodes.jobs_address, decodes.room, decodes.links_address, decodes.rows_address
    if files.jpegs and not files.keeps:
        decoder = supply.address, 0, 0, 0, decodes.jobs_address, decodes.rows_address
        functions = list_decodes.address, note_windows.address
        decoding = *functions, files.table_address, *files.notes, *decoder, *files.jpegs.for_one_window()
    return array(
        "q", (*_functions(program.has_patches), program.most_numbers, cpu.own_task(), *memory, *decoding)
    )


@cache
def _functions(has_patches: bool) -> tuple[Address, ...]:
    for_masks = [one.address if has_patches else 0 for one in (make_whole, narrow_jobs, keep_patches)]
    return *(one.address for one in (render, fuse, drive, place_pictures, settle_pictures)), *for_masks


@compiled(int64(int64, int64, int64, int64, int64), bookkeeping=True)
def render(address: Address, machine_address: Address, index: int, rows_at: Address, size: int) -> int:
    """Whether the rows that wait for instruction `index` may try it again."""
    kit, machine = _kit_at(address, 0), machine_at(machine_address, 0)
    instruction = instruction_at(machine.instructions, index)
    stores = instruction.op == Op.STORED
    if not (stores or (instruction.shortcut and kit.narrow and not machine.lacking)):
        return 0
    source, ids_at = pointer(machine.arguments, np.int64)[instruction.first], allocate(machine, 16 * size)
    count = _list_wanted(machine, source if stores else NO_LINK, rows_at, size, ids_at) if ids_at else 0
    if not count or (kit.make_whole and not ask(kit.make_whole, (machine_address, ids_at, count))):
        return 0
    free, places_at = machine.free, ids_at + 8 * size
    if stores:
        count = ask(kit.place, (machine_address, source, rows_at, size, ids_at, places_at))
        is_done = count > 0 and _store(kit, machine_address, ids_at, count, places_at)
    else:
        is_done = _patch(kit, machine_address, ids_at, count, places_at)
    if not is_done:
        machine.free = free
    return is_done


@helper
def _list_wanted(machine: Record, source: int, rows_at: Address, size: int, ids_at: Address) -> int:
    """Each link once: the results of instruction `source`, or else the masks that shortcuts want."""
    ids, count = pointer(ids_at, np.int64), 0
    for k in range(size):
        row = pointer(rows_at, np.int64)[k]
        if source == NO_LINK:
            ids[count] = pointer(machine.wanted_masks, np.int64)[row]
        else:
            ids[count] = int(pointer(machine.registers, np.float64)[row * machine.length + source])
        count += ids[count] != NO_LINK and not is_repeated(ids_at, count)
    return count


@helper
def _store(kit: Record, machine: Address, ids_at: Address, count: int, places_at: Address) -> bool:
    if not _fuse(kit, machine, ids_at, count, places_at):
        return False
    reads_files = builder_at(kit.builder, 0).pending_sources > 0
    if reads_files and not _may_supply(kit, machine):
        return False
    if not _run(kit, address_of_record(kit.decoder) if reads_files else 0):
        return False
    if reads_files:
        call(kit.note_windows, (machine, kit.links, kit.rows, kit.decoder.count, kit.last_seen, kit.totals))
    call(kit.settle, (machine, count, ids_at, places_at))
    return True


@helper
def _patch(kit: Record, machine: Address, ids_at: Address, count: int, nowhere: Address) -> bool:
    set_bytes(nowhere, 0, 8 * count)
    if not _fuse(kit, machine, ids_at, count, nowhere) or builder_at(kit.builder, 0).pending_sources:
        return False
    table = ask(kit.narrow, (machine, kit.builder, 1))
    if not (table and _run(kit, 0)):
        return False
    call(kit.keep, (machine, ids_at, count, table))
    return True


@subroutine
def _fuse(kit: Record, machine: Address, ids_at: Address, count: int, places_at: Address) -> bool:
    """The builder begins with a plan's header, and so serves as the plan."""
    builder = builder_at(kit.builder, 0)
    builder.jobs_used = builder.passes_used = builder.ops_used = builder.buffers_used = 0
    builder.numbers_used = builder.has_faults = builder.pending_sources = builder.may_repeat = 0
    builder.most_numbers = kit.most_numbers
    return ask(kit.fuse, (machine, kit.builder, ids_at, count, places_at, 0, 0, 0, 0)) != 0


@helper
def _may_supply(kit: Record, machine: Address) -> bool:
    """Whether each file is an ordinary JPEG that one job reads, in a window for which there is room."""
    if not kit.list_decodes:
        return False
    decoder = kit.decoder
    decoder.next = decoder.declines = 0
    decoder.count = ask(kit.list_decodes, (machine, kit.builder, kit.table, kit.decodes, kit.room, kit.rows))
    for k in range(decoder.count):
        file = _file_at(kit.rows, k)
        most_bytes = (file.bottom - file.top) * file.width * file.channels
        if not file.size or most_bytes > decoder.room or is_repeated(kit.links, k):
            return False
    return True


@helper
def _run(kit: Record, supplier: Address) -> bool:
    plan = builder_at(kit.builder, 0)
    stop = ask(kit.drive, (kit.builder, kit.task, 0, plan.jobs_used, supplier))
    return stop == plan.jobs_used and not plan.has_faults
