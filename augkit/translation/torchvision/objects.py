"""Reading the libraries' objects, and the arguments that many of them have."""

import functools
from collections.abc import Mapping
from typing import Any

from augkit.errors import ConfigError
from augkit.steps import Augmentation, Step
from augkit.steps.building import from_target
from augkit.steps.plain import plain
from augkit.translation.library import Table
from augkit.translation.reading import Description, Transform, as_data
from augkit.translation.torchvision.adapters.annotations import with_mask_fill
from augkit.translation.torchvision.adapters.moves import with_hamming

TABLE = Table()

PREFIXES = {"torchvision": "", "timm": "timm.", "torch": "nn."}  # timm reuses torchvision's names
CONTAINERS = ("Compose", "nn.Sequential")
# By InterpolationMode's values, and by Pillow's numbers.
INTERPOLATIONS: dict[str | int, str] = {
    **{name: name for name in ("nearest", "bilinear", "bicubic", "lanczos")},
    **{"nearest-exact": "nearest", "box": "area"},
    **{0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "area"},
}
HAMMING = ("hamming", 5)
RESIZES = ("Resize", "RandomResize", "RandomShortestSize", "ScaleJitter", "RandomResizedCrop")


def read(item: Any, key: str) -> Description:
    """An object's arguments are its public attributes. It has no defaults, so every one must be read."""
    if isinstance(item, Mapping) and "_target_" in item:
        item = from_target(dict(item), key)
    if isinstance(item, functools.partial) and _module(item.func).endswith("transforms._presets"):
        item = item()  # `weights.transforms`, without its call
    if isinstance(item, list):
        return Description("Compose", {"transforms": item}, {}, lambda: item)
    if isinstance(item, type | Augmentation):
        raise ConfigError(f"{key} is {item.__name__} itself. Give an instance: {item.__name__}().")
    if not callable(item):
        raise ConfigError(f"{key} must be a transform, or a list or a config of them, not {item!r:.60}.")
    name = library_name(item)
    if name is None:
        return Description(getattr(item, "__name__", type(item).__name__), {}, {}, lambda: item, known=False)
    state = vars(item)
    attributes = {**state, **state.get("_buffers", {}), **state.get("_modules", {})}
    if name in ("nn.Sequential", "nn.ModuleList"):
        attributes = {"transforms": list(item)}
    arguments = {name: plain(x) for name, x in attributes.items() if name[0] != "_" and name != "training"}
    return Description(name, arguments, {}, lambda: item)


def _module(value: Any) -> str:
    return str(getattr(value, "__module__", ""))


def library_name(item: Any) -> str | None:
    """Of the library's class whose work the object does. A subclass may only set its arguments."""
    for kind in type(item).__mro__:
        if (prefix := PREFIXES.get(_module(kind).partition(".")[0])) is not None:
            return None if kind.__name__ in ("Module", "Transform") else prefix + kind.__name__
        methods = (name for name, value in vars(kind).items() if callable(value) or name[:2] != "__")
        if set(methods) - {"__init__", "__repr__"}:
            return None
    return None


def is_v2(item: Any) -> bool:
    return any(_module(kind) == "torchvision.transforms.v2._transform" for kind in type(item).__mro__)


def is_step(item: Any) -> bool:
    """A config is instantiated first. v1's `Lambda` and `Compose` may hold plain steps, and then stay."""
    if isinstance(item, Mapping | Step):
        return False
    name = library_name(item)
    if is_v2(item):
        return True
    if name in CONTAINERS:
        return any(map(is_step, getattr(item, "transforms", item)))
    if name is None:  # a subclass with its own work
        return any(
            _is_transform(kind) and kind.__name__ not in ("Compose", "Lambda") for kind in type(item).__mro__
        )
    return name != "Lambda" and not name.startswith("nn.")


def _is_transform(kind: type) -> bool:
    return _module(kind).startswith(("torchvision.transforms", "timm.data"))


def interpolation(t: Transform) -> str:
    return t.choose("interpolation", INTERPOLATIONS)


def resampling(t: Transform) -> dict[str, Any]:
    """Pillow antialiases whatever the argument says."""
    antialias = bool(t["antialias"]) or t.notes.get("form") == "pil"
    return {"interpolation": "bilinear" if _is_hamming(t) else interpolation(t), "antialias": antialias}


def _is_hamming(t: Transform) -> bool:
    return t.name in RESIZES and as_data(t["interpolation"]) in HAMMING


def around(t: Transform, steps: list[Step]) -> list[Step]:
    return [with_hamming(steps=steps)] if _is_hamming(t) else steps


def by_class(options: Mapping[Any, Any], *classes: str) -> Any:
    """What a dict such as `{tv_tensors.Mask: 255, "others": 0}` has for the first of `classes` in it."""
    named = {
        "PIL" if _module(key).startswith("PIL") else getattr(key, "__name__", key): key for key in options
    }
    return next((options[named[name]] for name in (*classes, "others") if name in named), None)


def fill(t: Transform) -> Any:
    """That of images."""
    value = t["fill"]
    if isinstance(value, Mapping):
        value = by_class(value, *(["PIL"] if t.notes.get("form") == "pil" else []), "Image", "Tensor", "PIL")
    value = as_data(value) or 0
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def filling_masks(t: Transform, step: Step) -> Step:
    """In v2 a fill is also for masks. Where theirs is 0, the default, that of their field holds."""
    value = by_class(t["fill"], "Mask") if isinstance(t["fill"], Mapping) else t["fill"]
    if not is_v2(t.description.make()) or not isinstance(value, int | float) or not value:
        return step
    return with_mask_fill(steps=[step], fill=value)
