"""Run one graph on batch after batch, from any number of threads."""

from collections.abc import Mapping
from typing import Any

from augkit.backends.interface import Backend
from augkit.engine.collate import Collator
from augkit.engine.fusing.fuser import fuse_plan
from augkit.engine.host.serving import serve
from augkit.engine.host.shortcuts.choosing import add_shortcuts
from augkit.engine.inputs.binding import Binder
from augkit.engine.planning.planner import plan_batch
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Draws, Observer, Workspace
from augkit.engine.running.render import run_plan
from augkit.fields.forms import Key
from augkit.graph.graph import Graph


class Executor:
    def __init__(self, graph: Graph, backend: Backend, collate: str, channels_first: bool = False) -> None:
        self.graph, self.program, self._backend = graph, Program(graph), backend
        add_shortcuts(self.program, masks_on_host=backend.device is None)
        types = {key: node.type for key, node in graph.outputs.items()}
        self.collator = Collator(types, graph.output_form, collate, channels_first)
        self._bind = Binder(self.program)
        self._idle: list[Workspace] = []

    def __call__(
        self,
        columns: Mapping[Key, list[Any]],
        draws: Draws,
        *,
        vetted: bool,
        observer: Observer | None = None,
    ) -> dict[Key, Any] | None:
        """The outputs, or None if values that were not `vetted` turn out not to be of the graph's types."""
        workspace = self._workspace(draws, observer)
        outputs = None
        if self._bind(workspace, columns, vetted=vetted):
            plan_batch(workspace, serve)
            outputs, targets = self.collator(workspace)
            run_plan(workspace, fuse_plan(workspace, targets))
        # After an error the workspace is in an unknown state, and is not used again.
        workspace.clear()
        self._idle.append(workspace)
        return outputs

    def plan(self, columns: Mapping[Key, list[Any]], draws: Draws, observer: Observer) -> None:
        """Show the observer how vetted values are planned, and make no output."""
        workspace = self._workspace(draws, observer)
        self._bind(workspace, columns, vetted=True)
        plan_batch(workspace, serve)

    def _workspace(self, draws: Draws, observer: Observer | None) -> Workspace:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = None
        if workspace is None or workspace.capacity < len(draws.indices):
            workspace = Workspace(self.program, len(draws.indices), self._backend)
        workspace.start(draws)
        workspace.observer = observer
        return workspace
