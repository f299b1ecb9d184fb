"""A pipeline's steps, what holds before and after each of them, and their trace into a graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from augkit.errors import TraceError
from augkit.fields import Field
from augkit.fields.forms import Key, form_for_steps, form_for_users, form_of, in_form, items_in, items_of
from augkit.fields.frames import of_one_frame
from augkit.fields.nesting import Record
from augkit.graph.builtins.clips import each_frame_p, is_clip
from augkit.graph.graph import Graph
from augkit.graph.nodes import FIRST, LAST
from augkit.graph.types import Type
from augkit.ops.dispatch import apply
from augkit.ops.objects import check_counts, counted, settled
from augkit.ops.samples import adopted, check_alignment, check_unmoved, field_of, step_form
from augkit.tracing import Context, Settings, TraceContext


@dataclass(frozen=True)
class Recipe:
    """What running the steps takes. `declared` has the fields for values that steps may add."""

    steps: Mapping[str, Callable[[Any], Any]]
    declared: Mapping[Key, Field]
    size: Any
    epochs: int | None

    def with_ends(self) -> list[tuple[str, Callable[[Any], Any]]]:
        return [(FIRST, _check_input), *self.steps.items(), (LAST, _finish)]


def _check_input(sample: Any) -> Any:
    check_counts(items_of(sample))
    return sample


def _finish(sample: Any) -> Any:
    items = items_of(sample)
    check_alignment(items, moving=False)
    return in_form(settled(items, at_output=True), form_of(sample))


def _as_sample(given: Any, result: Any) -> Any:
    if result is None or callable(result):
        got = (
            "None; end it with `return sample`"
            if result is None
            else "a function; configure it first, as in step()"
        )
        raise TraceError(f"a step must return the sample, but this one returned {got}")
    form = step_form(result)
    items = counted(adopted(items_in(result, form)))
    check_unmoved(items_of(given), items)
    result = in_form(items, form_for_steps(form))
    is_unnamed = isinstance(given, Record) and type(result) is list and len(result) == len(given)
    if is_unnamed and _kinds(items) == _kinds(items_of(given)):
        return type(given)(result)  # so that `return image, label` joins a path that returns the named tuple
    return result


def _kinds(items: dict[Key, Any]) -> list[type]:
    return [type(field_of(key, items)) for key in items]


def take_step(context: Context, recipe: Recipe, name: str, step: Callable[[Any], Any], sample: Any) -> Any:
    items = items_of(sample)
    named = {
        key: of_one_frame(field)
        for key, field in recipe.declared.items()
        if isinstance(key, str) and key not in items
    }
    present = {key: field_of(key, items) for key in items}
    context.size, context.epochs = recipe.size, recipe.epochs
    context.fields = named | present
    return context.run_step(name, step, sample, partial(_as_sample, sample))


def given_form(items: dict[Key, Any], form: str) -> Any:
    """Steps get a tuple as a list, so that they can assign into it."""
    return in_form(items, form_for_steps(form))


def returned_form(sample: Any, input_form: str) -> str:
    return form_for_users(form_of(sample), input_form)


def trace(recipe: Recipe, form: str, types: Mapping[Key, Type], settings: Settings | None = None) -> Graph:
    with TraceContext(settings) as context:
        handles = {key: context.input(key, kind) for key, kind in types.items()}
        inputs = {key: context.node_of(value) for key, value in handles.items()}
        handles |= {key: apply(each_frame_p, handles[key]) for key, kind in types.items() if is_clip(kind)}
        sample, stages, forms = given_form(handles, form), {}, {}
        for name, step in recipe.with_ends():
            forms[name] = form_of(sample)
            sample = take_step(context, recipe, name, step, sample)
            stages[name] = {key: context.node_of(value) for key, value in items_of(sample).items()}
        outputs, _ = stages.pop(LAST), stages.pop(FIRST)
        return Graph(
            inputs, outputs, context.check, form, returned_form(sample, form), context.origins, stages, forms
        )
