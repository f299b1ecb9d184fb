"""Samples in, one collated batch out. It traces a graph for each kind of sample that it meets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from augkit import codecs
from augkit.engine.collate import SINGLE, Collator, Column
from augkit.engine.executor import Executor
from augkit.engine.immediate import collate_concretes, load_samples
from augkit.engine.inputs.samples import columns_of, typed_columns
from augkit.engine.planning.workspace import Draws
from augkit.engine.warmup import ready_backend
from augkit.errors import AugkitError, ConfigError, DataError, TraceError
from augkit.fields import Field, declarations
from augkit.fields.forms import Key, in_form, items_of
from augkit.graph.nodes import Graph
from augkit.graph.rules.control import NEEDS_BATCH
from augkit.graph.types import Type, unify
from augkit.pipeline import recipe

if TYPE_CHECKING:
    from augkit.pipeline import Pipeline

__all__ = ["Batcher", "Column"]

_WIDEST = (np.bool_, np.int64, np.uint64, np.float64)


class Batcher:
    """Any number of threads may call it at once. `fields` are the source's; the pipeline's win."""

    def __init__(
        self,
        pipeline: "Pipeline",
        fields: Mapping[str, Field] | Sequence[Field] | None = None,
        *,
        collate: str = "pad",
        channels_first: bool = False,
    ) -> None:
        self._pipeline, self._collate, self._channels_first = pipeline, collate, channels_first
        self._declared = declarations(fields) | declarations(pipeline.fields)
        self._backend = ready_backend(pipeline._placement)
        self._executors: dict[Graph, Executor] = {}
        self._last: Executor | None = None

    def __call__(self, samples: Sequence[Any], indices: Sequence[int], epoch: int) -> Any:
        if self._backend.device is None:
            return self._batch(samples, indices, epoch)
        with self._backend.device.active():
            return self._batch(samples, indices, epoch)

    def _batch(self, samples: Sequence[Any], indices: Sequence[int], epoch: int) -> Any:
        draws = Draws(self._pipeline._key, epoch, indices)
        try:
            form, columns = columns_of(samples)
            if self._pipeline.mode == "eager":
                return self._returned(*self._eagerly(form, columns, draws), columns)
            executor, outputs = self._last, None
            if (
                executor
                and executor.graph.input_form == form
                and executor.graph.inputs.keys() == columns.keys()
            ):
                outputs = executor(columns, draws, vetted=False)
            if executor is None or outputs is None:
                typed = self._typed(form, columns)
                executor = self._executor(form, typed)
                outputs = executor({key: values for key, (_, values) in typed.items()}, draws, vetted=True)
            assert outputs is not None
            return self._returned(outputs, executor.graph.output_form, columns)
        except DataError as error:
            if error.position is not None:
                error.index = indices[error.position]
                error.file = error.file or _file_of(samples[error.position])
            raise

    def signature(self, example: Any) -> tuple[str, dict[Key, Column]]:
        """The form and the columns of the batches that samples like this one give."""
        form, columns = columns_of([example])
        executor = self._executor(form, self._typed(form, columns))
        return executor.graph.output_form, executor.collator.columns

    def graph(self, example: Any) -> Graph:
        form, columns = columns_of([example])
        return self._graph(form, self._typed(form, columns))

    def _returned(self, outputs: dict[Key, Any], form: str, columns: Mapping[Key, list[Any]]) -> Any:
        """One sample's numbers are Python's, unless they came as NumPy's or have a narrower dtype."""
        if self._collate == SINGLE:
            for key, value in outputs.items():
                if type(value) in _WIDEST and not isinstance(columns.get(key, [None])[0], np.generic):
                    outputs[key] = value.item()
        return in_form(outputs, form)

    def _typed(self, form: str, columns: dict[Key, list[Any]]) -> dict[Key, tuple[Type, list[Any]]]:
        earlier = {key: node.type for key, node in self._last.graph.inputs.items()} if self._last else {}
        device = None if self._pipeline.mode == "eager" else self._backend.device
        return typed_columns(form, columns, self._declared, earlier, device)

    def _graph(self, form: str, typed: Mapping[Key, tuple[Type, Any]]) -> Graph:
        return self._pipeline._graph(form, {key: kind for key, (kind, _) in typed.items()})

    def _executor(self, form: str, typed: Mapping[Key, tuple[Type, Any]]) -> Executor:
        graph = self._graph(form, typed)
        if graph not in self._executors:
            self._executors[graph] = Executor(graph, self._backend, self._collate, self._channels_first)
        if self._executors[graph].program.needs_batch and self._collate == SINGLE:
            raise ConfigError(NEEDS_BATCH)
        self._last = self._executors[graph]
        return self._executors[graph]

    def _eagerly(self, form: str, columns: dict[Key, list[Any]], draws: Draws) -> tuple[dict[Key, Any], str]:
        typed, batched = self._typed(form, columns), self._collate != SINGLE
        output_form, results = recipe.run_eagerly(
            self._pipeline._recipe, form, load_samples(typed, draws), draws, batched=batched
        )
        if any(result.keys() != results[0].keys() for result in results):
            raise TraceError("the steps gave the samples of one batch different fields.")
        outputs = {key: [result[key] for result in results] for key in results[0]}
        types = {key: reduce(_joined, (value.type for value in column)) for key, column in outputs.items()}
        if batched:
            types = self._as_traced(types, form, typed)
        else:  # a lone Python number has no dtype to fit into
            types |= {key: Type("object") for key, (x,) in outputs.items() if type(x.value) is int}
        collator = Collator(types, output_form, self._collate, self._channels_first)
        return collate_concretes(outputs, types, collator, draws, self._backend), output_form

    def _as_traced(self, types: dict[Key, Type], form: str, typed: Any) -> dict[Key, Type]:
        """Only a graph tells which sizes can vary, and so which columns are padded or ragged."""
        try:
            traced = {key: node.type for key, node in self._graph(form, typed).outputs.items()}
        except AugkitError:
            return types
        alike = (
            key for key, kind in traced.items() if key in types and len(kind.shape) == len(types[key].shape)
        )
        return types | {key: _loosened(types[key], traced[key]) for key in alike}


def _joined(first: Type, second: Type) -> Type:
    """As in a graph, a plain number joins a scalar of any dtype."""
    if first.is_scalar and second.is_scalar:
        return Type(np.result_type(first.dtype, second.dtype).name)
    return unify(first, second)


def _loosened(kind: Type, traced: Type) -> Type:
    if not kind.shape and not traced.shape:
        return traced
    return replace(
        kind, shape=tuple(a if a == b else None for a, b in zip(kind.shape, traced.shape, strict=True))
    )


def _file_of(sample: Any) -> str | None:
    for value in items_of(sample).values():
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, codecs.RemoteFile | codecs.Encoded):
            return value.url if isinstance(value, codecs.RemoteFile) else value.name
    return None
