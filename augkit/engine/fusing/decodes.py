"""Decide how much of each encoded image a plan needs, and at what scale."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numba import int64

from augkit.codecs.encoded import Encoded
from augkit.codecs.jpeg.batch import WORDS
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.planning.records import link_at, machine_at
from augkit.engine.planning.workspace import Workspace
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, copy_bytes, pointer, records
from augkit.plan.tables import BUFFER, JOB, Plan, Sampler, Slot

_job_at, _buffer_at, _file_at, _FILE_BYTES = records(JOB), records(BUFFER), records(FILE), FILE.itemsize


class Decodes(NamedTuple):
    """What must be decoded: a row for each job that reads a file, in the jobs' order."""

    jobs: np.ndarray
    sources: np.ndarray  # the buffers that the pixels are for
    links: np.ndarray
    rows: np.ndarray  # those of `Files.table`, each with its window
    shared: list[int]  # the links that several jobs read
    reductions: dict[int, int]  # by link, where the job reads the whole image at that scale

    def only(self, kept: np.ndarray) -> "Decodes":
        columns = self.jobs[kept], self.sources[kept], self.links[kept], self.rows[kept]
        return Decodes(*columns, self.shared, self.reductions)


def plan_decoding(workspace: Workspace, plan: Plan) -> Decodes | None:
    """A job that can do with a reduced image is changed to read that."""
    files, most = workspace.files, len(plan.jobs)
    places, rows = np.empty((3, most), np.int64), np.empty((most, WORDS), np.int64)
    tables = map(address_of, (plan.jobs, plan.buffers, files.table, places, rows))
    if not (count := _list_decodes.call(workspace.address, most, *tables)):
        return None
    decodes = Decodes(places[0, :count], places[1, :count], places[2, :count], rows[:count], [], {})
    links = decodes.links.tolist()
    if len(set(links)) < count:
        decodes.shared.extend(link for link, readers in Counter(links).items() if readers > 1)
    for link in files.drafts.intersection(links).difference(decodes.shared) if files.drafts else ():
        decodes.reductions[link] = _reduce(workspace.values[link], plan, decodes.jobs[links.index(link)])
    return decodes


@compiled(int64(int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _list_decodes(
    machine_address: Address,
    job_count: int,
    jobs: Address,
    buffers: Address,
    files: Address,
    places_at: Address,
    rows: Address,
) -> int:
    """`places_at` has room for `job_count` jobs, as many sources, and as many links."""
    links, places, count = machine_at(machine_address, 0).links, pointer(places_at, np.int64), 0
    for job in range(job_count):
        first = _job_at(jobs, job).first_buffer  # which is its chain's source
        source = _buffer_at(buffers, first)
        if source.slot == Slot.SOURCE and not link_at(links, source.link).address:
            places[count], places[job_count + count], places[2 * job_count + count] = job, first, source.link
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
