"""A traced pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from augkit.fields.forms import Key
from augkit.graph.nodes import Node, Origin, reachable
from augkit.graph.printing.text import format_graph


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A traced pipeline. It prints like code, by step, with its branches indented.

    For each sample `check` runs first, then whatever `outputs` need.
    A form is "dict", "list", "tuple" or "bare". `stages` holds the sample after each top-level step,
    and `given_forms` the form in which that step got it.
    """

    inputs: Mapping[Key, Node]
    outputs: Mapping[Key, Node]
    check: Node
    input_form: str = "dict"
    output_form: str = "dict"
    origins: Mapping[Node, Origin] = field(default_factory=dict)
    stages: Mapping[str, Mapping[Key, Node]] = field(default_factory=dict)
    given_forms: Mapping[str, str] = field(default_factory=dict)

    @property
    def nodes(self) -> list[Node]:
        """Every node that a sample can reach, arguments first."""
        return reachable([*self.inputs.values(), self.check, *self.outputs.values()])

    def __repr__(self) -> str:
        return format_graph(self)
