"""Containers run other steps: in order, by chance, or once for each view."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.errors import ConfigError, TraceError, suggestion
from augkit.fields import Count, Field, Image
from augkit.fields.forms import form_of, in_form, items_of
from augkit.fields.nesting import Nesting, Several
from augkit.parameters import NonNegative, NonNegativeInt, Span, Steps
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt, Slots, build_slots, reorder
from augkit.steps.decorator import as_sample, unchanged
from augkit.steps.nesting import in_each_place
from augkit.steps.validation import Built, conform

__all__ = ["one_of", "random_order", "sequence", "some_of", "views"]

VIEW_KEYS = ("steps", "count", "before")


def _call(name: str, step: Callable[..., Any] | None, sample: Any) -> Any:
    return sample if step is None else as_sample(step(sample), name)


def _apart(function: Callable[..., Any], *args: Any) -> Any:
    """Call with draws of its own: however many it makes, later ones stay the same."""
    return ak.switch(0, [function], *args)


def _in_order(steps: Slots, sample: Any) -> Any:
    """An empty slot keeps its turn, so that dropping a step leaves the others' draws as they were."""
    for name, step in steps.items():
        sample = _apart(_call, name, step, sample)
    return sample


def _filled(steps: Slots) -> dict[str, Callable[..., Any]]:
    return {name: partial(_call, name, step) for name, step in steps.items() if step is not None}


@augmentation
def sequence(sample: Any, *, steps: Steps, before: Mapping[str, str | None] | None = None) -> Any:
    """Apply `steps` in order. `before` moves a named step ahead of another, as a Pipeline's does."""
    return _in_order(reorder(steps, before, "before"), sample)


@sequence.check
def _names_exist(steps: Slots, before: Any) -> None:
    reorder(steps, before, "before")


@augmentation
def one_of(
    sample: Any,
    *,
    steps: Steps,
    weights: tuple[NonNegative, ...] | Mapping[str, NonNegative] | None = None,
    per: Literal["sample", "batch"] = "sample",
) -> Any:
    """Apply one of `steps`, chosen evenly or by `weights`: a list, or a mapping by the steps' names.

    A step set to null leaves the choice, with its weight. `per="batch"` chooses once for a whole batch.
    """
    options = _filled(steps)
    if not options:
        return sample
    chances = _chances(steps, weights)
    index = ak.random.choice(range(len(options)), weights=chances, per=per)
    return ak.switch(index, list(options.values()), sample)


def _chances(steps: Slots, weights: Any) -> list[Any] | None:
    if weights is None:
        return None
    by_name = weights if isinstance(weights, Mapping) else dict(zip(steps, weights, strict=True))
    return [by_name[name] for name in _filled(steps)]


@one_of.check
def _one_weight_each(steps: Slots, weights: Any) -> None:
    if isinstance(weights, Mapping):
        for name in weights:
            if name not in steps:
                raise ConfigError(f"weights.{name}: there is no step {name!r}. {suggestion(name, steps)}")
        if missing := [name for name in _filled(steps) if name not in weights]:
            raise ConfigError(f"weights has none for {', '.join(missing)}. Give each step a weight.")
    elif weights is not None and len(weights) != len(steps):
        raise ConfigError(
            f"weights must have one number for each of the {len(steps)} steps, not {len(weights)}."
        )
    if (chances := _chances(steps, weights)) and not any(chances):
        raise ConfigError("weights cannot all be 0. To apply nothing, set p=0.")


@augmentation
def some_of(sample: Any, *, steps: Steps, count: Span[NonNegativeInt] = (1, 1)) -> Any:
    """Apply `count` different steps, chosen evenly, in their listed order.

    A pair is a range to draw the count from, with both ends.
    """
    options = list(_filled(steps).values())
    wanted = ak.random.integers(count[0], count[1] + 1)
    for position, step in enumerate(options):
        # Selection sampling: every subset of the wanted size is as likely as any other.
        taken = ak.random.integers(0, len(options) - position) < wanted
        sample = ak.cond(taken, step, unchanged, sample)
        wanted = wanted - taken
    return sample


@some_of.check
def _enough_steps(steps: Slots, count: tuple[int, int]) -> None:
    if count[1] > len(_filled(steps)):
        raise ConfigError(f"count asks for {count[1]} steps, but there are only {len(_filled(steps))}.")


@augmentation
def random_order(sample: Any, *, steps: Steps) -> Any:
    """Apply all of `steps`, in an order drawn for each sample."""
    options = list(_filled(steps).values())
    with in_each_place(len(options)):
        return _shuffled(options, sample)


def _shuffled(options: list[Callable[..., Any]], sample: Any) -> Any:
    for index in ak.random.permutation(len(options)) if options else ():
        sample = ak.switch(index, options, sample)
    return sample


def _build_views(given: Any, key: str) -> dict[str, dict[str, Any]]:
    if not isinstance(given, Mapping) or all(view is None for view in given.values()):
        raise ConfigError(f"{key} must map each view's name to {{steps: ..., count: ...}}, not {given!r}.")
    return {name: _build_view(view, f"{key}.{name}") for name, view in given.items() if view is not None}


def _build_view(view: Any, key: str) -> dict[str, Any]:
    if not isinstance(view, Mapping) or "_target_" in view:
        view = {"steps": view}
    for name in view:
        if name not in VIEW_KEYS:
            raise ConfigError(f"{key}.{name} is no part of a view. {suggestion(name, VIEW_KEYS)}")
    return {
        "steps": reorder(build_slots(view.get("steps"), f"{key}.steps"), view.get("before"), f"{key}.before"),
        "count": conform(view.get("count"), PositiveInt | None, f"{key}.count"),
    }


@augmentation
def views(
    sample: Any,
    *,
    views: Annotated[dict[str, dict[str, Any]], Built(_build_views, "a mapping from names to views")],
    source: str | int | None = None,
    drop_annotations: bool = False,
) -> Any:
    """Replace the image by augmented views of it, each with its own draws.

    `views` maps each new field's name to `{steps: ..., count: ..., before: ...}`. With a `count`, that
    many views are stacked on a leading axis. `source` names the image where a sample has several.
    Masks, boxes and points cannot follow several views, so they are an error unless `drop_annotations`
    removes them, with all per-object values.
    """
    fields = ak.ops.fields(sample)
    form, values = form_of(sample), items_of(sample)
    images = [key for key, field in fields.items() if isinstance(field, Image)]
    if source not in images and (source is not None or len(images) != 1):
        raise TraceError(f"views needs one image to start from; set source= to one of {images}")
    source = images[0] if source is None else source
    annotations = [key for key, field in fields.items() if key not in images and _is_annotation(field)]
    if annotations and not drop_annotations:
        raise TraceError(
            f"the views of {source!r} would leave {', '.join(map(repr, annotations))} behind; "
            "set drop_annotations=true, or declare them as ak.Value() to keep them as they are"
        )
    result: dict[Any, Any] = {}
    for key, value in values.items():
        if key == source:
            made = {name: _view(value, source, **view) for name, view in views.items()}
            result |= {key: Several(made)} if isinstance(form, Nesting) else made
        elif key in views:
            raise TraceError(f"the view {key!r} has the name of another field; rename the view")
        elif key not in annotations:
            result[key] = value
    if isinstance(form, Nesting):
        return in_form(result, form)
    return result if form in ("bare", "dict") else list(result.values())


def _is_annotation(field: Field) -> bool:
    return not field.ignores_moves or field.per_object or isinstance(field, Count)


def _view(image: Any, key: Any, steps: Slots, count: int | None) -> Any:
    # Steps see the source's own key, so that `only=` and `sample["image"]` mean what they mean outside.
    name = key if isinstance(key, str) else "image"

    def make() -> Any:
        return _in_order(steps, {name: image})[name]

    return _apart(make if count is None else lambda: ak.ops.stack([_apart(make) for _ in range(count)]))
