"""From whatever form a user gives steps in, to named callables in order."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from augkit.errors import ConfigError, suggestion
from augkit.steps.decorator import REGISTRY, Augmentation, Step
from augkit.steps.plain import leaves, plain
from augkit.steps.schedules import Schedule
from augkit.steps.validation import Range, Widened, at_key, builds_itself, conform

Function = Callable[..., Any]
Slots = dict[str, Function | None]  # None marks a slot that is empty
PositiveInt = Annotated[int, Range(1)]
Size = Annotated[tuple[PositiveInt, PositiveInt], Widened()]

HYDRA_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_")

# Each makes a step of another library's transform, or gives None. `augkit.translation` adds itself.
TRANSLATORS: list[Callable[[Any, str], Step | None]] = []


def build_steps(steps: Any, *, before: Any = None) -> dict[str, Function]:
    """The steps by name, in the order in which they run. `before` moves some just ahead of others."""
    slots = reorder(build_slots(steps, "steps"), before, "before")
    return {name: step for name, step in slots.items() if step is not None}


def with_stated_fields(fields: Any, steps: Mapping[str, Any]) -> Any:
    """A translated step may bring fields, such as the format of the boxes. The Pipeline's own win."""
    for _, step in leaves(dict(steps), "steps"):
        if isinstance(step, Step) and not isinstance(fields, list):
            fields = with_stated_fields(fields, step.parameters)
            if step.stated_fields:
                fields = {**step.stated_fields, **(fields or {})}
    return fields


def check_steps(steps: Mapping[str, Function], *, size: Any, epochs: Any) -> None:
    """Raise a ConfigError for what only the Pipeline's `size` and `epochs` can decide."""
    conform(plain(size), Size | None, "size")
    conform(epochs, PositiveInt | None, "epochs")
    _check_within(dict(steps), "steps", size, epochs)


def _check_within(value: Any, key: str, size: Any, epochs: int | None) -> None:
    for place, leaf in leaves(value, key):
        if isinstance(leaf, Step):
            _check_within(leaf.with_size(size, place), place, size, epochs)
        elif isinstance(leaf, Schedule):
            with at_key(place):
                leaf.starts(epochs)


def build_slots(steps: Any, key: str) -> Slots:
    """A list's steps are named after what they are, and a repeated name gets a number."""
    steps = plain(steps)
    if steps is None:
        return {}
    if isinstance(steps, Mapping) and "_target_" not in steps:
        return {str(name): _build(item, f"{key}.{name}") for name, item in steps.items()}
    if isinstance(steps, str | Mapping) or not isinstance(steps, Iterable):
        if not (isinstance(steps, str | Mapping) or callable(steps)):
            raise ConfigError(
                f"{key} must be a list of steps, or a mapping from names to steps, not {steps!r}."
            )
        steps = [steps]
    elif isinstance(steps, set | frozenset):
        raise ConfigError(f"{key} is a set, which has no order. Give a list.")
    slots: Slots = {}
    for position, item in enumerate(steps):
        step = _build(plain(item), f"{key}.{position}")
        name = stem = _name(step)
        number = 1
        while name in slots:
            number += 1
            name = f"{stem}_{number}"
        slots[name] = step
    return slots


def _name(step: Function | None) -> str:
    if isinstance(step, functools.partial):
        return _name(step.func)
    if step is None or isinstance(step, Step):
        return "none" if step is None else step.name
    return getattr(step, "__name__", type(step).__name__).strip("<>")


def reorder(slots: Slots, before: Any, key: str) -> Slots:
    moves = conform(plain(before), Mapping[str, str | None] | None, key) or {}
    moves = {name: target for name, target in moves.items() if target is not None}
    for name, target in moves.items():
        for one in (name, target):
            if one not in slots:
                raise ConfigError(f"{key}.{name}: there is no step {one!r}. {suggestion(one, slots)}")

    def ending_with(last: str) -> list[str]:
        return [*(one for name in slots if moves.get(name) == last for one in ending_with(name)), last]

    order = [one for name in slots if name not in moves for one in ending_with(name)]
    if stuck := [name for name in slots if name not in order]:
        raise ConfigError(f"{key} goes round in a circle, so no order fits {', '.join(stuck)}.")
    return {name: slots[name] for name in order}


def _build(item: Any, key: str) -> Function | None:
    if item is None or (isinstance(item, str) and item == "none"):
        return None
    if isinstance(item, str):
        if item not in REGISTRY and item.lower() in ("none", "null"):
            raise ConfigError(f"{key} is the text {item!r}. For no step, write null.")
        if item not in REGISTRY:
            raise ConfigError(
                f"{key}: there is no augmentation {item!r}. {suggestion(item, REGISTRY)} "
                "One of your own is known once its module is imported."
            )
        item = REGISTRY[item]
    if isinstance(item, Augmentation):
        return item.configure({}, key)
    for translator in TRANSLATORS:
        if (translated := translator(item, key)) is not None:
            return translated
    if isinstance(item, Mapping):
        return _from_config(item, key)
    if isinstance(item, functools.partial):
        return _from_partial(item, getattr(item, "_hydra_full_key", None) or key)
    if isinstance(item, type):
        raise ConfigError(f"{key} is the class {item.__name__}. Give an instance: {item.__name__}().")
    if not callable(item):
        hint = " To group steps, use sequence(steps=...)." if isinstance(item, list | tuple) else ""
        raise ConfigError(
            f"{key} must be a callable, a name, a config with a _target_, or null, not {item!r}.{hint}"
        )
    _check_call(item, {}, key)
    return item


def _from_config(config: Mapping[str, Any], key: str) -> Function | None:
    if "_target_" not in config:
        raise ConfigError(
            f"{key} has no _target_, only {list(config)}. Write _target_: augkit.augmentations.<name> "
            "beside the parameters, or null for no step. In overrides, a step that is swapped by its name "
            "alone takes no parameters: swap it with aug@<its whole key>=<name>."
        )
    target = _locate(config["_target_"], key)
    given = {name: value for name, value in config.items() if name not in HYDRA_KEYS}
    if isinstance(target, Augmentation):
        return target.configure(_instantiate_values(target, given, key), key)
    # A plain function that still lacks its first argument is waiting for the sample.
    partial = config.get("_partial_") or (inspect.isfunction(target) and not _binds(target, (), given))
    return _build(from_target({**config, "_partial_": bool(partial)}, key), key)


def _instantiate_values(target: Augmentation, given: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Nested steps are left to the container, which knows their keys."""
    return {
        name: value if builds_itself(target.annotations.get(name)) else from_target(value, f"{key}.{name}")
        for name, value in given.items()
    }


def from_target(value: Any, key: str) -> Any:
    """`value`, with each config in it that has a `_target_` instantiated."""
    if type(value) is list:
        return [from_target(item, f"{key}.{position}") for position, item in enumerate(value)]
    if type(value) is not dict:
        return value
    if "_target_" not in value:
        return {name: from_target(item, f"{key}.{name}") for name, item in value.items()}
    try:
        return instantiate(value, _convert_="all")
    except Exception as error:
        raise ConfigError(f"{key}: {cause_of(error)}") from error


def cause_of(error: Exception) -> BaseException:
    """What went wrong in `instantiate`. Hydra 1.3 wraps a target's error, and 1.4 lets it through."""
    return error.__cause__ or error if isinstance(error, InstantiationException) else error


def _locate(target: Any, key: str) -> Any:
    if not isinstance(target, str):
        return target
    package, _, name = target.rpartition(".")
    if name in REGISTRY and package in ("", "augkit.augmentations"):
        return REGISTRY[name]
    try:
        return get_object(target)
    except (ImportError, ValueError) as error:
        near = suggestion(name, REGISTRY)
        hint = (
            near if near.startswith("Did") or package.startswith("augkit") else "Is its module on the path?"
        )
        raise ConfigError(f"{key}._target_: cannot find {target!r}. {hint}") from error


def _from_partial(item: functools.partial[Any], key: str) -> Function:
    if isinstance(item.func, Augmentation) and not item.args:
        return item.func.configure(item.keywords, key)
    converted = type(item)(item.func, *plain(item.args), **plain(item.keywords))
    vars(converted).update(vars(item))
    _check_call(functools.partial(item.func, *item.args), item.keywords, key)
    return converted


def _binds(function: Function, args: tuple[Any, ...], keywords: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **keywords)
    except TypeError:
        return False
    return True


def _check_call(function: Function, keywords: Mapping[str, Any], key: str) -> None:
    """Fail now if calling `function(sample, **keywords)` would fail on its arguments."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return  # compiled functions may have no signature
    try:
        signature.bind(None, **keywords)
    except TypeError as error:
        names = list(signature.parameters)[1:]
        takes_any = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
        for name in keywords:
            if name not in signature.parameters and not takes_any:
                raise ConfigError(
                    f"{key}.{name} is no parameter of {_name(function)}. {suggestion(name, names)}"
                ) from None
        raise ConfigError(f"{key}: {_name(function)} cannot be called with just a sample: {error}.") from None
