"""Decide how much of each encoded image a plan needs, and at what scale."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from augkit.codecs.encoded import Encoded
from augkit.engine.planning.workspace import Workspace
from augkit.plan.tables import Plan, Sampler, Slot


class Decode(NamedTuple):
    """What must be decoded into the buffer `source` before `job` runs."""

    job: int
    source: int
    link: int
    window: tuple[int, int, int, int] | None  # None for all of it, since other jobs read it too
    reduction: int = 1  # above 1, the job reads the whole image at that scale


def plan_decoding(workspace: Workspace, plan: Plan) -> list[Decode]:
    """A job that can do with a reduced image is changed to read that."""
    buffers, firsts = plan.buffers, plan.jobs["first_buffer"]  # a job's first buffer is its chain's source
    is_encoded = workspace.links["address"][buffers["link"][firsts]] == 0
    jobs = np.flatnonzero(is_encoded & (buffers["slot"][firsts] == Slot.SOURCE))
    sources = firsts[jobs]
    links, windows = buffers["link"][sources].tolist(), buffers["needed"][sources].tolist()
    readers, decodes = Counter(links), []
    for job, source, link, window in zip(jobs.tolist(), sources.tolist(), links, windows, strict=True):
        if readers[link] > 1:
            decodes.append(Decode(job, source, link, None))
        else:
            decodes.append(Decode(job, source, link, window, _reduce(workspace.values[link], plan, job)))
    return decodes


def _reduce(encoded: Encoded, plan: Plan, job: int) -> int:
    """The factor, which is 1 unless the field allows a draft and the job begins by shrinking enough."""
    if not getattr(encoded.field, "draft", False):
        return 1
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
