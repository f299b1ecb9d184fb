"""The table that makes each node once."""

from typing import Any

import numpy as np

from augkit.graph.builtins.control import const_p
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive


class NodeTable:
    """Makes nodes. Asked for the same primitive on the same arguments again, it gives the same node."""

    def __init__(self) -> None:
        self._nodes: dict[object, Node] = {}

    def make(self, primitive: Primitive, /, *args: Node, **attrs: Any) -> Node:
        key = (primitive, args, tuple((name, _identity(attrs[name])) for name in sorted(attrs)))
        if key not in self._nodes:
            result = primitive.infer(*args, **attrs)
            self._nodes[key] = Node(len(self._nodes), primitive, args, attrs, result)
        return self._nodes[key]

    def constant(self, value: object) -> Node:
        """A number, a string or an array. Arrays are copied, so that the graph cannot change later."""
        if isinstance(value, np.bool_ | np.number):
            value = value.item()
        elif isinstance(value, np.ndarray):
            value = np.array(value, order="C")
            value.flags.writeable = False
        return self.make(const_p, value=value)


def _identity(value: object) -> object:
    """1, 1.0 and True are equal in Python, but they are different constants."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    return repr(value) if isinstance(value, bool | int | float) else value
