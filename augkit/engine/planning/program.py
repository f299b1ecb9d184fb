"""Lower a graph to the instructions that the planner runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from augkit.engine.planning import signed
from augkit.engine.planning.order import needed_in_order
from augkit.engine.planning.records import ANY, INSTRUCTION, MAX_RANK, NO_KERNEL, Layout
from augkit.fields.forms import Key
from augkit.fields.grids import IMAGE_DTYPES, Image
from augkit.graph.builtins.arrays import cast_p, stack_p
from augkit.graph.builtins.control import alone_p, const_p, partner_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, reachable
from augkit.graph.table import NodeTable
from augkit.graph.terms import Term, effects_of
from augkit.graph.timelines import only_placed
from augkit.graph.types import BOOL, Type
from augkit.plan.instructions import Group, Op
from augkit.plan.kernels import Effect, PointKernel
from augkit.plan.tables import Dtype

_COLUMNS = {name: place for place, name in enumerate(INSTRUCTION.names or ())}
_BINDING = (Op.GIVEN, Op.HOST)  # their arrays come from Python
_BLANK = [(ANY,) * MAX_RANK if name == "shape" else 0 for name in _COLUMNS]


class Program:
    """The `Lowerer`. Instruction i belongs to `nodes[i]`, and `index[node]` is the one with its value."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[Node] = []
        self.types: list[Type] = []
        self.args: list[Sequence[int]] = []
        self.index: dict[Node, int] = {}
        self.servers: dict[int, Callable[[Any], None] | None] = {}  # of the instructions that Python computes
        self.tables: list[np.ndarray] = []  # what shortcuts are told
        self.forms: dict[int, int] = {}  # of the boxes that Python has started: a `FORM`'s address, or 0
        self.has_patches = False  # whether any of them reads masks
        self.slot: list[int] = []
        self.slots = 0
        self._rows: list[list[Any]] = []
        self._stored: dict[int, int] = {}
        self._terms = NodeTable()
        self._floats: dict[Node, Node] = {}  # of int16 images: the same, as float32 and not yet rounded
        self._flat: list[int] = []
        # A stack of views is written view by view, straight into the batch.
        parts = {
            key: node.args if node.primitive is stack_p and node.type.is_stack else (node,)
            for key, node in graph.outputs.items()
        }
        roots = [graph.check, *(node for nodes in parts.values() for node in nodes)]
        for node in reachable([*graph.inputs.values(), *roots]):
            self.value(node)
        self.inputs = {key: self.index[node] for key, node in graph.inputs.items()}
        self.outputs: Mapping[Key, list[int]] = {key: self.values(nodes) for key, nodes in parts.items()}
        self.root = self._add(graph.check, BOOL, Op.THEN, self.values(roots), {})
        self.constants = {
            index: node.attrs["value"] for node, index in self.index.items() if node.primitive is const_p
        }
        self.read = {index for args in self.args[: self.root] for index in args}
        self.needs_batch = any(node.primitive in (partner_p, alone_p) for node in self.nodes)
        self.instructions = np.array([tuple(row) for row in self._rows], INSTRUCTION)
        self.instructions["readings"] = self._readings()
        self.ops: list[int] = self.instructions["op"].tolist()  # for Python, which reads a list much faster
        self.stores = bool(self._stored)  # whether samples stop for pixels that kernels will read
        self.arguments = np.array([*self._flat, 0, 0], np.int64)
        self.order = np.array(needed_in_order(self.root, self.ops, self.args), np.int64)
        self.most_numbers = max(map(len, self.args))

    def value(self, node: Node) -> int:
        if node not in self.index:
            self.values(node.args)
            self.index[node] = self._lower(node)
        return self.index[node]

    def values(self, nodes: Sequence[Node]) -> list[int]:
        return [self.value(node) for node in nodes]

    def constant(self, value: float) -> int:
        return self.value(self._terms.constant(value))

    def stored(self, node: Node) -> int:
        index = self.value(node)
        # What Python computes is a real array already. A shortcut's masks are not.
        if index in self.servers and not node.type.has_planes:
            return index
        if index not in self._stored:
            self._stored[index] = self.emit(node, Op.STORED, [index])
        return self._stored[index]

    def emit(self, node: Node, op: Op, args: Sequence[int], **columns: float) -> int:
        return self._add(node, node.type, op, args, columns)

    def python(self, node: Node, serve: Callable[[Any], None] | None = None) -> int:
        index = self.emit(node, Op.HOST, self.values(node.args))
        self.servers[index] = serve
        return index

    def kernels(self, node: Node) -> int:
        image, index = node.args[0].type, self.value(node.args[0])
        if image.is_signed:
            return self.as_floats(node)
        effects = effects_of(node, self._terms)
        if not effects and (image.dtype, len(image.shape)) != (node.type.dtype, len(node.type.shape)):
            return self.emit(node, Op.EFFECT, [index], kernel=NO_KERNEL)
        return self._effects(node, index, effects, image)

    def as_floats(self, node: Node) -> int:
        args = [self._widened(arg) if arg.type.is_signed else arg for arg in node.args]
        wide = self._terms.make(node.primitive, *args, **node.attrs)
        first = len(self.nodes)
        index = self.value(wide)
        self.nodes[first:] = [node if one is wide else one for one in self.nodes[first:]]  # for messages
        if not node.type.is_signed:
            return index
        self._floats[node] = wide
        return self._effects(node, index, signed.to_bits(node.type.channels), _all_colors(wide.type))

    def _widened(self, node: Node) -> Node:
        if node not in self._floats:
            wide = self._floats[node] = self._terms.make(cast_p, node, dtype="float32")
            effects = signed.from_bits(node.type.channels)
            self.index[wide] = self._effects(wide, self.value(node), effects, _all_colors(wide.type))
        return self._floats[node]

    def _effects(self, node: Node, index: int, effects: Sequence[Effect], image: Type) -> int:
        """Values are of the type `image` between the effects."""
        for position, effect in enumerate(effects, 1):
            operand = [self.stored(effect.operand.node)] if effect.operand else []
            packed = effect.kernel.packed(effect.parameters)
            numbers = [self.value(x.node) if isinstance(x, Term) else self.constant(x) for x in packed]
            columns = _effect_columns(effect, image) | {"first_number": 1 + len(operand)}
            kind = node.type if position == len(effects) else image
            index = self._add(node, kind, Op.EFFECT, [index, *operand, *numbers], columns)
        return index

    def _lower(self, node: Node) -> int:
        primitive = node.primitive
        if primitive.lowering:
            return primitive.lowering(self, node)
        if primitive.effects:
            return self.kernels(node)
        if primitive.compute:
            return self.python(node)
        raise NotImplementedError(f"{primitive} has no lowering")

    def _add(self, node: Node, kind: Type, op: Op, args: Sequence[int], columns: dict[str, Any]) -> int:
        makes_link = not kind.is_scalar and (op in _BINDING or op.group in (Group.MOVE, Group.LINK))
        columns |= {
            "op": op,
            "group": op.group,
            "first": len(self._flat),
            "count": len(args),
            "awaited": max((n for n, arg in enumerate(args, 1) if not self._is_given(arg)), default=0),
            "slot": self.slots,
        }
        if op == Op.BORROW:
            columns["partner"] = node.attrs["rank"]
        row = list(_BLANK)
        for name, value in ((_array_columns(kind) if makes_link else {}) | columns).items():
            row[_COLUMNS[name]] = value
        self._rows.append(row)
        self._flat += args
        self.nodes.append(node)
        self.types.append(kind)
        self.args.append(args)
        self.slot.append(self.slots)
        self.slots += makes_link
        return len(self._rows) - 1

    def _readings(self) -> list[int]:
        """Masks that have been read, as to fit their boxes, must go on as they were then.

        Whether a reader stores them depends on the sample, the dtype and the device, so the graph decides.
        """
        read = set(self._stored)
        for index in self.servers:
            places = range(len(self.args[index]))
            unread = places[only_placed(self.nodes[index])]
            read.update(self.args[index][place] for place in places if place not in unread)
        counts: list[int] = []
        for args, kind in zip(self.args, self.types, strict=True):
            masks = [arg for arg in args if kind.has_planes and self.types[arg].has_planes]
            counts.append(max((counts[arg] + (arg in read) for arg in masks), default=0))
        return counts

    def _is_given(self, index: int) -> bool:
        return self._rows[index][_COLUMNS["op"]] == Op.GIVEN


def _all_colors(image: Type) -> Type:
    """So that no kernel passes over alpha."""
    return replace(image, field=Image("bands"))


def _effect_columns(effect: Effect, image: Type) -> dict[str, Any]:
    kernel = effect.kernel
    columns = {"kernel": kernel.code, "colors": image.colors, "peak": effect.peak or image.peak}
    if not isinstance(kernel, PointKernel):
        return columns | {"is_sampler": True}
    if measure := kernel.measure:
        columns |= {
            "measure": measure.code,
            "table_size": measure.table_size(image.channels, effect.parameters),
        }
    return columns | {"same_size": kernel.same_size, "commutes": kernel.commutes}


def _array_columns(kind: Type) -> dict[str, Any]:
    dtype, shape = np.dtype(kind.dtype), kind.stored_shape
    if kind.is_points:
        layout = Layout.NORMALIZED_POINTS if kind.normalized else Layout.POINTS
    elif kind.is_pixels and not kind.is_stack:
        layout = Layout.PLANES if kind.has_planes else Layout.PICTURE
    else:
        layout = Layout.OTHER
    stored = "uint16" if kind.is_signed else kind.dtype
    return {
        "layout": layout,
        "dtype": Dtype[stored.upper()] if stored in IMAGE_DTYPES else Dtype.OTHER,
        "item_size": dtype.itemsize,
        "is_float": dtype.kind == "f",
        "type_number": dtype.num,
        "rank": len(shape),
        "shape": tuple(ANY if n is None else n for n in (*shape, *[None] * MAX_RANK)[:MAX_RANK]),
    }
