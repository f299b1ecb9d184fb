"""How often each branch of a graph is taken."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePath

import numpy as np

from augkit.graph.builtins.control import epoch_p, partner_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, Origin, reachable
from augkit.graph.printing.layout import Block, Branch, Layout
from augkit.inspection.checks.findings import WARNING, Findings, share
from augkit.inspection.inspector import Inspection
from augkit.terminal import format_table

PACKAGE = PurePath(__file__).parents[2]
ENOUGH = 200  # samples at a branch, before an arm that none took is worth a warning
Place = tuple[int, str, str]  # a branch's number in its graph, its step, and where it is written


class BranchCounts:
    """Samples of different dtypes have graphs of their own. Branches in the same place count together."""

    def __init__(self) -> None:
        self._branches: dict[Graph, list[tuple[Place, Branch]]] = {}
        self._counts: dict[Place, Counter[str]] = defaultdict(Counter)
        self._exempt: set[Place] = set()  # a schedule or one draw a batch may well leave an arm unused

    def add(self, inspection: Inspection) -> None:
        graph = inspection.graph
        if graph not in self._branches:
            self._branches[graph] = self._find(graph)
        for place, branch in self._branches[graph]:
            reached = np.any([inspection.ran(select) for select in branch.selects], axis=0)
            taken = inspection.numbers(branch.on)[reached]
            for key in sorted(branch.arms, reverse=branch.on.type.dtype == "bool"):
                self._counts[place][_arm_name(graph, branch, key)] += int((taken == key).sum())

    def _find(self, graph: Graph) -> list[tuple[Place, Branch]]:
        found = []
        for number, branch in enumerate(_branches(Layout(graph).root)):
            origin = _origin(graph, branch.selects[0])
            is_users = origin.file and not PurePath(origin.file).is_relative_to(PACKAGE)
            written = f"{PurePath(origin.file).name}:{origin.line}" if is_users else origin.augmentation
            found.append((place := (number, origin.step, written), branch))
            if any(
                node.primitive is epoch_p or node.attrs.get("per") == "batch"
                for node in reachable([branch.on])
            ):
                self._exempt.add(place)
        return found

    def summary(self, findings: Findings) -> str:
        rows = []
        for place, arms in self._counts.items():
            _, step, written = place
            total, first = arms.total(), True
            for arm, count in arms.items():
                if total >= ENOUGH * (len(arms) - 1) and not count and place not in self._exempt:
                    example = f"step {step!r} ({written}): none of {total:,} samples took {arm!r}"
                    findings.add(WARNING, "branches that are never taken", example)
                if arm != "no":
                    rows.append(
                        (step * first, written * first, arm, share(count, total), f"{total:,}" * first)
                    )
                    first = False
        return format_table(("step", "in", "arm", "taken", "of"), rows, left=3) if rows else ""


def _branches(root: Block) -> Iterator[Branch]:
    """In the order of the printed graph."""
    todo: list[Node | Branch] = root.items[::-1]
    while todo:
        if isinstance(item := todo.pop(), Branch):
            yield item
            todo += [inner for arm in item.arms.values() for inner in arm.items][::-1]


def _arm_name(graph: Graph, branch: Branch, key: int) -> str:
    """Its key, and the ops that it does to images."""
    own = _origin(graph, branch.selects[0])
    items = (item for item in branch.arms[key].items if isinstance(item, Node) and item.type.is_image)
    nodes = [
        node for node in items if _origin(graph, node).step == own.step and node.primitive is not partner_p
    ]
    inner = dict.fromkeys(_origin(graph, node).augmentation for node in nodes)
    inner.pop(own.augmentation, None)
    names = ", ".join(list(filter(None, inner)) or dict.fromkeys(node.op for node in nodes))
    label = ("yes" if key else "no") if branch.on.type.dtype == "bool" else str(key)
    return f"{label}: {names}" if names else label


def _origin(graph: Graph, node: Node) -> Origin:
    return graph.origins.get(node, Origin(""))
