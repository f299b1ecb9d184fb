"""Lay a plan out for a device: what to upload, where scratch buffers go, and which launches run it.

The nth passes of all jobs are one launch, or two if some of them are blurs or measurements. So the number of
launches follows the longest job, whatever the size of the batch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augkit.backends.memory import ON_DEVICE
from augkit.plan import kernels
from augkit.plan.tables import Plan, Slot

TILE_WIDTH, TILE_HEIGHT = 32, 8  # a block's pixels
THREADS = TILE_WIDTH * TILE_HEIGHT
_PIXELS_PER_THREAD, _MOST_BLOCKS = 64, 16  # of a measurement
_ALIGNMENT = 64

WORK = np.dtype(
    [
        ("step", "i8"),  # the pass
        ("job", "i8"),
        ("first_block", "i8"),
        ("memory", "i8"),  # where a blur or a measurement keeps its first half
        ("parts", "i8"),  # the threads that share a measurement
    ]
)


class Launch(NamedTuple):
    kernel: str
    first_work: int
    work_count: int
    blocks: int


@dataclass(slots=True)
class Layout:
    """Offsets are in bytes, from the start of the upload's pixels or of the scratch memory."""

    uploaded: np.ndarray  # the buffers that come from the host
    upload_offsets: np.ndarray
    upload_bytes: int
    scratch: np.ndarray  # the buffers in scratch memory
    scratch_offsets: np.ndarray
    scratch_bytes: int
    zeroed_bytes: int  # at the start of the scratch memory: histograms are counted there
    works: np.ndarray
    launches: list[Launch]


def aligned(size: np.ndarray) -> np.ndarray:
    return (size + _ALIGNMENT - 1) & -_ALIGNMENT


def packed(sizes: np.ndarray) -> tuple[np.ndarray, int]:
    """Aligned offsets for things of these sizes, and the size of them all."""
    ends = np.concatenate([[0], np.cumsum(aligned(sizes))])
    return ends[:-1], int(ends[-1])


def _members(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the rows that jobs have in a table, whose each is, and its place within that job."""
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    return firsts[owners] + places, owners, places


def _sides(rects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(rects["right"] - rects["left"], 0), np.maximum(rects["bottom"] - rects["top"], 0)


def _tiles(width: np.ndarray, height: np.ndarray) -> np.ndarray:
    return -(-width // TILE_WIDTH) * -(-height // TILE_HEIGHT)


def _shared(keys: np.ndarray, sizes: np.ndarray, key_count: int) -> tuple[np.ndarray, int]:
    """Like `packed`, but things with the same key take turns in one place."""
    largest = np.zeros(key_count, np.int64)
    np.maximum.at(largest, keys, sizes)
    offsets, total = packed(largest)
    return offsets[keys], total


def lay_out(plan: Plan, first_job: int, stop_job: int) -> Layout:
    jobs, buffers, passes = plan.jobs[first_job:stop_job], plan.buffers, plan.passes
    slots, channels = buffers["slot"], buffers["channels"]
    widths, heights = _sides(buffers["needed"])
    sizes = widths * heights * channels * buffers["item_size"]
    own, owners, _ = _members(jobs["first_buffer"], jobs["buffer_count"])
    uploaded = own[(slots[own] == Slot.SOURCE) & (buffers["address"][own] < ON_DEVICE // 2)]

    steps, step_jobs, stages = _members(jobs["first_pass"], jobs["pass_count"])
    samplers, sources, targets = (passes[name][steps] for name in ("sampler", "source", "target"))
    measures, region = slots[targets] == Slot.TABLE, _sides(passes["region"][steps])
    window, needed = passes["window"][steps], buffers["needed"][sources]
    readable = np.minimum(window["right"], needed["right"]) - np.maximum(window["left"], needed["left"])
    blurred = np.maximum(readable, 0) * (samplers == kernels.BLUR.code) * (heights[sources] > 0)
    shares = measures * np.clip(
        widths[sources] * heights[sources] // (THREADS * _PIXELS_PER_THREAD), 1, _MOST_BLOCKS
    )
    counts = (samplers == kernels.EQUALIZE.code) | (samplers == kernels.EQUALIZE_TILES.code)

    # Scratch memory has the measurements' first halves, then the blurs', then the buffers.
    halves, measured_bytes = packed(
        np.where(counts, sizes[targets], shares * THREADS * 8 * np.maximum(channels[sources], 2))
    )
    blurs, blur_bytes = _shared(step_jobs, blurred * region[1] * channels[sources] * 4, len(jobs))
    is_scratch = slots[own] > Slot.OUTPUT
    scratch, slot_count = own[is_scratch], int(slots.max(initial=0)) + 1
    keys = np.where(
        slots[scratch] == Slot.TABLE, scratch, len(buffers) + owners[is_scratch] * slot_count + slots[scratch]
    )
    offsets, buffer_bytes = _shared(keys, sizes[scratch], len(buffers) + len(jobs) * slot_count)

    works = np.zeros(len(steps), WORK)
    works["step"], works["job"], works["parts"] = steps, first_job + step_jobs, shares * THREADS
    works["memory"] = np.where(measures, halves, measured_bytes + blurs)
    blocks = shares + _tiles(blurred, region[1]), np.where(measures, 1, _tiles(*region))
    start = measured_bytes + blur_bytes
    return Layout(
        uploaded,
        *packed(sizes[uploaded]),
        scratch,
        start + offsets,
        start + buffer_bytes,
        measured_bytes if counts.any() else 0,
        *_schedule(works, stages, *blocks),
    )


def _schedule(
    works: np.ndarray, stages: np.ndarray, preparing: np.ndarray, finishing: np.ndarray
) -> tuple[np.ndarray, list[Launch]]:
    """Sort the passes into launches, given how many blocks each takes in each kernel."""
    turns, blocks = np.concatenate([2 * stages, 2 * stages + 1]), np.concatenate([preparing, finishing])
    order = np.flatnonzero(blocks)
    order = order[np.argsort(turns[order], kind="stable")]
    works, before = works.take(order, mode="wrap"), np.concatenate([[0], np.cumsum(blocks[order])])
    distinct, firsts, counts = np.unique(turns[order], return_index=True, return_counts=True)
    works["first_block"] = before[:-1] - np.repeat(before[firsts], counts)
    totals = before[firsts + counts] - before[firsts]
    rows = zip(distinct.tolist(), firsts.tolist(), counts.tolist(), totals.tolist(), strict=True)
    return works, [Launch("finish" if turn % 2 else "prepare", *rest) for turn, *rest in rows]
