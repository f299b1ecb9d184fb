"""Words of memory that threads share without a lock. Addresses are multiples of eight."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic


def _word(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, address.type.as_pointer())


@intrinsic
def acquire(context: Any, address: Any) -> Any:
    """Read a word. All that its writer had written before it can then be read too."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word(builder, args[0]), "acquire", 8)

    return types.int64(types.int64), build


def _update(operation: str) -> Any:
    @intrinsic
    def update(context: Any, address: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, _word(builder, args[0]), args[1], "acq_rel")

        return types.int64(types.int64, types.int64), build

    return update


# `f(address, value)` changes the word, and gives what it was before.
add_to = _update("add")
raise_to = _update("max")


@intrinsic
def replace_if(context: Any, address: Any, expected: Any, value: Any) -> Any:
    """Write the word if it is still as expected, and tell whether it was."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = builder.cmpxchg(_word(builder, args[0]), args[1], args[2], "acq_rel", "acquire")
        return builder.extract_value(result, 1)

    return types.boolean(types.int64, types.int64, types.int64), build
