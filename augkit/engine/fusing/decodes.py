"""Decide how much of each encoded image a plan needs, and at what scale."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from augkit.codecs.encoded import Encoded
from augkit.engine.planning.workspace import Workspace
from augkit.plan.tables import BUFFER, Plan, Sampler, Slot

# A plan's buffers as rows of numbers, which NumPy picks from much faster than from records.
_WORDS = BUFFER.itemsize // 8
_SLOT, _LINK, _NEEDED = (BUFFER.fields[name][1] // 8 for name in ("slot", "link", "needed"))  # type: ignore[index]
_SOURCE = Slot.SOURCE.value


class Decodes(NamedTuple):
    """What must be decoded: a row for each job that reads a file, in the jobs' order."""

    jobs: np.ndarray
    sources: np.ndarray  # the buffers that the pixels are for
    links: np.ndarray
    windows: np.ndarray  # left, top, right and bottom
    shared: list[int]  # the links that several jobs read
    reductions: dict[int, int]  # by link, where the job reads the whole image at that scale

    def only(self, rows: np.ndarray) -> "Decodes":
        return self._replace(
            jobs=self.jobs[rows],
            sources=self.sources[rows],
            links=self.links[rows],
            windows=self.windows[rows],
        )


def plan_decoding(workspace: Workspace, plan: Plan) -> Decodes | None:
    """A job that can do with a reduced image is changed to read that."""
    firsts = plan.jobs["first_buffer"]  # a job's first buffer is its chain's source
    buffers = plan.buffers.view(np.int64).reshape(-1, _WORDS).take(firsts, 0)
    is_encoded = workspace.links["address"][buffers[:, _LINK]] == 0
    (jobs,) = (is_encoded & (buffers[:, _SLOT] == _SOURCE)).nonzero()
    if not len(jobs):
        return None
    buffers = buffers.take(jobs, 0)
    links, shared = buffers[:, _LINK].tolist(), []
    if len(set(links)) < len(links):
        shared = [link for link, readers in Counter(links).items() if readers > 1]
    drafts = drafts_among(workspace, links)
    reductions = {
        link: _reduce(workspace.values[link], plan, jobs[links.index(link)])
        for link in drafts.difference(shared)
    }
    return Decodes(
        jobs, firsts[jobs], buffers[:, _LINK], buffers[:, _NEEDED : _NEEDED + 4], shared, reductions
    )


def drafts_among(workspace: Workspace, links: list[int]) -> set[int]:
    """Those whose field lets them be decoded at a reduced scale."""
    values = workspace.values
    return {link for link in links if getattr(getattr(values[link], "field", None), "draft", False)}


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
