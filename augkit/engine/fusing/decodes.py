"""Decide how much of each encoded image a plan needs, and at what scale."""

import math
from collections import Counter

import numpy as np
from numba import int64

from augkit.codecs.encoded import Encoded
from augkit.codecs.jpeg.batch import WORDS
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.fusing.passes import buffer_at, header_at, job_at
from augkit.engine.planning.records import link_at, machine_at
from augkit.engine.planning.workspace import Workspace
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, copy_bytes, pointer, records
from augkit.plan.tables import Plan, Sampler, Slot

_file_at, _FILE_BYTES = records(FILE), FILE.itemsize


class Decodes:
    """What a plan of at most `room` jobs must decode: a row for each job that reads a file, in order."""

    def __init__(self, room: int) -> None:
        self.room, self.count = room, 0
        self._places, self._rows = np.zeros((3, room), np.int64), np.zeros((room, WORDS), np.int64)
        self._links = self._places[2].data
        self.jobs_address, self.rows_address = address_of(self._places), address_of(self._rows)
        self.links_address = address_of(self._places[2])
        self.shared: list[int] = []  # the links that several jobs read
        self.reductions: dict[int, int] = {}  # by link, where the job reads the whole image at that scale

    @property
    def jobs(self) -> np.ndarray:
        return self._places[0, : self.count]

    @property
    def sources(self) -> np.ndarray:
        """The buffers that the pixels are for."""
        return self._places[1, : self.count]

    @property
    def links(self) -> np.ndarray:
        return self._places[2, : self.count]

    @property
    def rows(self) -> np.ndarray:
        """Those of `Files.table`, each with its window."""
        return self._rows[: self.count]

    def find(self, workspace: Workspace, plan: Plan) -> bool:
        """Whether there are any. A job that can do with a reduced image is changed to read that."""
        files, self.shared, self.reductions = workspace.files, [], {}
        tables = files.table_address, self.jobs_address, self.room, self.rows_address
        self.count = list_decodes.call(workspace.address, plan.address, *tables)
        links = self._links[: self.count].tolist()
        if len(set(links)) < self.count:
            self.shared = [link for link, readers in Counter(links).items() if readers > 1]
        for link in files.drafts.intersection(links).difference(self.shared) if files.drafts else ():
            self.reductions[link] = _reduce(workspace.values[link], plan, self.jobs[links.index(link)])
        return self.count > 0

    def keep(self, kept: np.ndarray) -> None:
        """Only the rows with these numbers."""
        self.count = len(kept)
        if self.count:
            self._places[:, : self.count], self._rows[: self.count] = self._places[:, kept], self._rows[kept]


@compiled(int64(int64, int64, int64, int64, int64, int64), bookkeeping=True, both_ways=True)
def list_decodes(
    machine_address: Address,
    plan_address: Address,
    files: Address,
    places_at: Address,
    room: int,
    rows: Address,
) -> int:
    """`places_at` has `room` jobs, as many sources, and as many links."""
    links, places, count = machine_at(machine_address, 0).links, pointer(places_at, np.int64), 0
    plan = header_at(plan_address, 0)
    for job in range(plan.jobs_used):
        first = job_at(plan.jobs, job).first_buffer  # which is its chain's source
        source = buffer_at(plan.buffers, first)
        if source.slot == Slot.SOURCE and not link_at(links, source.link).address:
            places[count], places[room + count], places[2 * room + count] = job, first, source.link
            copy_bytes(rows + count * _FILE_BYTES, files + source.link * _FILE_BYTES, _FILE_BYTES)
            row, needed = _file_at(rows, count), source.needed
            row.left, row.top, row.right, row.bottom = needed.left, needed.top, needed.right, needed.bottom
            count += 1
    return count


def _reduce(encoded: Encoded, plan: Plan, job: int) -> int:
    """The factor, which is 1 unless the job begins by shrinking enough."""
    first = plan.passes[plan.jobs["first_pass"][job]]
    shrink = min(first["stretch_x"], first["stretch_y"]) if first["sampler"] == Sampler.RESIZE else 1
    factor = next((factor for factor in (8, 4, 2) if factor <= shrink), 1)
    if factor == 1 or not encoded.can_reduce(factor):
        return 1
    source = plan.buffers[first["source"]]
    left, top, *ends = first["window"].item()
    right, bottom, height, width = (math.ceil(n / factor) for n in (*ends, *encoded.shape[:2]))
    first["window"] = source["needed"] = left // factor, top // factor, right, bottom
    source["height"], source["width"] = height, width
    first["matrix"][:6] /= factor
    first["stretch_x"] /= factor
    first["stretch_y"] /= factor
    return factor
