"""Which values of a graph differ from frame to frame, and which of the source's frames they show.

Every op but the choice of frames works on one frame at a time, so that choice can be made first, wherever its
steps stand. A value's *timeline* is the node that gives the numbers of the source's frames in it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from augkit.errors import TraceError
from augkit.fields import Flow
from augkit.graph.builtins import clips
from augkit.graph.builtins.arrays import declare_p, dim_p
from augkit.graph.builtins.control import input_p, partner_p, select_p
from augkit.graph.builtins.indexing import index_p
from augkit.graph.nodes import Node, Origin, reachable
from augkit.graph.primitive import PRIMITIVES
from augkit.graph.table import NodeTable
from augkit.graph.types import INT, Type

# The inputs that take the place of the primitives about time.
NUMBERS, TIMES, INDEX = "(frame numbers)", "(frame times)", "(frame index)"

# For each op that moves a picture, the arguments that say how.
MOVES = {
    "flip": slice(1, None),
    "transpose": slice(1, None),
    "resize": slice(1, 3),
    "crop": slice(1, 5),
    "pad": slice(1, 5),
    "warp": slice(1, 12),
    "displace": slice(1, 2),
}
# For each op that adds noise, the argument that seeds it.
SEEDS = {"gaussian_noise": 1, "speckle_noise": 1, "shot_noise": 1, "salt_and_pepper": 1, "erase": 7}
SEED_STEP = 2**32 + 0x9E3779B1  # from frame to frame: it changes both halves of a seed
# For each op that asks only where some arguments lie, those arguments.
PLACES = {"frame": slice(1), "aligned": slice(None), "transform": slice(1), "after_move": slice(1, 2)}

UNLIKE = (
    "it joins values that show different frames of the clip. Give a step for time the whole sample, or put "
    "it after this one"
)
GUIDED = (
    "it moves the picture according to what a frame holds, which would move each frame of a clip "
    "differently. Guide it by a mask or boxes for the whole clip, which are not declared as Frames, or put "
    "it inside per_frame if the frames may part"
)
SHAKEN_FLOW = "it moves each frame differently, which Flow cannot follow. Move the clip as a whole"

Fault = tuple[Node, str]


@dataclass(frozen=True)
class Course:
    """How one value behaves over time. A fault counts only if an output has it."""

    node: Node  # what computes it for one frame
    timeline: Node | None = None  # None if it reads no frame
    drawn: bool = False  # it depends on draws that each frame makes for itself
    apart: bool = False  # it is inside per_frame
    mixed: bool = False  # another sample's frames are in it
    place: Node | None = None  # its last move, or the last branch between moves
    shaken: bool = False  # its frames lie in different places
    guided: Fault | None = None  # it passes only to what is made of this very picture
    fault: Fault | None = None

    @property
    def varies(self) -> bool:
        return self.timeline is not None or self.drawn


class Timelines:
    """Gives each node its course. `origins` are those of the new nodes."""

    def __init__(self, origins: Mapping[Node, Origin]) -> None:
        self.table, self._given_origins = NodeTable(), origins
        self.origins: dict[Node, Origin] = {}
        self._courses: dict[Node, Course] = {}
        self.numbers = self.table.make(input_p, key=NUMBERS, type=Type("int64", (None,)))
        self.times = self.table.make(input_p, key=TIMES, type=Type("float64", (None,)))
        self.index = self.table.make(input_p, key=INDEX, type=INT)

    def follow(self, roots: Iterable[Node]) -> None:
        for node in reachable(roots):
            if node not in self._courses:
                course = self._courses[node] = self._course(node, [self[arg] for arg in node.args])
                if origin := self._given_origins.get(node):
                    for new in filter(None, (course.node, course.timeline)):
                        self.origins.setdefault(new, origin)

    def __getitem__(self, node: Node) -> Course:
        return self._courses[node]

    def refuse(self, fault: Fault | None) -> None:
        if fault:
            node, reason = fault
            raise TraceError(f"{self._given_origins.get(node, 'a step')} cannot take this clip: {reason}.")

    def _course(self, node: Node, args: list[Course]) -> Course:
        op, make = node.primitive, self.table.make
        if op is input_p and clips.is_clip(node.type):
            return Course(make(input_p, key=node.attrs["key"], type=clips.frame_type(node.type)))
        if op is clips.each_frame_p:
            return replace(args[0], timeline=self.numbers)
        if op is clips.frame_index_p:
            return Course(self.index, drawn=True)
        if op is clips.frames_apart_p:
            return replace(args[0], apart=node.attrs["apart"])
        if op is clips.take_frames_p:
            return self._taken(node, *args)
        if op in (clips.frame_count_p, clips.frame_times_p):
            timeline, fault = args[0].timeline or self.numbers, args[0].fault
            if op is clips.frame_count_p:
                return Course(make(dim_p, timeline, axis=len(timeline.type.shape) - 1), fault=fault)
            return Course(self._at(self.times, timeline), fault=fault)
        return self._branch(node, args) if op is select_p else self._op(node, args)

    def _at(self, values: Node, numbers: Node) -> Node:
        return (
            values if numbers is self.numbers else self.table.make(index_p, values, numbers, pattern=("at",))
        )

    def _taken(self, node: Node, x: Course, numbers: Course) -> Course:
        if x.timeline is None:
            return x
        if numbers.varies:
            reason = "it chooses frames by something that differs from frame to frame, or inside per_frame"
        elif x.mixed:
            reason = "it chooses frames after clips were mixed. Put it before the step that mixes"
        elif len(x.timeline.type.shape) > 1:
            reason = "it chooses frames after several clips were made of the video. Put it before that step"
        else:
            return replace(x, timeline=self._at(x.timeline, numbers.node), fault=x.fault or numbers.fault)
        return replace(x, fault=x.fault or (node, reason))

    def _op(self, node: Node, args: list[Course]) -> Course:
        placed = range(len(args))[only_placed(node)]
        read = [arg for position, arg in enumerate(args) if position not in placed]
        course = _joined(node, self._remade(node, args), read)
        course = replace(course, drawn=course.drawn or any(args[position].shaken for position in placed))
        if not (args and node.args[0].type.is_spatial and node.type.is_spatial):
            return course
        course = replace(course, place=args[0].place, shaken=args[0].shaken, guided=args[0].guided)
        is_slice = node.primitive is index_p and node.type.is_image
        if node.op not in MOVES and not (is_slice and len(args) > 1):
            return course
        ways = args[MOVES.get(node.op, slice(1, None))]
        return _moved(node, course, ways)

    def _remade(self, node: Node, args: list[Course]) -> Node:
        """Noise on a frame gets a seed of its own. The first frame keeps that of a still image."""
        nodes, make = [arg.node for arg in args], self.table.make
        if node.op in SEEDS and node.attrs.get("noise", True) and args[0].timeline is not None:
            offset = make(PRIMITIVES["multiply"], self.index, self.table.constant(SEED_STEP))
            nodes[SEEDS[node.op]] = make(PRIMITIVES["add"], nodes[SEEDS[node.op]], offset)
        return make(node.primitive, *nodes, **node.attrs)

    def _branch(self, node: Node, args: list[Course]) -> Course:
        on, *arms = args
        timelines = [arm.timeline for arm in arms if arm.timeline]
        ranks = {len(timeline.type.shape) for timeline in timelines}
        if len(set(timelines)) > 1 and len(ranks) == 1 and not on.varies:
            ways = (arm.timeline or timelines[0] for arm in arms)
            timeline = self.table.make(select_p, on.node, *ways, **node.attrs)
            args = [on, *(replace(arm, timeline=timeline) for arm in arms)]
        course = _joined(node, self._remade(node, args), args)
        guided = next((arm.guided for arm in arms if arm.guided), None)
        course = replace(course, place=arms[0].place, shaken=any(arm.shaken for arm in arms), guided=guided)
        return _moved(node, course, [on]) if len({arm.place for arm in arms}) > 1 else course


def only_placed(node: Node) -> slice:
    """The arguments whose place or size the op asks for, and not what they hold."""
    if node.primitive is dim_p:
        kind = node.args[0].type
        counts_objects = kind.has_planes and node.attrs["axis"] % len(kind.shape) == 0
        return slice(1) if kind.is_pixels and not counts_objects else slice(0)
    if node.primitive is declare_p and len(node.args) == 2:
        return slice(1, 2)
    return PLACES.get(node.op, slice(0))


def _joined(node: Node, new: Node, args: Sequence[Course]) -> Course:
    timelines = list(dict.fromkeys(arg.timeline for arg in args if arg.timeline))
    fault = next((arg.fault for arg in args if arg.fault), (node, UNLIKE) if len(timelines) > 1 else None)
    return Course(
        new,
        timeline=timelines[0] if timelines else None,
        drawn=any(arg.drawn for arg in args),
        apart=any(arg.apart for arg in args),
        mixed=any(arg.mixed for arg in args) or (node.primitive is partner_p and bool(timelines)),
        fault=fault,
    )


def _moved(node: Node, course: Course, ways: Sequence[Course]) -> Course:
    if isinstance(node.type.field, Flow) and any(way.varies for way in ways):
        course = replace(course, fault=course.fault or (node, SHAKEN_FLOW))
    is_guided = any(way.timeline and not way.apart for way in ways)
    return replace(
        course,
        place=node,
        shaken=course.shaken or any(way.varies for way in ways),
        guided=course.guided or ((node, GUIDED) if is_guided else None),
    )
