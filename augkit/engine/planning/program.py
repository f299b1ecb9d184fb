"""Lower a graph to the instructions that the planner runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.engine.effects import EFFECTS, Effect, Term
from augkit.engine.planning.records import ANY, CONSTANT_BORDER, INSTRUCTION, MAX_RANK, NO_KERNEL, Layout, Op
from augkit.fields.forms import Key
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, NodeTable, reachable
from augkit.graph.rules.control import DRAWS
from augkit.graph.rules.numbers import ELEMENTWISE
from augkit.graph.types import Type
from augkit.plan.tables import Border, Dtype, Interpolation, Sampler

# For each move, how many arguments come before the fill.
MOVES = {"flip": 3, "transpose": 1, "resize": 3, "crop": 5, "pad": 5, "warp": 12, "displace": 2}
_COLUMNS = {name: place for place, name in enumerate(INSTRUCTION.names or ())}
_BLANK = [(ANY,) * MAX_RANK if name == "shape" else 0 for name in _COLUMNS]


class Program:
    """`nodes[i]` is the node that instruction i belongs to, and `index[node]` the one with its value."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[Node] = []
        self.types: list[Type] = []
        self.args: list[Sequence[int]] = []
        self.index: dict[Node, int] = {}
        self.constants: dict[int, Any] = {}
        self.slot: list[int] = []
        self.slots = 0
        self._rows: list[list[Any]] = []
        self._stored: dict[int, int] = {}
        self._terms = NodeTable()
        self._flat: list[int] = []
        # A stack of views is written view by view, straight into the batch.
        parts = {
            key: node.args if node.op == "stack" and node.type.is_stack else (node,)
            for key, node in graph.outputs.items()
        }
        roots = [graph.check, *(node for nodes in parts.values() for node in nodes)]
        for node in reachable([*graph.inputs.values(), *roots]):
            self._lower(node)
        self.inputs = {key: self.index[node] for key, node in graph.inputs.items()}
        self.outputs: Mapping[Key, list[int]] = {key: self._all(nodes) for key, nodes in parts.items()}
        self.root = self._emit(graph.check, Op.THEN, self._all(roots), Type("bool"))
        self.read = {index for args in self.args[: self.root] for index in args}
        self.needs_batch = any(node.op == "partner" for node in self.nodes)
        self.instructions = np.array([tuple(row) for row in self._rows], INSTRUCTION)
        self.arguments = np.array([*self._flat, 0, 0], np.int64)
        self.most_numbers = max(map(len, self.args))

    def _all(self, nodes: Sequence[Node]) -> list[int]:
        return [self._lower(node) for node in nodes]

    def _constant(self, value: float) -> int:
        return self._lower(self._terms.constant(value))

    def _emit(self, node: Node, op: Op, args: Sequence[int], kind: Type | None = None, **columns: Any) -> int:
        kind = kind or node.type
        makes_link = not kind.is_scalar and (op <= Op.HOST or op >= Op.FLIP)
        row = list(_BLANK)
        columns |= {"op": op, "first": len(self._flat), "count": len(args), "slot": self.slots}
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

    def _store(self, node: Node) -> int:
        index = self._lower(node)
        # What Python computes is a real array already, but a partner's value is only borrowed.
        if self._rows[index][_COLUMNS["op"]] == Op.HOST and self.nodes[index].op != "partner":
            return index
        if index not in self._stored:
            self._stored[index] = self._emit(node, Op.STORED, [index])
        return self._stored[index]

    def _lower(self, node: Node) -> int:
        if node not in self.index:
            self.index[node] = self._instructions(node, self._all(node.args))
        return self.index[node]

    def _instructions(self, node: Node, args: list[int]) -> int:
        op, attrs = node.op, node.attrs
        on_numbers = all(arg.type.is_scalar for arg in node.args)
        if op in ("const", "input"):
            if op == "const":
                self.constants[len(self._rows)] = attrs["value"]
            return self._emit(node, Op.GIVEN, [])
        if op == "select":
            cases = [
                i
                for key, arm in zip(attrs["keys"], args[1:], strict=True)
                for i in (self._constant(key), arm)
            ]
            return self._emit(node, Op.SELECT, [args[0], *cases])
        if op == "where" and on_numbers:
            test = args[0] if node.args[0].type.dtype == "bool" else self._emit(node, Op.TRUTH, args[:1])
            return self._emit(node, Op.SELECT, [test, self._constant(1), args[1], self._constant(0), args[2]])
        if op == "fail":
            return self._emit(node, Op.REQUIRE, [self._constant(0), *args])
        if op in DRAWS:
            return self._emit(node, Op[op.upper()], args, per_batch=attrs["per"] == "batch")
        if op in ("then", "require", "epoch", "aligned", "scramble") or (op in ELEMENTWISE and on_numbers):
            return self._emit(node, Op[op.upper()], args)
        if (
            op in ("declare", "cast", "reduce", "reshape")
            and node.type.is_scalar
            and node.args[0].type.is_scalar
        ):
            return self._converted(node, args[0])
        if op == "frame":
            return self._emit(node, Op.WIDTH if attrs["axis"] else Op.HEIGHT, args)
        if op == "dim" and (lookup := _dimension(node.args[0].type, attrs["axis"])):
            return self._emit(node, lookup, args)
        if op == "take_objects":
            return self._emit(node, Op.TAKE, [args[0], self._store(node.args[1]), args[2]])
        if op == "paste":
            patch, *mask = (self._store(arg) for arg in (node.args[1], *node.args[4:]))
            return self._emit(node, Op.PASTE, [args[0], patch, *args[2:4], *mask])
        if op in MOVES:
            return self._move(node, args)
        if op == "cast" and node.type == node.args[0].type:
            return args[0]
        if op in EFFECTS and (op != "cast" or _is_pixel_cast(node)):
            return self._effects(node, args[0])
        return self._emit(node, Op.HOST, args)

    def _converted(self, node: Node, index: int) -> int:
        before, dtype = node.args[0].type.dtype, np.dtype(node.type.dtype)
        if node.op != "cast" or dtype.kind == "f" or dtype == before:
            return index
        if dtype.kind == "b":
            return self._emit(node, Op.TRUTH, [index])
        index = self._emit(node, Op.MAXIMUM, [index, self._constant(np.iinfo(dtype).min)])
        index = self._emit(node, Op.MINIMUM, [index, self._constant(np.iinfo(dtype).max)])
        return self._emit(node, Op.TRUNC, [index])

    def _move(self, node: Node, args: list[int]) -> int:
        field, fixed = node.type.field, MOVES[node.op]
        interpolation = node.attrs.get("interpolation", "nearest")
        border = node.attrs.get("border", "constant")
        if not isinstance(field, fields.Grid):
            interpolation, args = "nearest", args[:fixed]
        elif not node.type.is_image:
            interpolation, args = field.interpolation, [*args[:fixed], self._constant(node.type.padding)]
        if node.op == "displace":
            args[1] = self._store(node.args[1])
        return self._emit(
            node,
            Op[node.op.upper()],
            args,
            first_number=fixed,
            interpolation=Interpolation[interpolation.upper()],
            antialias=interpolation == "area" or node.attrs.get("antialias", False),
            border=CONSTANT_BORDER if border == "constant" else Border[border.upper()],
            peak=node.type.peak,
        )

    def _effects(self, node: Node, index: int) -> int:
        image = node.args[0].type
        terms = [Term(self._terms, arg) for arg in node.args[1:]]
        effects: Sequence[Effect] = EFFECTS[node.op](image, *terms, **node.attrs)
        if not effects and (image.dtype, len(image.shape)) != (node.type.dtype, len(node.type.shape)):
            return self._emit(node, Op.EFFECT, [index], kernel=NO_KERNEL)
        for position, effect in enumerate(effects, 1):
            operand = [self._store(effect.operand.node)] if effect.operand else []
            numbers = [
                self._lower(x.node) if isinstance(x, Term) else self._constant(x) for x in effect.numbers
            ]
            index = self._emit(
                node,
                Op.EFFECT,
                [index, *operand, *numbers],
                node.type if position == len(effects) else image,
                first_number=1 + len(operand),
                kernel=effect.kernel,
                is_sampler=isinstance(effect.kernel, Sampler),
                measure=effect.measure or 0,
                table_size=effect.table_size,
                same_size=effect.same_size,
                commutes=effect.commutes,
                colors=image.colors if image.is_image else image.channels,
                peak=effect.peak or image.peak,
            )
        return index


def _is_pixel_cast(node: Node) -> bool:
    kinds = (node.type, node.args[0].type)
    return all(k.is_continuous and k.dtype in IMAGE_DTYPES for k in kinds)


def _dimension(kind: Type, axis: int) -> Op | None:
    axis %= len(kind.shape)
    if kind.is_pixels and not kind.is_stack and axis - kind.height_axis in (0, 1):
        return Op.WIDTH if axis - kind.height_axis else Op.HEIGHT
    return Op.COUNT if axis == 0 and not kind.channels_first else None


def _array_columns(kind: Type) -> dict[str, Any]:
    dtype, shape = np.dtype(kind.dtype), kind.stored_shape
    if kind.is_points:
        layout = Layout.NORMALIZED_POINTS if kind.normalized else Layout.POINTS
    elif kind.is_pixels and not kind.is_stack:
        layout = Layout.PLANES if kind.has_planes else Layout.PICTURE
    else:
        layout = Layout.OTHER
    return {
        "layout": layout,
        "dtype": Dtype[kind.dtype.upper()] if kind.dtype in IMAGE_DTYPES else Dtype.OTHER,
        "item_size": dtype.itemsize,
        "is_float": dtype.kind == "f",
        "type_number": dtype.num,
        "rank": len(shape),
        "shape": tuple(ANY if n is None else n for n in (*shape, *[None] * MAX_RANK)[:MAX_RANK]),
    }
