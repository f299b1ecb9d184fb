"""Instructions for searching and hashing bytes, which numba lacks."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic


@intrinsic
def first_lane(context: Any, condition: Any) -> Any:
    """The first lane in which a comparison of vectors holds, or the number of lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.bitcast(args[0], ir.IntType(args[0].type.count))
        return builder.zext(builder.cttz(mask, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(condition), build


@intrinsic
def folded_product(context: Any, first: Any, second: Any) -> Any:
    """The two halves of the 128-bit product, joined by exclusive or."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, wide = ir.IntType(64), ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), word)

    return types.int64(types.int64, types.int64), build
