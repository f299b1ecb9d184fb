"""Take a sample through a pipeline's steps: traced once into a graph, or eagerly on real values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from augkit.errors import DataError, TraceError
from augkit.fields import Field
from augkit.fields.forms import Key, form_of, in_form, items_of
from augkit.graph.nodes import FIRST, LAST, Graph
from augkit.graph.types import Type
from augkit.graph.values import Concrete
from augkit.ops.dispatch import plain_number, to_concrete, to_handle
from augkit.ops.objects import check_counts, counted, settled
from augkit.ops.samples import adopted, check_alignment, field_of
from augkit.tracing import Context, EagerContext, TraceContext

if TYPE_CHECKING:
    from augkit.engine.planning.workspace import Draws


@dataclass(frozen=True)
class Recipe:
    """What running the steps takes. `declared` has the fields for values that steps may add."""

    steps: Mapping[str, Callable[[Any], Any]]
    declared: Mapping[Key, Field]
    size: Any
    epochs: int | None

    def with_ends(self) -> list[tuple[str, Callable[[Any], Any]]]:
        return [(FIRST, _check_input), *self.steps.items(), (LAST, _finish)]


class EagerRun(NamedTuple):
    """Whose turn it is. `batch` has each sample as the step got it, or is None for a lone sample."""

    draws: "Draws"
    position: int
    batch: list[dict[Key, Any]] | None


def _check_input(sample: Any) -> Any:
    check_counts(items_of(sample))
    return sample


def _finish(sample: Any) -> Any:
    items = items_of(sample)
    check_alignment(items, moving=False)
    return in_form(settled(items, at_output=True), form_of(sample))


def _as_sample(result: Any) -> Any:
    if result is None or callable(result):
        got = (
            "None; end it with `return sample`"
            if result is None
            else "a function; configure it first, as in step()"
        )
        raise TraceError(f"a step must return the sample, but this one returned {got}")
    form = form_of(result)
    return in_form(counted(adopted(items_of(result))), "list" if form == "tuple" else form)


def _run_step(context: Context, recipe: Recipe, name: str, step: Callable[[Any], Any], sample: Any) -> Any:
    items = items_of(sample)
    named = {key: field for key, field in recipe.declared.items() if isinstance(key, str)}
    present = {key: field_of(key, items) for key in items}
    context.size, context.epochs = recipe.size, recipe.epochs
    context.fields = named | present
    return context.run_step(name, step, sample, _as_sample)


def _given(items: dict[Key, Any], form: str) -> Any:
    """Steps get a tuple as a list, so that they can assign into it."""
    return in_form(items, "list" if form == "tuple" else form)


def _returned_form(sample: Any, input_form: str) -> str:
    return "tuple" if form_of(sample) == "list" and input_form != "list" else form_of(sample)


def trace(recipe: Recipe, form: str, types: Mapping[Key, Type]) -> Graph:
    with TraceContext() as context:
        handles = {key: context.input(key, kind) for key, kind in types.items()}
        inputs = {key: context.node_of(value) for key, value in handles.items()}
        sample, stages = _given(handles, form), {}
        for name, step in recipe.with_ends():
            sample = _run_step(context, recipe, name, step, sample)
            stages[name] = {key: context.node_of(value) for key, value in items_of(sample).items()}
        outputs, _ = stages.pop(LAST), stages.pop(FIRST)
        return Graph(
            inputs, outputs, context.check, form, _returned_form(sample, form), context.origins, stages
        )


def run_eagerly(
    recipe: Recipe, form: str, columns: Mapping[Key, list[Concrete]], draws: "Draws", *, batched: bool
) -> tuple[str, list[dict[Key, Concrete]]]:
    """The samples take each step in turn, so that every step finds its partners as they should be."""
    contexts, samples = [EagerContext() for _ in draws.indices], []
    for row, context in enumerate(contexts):
        context.fields = {key: field for key, column in columns.items() if (field := column[row].type.field)}
        with context:
            samples.append(_given({key: to_handle(column[row]) for key, column in columns.items()}, form))
    for name, step in recipe.with_ends():
        batch = [items_of(sample) for sample in samples] if batched else None
        for row, context in enumerate(contexts):
            context.run = EagerRun(draws._replace(row=row), row, batch)
            try:
                with context:
                    samples[row] = _run_step(context, recipe, name, step, samples[row])
            except DataError as error:
                error.position = row
                raise
    results = [{key: _concrete(value) for key, value in items_of(sample).items()} for sample in samples]
    return _returned_form(samples[0], form), results


def _concrete(value: Any) -> Concrete:
    """A NumPy scalar keeps its dtype, as it does in a graph."""
    concrete = to_concrete(value := plain_number(value))
    return (
        Concrete(value, Type(value.dtype.name))
        if concrete.type.is_scalar and hasattr(value, "dtype")
        else concrete
    )
