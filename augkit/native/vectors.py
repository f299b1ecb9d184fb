"""Short vectors for compiled code, as portable LLVM IR.

A loop that is written with these is vectorised on every CPU, and it compiles faster than one that is left to
LLVM's vectoriser. Vectors have Python's arithmetic, bitwise and comparison operators, and a number beside a
vector takes the vector's dtype. A count of lanes must be a constant. Unless it is a power of two, LLVM takes
the vector apart lane by lane wherever it outlives a basic block, so keep no such vector across a loop.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.codegen import get_host_cpu_features
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, models, register_model

INT32 = ir.IntType(32)
CACHE_LINE = 64  # bytes

# Of the CPU that numba compiles for, by LLVM's names. They are part of its cache's key.
FEATURES = frozenset(
    (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
)
REGISTER = 16 if "+avx512f" in FEATURES else 8  # float32 lanes, for loops that would run out of registers
PERMUTES_BYTES = "+avx512vbmi" in FEATURES  # whether one instruction shuffles a whole register's bytes


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(name=f"{dtype}x{lanes}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(indices)), indices))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    one = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), INT32(0))
    return _shuffle(builder, one, one, [0] * vector.lanes)


def _common(*kinds: Any) -> Vector | None:
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Vector, Any, Any]:
    vector = _common(*kinds)
    assert vector is not None
    first, second = (_broadcast(context, builder, *pair, vector) for pair in zip(values, kinds, strict=True))
    return vector, first, second


def _compare(builder: Any, symbol: str, dtype: Any, first: Any, second: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(symbol, first, second)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, first, second)


def _define_operator(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    class Rule(AbstractTemplate):
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            if (vector := _common(*args)) is None:
                return None
            return (Vector(types.boolean, vector.lanes) if compares else vector)(*args)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, first, second = _operands(context, builder, signature.args, args)
        return emit(builder, vector.dtype, first, second)

    infer_global(function)(Rule)
    for pair in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        lower_builtin(function, *pair)(build)


def _define_arithmetic(name: str, instruction: str) -> None:
    def emit(builder: Any, dtype: Any, first: Any, second: Any) -> Any:
        if not isinstance(dtype, types.Float):
            signed_shift = instruction == "lshr" and dtype.signed
            return getattr(builder, "ashr" if signed_shift else instruction)(first, second)
        # Coordinates are float64, and must round alike on every machine. So only float32 is fused.
        flags = ("contract",) if dtype == types.float32 else ()
        return getattr(builder, f"f{instruction}")(first, second, flags=flags)

    for spelling in (name, f"i{name.rstrip('_')}"):
        _define_operator(getattr(operator, spelling), emit)


def _define_comparison(function: Any, symbol: str) -> None:
    _define_operator(function, lambda builder, *rest: _compare(builder, symbol, *rest), compares=True)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define_arithmetic(_name, _name)
for _name, _instruction in {"truediv": "div", "lshift": "shl", "rshift": "lshr"}.items():
    _define_arithmetic(_name, _instruction)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_comparison(getattr(operator, _name), _symbol)


def _extreme(symbol: str) -> Any:
    @intrinsic
    def extreme(context: Any, first: Any, second: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector, first, second = _operands(context, builder, signature.args, args)
            return builder.select(_compare(builder, symbol, vector.dtype, first, second), first, second)

        return (vector := _common(first, second)) and (vector(first, second), build)

    return extreme


# Where either is NaN these give their second argument: `maximum(x, 0)` removes NaN, `maximum(0, x)` keeps it.
minimum = _extreme("<")
maximum = _extreme(">")


@intrinsic
def select(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_operands(context, builder, signature.args[1:], args[1:])[1:])

    return (vector := _common(if_true, if_false)) and (vector(condition, if_true, if_false), build)


def _element(builder: Any, args: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(args[0], [args[1]]), kind.as_pointer())


@intrinsic(prefer_literal=True)
def load(context: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    """`pointer[index : index + lanes]`, at any alignment."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(pointer.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_element(builder, args, context.get_value_type(result)), align=1)

    return result(pointer, types.int64, lanes), build


@intrinsic
def store(context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _element(builder, args, args[2].type), align=1)

    return (types.void(pointer, types.int64, vector), build) if pointer.dtype == vector.dtype else None


@intrinsic
def stream(context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """Store aligned floats without fetching their cache line first, which is quick if all of it is stored.

    Other threads see them only after a `fence`.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        instruction = builder.store(args[2], _element(builder, args, args[2].type), align=4 * vector.lanes)
        instruction.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))

    return types.void(pointer, types.int64, vector), build


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    """Start to fetch a cache line. Any address is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), INT32(0), INT32(3), INT32(1)])

    return types.void(types.int64), build


@intrinsic
def fence(context: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), build


@intrinsic(prefer_literal=True)
def splat(context: Any, value: Any, dtype: Any, lanes: Any) -> Any:
    """`splat(0, np.float32, 8)`."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(dtype.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], signature.args[0], result)

    return result(types.unliteral(value), dtype, lanes), build


@intrinsic(prefer_literal=True)
def ramp(context: Any, dtype: Any, lanes: Any) -> Any:
    """0, 1, 2 and so on."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(dtype.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(result), list(range(result.lanes)))

    return result(dtype, lanes), build


@intrinsic
def lane(context: Any, vector: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.int64), build


def shuffler(indices: Iterable[int]) -> Any:
    """Make `f(vector)`, which gives these lanes of it. `join` first to pick from several vectors."""
    order = list(indices)

    @intrinsic
    def shuffle(context: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _shuffle(builder, args[0], args[0], order)

        return Vector(vector.dtype, len(order))(vector), build

    return shuffle


@intrinsic(prefer_literal=True)
def part(context: Any, vector: Any, start: Any, lanes: Any) -> Any:
    """`vector[start : start + lanes]`. Both numbers are constants. Lanes past the end hold anything."""
    if not isinstance(start, types.IntegerLiteral) or not isinstance(lanes, types.IntegerLiteral):
        return None
    order = [min(start.literal_value + i, vector.lanes) for i in range(lanes.literal_value)]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], ir.Constant(args[0].type, ir.Undefined), order)

    return Vector(vector.dtype, len(order))(vector, start, lanes), build


@intrinsic(prefer_literal=True)
def reverse(context: Any, vector: Any, group: Any) -> Any:
    """Reverse the order of groups of so many lanes."""
    if not isinstance(group, types.IntegerLiteral):
        return None
    size = group.literal_value
    order = [start + i for start in reversed(range(0, vector.lanes, size)) for i in range(size)]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], args[0], order)

    return vector(vector, group), build


@intrinsic
def join(context: Any, first: Any, second: Any) -> Any:
    """Two vectors of one type, end to end."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], args[1], list(range(2 * first.lanes)))

    return Vector(first.dtype, 2 * first.lanes)(first, first), build


@intrinsic
def convert(context: Any, vector: Any, dtype: Any) -> Any:
    """As C converts. A float must be within the range of the integer that it becomes."""
    old, new = vector.dtype, dtype.dtype
    result = Vector(new, vector.lanes)
    if isinstance(old, types.Float) and isinstance(new, types.Float):
        instruction = "fpext" if new.bitwidth > old.bitwidth else "fptrunc"
    elif isinstance(old, types.Float):
        instruction = "fptosi" if new.signed else "fptoui"
    elif isinstance(new, types.Float):
        instruction = "sitofp" if old.signed else "uitofp"
    else:
        instruction = "trunc" if new.bitwidth < old.bitwidth else "sext" if old.signed else "zext"

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(result))

    return result(vector, dtype), build


@intrinsic
def dot_pairs(context: Any, first: Any, second: Any) -> Any:
    """The products of two int16 vectors, summed two by two as int32. On x86 it is one instruction."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        products = builder.mul(*(builder.sext(arg, ir.VectorType(INT32, first.lanes)) for arg in args))
        evens, odds = (list(range(start, first.lanes, 2)) for start in range(2))
        return builder.add(*(_shuffle(builder, products, products, lanes) for lanes in (evens, odds)))

    return Vector(types.int32, first.lanes // 2)(first, first), build


@intrinsic
def reinterpret(context: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another dtype."""
    result = Vector(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), build


@intrinsic
def to_index(context: Any, vector: Any) -> Any:
    """Whole float64 values from 0 to 2**52 as int64. Most x86 CPUs have no such conversion of vectors."""
    result = Vector(types.int64, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bias, kind = ir.Constant(args[0].type, [2.0**52] * vector.lanes), context.get_value_type(result)
        return builder.xor(builder.bitcast(builder.fadd(args[0], bias), kind), builder.bitcast(bias, kind))

    return result(vector), build


def _float_function(name: str) -> Any:
    @intrinsic
    def function(context: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(args[0].type, [args[0].type])
            symbol = f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), args)

        return vector(vector), build

    return function


floor = _float_function("floor")
absolute = _float_function("fabs")
square_root = _float_function("sqrt")
opaque = _float_function("arithmetic.fence")  # the same vector, but LLVM merges no shuffles across it


@intrinsic
def everywhere(context: Any, condition: Any) -> Any:
    """Whether a comparison holds in all lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(condition.lanes))
        return builder.icmp_unsigned("==", bits, bits.type(-1))

    return types.boolean(condition), build
