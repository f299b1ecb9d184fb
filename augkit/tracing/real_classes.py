"""The class that a traced value has in eager mode."""

import sys
from types import NoneType, UnionType
from typing import Any

import numpy as np

from augkit.errors import TraceError
from augkit.graph.builtins.control import select_p
from augkit.graph.builtins.numbers import divide_p, maximum_p, minimum_p, where_p
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import BOOL, Type

ASK_IN_AN_OP = 'Go by its key, or ask in an ak.custom_op(returns=ak.Value(dtype="bool", shape=())).'

_NUMBERS = {"bool": bool, "int64": int, "float64": float}


def real_classes(node: Node) -> list[type]:
    """All that it can be, the widest last. Of text and other objects, nothing is known."""
    if node.type.dtype == "object" and not node.type.shape:
        return []
    if not node.type.is_scalar:
        return [np.ndarray]
    if node.type.dtype not in _NUMBERS:
        return [np.dtype(node.type.dtype).type]
    found = _number_dtypes(node)
    return [kind for dtype, kind in _NUMBERS.items() if dtype in found]


def _number_dtypes(root: Node) -> set[str]:
    """A graph widens the int of one path to the float of another, where Python keeps each as it is."""
    widest = root.type.as_number.dtype
    found, seen, todo = {widest}, set[tuple[Node, bool]](), [(root, True)]
    while todo:
        node, is_unchanged = todo.pop()
        if (node, is_unchanged) in seen or not node.type.is_scalar:
            continue
        seen.add((node, is_unchanged))
        dtype = node.type.as_number.dtype
        if dtype != widest:
            if is_unchanged:
                found.add(dtype)
        elif node.primitive in (select_p, where_p):
            todo += [(arm, True) for arm in node.args[1:]]
        elif node.primitive in (minimum_p, maximum_p):
            todo += [(arm, True) for arm in node.args]
        elif node.primitive.fold and node.primitive is not divide_p:
            todo += [(arg, False) for arg in node.args]
    return found


@primitive("is_instance")
def is_instance_p(x: Node, *, classes: tuple[str, ...]) -> Type:
    """For text and other objects. A class is named as "module:name", so that the graph can be saved."""
    if real_classes(x):
        raise TraceError(f"is_instance is for text and other objects, not {x.type}")
    return BOOL


@is_instance_p.computes
def _(node: Node, x: object, *, classes: tuple[str, ...]) -> bool:
    return any(isinstance(x, kind) for kind in map(_class_named, classes) if kind)


def class_names(classes: Any) -> tuple[str, ...] | None:
    """The names of what `isinstance` was given, or None if one of them cannot be found by its name."""
    if isinstance(classes, tuple | UnionType):
        parts = [class_names(one) for one in (classes if isinstance(classes, tuple) else classes.__args__)]
        return None if None in parts else tuple(name for part in parts for name in part or ())
    if not isinstance(classes, type):
        return None
    name = "types:NoneType" if classes is NoneType else f"{classes.__module__}:{classes.__qualname__}"
    return (name,) if _class_named(name) is classes else None


def _class_named(name: str) -> type | None:
    """It imports nothing: a class that is not loaded has no instances."""
    module, _, attribute = name.partition(":")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(attribute)
    return found if isinstance(found, type) else None
