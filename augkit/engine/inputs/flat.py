"""Bind a batch of `FlatSamples` in one compiled call, which also reads its files and fills its masks."""

from array import array
from typing import Any

import numpy as np
from numba import int64

from augkit import fields
from augkit.codecs.jpeg.batch import JpegBatch
from augkit.codecs.jpeg.ordinary import NO_ROOM, open_file
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.binding import bind_row
from augkit.engine.planning.files import size_link
from augkit.engine.planning.program import Program
from augkit.engine.planning.records import instruction_at, machine_at
from augkit.engine.planning.workspace import Workspace
from augkit.graph.types import Type
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, ask, copy_bytes, pointer, records
from augkit.storage.flat import IMAGE, MASKS, FlatSamples, Picked, PickedColumn

# `image` and `masks` are instructions. The columns of objects follow it in memory.
_PATH_WORDS = ("prefix", "prefix_bytes", "names", "name_starts", "length")
_SOURCE_WORDS = (*_PATH_WORDS, "sizes", "starts", "fill", "filler", "image", "channels", "masks", "columns")
_SOURCE = np.dtype([(name, "i8") for name in _SOURCE_WORDS])
_COLUMN = np.dtype([(name, "i8") for name in ("index", "data", "row_bytes", "width")])
_source_at, _column_at, _file_at = records(_SOURCE), records(_COLUMN), records(FILE)
_SOURCE_BYTES, _FILE_BYTES = _SOURCE.itemsize, FILE.itemsize
_BOUND, _DOUBT = -1, -2


def takes_flat(program: Program, flat: FlatSamples) -> bool:
    """Whether every batch of them has the types of the program's inputs, and leaves Python little to read."""
    kinds = {key: program.types[index] for key, index in program.inputs.items()}
    if not kinds[IMAGE].is_image:
        return False
    for key, rows in flat.objects.items():
        if kinds[key].is_pixels or not _fits(kinds[key], rows):
            return False
    for key, numbers in flat.numbers.items():
        is_same = kinds[key].is_scalar and kinds[key].dtype == np.asarray(numbers).dtype
        if not is_same or program.inputs[key] in program.read:
            return False
    return not flat.filler or _takes_masks(program, kinds[MASKS])


def _fits(kind: Type, rows: np.ndarray) -> bool:
    shapes = [(None,)] if rows.ndim == 1 else [(None, *rows.shape[1:]), (None, None)]
    return rows.ndim <= 2 and rows.flags.c_contiguous and kind.dtype == rows.dtype and kind.shape in shapes


def _takes_masks(program: Program, kind: Type) -> bool:
    """They lie in the arena, from where Python would have to copy them."""
    in_python = (
        program.nodes[index] for index in program.servers if not program.instructions[index]["shortcut"]
    )
    is_read = any(arg.type.has_planes for node in in_python for arg in node.args)
    is_plain = type(kind.field) is fields.Masks and kind.dtype == "uint8" and kind.shape == (None,) * 3
    return is_plain and not is_read


def _address(buffer: "bytes | bytearray | array[int] | None") -> Address:
    return address_of(np.frombuffer(buffer, np.uint8)) if buffer else 0


class FlatBinder:
    """For a program that `takes_flat`."""

    def __init__(self, program: Program, flat: FlatSamples) -> None:
        inputs, self._image = program.inputs, program.inputs[IMAGE]
        self._slots = {key: program.slot[inputs[key]] for key in (IMAGE, *flat.objects)}
        self._numbers = {inputs[key]: np.asarray(numbers) for key, numbers in flat.numbers.items()}
        fill, self._filler = flat.filler() if flat.filler else (0, array("q"))
        source = {
            "prefix": _address(flat.paths.prefix),
            "prefix_bytes": len(flat.paths.prefix),
            "names": _address(flat.paths.names),
            "name_starts": _address(flat.paths.starts),
            "length": len(flat.paths.starts) - 1,
            "sizes": _address(flat.sizes),
            "starts": _address(flat.starts),
            "image": self._image,
            "channels": program.types[self._image].channels,
            "masks": inputs[MASKS] if fill else 0,
            "fill": fill,
            "filler": _address(self._filler),
            "columns": len(flat.objects),
        }
        self._table = array("q", [source[name] for name in _SOURCE_WORDS])
        for key, rows in flat.objects.items():
            width = rows.shape[1] if rows.ndim > 1 else 1
            self._table.extend((inputs[key], address_of(rows), width * rows.itemsize, width))
        self._address, _ = self._table.buffer_info()

    def __call__(self, workspace: Workspace, picked: Picked) -> dict[Any, Any] | None:
        """The columns other than masks and numbers. None on any doubt, as about an unusual file."""
        files, indices = workspace.files, array("q", picked.indices)
        if not isinstance(field := files.fields.get(self._image), fields.Image):
            return None
        jpegs = files.jpegs = files.jpegs or JpegBatch()
        batch = workspace.address, self._address, *indices.buffer_info(), files.table_address
        opened = 0
        while (opened := bind_flat.call(*batch, opened, *jpegs.for_opening(field))) != _BOUND:
            if opened == _DOUBT:
                return None
            workspace.arena.grow()  # either may have run out, and `for_opening` has more for the files
        for index, numbers in self._numbers.items():
            workspace.given[index] = numbers.take(indices)
        columns: dict[Any, Any] = {}
        for key, slot in self._slots.items():
            workspace.values.columns[slot] = columns[key] = PickedColumn(picked, key)
        return columns


@helper
def _path(machine: Record, source: Record, sample: int) -> Address:
    """With a zero after it, or 0 if memory lacks."""
    starts = pointer(source.name_starts, np.int64)
    size = starts[sample + 1] - starts[sample]
    path = allocate(machine, source.prefix_bytes + size + 1)
    if path:
        copy_bytes(path, source.prefix, source.prefix_bytes)
        copy_bytes(path + source.prefix_bytes, source.names + starts[sample], size)
        pointer(path, np.uint8)[source.prefix_bytes + size] = 0
    return path


@helper
def _is_as_stated(source: Record, sample: int, file: Record) -> bool:
    stated = pointer(source.sizes + 16 * sample, np.int64)
    return not source.sizes or (file.height == stated[0] and file.width == stated[1])


@helper
def _bind_objects(machine: Record, source_at: Address, row: int, sample: int, shape_at: Address) -> None:
    source, shape = _source_at(source_at, 0), pointer(shape_at, np.int64)
    for number in range(source.columns):
        first = pointer(source.starts, np.int64)[sample]
        column = _column_at(source_at + _SOURCE_BYTES, number)
        shape[0], shape[1] = pointer(source.starts, np.int64)[sample + 1] - first, column.width
        rank = instruction_at(machine.instructions, column.index).rank
        bind_row(machine, column.index, row, column.data + first * column.row_bytes, rank, shape_at)


@helper
def _bind_masks(machine: Record, source: Record, indices_at: Address, count: int, shape_at: Address) -> int:
    """`_BOUND`, `_DOUBT`, or `count` if memory lacks."""
    indices, shape = pointer(indices_at, np.int64), pointer(shape_at, np.int64)
    sizes, starts = pointer(source.sizes, np.int64), pointer(source.starts, np.int64)
    total, spare_bytes = 0, 0
    for row in range(count):
        sample = indices[row]
        height, width = sizes[2 * sample], sizes[2 * sample + 1]
        total += (starts[sample + 1] - starts[sample]) * height * width
        spare_bytes = max(spare_bytes, (height + 1) * width)
    spare = allocate(machine, spare_bytes + total)
    if not spare:
        return count
    masks = spare + spare_bytes
    for row in range(count):
        sample = indices[row]
        objects, height, width = starts[sample + 1] - starts[sample], sizes[2 * sample], sizes[2 * sample + 1]
        if not ask(source.fill, (source.filler, starts[sample], objects, height, width, masks, spare)):
            return _DOUBT
        shape[0], shape[1], shape[2] = objects, height, width
        bind_row(machine, source.masks, row, masks, 3, shape_at)
        masks += objects * height * width
    return _BOUND


@compiled(
    int64(int64, int64, int64, int64, int64, int64, int64, int64, int64, int64, int64), bookkeeping=True
)
def bind_flat(
    machine_address: Address,
    source_at: Address,
    indices_at: Address,
    count: int,
    files: Address,
    opened: int,
    blank_file: Address,
    functions: Address,
    memory: Address,
    room: int,
    most_pixels: int,
) -> int:
    """`_BOUND` or `_DOUBT`. Or it lacks memory, for files or in the arena, and says how many are open."""
    machine, source = machine_at(machine_address, 0), _source_at(source_at, 0)
    shape_at = allocate(machine, 3 * 8)
    if not shape_at:
        return opened
    for row in range(opened, count):
        sample = pointer(indices_at, np.int64)[row]
        if not 0 <= sample < source.length:
            return _DOUBT
        link_id = bind_row(machine, source.image, row, 0, 0, shape_at)
        copy_bytes(files + link_id * _FILE_BYTES, blank_file, _FILE_BYTES)
        file, path = _file_at(files, link_id), _path(machine, source, sample)
        used = open_file(file, path, functions, memory, room, most_pixels) if path else NO_ROOM
        if used == NO_ROOM:
            return row
        if not used or not _is_as_stated(source, sample, file):
            return _DOUBT
        memory, room = memory + used, room - used
        size_link(machine, link_id, file, source.channels)
        _bind_objects(machine, source_at, row, sample, shape_at)
    return _bind_masks(machine, source, indices_at, count, shape_at) if source.fill else _BOUND
