"""What the engine did with a batch: the numbers that it computed, and the passes that it fused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit.engine.planning.workspace import Workspace
from augkit.graph.nodes import Node
from augkit.pipeline.explanation import Witness
from augkit.plan.kernels import KERNELS, Measurement
from augkit.plan.tables import Interpolation, Plan, Sampler

_RESAMPLERS = (Sampler.RESIZE, Sampler.WARP, Sampler.DISPLACE)


@dataclass(frozen=True)
class Pass:
    """One trip over pixels. Sizes are (height, width); a measurement has no `writes`."""

    sampler: str
    reads: tuple[int, int]
    writes: tuple[int, int] | None
    point_ops: tuple[str, ...]


@dataclass(frozen=True)
class Fusion:
    """The ops between two stored pictures of the sample in `row`, and the passes that did them all."""

    row: int
    source: Node
    ops: tuple[Node, ...]
    passes: tuple[Pass, ...]


class Inspection(Witness):
    """An observer that also keeps the passes."""

    def __init__(self) -> None:
        super().__init__()
        self.fusions: list[Fusion] = []

    def fused(self, workspace: Workspace, links: Sequence[np.ndarray], plan: Plan) -> None:
        first_job = 0
        for link in (link for part in links for link in part.tolist()):
            source, *ops = reversed(list(_chain(workspace, link)))
            jobs = int(workspace.counts[link]) if (ops or [source])[-1].type.is_per_object else 1
            for job in plan.jobs[first_job:][:jobs][:1]:  # all planes of a link take the same passes
                passes = (_pass(plan, one) for one in plan.passes[job["first_pass"] :][: job["pass_count"]])
                row, _ = workspace.maker(link)
                self.fusions.append(Fusion(row, source, tuple(dict.fromkeys(ops)), tuple(passes)))
            first_job += jobs


def _chain(workspace: Workspace, link: int) -> Iterator[Node]:
    """The nodes from a link back to the stored picture that it starts from."""
    links = workspace.links
    while link >= 0:
        yield workspace.program.nodes[links["instruction"][link]]
        link = -1 if links["address"][link] else int(links["parent"][link])


def _pass(plan: Plan, record: np.void) -> Pass:
    code, kernel = record["sampler"], KERNELS.get(record["sampler"])
    name = "paste" if record["pasted"] else kernel.name if kernel else Sampler(code).name.lower()
    if code in _RESAMPLERS:
        name += f" ({Interpolation(record['interpolation']).name.lower()})"
    kinds = plan.ops["kind"][record["first_op"] :][: record["op_count"]]
    return Pass(
        name,
        _size(plan.buffers[record["source"]]["needed"]),
        None if isinstance(kernel, Measurement) else _size(record["region"]),
        tuple(KERNELS[kind].name for kind in kinds),
    )


def _size(rect: Any) -> tuple[int, int]:
    return int(rect["bottom"] - rect["top"]), int(rect["right"] - rect["left"])
