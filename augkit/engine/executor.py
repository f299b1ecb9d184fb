"""Run one graph on batch after batch, from any number of threads."""

from collections.abc import Mapping
from typing import Any

from augkit.backends.interface import Backend
from augkit.engine.collate import Collator
from augkit.engine.inputs.binding import bind_inputs
from augkit.engine.planning.planner import plan_batch
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Draws, Workspace
from augkit.fields.forms import Key
from augkit.graph.nodes import Graph


class Executor:
    def __init__(self, graph: Graph, backend: Backend, collate: str, channels_first: bool = False) -> None:
        self.graph, self.program, self._backend = graph, Program(graph), backend
        types = {key: node.type for key, node in graph.outputs.items()}
        self.collator = Collator(types, graph.output_form, collate, channels_first)
        self._idle: list[Workspace] = []

    def __call__(
        self, columns: Mapping[Key, list[Any]], draws: Draws, *, vetted: bool
    ) -> dict[Key, Any] | None:
        """The outputs, or None if values that were not `vetted` turn out not to be of the graph's types."""
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = None
        if workspace is None or workspace.capacity < len(draws.indices):
            workspace = Workspace(self.program, len(draws.indices), self._backend)
        workspace.start(draws)
        outputs = None
        if bind_inputs(workspace, columns, vetted=vetted):
            plan_batch(workspace)
            outputs = self.collator(workspace)
        # After an error the workspace is in an unknown state, and is not used again.
        workspace.clear()
        self._idle.append(workspace)
        return outputs
