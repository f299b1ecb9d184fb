"""What the inputs and outputs of an exported file are called."""

from collections.abc import Mapping

from augkit.fields.forms import Key, name_of
from augkit.graph.nodes import Node


def names_of(values: Mapping[Key, Node], form: str, unnamed: str) -> dict[Key, str]:
    """A field's name or path. A value that has only a position is called by that, as in "input_1"."""
    if form == "bare":
        return {
            key: type(node.type.field).__name__.lower() if node.type.field else unnamed
            for key, node in values.items()
        }
    names = {key: key if isinstance(key, str) else name_of(key, form) for key in values}
    return {key: str(name) if isinstance(name, str) else f"{unnamed}_{name}" for key, name in names.items()}
