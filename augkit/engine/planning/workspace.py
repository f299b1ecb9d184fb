"""The memory in which one batch is planned. It is used again for later batches, by one thread at a time."""

from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from augkit.backends.interface import Backend
from augkit.backends.memory import device_address, is_on_device
from augkit.engine.planning.arena import Arena
from augkit.engine.planning.binding import bind, pixel_bytes, place
from augkit.engine.planning.files import Files
from augkit.engine.planning.program import Program
from augkit.engine.planning.records import LINK, MACHINE, NO_LINK, word_of
from augkit.engine.planning.survey import Survey
from augkit.engine.planning.values import Values
from augkit.graph.builtins.control import partner_row
from augkit.graph.types import Type
from augkit.native import structs
from augkit.native.memory import address_of
from augkit.plan.instructions import Op
from augkit.plan.tables import Plan

_USUAL_PARTNERS, _IS_ALONE = word_of("usual_partners"), word_of("is_alone")


class Draws(NamedTuple):
    """What draws depend on. A draw per batch depends on the first index alone."""

    seed: int
    epoch: int
    indices: Sequence[int]
    row: int = 0  # in eager mode, whose turn it is

    def partner(self, row: int, choice: float, rank: int) -> int:
        """The row that a mixing step borrows from."""
        return partner_row(row, len(self.indices), choice, rank)


class Rows(NamedTuple):
    """Some samples of the batch."""

    numbers: np.ndarray
    address: int

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Rows":
        return cls(numbers, address_of(numbers))


class Waiting:
    """For each sample, the instruction that it waits for. Then the samples that wait for the earliest."""

    def __init__(self, capacity: int) -> None:
        self.stops = np.zeros(2 * capacity + 1, np.int64)
        self.address, self._words = address_of(self.stops), self.stops.data

    def earliest(self, everyone: Rows) -> Rows:
        size = len(everyone.numbers)
        count, start = self._words[size], size + 1
        return (
            everyone if count == size else Rows(self.stops[start : start + count], self.address + 8 * start)
        )


class Observer(Protocol):
    """Is shown what the engine does with a batch. It must copy what it keeps, and change nothing."""

    def planned(self, workspace: "Workspace") -> None:
        """Every output has its number or its link, or a sample has failed."""

    def fused(self, workspace: "Workspace", links: Sequence[np.ndarray], plan: Plan) -> None:
        """`plan` is about to write these links, in order, with a job for each of their planes."""


class Workspace:
    def __init__(self, program: Program, capacity: int, backend: Backend) -> None:
        self.program, self.capacity, self.backend = program, capacity, backend
        length = len(program.instructions)
        self.registers = np.zeros((capacity, length))
        self._fresh = (program.instructions["op"] == Op.GIVEN).tobytes() * capacity
        self._done = memoryview(bytearray(self._fresh))  # which is written faster than an array
        self.done = np.ndarray((capacity, length), np.uint8, self._done)
        self.links = np.zeros(capacity * program.slots + 1, LINK)
        self.frames, self.counts = self.links["frame"], self.links["count"]
        self.addresses = self.links["address"]
        self.heights, self.widths = self.frames["height"], self.frames["width"]
        self.indices = np.zeros(capacity, np.int64)
        self._indices = self.indices.data.cast("B").cast("q")  # the same
        self.waiting = Waiting(capacity)
        self.observer: Observer | None = None
        self.wanted_masks = np.full(capacity, NO_LINK)
        self.values = Values(self.links, program)
        self.states: dict[int, Any] = {}  # by link: points in pixels, before rounding
        self.given: dict[int, Any] = {}  # by instruction: the inputs that are not arrays, as they came
        self.kept: list[Any] = []  # what links point into
        self.files = Files(len(self.links))
        self.draws = Draws(0, 0, ())
        self._every_row = self.rows = Rows.of(np.arange(capacity))
        self._stack = np.zeros(2 * length + 32, np.int64)
        self._index_reads = np.flatnonzero(program.instructions["op"] == Op.INDEX).tolist()
        self.machine = np.zeros(1, MACHINE)
        self._words = self.machine.view(np.int64).data
        self.address, self.arena = address_of(self.machine), Arena(self._words)
        for name, table in [
            ("instructions", program.instructions),
            ("arguments", program.arguments),
            ("order", program.order),
            ("registers", self.registers),
            ("done", self.done),
            ("links", self.links),
            ("stack", self._stack),
            ("indices", self.indices),
            ("wanted_masks", self.wanted_masks),
        ]:
            self.machine[name] = address_of(table)
        self.machine["length"], self.machine["slots"] = length, program.slots
        for index, value in program.constants.items():
            if program.types[index].is_scalar:
                self.registers[:, index] = value
            else:
                self.bind(index, self.rows, [value] * capacity)
        self._constants = self.values.columns.copy()

    @cached_property
    def survey(self) -> Survey:
        """For the outputs that are arrays."""
        kinds, outputs = self.program.types, set().union(*self.program.outputs.values())
        return Survey([index for index in outputs if not kinds[index].is_scalar], self.capacity)

    def start(self, draws: Draws) -> None:
        size = len(draws.indices)
        self.draws = draws
        self._indices[:size] = array("q", draws.indices)
        self._done[:] = self._fresh
        if self.program.needs_batch:
            self._words[_USUAL_PARTNERS] = type(draws).partner is Draws.partner
            self._words[_IS_ALONE] = draws.partner(0, 0.0, 0) == 0
        if size != len(self.rows.numbers):
            self.rows = self.rows_in(slice(0, size))
        for index in self._index_reads:
            self.given[index] = self.indices[:size].copy()  # exact, unlike a register

    def clear(self) -> None:
        """Let go of the batch, so that its memory can be used again."""
        self.values.keep_only(self._constants)
        self.arena.clear()
        self.files.clear()
        self.states, self.given, self.kept, self.observer = {}, {}, [], None

    def rows_in(self, span: slice) -> Rows:
        return Rows(self._every_row.numbers[span], self._every_row.address + 8 * span.start)

    def ids(self, index: int, rows: Rows) -> np.ndarray:
        """The links that instruction `index` gave."""
        column = (
            self.registers[: len(rows.numbers), index]
            if rows is self.rows
            else self.registers[rows.numbers, index]
        )
        return column.astype(np.int64)

    def set_registers(self, index: int, rows: Rows, numbers: Any) -> None:
        self.registers[rows.numbers, index] = numbers
        self.done[rows.numbers, index] = 1

    def bind(self, index: int, rows: Rows, values: list[Any], *, vetted: bool = True) -> bool:
        """Make `values` the results of an instruction. Arrays must be contiguous and of its type.

        Unless that is `vetted`, it is checked, and the result tells whether they all were.
        """
        replica = None if structs.are_as_expected() else structs.Replica(values)
        at, count = replica.address if replica else id(values), len(values)
        if bind.call(self.address, index, rows.address, at, count, id(np.ndarray), vetted) < count:
            return False
        slot, slots = self.program.slot[index], self.program.slots
        if rows is self.rows:
            self.values.columns[slot] = values
        else:
            self.values.update(zip((rows.numbers * slots + slot).tolist(), values, strict=True))
        if vetted and self.backend.device and self.program.types[index].is_pixels:
            self._bind_on_device((rows.numbers * slots + slot).tolist(), values, self.program.types[index])
        return True

    def _bind_on_device(self, ids: Sequence[int], values: list[Any], kind: Type) -> None:
        """Compiled code reads only NumPy's headers."""
        size = slice(len(kind.leading), len(kind.leading) + 2)
        pairs = zip(ids, values, strict=True)
        found = [(link, device_address(x), len(x), *x.shape[size]) for link, x in pairs if is_on_device(x)]
        links, addresses, counts, heights, widths = np.array(found, np.int64).reshape(-1, 5).T
        self.addresses[links], self.links["channels"][links] = addresses, kind.channels
        self.counts[links] = counts
        self.set_source_sizes(links, heights, widths)

    def set_source_sizes(self, ids: np.ndarray, heights: np.ndarray, widths: np.ndarray) -> None:
        self.heights[ids] = self.frames["source_height"][ids] = heights
        self.widths[ids] = self.frames["source_width"][ids] = widths

    def place(self, index: int, rows: Rows, like: int) -> None:
        place.call(self.address, index, rows.address, len(rows.numbers), like)

    def input_bytes(self) -> int:
        """That the pictures and masks which are bound take once they are decoded."""
        indices = array("q", self.program.inputs.values())
        return pixel_bytes.call(self.address, *indices.buffer_info(), len(self.rows.numbers))

    def maker(self, link: int) -> tuple[int, int]:
        """The row and the instruction that made a link."""
        return int(link // self.program.slots), int(self.links["instruction"][link])

    def op_of(self, link: int) -> int:
        """The `Op` that made a link."""
        return self.program.ops[self.links["instruction"][link]]

    def operand(self, link: int, position: int) -> int:
        """The link that is an argument of this one's instruction."""
        index = self.program.args[self.links["instruction"][link]][position]
        return int(self.registers[link // self.program.slots, index])
