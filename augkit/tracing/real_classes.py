"""The class that a traced value has in eager mode."""

import numpy as np

from augkit.graph.builtins.control import select_p
from augkit.graph.builtins.numbers import divide_p, maximum_p, minimum_p, where_p
from augkit.graph.nodes import Node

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
