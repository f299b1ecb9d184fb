"""Split the graph of a clip into graphs that know nothing of time.

Some run once for each clip: they choose its frames, and make the values that it has only one of. The others
run once for each chosen frame. All have the sample's index, and so its draws.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from augkit.errors import TraceError
from augkit.fields.forms import Key
from augkit.graph.builtins.arrays import stack_p
from augkit.graph.builtins.clips import is_clip
from augkit.graph.builtins.control import select_p, then_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, reachable
from augkit.graph.timelines import Timelines

Part = tuple[Key, int | None]  # an output, or one view of a stack whose views show different frames


@dataclass(frozen=True)
class Reel:
    """The outputs that show the same frames. Those of `graph` are numbered as `parts` are."""

    timeline: Node
    graph: Graph
    parts: list[Part]


@dataclass(frozen=True)
class Split:
    """`choice` gives each reel's frame numbers, and `shared` the outputs that belong to no one frame.

    `one_frame` is the whole graph with its stages, for those who follow a sample through the steps.
    """

    choice: Graph
    shared: Graph
    reels: list[Reel]
    one_frame: Graph

    def time_axes(self) -> dict[Key, int]:
        """For each output that has frames, how many axes they take: two for several clips."""
        return {key: len(reel.timeline.type.shape) for reel in self.reels for key, _ in reel.parts}


_splits: WeakKeyDictionary[Graph, Split] = WeakKeyDictionary()


def takes_clips(graph: Graph) -> bool:
    return any(is_clip(node.type) for node in graph.inputs.values())


def split(graph: Graph) -> Split:
    """Raises a TraceError that names the step, if one has no meaning for a clip."""
    if graph not in _splits:
        _splits[graph] = _Splitter(graph).split()
    return _splits[graph]


class _Splitter:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._courses = graph, Timelines(graph.origins)
        staged = (node for stage in graph.stages.values() for node in stage.values())
        self._courses.follow([*graph.nodes, *staged])

    def split(self) -> Split:
        graph, courses = self._graph, self._courses
        parts = dict(part for key, node in graph.outputs.items() for part in self._parts(key, node))
        for node in parts.values():
            courses.refuse(courses[node].fault or courses[node].guided)
        varying = {part: courses[node] for part, node in parts.items() if courses[node].varies}
        timelines = list(dict.fromkeys(one.timeline for one in varying.values() if one.timeline))
        self._check_annotations(parts)
        check = courses[graph.check].node
        reels: list[Reel] = []
        for timeline in timelines or [courses.numbers]:
            is_first = not reels  # it takes the values that vary only by their draws
            own = [
                p for p, one in varying.items() if one.timeline is timeline or (is_first and not one.timeline)
            ]
            outputs: dict[Key, Node] = {place: varying[part].node for place, part in enumerate(own)}
            reels.append(Reel(timeline, self._made(outputs, check), own))
        shared = {key: courses[node].node for (key, _), node in parts.items() if not courses[node].varies}
        early = self._early_checks()
        choice = self._made({place: reel.timeline for place, reel in enumerate(reels)}, early)
        return Split(choice, self._made(shared, self._then()), reels, self._one_frame(timelines))

    def _parts(self, key: Key, node: Node) -> list[tuple[Part, Node]]:
        is_stack = node.primitive is stack_p and node.type.is_stack
        if not is_stack or len({self._courses[view].timeline for view in node.args}) == 1:
            return [((key, None), node)]
        timelines = [self._courses[view].timeline for view in node.args]
        shapes = {timeline.type.shape if timeline else (None,) for timeline in timelines}
        if len(shapes) > 1 or None in (*shapes.pop(), *node.type.shape):
            raise TraceError(
                f"the views in {key!r} show different frames, so to be stacked they need one fixed size and "
                "length. End their steps with a crop or a resize, and with sample_clip."
            )
        return [((key, place), view) for place, view in enumerate(node.args)]

    def _check_annotations(self, parts: Mapping[Part, Node]) -> None:
        timed = {part: (node.type, self._courses[node].timeline) for part, node in parts.items()}
        shown = {timeline for kind, timeline in timed.values() if kind.is_image and timeline}
        for (key, _), (_, timeline) in timed.items():
            if shown and timeline and timeline not in shown:
                raise TraceError(
                    f"field {key!r} no longer has the frames that the video has: some were chosen for one "
                    "and not for the other. Give the step for time the whole sample, ahead of any views."
                )

    def _early_checks(self) -> Node:
        """Those that need no frame. They run first, as they explain what would fail later."""
        courses = self._courses
        found: dict[Node, Node] = {}
        for node in reachable([self._graph.check]):
            if node.primitive is then_p:
                found[node] = self._then(*(found[arg] for arg in node.args))
            elif node.primitive is select_p and node.type.is_number and not courses[node.args[0]].varies:
                arms = (found[arm] for arm in node.args[1:])
                found[node] = courses.table.make(select_p, courses[node.args[0]].node, *arms, **node.attrs)
            elif node.op in ("require", "fail") and not courses[node].varies:
                found[node] = courses[node].node
            else:
                found[node] = courses.table.constant(True)
        return found[self._graph.check]

    def _then(self, *checks: Node) -> Node:
        return self._courses.table.make(then_p, *checks) if checks else self._courses.table.constant(True)

    def _inputs(self, roots: Iterable[Node]) -> dict[Key, Node]:
        courses = self._courses
        used = {courses.numbers, courses.times, courses.index} & set(reachable(roots))
        return self._new(self._graph.inputs) | {node.attrs["key"]: node for node in used}

    def _new(self, nodes: Mapping[Key, Node]) -> dict[Key, Node]:
        return {key: self._courses[node].node for key, node in nodes.items()}

    def _made(self, outputs: Mapping[Key, Node], check: Node) -> Graph:
        inputs, graph = self._inputs([check, *outputs.values()]), self._graph
        return Graph(inputs, outputs, check, graph.input_form, graph.output_form, self._courses.origins)

    def _one_frame(self, timelines: list[Node]) -> Graph:
        graph, outputs = self._graph, self._new(self._graph.outputs)
        check = self._then(self._courses[graph.check].node, *timelines)
        stages = {name: self._new(stage) for name, stage in graph.stages.items()}
        staged = [node for stage in stages.values() for node in stage.values()]
        inputs = self._inputs([check, *outputs.values(), *staged])
        forms = graph.input_form, graph.output_form
        return Graph(inputs, outputs, check, *forms, self._courses.origins, stages, graph.given_forms)
