"""Operations on single numbers that numba lacks, or compiles slowly."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic


def _extreme(symbol: str) -> Any:
    @intrinsic
    def extreme(context: Any, first: Any, second: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(builder.icmp_signed(symbol, *args), *args)

        if isinstance(first, types.Integer) and isinstance(second, types.Integer):
            return types.int64(types.int64, types.int64), build
        return None

    return extreme


# For integers. They compile much faster than `min` and `max`.
lesser = _extreme("<")
greater = _extreme(">")


@intrinsic
def floor_index(context: Any, value: Any) -> Any:
    """floor() as an integer that is safe to do arithmetic on, also for NaN and infinities."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        for symbol, limit in ((">", value.type(-(2.0**40))), ("<", value.type(2.0**40))):
            value = builder.select(builder.fcmp_ordered(symbol, value, limit), value, limit)
        floor = builder.module.declare_intrinsic("llvm.floor", [value.type])
        return builder.fptosi(builder.call(floor, [value]), ir.IntType(64))

    return types.int64(types.float64), build


@intrinsic
def word_at(context: Any, address: Any) -> Any:
    """The eight bytes at any address as an int64, with the first one highest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bswap(builder.load(builder.inttoptr(args[0], args[0].type.as_pointer()), align=1))

    return types.int64(types.int64), build


@intrinsic
def top_bits(context: Any, word: Any, count: Any) -> Any:
    """The highest 1 to 63 bits of an int64, as a number that is not negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.lshr(args[0], builder.sub(args[1].type(64), args[1]))

    return types.int64(types.int64, types.int64), build


@intrinsic
def seldom(context: Any, condition: Any) -> Any:
    """The condition. LLVM gives the registers and the straight path to the code for when it is false."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [kind], ir.FunctionType(kind, [kind, kind]))
        return builder.call(expect, [args[0], kind(0)])

    return types.boolean(types.boolean), build
