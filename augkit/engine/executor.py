"""Run one graph on batch after batch, from any number of threads."""

from collections.abc import Mapping
from typing import Any

from augkit.backends.interface import Backend
from augkit.engine.bundling import BundleCollator
from augkit.engine.collate import Collator
from augkit.engine.host.serving import HOST
from augkit.engine.host.shortcuts.choosing import add_shortcuts
from augkit.engine.inputs.binding import Binder
from augkit.engine.planning.planner import plan_batch
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Draws, Observer, Workspace
from augkit.engine.running.render import write_targets
from augkit.fields import Field
from augkit.fields.forms import Key
from augkit.graph.builtins.control import alone_p, partner_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node


class Executor:
    def __init__(self, graph: Graph, backend: Backend, collate: str, channels_first: bool = False) -> None:
        self.graph, self.program, self._backend = graph, Program(graph), backend
        add_shortcuts(self.program, masks_on_host=backend.device is None)
        types = {key: node.type for key, node in graph.outputs.items()}
        self._bundles = BundleCollator(types, graph.output_form, collate, channels_first)
        self.collator: Collator = self._bundles
        self.can_bundle = backend.device is None and all(map(_may_be_bundled, self.program.nodes))
        self.batch_bytes = 0  # of the pixels of a recent batch
        self._bind = Binder(self.program)
        self._idle: list[Workspace] = []
        self._file_fields: dict[int, Field] = {}  # those of the last vetted batch, for a new workspace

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
            plan_batch(workspace, HOST)
            outputs, targets = self.collator(workspace)
            write_targets(workspace, targets)
            self.batch_bytes = targets.size
        if vetted:
            self._file_fields = workspace.files.fields.copy()
        # After an error the workspace is in an unknown state, and is not used again.
        workspace.clear()
        self._idle.append(workspace)
        return outputs

    def bundle(
        self, columns: Mapping[Key, list[Any]], draws: Draws, size: int, most_bytes: int
    ) -> list[dict[Key, Any]] | None:
        """Batches of `size` samples, if it `can_bundle`. Each is just what it would be by itself.

        None if the values are not of the graph's types, or if their pixels would take over `most_bytes`.
        """
        workspace = self._workspace(draws, None)
        batches = None
        if self._bind(workspace, columns, vetted=False) and workspace.input_bytes() <= most_bytes:
            plan_batch(workspace, HOST)
            batches, targets = self._bundles.batches(workspace, size)
            write_targets(workspace, targets)
            self.batch_bytes = targets.size * size // len(draws.indices)
        workspace.clear()
        self._idle.append(workspace)
        return batches

    def plan(self, columns: Mapping[Key, list[Any]], draws: Draws, observer: Observer) -> None:
        """Show the observer how vetted values are planned, and make no output."""
        workspace = self._workspace(draws, observer)
        self._bind(workspace, columns, vetted=True)
        plan_batch(workspace, HOST)

    def _workspace(self, draws: Draws, observer: Observer | None) -> Workspace:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = None
        if workspace is None or workspace.capacity < len(draws.indices):
            workspace = Workspace(self.program, len(draws.indices), self._backend)
            workspace.files.fields.update(self._file_fields)
        workspace.start(draws)
        workspace.observer = observer
        return workspace


def _may_be_bundled(node: Node) -> bool:
    """Whether it gives a sample the same in any company, and may run twice. A user's operator may not."""
    sees_batch = node.primitive in (partner_p, alone_p) or node.attrs.get("per") == "batch"
    return not sees_batch and "operator" not in node.attrs
