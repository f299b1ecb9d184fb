"""Eager mode: the steps run op by op on real arrays, with the draws of graph mode."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from augkit.engine.immediate import load_samples
from augkit.engine.inputs.samples import TypedColumns, types_of
from augkit.engine.planning.workspace import Draws
from augkit.errors import AugkitError, ConfigError, DataError, TraceError
from augkit.fields.forms import Key, items_of
from augkit.graph.builtins.clips import is_clip
from augkit.graph.types import Type, unify
from augkit.graph.values import Concrete
from augkit.ops.dispatch import plain_number, to_concrete, to_handle
from augkit.pipeline.recipe import Recipe, given_form, returned_form, take_step
from augkit.pipeline.setup import Setup
from augkit.tracing.inversions import InvertingContext


class EagerRun(NamedTuple):
    """Whose turn it is. `batch` has each sample as the step got it, or is None for a lone sample."""

    draws: Draws
    position: int
    batch: list[dict[Key, Any]] | None


def run_eagerly(
    setup: Setup, form: str, typed: TypedColumns, draws: Draws, *, batched: bool
) -> tuple[str, dict[Key, list[Concrete]], dict[Key, Type]]:
    """The form of the results, their columns, and the types by which to collate those."""
    if clips := [key for key, (kind, _) in typed.items() if is_clip(kind)]:
        raise ConfigError(
            f"field {clips[0]!r} is a clip, whose frames only a graph can choose before they are read. Use "
            "mode='graph'. To debug a step in eager mode, give it one frame as an image."
        )
    output_form, results = _run_steps(setup.recipe, form, load_samples(typed, draws), draws, batched=batched)
    if any(result.keys() != results[0].keys() for result in results):
        raise TraceError("the steps gave the samples of one batch different fields.")
    outputs = {key: [result[key] for result in results] for key in results[0]}
    types = {key: reduce(_joined, (value.type for value in column)) for key, column in outputs.items()}
    if batched:
        types = _as_traced(setup, types, form, typed)
    else:  # a lone Python number has no dtype to fit into
        types |= {key: Type("object") for key, (x,) in outputs.items() if type(x.value) is int}
    return output_form, outputs, types


def _as_traced(setup: Setup, types: dict[Key, Type], form: str, typed: TypedColumns) -> dict[Key, Type]:
    """Only a graph tells which sizes can vary, and so which columns are padded or ragged."""
    try:
        traced = {key: node.type for key, node in setup.graphs(form, types_of(typed)).outputs.items()}
    except AugkitError:
        return types
    alike = (key for key, kind in traced.items() if key in types and len(kind.shape) == len(types[key].shape))
    return types | {key: _loosened(types[key], traced[key]) for key in alike}


def _run_steps(
    recipe: Recipe, form: str, columns: Mapping[Key, list[Concrete]], draws: Draws, *, batched: bool
) -> tuple[str, list[dict[Key, Concrete]]]:
    """The samples take each step in turn, so that every step finds its partners as they should be."""
    contexts, samples = [InvertingContext() for _ in draws.indices], []
    for row, context in enumerate(contexts):
        context.fields = {key: field for key, column in columns.items() if (field := column[row].type.field)}
        with context:
            samples.append(given_form({key: to_handle(column[row]) for key, column in columns.items()}, form))
    for name, step in recipe.with_ends():
        batch = [items_of(sample) for sample in samples] if batched else None
        for row, context in enumerate(contexts):
            context.run = EagerRun(draws._replace(row=row), row, batch)
            try:
                with context:
                    samples[row] = take_step(context, recipe, name, step, samples[row])
            except DataError as error:
                error.position = row
                raise
    results = [{key: _concrete(value) for key, value in items_of(sample).items()} for sample in samples]
    return returned_form(samples[0], form), results


def _concrete(value: Any) -> Concrete:
    """A NumPy scalar keeps its dtype, as it does in a graph."""
    concrete = to_concrete(value := plain_number(value))
    return (
        Concrete(value, Type(value.dtype.name))
        if concrete.type.is_scalar and hasattr(value, "dtype")
        else concrete
    )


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
