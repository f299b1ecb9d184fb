"""A pipeline that runs a saved graph, and needs none of the steps that were traced to make it."""

import os
from collections.abc import Mapping
from typing import Any, NoReturn

from augkit.errors import ConfigError, DataError
from augkit.fields import Field, Value
from augkit.fields.forms import Key
from augkit.graph.nodes import Graph
from augkit.graph.types import Type
from augkit.pipeline import Pipeline
from augkit.saving import file


def load(path: str | os.PathLike[str], *, trust_code: bool = False, device: str = "cpu") -> Pipeline:
    """Read what `pipeline.save` wrote. It takes samples like the example that it was saved with.

    Custom operators are code, and load only with `trust_code=True`. Without that, no file can make
    augkit import or run anything.
    """
    if not isinstance(trust_code, bool):
        raise ConfigError(f"trust_code must be True or False, not {trust_code!r}.")
    return LoadedPipeline(file.read(path, trust_code=trust_code), device)


class LoadedPipeline(Pipeline):
    def __init__(self, saved: file.Saved, device: str) -> None:
        declared: Any = {key: _declaration(node.type) for key, node in saved.graph.inputs.items()}
        fields = declared if saved.graph.input_form == "dict" else list(declared.values())
        super().__init__(
            [], fields=fields, seed=saved.seed, size=saved.size, epochs=saved.epochs, device=device
        )
        self._saved, self._key = saved, saved.key
        if saved.seed is None:
            self._count_apart()

    def to_config(self) -> NoReturn:
        raise ConfigError(
            "a loaded pipeline has no steps. In a config, use `_target_: augkit.load` and `path`."
        )

    def __repr__(self) -> str:
        steps = dict.fromkeys(origin.step for origin in self._saved.graph.origins.values())
        return f"<loaded pipeline: {', '.join(step for step in steps if not step.startswith('('))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (file.to_bytes(self._saved), self.device)

    def _graph(self, form: str, types: Mapping[Key, Type]) -> Graph:
        graph = self._saved.graph
        remedy = "Give it samples like its example, or save it again with an example like this one."
        same_form = form == graph.input_form or {form, graph.input_form} == {"list", "tuple"}
        if not same_form or types.keys() != graph.inputs.keys():
            saved, given = _layout(graph.input_form, graph.inputs), _layout(form, types)
            raise DataError(f"it is {given}, but the pipeline was saved for {saved}. {remedy}", position=0)
        for key, node in graph.inputs.items():
            if types[key] != node.type:
                reason = f"it is {types[key]}, but the pipeline was saved for {node.type}. {remedy}"
                raise DataError(reason, field=key, position=0)
        return graph


def _unpickle(data: bytes, device: str) -> LoadedPipeline:
    pipeline = LoadedPipeline(file.from_bytes(data, "the pickled pipeline", trust_code=True), device)
    pipeline._count_apart()
    return pipeline


def _declaration(kind: Type) -> Field:
    """Values are converted to the example's dtypes, or refused, by the rules for any declared field."""
    field = kind.field or Value()
    return field if kind.dtype == "object" else field.replace(dtype=kind.dtype, shape=kind.shape)


def _layout(form: str, values: Mapping[Key, object]) -> str:
    if form == "dict":
        return f"a dict of {', '.join(map(repr, values))}"
    return "one bare value" if form == "bare" else f"a {form} of {len(values)} values"
