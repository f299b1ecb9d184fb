"""The array operations, as ONNX's."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from augkit.lowered.symbols import Handle, Spec, Symbol
from augkit.lowered.symbols.indexing import END
from augkit.plan.tables import Interpolation

try:
    import onnx
    from onnx import helper, numpy_helper
except ModuleNotFoundError as error:
    error.add_note("to_onnx needs the extra `onnx`: pip install onnx")
    raise

__all__ = ["OPSET", "OnnxOps", "described", "onnx"]

OPSET = 18  # the first whose Resize antialiases

_BY_ELEMENT = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{"minimum": "Min", "maximum": "Max", "negative": "Neg", "absolute": "Abs"},
    **{"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"},
    **{"floor": "Floor", "ceil": "Ceil", "rint": "Round", "sqrt": "Sqrt", "exp": "Exp", "log": "Log"},
    **{"sin": "Sin", "cos": "Cos", "arctan": "Atan", "matmul": "MatMul"},
    **{"and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor"},
}
_LOGIC = {"and": "And", "or": "Or", "xor": "Xor", "not": "Not"}
_MOVES = {"same": "Identity", "broadcast": "Expand", "take": "Gather", "pick": "GatherND"}
_REDUCTIONS = {"sum": "ReduceSum", "prod": "ReduceProd", "min": "ReduceMin", "max": "ReduceMax"}


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def described(name: str, dtype: DTypeLike, dims: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), dims)


def _computable(dtype: np.dtype) -> np.dtype:
    """onnxruntime has arithmetic for few dtypes."""
    if dtype.name in ("float32", "float64", "int32", "int64", "object"):
        return dtype
    return np.dtype(np.float32 if dtype.kind == "f" else np.int32 if dtype.itemsize < 4 else np.int64)


class OnnxOps:
    """A handle is the name of a value."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._nodes: list[onnx.NodeProto] = []  # of the graph or the branch that is being written
        self._checks: set[str] = set()  # the outputs of nodes that must run although nothing reads them

    def graph(
        self, name: str, inputs: Sequence[onnx.ValueInfoProto], outputs: Mapping[str, tuple[Handle, Spec]]
    ) -> onnx.GraphProto:
        """Of the nodes so far, without those that nothing needs."""
        for output, (handle, _) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [handle], [output]))
        kept, needed = [], set(outputs) | self._checks
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                kept.append(node)
                needed |= _reads(node)
        results = [described(output, *spec) for output, (_, spec) in outputs.items()]
        return helper.make_graph(kept[::-1], name, inputs, results)

    def emit(self, op: str, args: Sequence[Symbol], result: Spec, attrs: Mapping[str, Any]) -> Handle:
        names = [arg.handle for arg in args]
        if op in _LOGIC and result.dtype == bool:
            return self._node(_LOGIC[op], *names)
        if op in _MOVES:
            return self._node(_MOVES[op], *names, **{"axis": attrs["axis"]} if op == "take" else {})
        if op in _BY_ELEMENT:
            made = self._node(_BY_ELEMENT[op], *map(self._wide, args))
            return self._narrow(made, result.dtype) if result.dtype != bool else made
        if op in _REDUCTIONS:
            return self._narrow(self._reduce(_REDUCTIONS[op], self._wide(args[0]), **attrs), result.dtype)
        if op == "cast":
            return self._cast(names[0], result.dtype)
        return getattr(self, f"_{op}")(*args, **attrs)

    def switch(
        self, index: Symbol, arms: Sequence[Callable[[], list[Symbol]]], results: Sequence[Spec]
    ) -> Sequence[Handle]:
        number = self._cast(index.handle, np.int64)
        specs = [*results] or [Spec(np.dtype(np.int64), ())]

        def from_arm(place: int) -> list[str]:
            def this() -> list[str]:
                return [symbol.handle for symbol in arms[place]()] or [number]

            if place == len(arms) - 1:
                return this()
            condition, checks = self._node("Equal", number, self._constant(place)), len(self._checks)
            branches = self._branch(this, specs), self._branch(lambda: from_arm(place + 1), specs)
            names = [self._name() for _ in specs]
            self._nodes.append(
                helper.make_node("If", [condition], names, then_branch=branches[0], else_branch=branches[1])
            )
            if len(self._checks) > checks:
                self._checks.add(names[0])
            return names

        return from_arm(0)[: len(results)]

    def loop(
        self, count: Symbol, body: Callable[[Handle], list[Symbol]], results: Sequence[Spec]
    ) -> Sequence[Handle]:
        """The number is a result too, so that there is one."""
        number, goes_on, checks = self._name(), self._name(), len(self._checks)
        own = [Spec(np.dtype(bool), ()), Spec(np.dtype(np.int64), ())]
        graph = self._branch(
            lambda: [goes_on, number, *(symbol.handle for symbol in body(number))], [*own, *results]
        )
        graph.input.extend([described(number, np.int64, ()), described(goes_on, bool, ())])
        names = [self._name() for _ in range(1 + len(results))]
        trips = count.handle
        # Each check gives 0. Adding that makes it run first, so that its message is the one to be seen.
        for check in [
            one for one in self._nodes if one.op_type == "Gather" and one.output[0] in self._checks
        ]:
            trips = self._node("Add", trips, check.output[0])
        self._nodes.append(helper.make_node("Loop", [trips, ""], names, body=graph))
        if len(self._checks) > checks:
            self._checks.add(names[0])
        return names[1:]

    def check(self, condition: Symbol, message: Sequence[str | Symbol]) -> None:
        """ONNX has no assertion. This reads past an array's end, in a node whose name is the message."""
        failed = self._cast(self._node("Not", condition.handle), np.int64)
        self._checks.add(self._node("Gather", self._constant([0]), failed))
        text = "".join(part if isinstance(part, str) else "?" for part in message)
        self._nodes[-1].name = f"{text} ({len(self._checks)})"

    def _branch(self, write: Callable[[], list[str]], specs: Sequence[Spec]) -> onnx.GraphProto:
        outer, self._nodes = self._nodes, []
        results = list(zip(write(), specs, strict=True))
        graph = self.graph(self._name(), [], {self._name(): result for result in results})
        self._nodes = outer
        return graph

    def _name(self) -> str:
        return f"augkit:{next(self._numbers)}"

    def _node(self, op: str, *inputs: str, **attrs: Any) -> str:
        self._nodes.append(helper.make_node(op, inputs, [name := self._name()], **attrs))
        return name

    def _cast(self, name: str, dtype: DTypeLike) -> str:
        return self._node("Cast", name, to=_element_type(dtype))

    def _wide(self, x: Symbol) -> str:
        return x.handle if _computable(x.dtype) == x.dtype else self._cast(x.handle, _computable(x.dtype))

    def _narrow(self, name: str, dtype: np.dtype) -> str:
        return name if _computable(dtype) == dtype else self._cast(name, dtype)

    def _reduce(self, op: str, name: str, axes: Sequence[int], keepdims: bool) -> str:
        return self._node(op, name, self._constant(axes), keepdims=int(keepdims))

    def _shift(self, x: Symbol, bits: Symbol, direction: str) -> str:
        wide = (self._cast(one.handle, np.uint64) for one in (x, bits))
        return self._cast(self._node("BitShift", *wide, direction=direction), x.dtype)

    # One method for each op that is in no table.

    def _constant(self, value: Any) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.int64)
        return self._node("Constant", value=numpy_helper.from_array(array))

    def _mod(self, x: Symbol, y: Symbol) -> str:
        """With the divisor's sign. For floats ONNX has only the dividend's."""
        if x.dtype.kind != "f":
            return self._narrow(self._node("Mod", self._wide(x), self._wide(y)), x.dtype)
        rest, zero = self._node("Mod", x.handle, y.handle, fmod=1), self._constant(np.zeros((), x.dtype))
        differs = self._node("Less", self._node("Mul", rest, self._node("Sign", y.handle)), zero)
        return self._node("Where", differs, self._node("Add", rest, y.handle), rest)

    def _left_shift(self, x: Symbol, bits: Symbol) -> str:
        return self._shift(x, bits, "LEFT")

    def _right_shift(self, x: Symbol, bits: Symbol) -> str:
        return self._shift(x, bits, "RIGHT")

    def _where(self, condition: Symbol, x: Symbol, y: Symbol) -> str:
        return self._narrow(self._node("Where", condition.handle, self._wide(x), self._wide(y)), x.dtype)

    def _dim(self, x: Symbol, axis: int) -> str:
        return self._node("Gather", self._node("Shape", x.handle), self._constant(axis))

    def _arange(self, count: Symbol) -> str:
        return self._node("Range", self._constant(0), count.handle, self._constant(1))

    def _reshape(self, x: Symbol, shape: Symbol) -> str:
        return self._node("Reshape", x.handle, shape.handle, allowzero=1)

    def _expand(self, x: Symbol, axis: int) -> str:
        return self._node("Unsqueeze", x.handle, self._constant([axis]))

    def _transpose(self, x: Symbol, order: Sequence[int]) -> str:
        return self._node("Transpose", x.handle, perm=order)

    def _stack(self, *values: Symbol, axis: int) -> str:
        return self._node("Concat", *(self._expand(x, axis) for x in values), axis=axis)

    def _concatenate(self, *values: Symbol, axis: int) -> str:
        return self._node("Concat", *(x.handle for x in values), axis=axis)

    def _slice(self, x: Symbol, starts: Symbol, stops: Symbol, steps: Sequence[int]) -> str:
        axes = self._constant(range(x.ndim))
        return self._node("Slice", x.handle, starts.handle, stops.handle, axes, self._constant(steps))

    def _reverse(self, x: Symbol, axes: Sequence[int]) -> str:
        starts, stops, steps = (self._constant([value] * len(axes)) for value in (-1, -END, -1))
        return self._node("Slice", x.handle, starts, stops, self._constant(axes), steps)

    def _scatter(self, x: Symbol, places: Symbol, values: Symbol) -> str:
        return self._node("ScatterElements", x.handle, places.handle, values.handle)

    def _nonzero(self, x: Symbol) -> str:
        return self._node("Squeeze", self._node("NonZero", x.handle), self._constant([0]))

    def _any(self, x: Symbol, **attrs: Any) -> str:
        return self._cast(self._reduce("ReduceSum", self._cast(x.handle, np.int32), **attrs), bool)

    def _all(self, x: Symbol, **attrs: Any) -> str:
        false = self._cast(self._node("Not", x.handle), np.int32)
        return self._node("Not", self._cast(self._reduce("ReduceSum", false, **attrs), bool))

    def _argmax(self, x: Symbol, axis: int) -> str:
        return self._node("ArgMax", self._wide(x), axis=axis, keepdims=0)

    def _cumsum(self, x: Symbol, axis: int) -> str:
        return self._node("CumSum", x.handle, self._constant(axis))

    def _argsort(self, x: Symbol) -> str:
        places = self._name()
        inputs = [self._wide(x), self._node("Shape", x.handle)]
        self._nodes.append(helper.make_node("TopK", inputs, [self._name(), places], largest=0))
        return places

    def _bincount(self, x: Symbol, bins: int) -> str:
        ones = self._node("Expand", self._constant(1), self._node("Shape", x.handle))
        return self._node("ScatterElements", self._constant([0] * bins), x.handle, ones, reduction="add")

    def _resize(self, image: Symbol, size: Symbol, interpolation: Interpolation, antialias: bool) -> str:
        """Channels go first, which is the layout that every runtime resizes."""
        planes = self._node("Transpose", self._expand(image, 0), perm=[0, 3, 1, 2])
        resized = self._node(
            "Resize",
            *(self._cast(planes, np.float32), "", ""),
            self._node("Concat", self._constant([1, image.dims[2]]), size.handle, axis=0),
            mode="linear" if interpolation == Interpolation.BILINEAR else "cubic",
            antialias=int(antialias),
            cubic_coeff_a=-0.5,
            exclude_outside=int(antialias or interpolation != Interpolation.BILINEAR),
        )
        return self._node("Transpose", self._node("Squeeze", resized, self._constant([0])), perm=[1, 2, 0])


def _reads(node: onnx.NodeProto) -> set[str]:
    inner = (one for attribute in node.attribute for one in attribute.g.node)
    return set(node.input).union(*map(_reads, inner))
