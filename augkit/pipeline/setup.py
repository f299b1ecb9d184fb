"""All that making batches takes of a pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from augkit.errors import DataError
from augkit.fields import Field
from augkit.fields.forms import Key, top_of
from augkit.fields.nesting import Nesting
from augkit.graph.graph import Graph
from augkit.graph.types import Type
from augkit.pipeline.recipe import Recipe, trace
from augkit.tracing import Settings

Columns = dict[Key, list[Any]]
# From the samples' form, columns and known fields, to the columns to use and more fields.
Reader = Callable[[str, Columns, Mapping[Key, Field]], tuple[Columns, Mapping[Key, Field]]]


class Graphs(Protocol):
    def __call__(self, form: str, types: Mapping[Key, Type]) -> Graph:
        """The graph for samples of this form and these types. Asked again, it gives the same object."""

    def is_current(self, graph: Graph) -> bool:
        """Whether a graph that it gave still says what the steps would do."""


@dataclass(frozen=True)
class Setup:
    """`key` seeds the draws. `placement` is "cpu" or "cuda:N"."""

    graphs: Graphs
    key: int
    placement: str
    recipe: Recipe
    mode: str
    verify: bool = True  # also for pickles from before there was the choice
    reads: Reader | None = None  # for samples that follow another library's conventions


class TracedGraphs:
    """Traces the steps once for each kind of sample, and again when something that they read has changed."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._graphs: dict[object, Graph] = {}
        self._settings = Settings()

    def __call__(self, form: str, types: Mapping[Key, Type]) -> Graph:
        signature = form, tuple(types.items())
        if self._settings.have_changed():
            self._graphs, self._settings = {}, Settings()
        graphs = self._graphs
        if signature not in graphs:
            graphs.setdefault(signature, trace(self._recipe, form, types, self._settings))
        return graphs[signature]

    def is_current(self, graph: Graph) -> bool:
        return not self._settings.have_changed() and graph in list(self._graphs.values())


class SavedGraph:
    """Has one graph, and refuses the samples that it does not take."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __call__(self, form: str, types: Mapping[Key, Type]) -> Graph:
        graph = self._graph
        remedy = "Give it samples like its example, or save it again with an example like this one."
        tops = {top_of(form), top_of(graph.input_form)}
        same_form = len(tops) == 1 or tops == {"list", "tuple"}
        if not same_form or types.keys() != graph.inputs.keys():
            saved, given = _layout(graph.input_form, graph.inputs), _layout(form, types)
            raise DataError(f"it is {given}, but the pipeline was saved for {saved}. {remedy}", position=0)
        for key, node in graph.inputs.items():
            if types[key] != node.type:
                reason = f"it is {types[key]}, but the pipeline was saved for {node.type}. {remedy}"
                raise DataError(reason, field=key, position=0)
        return graph

    def is_current(self, graph: Graph) -> bool:
        return True


def _layout(form: str, values: Mapping[Key, object]) -> str:
    if isinstance(form, Nesting):
        return form
    if form == "dict":
        return f"a dict of {', '.join(map(repr, values))}"
    return "one bare value" if form == "bare" else f"a {form} of {len(values)} values"
