"""Run a batch and keep what the engine did on the way: the numbers it computed, and the passes it fused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit.engine.fusing.tables import PlanTables
from augkit.engine.inputs.samples import columns_of
from augkit.engine.planning.workspace import Workspace
from augkit.fields import Masks
from augkit.graph.nodes import Graph, Node
from augkit.pipeline.batcher import Batcher
from augkit.pipeline.explanation import Explanation, explain_row
from augkit.plan.tables import Interpolation, Plan, PointOp, Sampler

_RESAMPLERS = (Sampler.RESIZE, Sampler.WARP, Sampler.DISPLACE)
_MEASURES = (Sampler.MEAN, Sampler.RANGE, Sampler.EQUALIZE, Sampler.EQUALIZE_TILES)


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


@dataclass(frozen=True)
class Inspection:
    batch: Any
    graph: Graph
    fusions: list[Fusion]
    _workspace: Workspace

    def explanation(self, row: int) -> Explanation:
        return explain_row(self._workspace, row)

    def ran(self, node: Node) -> np.ndarray:
        """For each sample, whether it computed this node."""
        return self._column(self._workspace.done, node).astype(bool)

    def numbers(self, node: Node) -> np.ndarray:
        """For each sample that `ran` this scalar node, its value."""
        return self._column(self._workspace.registers, node)

    def _column(self, table: np.ndarray, node: Node) -> np.ndarray:
        index = self._workspace.program.index.get(node)
        return np.zeros(len(table)) if index is None else table[:, index]


class Inspector(Batcher):
    """A batcher for pipelines in graph mode. Only one thread at a time may inspect."""

    def inspect(self, samples: Sequence[Any], indices: Sequence[int], epoch: int) -> Inspection:
        try:
            executor = self._executor_for(samples)
        except Exception:
            self(samples, indices, epoch)  # it fails too, and names the sample
            raise
        workspace = Workspace(executor.program, len(samples), self._backend)
        tables = workspace.tables = _WatchedTables(workspace)
        executor._idle[:] = [workspace]
        try:
            return Inspection(self(samples, indices, epoch), executor.graph, tables.fusions, workspace)
        finally:
            executor._idle.clear()

    def _executor_for(self, samples: Sequence[Any]) -> Any:
        form, columns = columns_of(samples)
        return self._executor(form, self._typed(form, columns))


class _WatchedTables(PlanTables):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.program.most_numbers)
        self.fusions: list[Fusion] = []
        self._workspace = workspace
        self._targets: list[int | None] = []  # each job's link; None for all of a Masks' planes but the first

    def add(self, machine: int, ids: np.ndarray, *arguments: Any, **options: Any) -> None:
        super().add(machine, ids, *arguments, **options)
        for link in ids.tolist():
            planes = (
                int(self._workspace.counts[link]) if isinstance(self._node(link).type.field, Masks) else 1
            )
            self._targets += [link, *[None] * planes][:planes]

    def take(self) -> tuple[Plan, bool]:
        plan, has_encoded = super().take()
        targets, self._targets = self._targets, []
        for link, job in zip(targets, plan.jobs, strict=True):
            if link is not None:
                source, *ops = reversed([self._node(one) for one in self._chain(link)])
                steps = plan.passes[job["first_pass"] :][: job["pass_count"]]
                row, passes = link // self._workspace.program.slots, (_pass(plan, step) for step in steps)
                self.fusions.append(Fusion(row, source, tuple(dict.fromkeys(ops)), tuple(passes)))
        return plan, has_encoded

    def _node(self, link: int) -> Node:
        return self._workspace.program.nodes[self._workspace.links["instruction"][link]]

    def _chain(self, link: int) -> Iterator[int]:
        links = self._workspace.links
        yield link
        while not links["address"][link] and (link := int(links["parent"][link])) >= 0:
            yield link


def _pass(plan: Plan, record: Any) -> Pass:
    sampler = Sampler(record["sampler"])
    name = "paste" if record["pasted"] else sampler.name.lower()
    if sampler in _RESAMPLERS:
        name += f" ({Interpolation(record['interpolation']).name.lower()})"
    kinds = plan.ops["kind"][record["first_op"] :][: record["op_count"]]
    return Pass(
        name,
        _size(plan.buffers[record["source"]]["needed"]),
        None if sampler in _MEASURES else _size(record["region"]),
        tuple(PointOp(kind).name.lower() for kind in kinds),
    )


def _size(rect: Any) -> tuple[int, int]:
    return int(rect["bottom"] - rect["top"]), int(rect["right"] - rect["left"])
