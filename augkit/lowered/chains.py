"""Which moves of a graph the backends may join, on any of its paths. All others go one by one."""

from collections import defaultdict
from collections.abc import Sequence

from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.builtins.arrays import cast_p, dim_p, stack_p
from augkit.graph.builtins.control import select_p, static_int, then_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.graph.table import NodeTable
from augkit.graph.terms import effects_of
from augkit.graph.timelines import only_placed
from augkit.ops.geometry import crop_p, displace_p, flip_p, pad_p, paste_p, resize_p, transpose_p, warp_p
from augkit.ops.objects import take_objects_p
from augkit.reference.moves import antialiases, filter_of

RESAMPLING = (resize_p, warp_p)
JOINING = (flip_p, transpose_p, crop_p, pad_p, *RESAMPLING)


class Chains:
    """`waiting` has the nodes whose pixels are not made yet, since a later move may join theirs."""

    def __init__(self, graph: Graph) -> None:
        nodes = graph.nodes
        self._later: dict[Node, set[Node]] = defaultdict(set)  # the moves that follow in the same chain
        for node in reversed(nodes):
            if later := self._later[node] | ({node} if is_move(node) else set()):
                for parent in _parents(node):
                    self._later[parent] |= later
        self.waiting: set[Node] = set()
        # Objects' masks that are read on any path are made on all, as `Program._readings` has it.
        read = dict.fromkeys(x for node in nodes for place, x in enumerate(node.args) if _stores(node, place))
        for node in nodes:
            if node in read and node.type.has_planes:
                continue
            if self._later[node] and (self._starts(node) or not self.waiting.isdisjoint(_parents(node))):
                self.waiting.add(node)
        self.stored = [node for node in read if node in self.waiting]  # on any path

    def continues(self, node: Node) -> bool:
        """Whether it acts on pixels that are not made yet, or leaves its own so."""
        return node in self.waiting or (is_move(node) and node.args[0] in self.waiting)

    def read_by(self, node: Node) -> list[Node]:
        """The waiting arguments whose pixels it needs."""
        if node.primitive is select_p or self.continues(node):
            return []
        return [
            arg for place, arg in enumerate(node.args) if arg in self.waiting and needs_pixels(node, place)
        ]

    def stored_by(self, node: Node) -> list[Node]:
        """The waiting arguments that the engine makes real arrays of, so that later chains start there."""
        return [arg for place, arg in enumerate(node.args) if arg in self.waiting and _stores(node, place)]

    def is_last_filter(self, node: Node) -> bool:
        """Whether no later resampling can join this smooth one."""
        return not antialiases(node) or not any(
            later.primitive in RESAMPLING and antialiases(later) and filter_of(later) == filter_of(node)
            for later in self._later[node]
        )

    def _starts(self, node: Node) -> bool:
        """Anywhere else, joining would give the picture that one move after the other gives."""
        if not is_move(node):
            return False
        later = {move.primitive for move in self._later[node]}
        if node.primitive is warp_p and antialiases(node) and (transpose_p in later or not _is_affine(node)):
            return True  # how it is antialiased depends on the frame that it ends in
        if node.primitive in RESAMPLING:
            return not later.isdisjoint(RESAMPLING)
        return node.primitive in (pad_p, transpose_p) and warp_p in later


def is_move(node: Node) -> bool:
    return node.primitive in JOINING and node.type.is_pixels


def needs_pixels(node: Node, place: int) -> bool:
    """Of that argument, and not only its frame and its shape."""
    return node.primitive not in (then_p, dim_p) and place not in range(len(node.args))[only_placed(node)]


def _parents(node: Node) -> Sequence[Node]:
    """The arguments whose chain may go on in this node."""
    if not node.type.is_pixels or node.type.is_stack:
        return ()
    if node.primitive is select_p:
        return () if node.type.is_signed else node.args[1:]  # int16 is stored at the end of each branch
    passes_on = is_move(node) or node.primitive is take_objects_p
    return node.args[:1] if passes_on or (_has_kernels(node) and not effects_of(node, NodeTable())) else ()


def _has_kernels(node: Node) -> bool:
    if node.primitive is cast_p:
        return all(
            kind.is_continuous and kind.dtype in IMAGE_DTYPES for kind in (node.type, node.args[0].type)
        )
    return node.primitive.effects is not None


def _stores(node: Node, place: int) -> bool:
    if node.primitive is select_p or (node.primitive is stack_p and node.type.is_stack):
        return False
    is_link = node.primitive in (*JOINING, displace_p, paste_p, take_objects_p) or _has_kernels(node)
    return needs_pixels(node, place) and not (is_link and place == 0)


def _is_affine(warp: Node) -> bool:
    return all(static_int(entry) == 0 for entry in warp.args[9:11])
