"""Writes the pages in api/ from signatures and docstrings. Run it with `make reference`."""

import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import augkit as ak
from augkit.steps import Augmentation
from augkit.steps.validation import describe

FOLDER = Path(__file__).with_name("api")
NOTE = "<!-- Written by docs/make_api.py. Change the docstrings, then run `make reference`. -->"

# The methods that users call or override; the rest are the engine's. Pipeline's and Loader's are all public.
METHODS = {
    "Field": ["check", "mixes", "padding", "draw", "replace"],
    "Grid": ["after_move"],
    "Points": ["to_points", "from_points", "mirrored", "stays"],
    "Augmentation": ["check"],
    "CustomOp": ["cuda", "tensorflow"],
    "Source": ["describe"],
    "Preview": ["save"],
    "Canvas": ["classes", "region", "rectangle", "outline", "dot", "beside", "title"],
}
# Classes whose objects users get, but never make.
RETURNED = {
    "augkit.steps.Augmentation": "`@ak.augmentation`, and each name in `ak.augmentations`",
    "augkit.steps.Step": "calling an augmentation with its parameters",
    "augkit.ops.custom.CustomOp": "`@ak.custom_op`",
    "augkit.graph.graph.Graph": "`pipeline.trace`",
    "augkit.pipeline.explanation.Explanation": "`pipeline.explain`",
    "augkit.pipeline.explanation.Event": "the lists of an `Explanation`",
    "augkit.sources.base.Source": "the functions of `ak.sources`",
    "augkit.inspection.previews.gallery.Preview": "`ak.preview`",
    "augkit.fields.canvas.Canvas": "the first argument of a field's `draw`",
}
OTHER_MODULES = {
    "augkit.cli": ["main"],
    "augkit.config": ["none", "registered"],
    "augkit.config.sweep_table": ["SweepTable"],
    "augkit.drawing": ["draw", "contact_sheet"],
    "augkit.export.ray": ["augment"],
}
# Plain values have no docstring.
VALUES = {
    "BOX_FORMATS": "The formats of `Boxes`",
    "COLORS": "The colours of `Image`",
    "INTERPOLATIONS": "The ways of resampling",
    "PIXEL_FIELDS": "The plain kinds that have a value for each pixel",
    "POINT_FIELDS": "The kinds that are the coordinates of objects",
    "KINDS": "The built-in kinds, by name",
    "DEFAULT_FIELDS": "The names that need no declaration, each with its field",
}
ALIASES = {
    "Shape": "The annotation for a field's `shape`: a tuple of sizes, with `None` for one that varies.",
    "Interval": "`Interval[T]` takes `(low, high)` in that order, each a `T`.",
    "Span": "`Span[T]` takes what `Interval[T]` does, or one number `x`, which arrives as `(x, x)`.",
}

PIPELINES = """\
`import augkit as ak`. The [tutorial](../tutorial.md) shows these at work."""
FIELDS = """\
The built-in kinds are also in `ak`, as in `ak.Boxes`. All take `dtype` and `shape` as declarations.
[Fields](../fields.md) says how they move, and how to derive a kind of your own."""
OPS = """\
These parameters mean the same wherever they appear. The amounts of colour ops are shares of white.

| parameter | meaning |
|---|---|
| `x` | one value, or a whole sample |
| `only` | the names of the images to change; `None` changes all |
| `seed` | a whole number that decides the noise. Draw it with `ak.random.integers(2**31)` |
| `size`, `fill`, `border`, `interpolation`, `antialias` | see [conventions](../fields.md#conventions) |"""
SOURCES = "[Data sources](../data.md) has the layouts that each reads."
PARAMETERS = "[Configs](../configs.md#your-own-augmentations) has an example."
ADAPTERS = """\
`augkit convert` and `to_config()` write these as `_target_`s, beside those of `ak.augmentations`. Their
paths and parameters [stay](../stability.md#names-in-converted-configs). Do not write them by hand."""


def path_of(module: ModuleType, name: str) -> str:
    """As the manual spells it."""
    if getattr(ak, name, None) is getattr(module, name):
        return f"ak.{name}"
    short = module.__name__.removeprefix("augkit.")
    return f"ak.{short}.{name}" if short in (*ak.__all__, "fields") else f"{module.__name__}.{name}"


def signature(function: Any, *, is_method: bool = False) -> str:
    """Without annotations, which for traced values say less than the docstring does."""
    parameters = list(inspect.signature(function).parameters.values())
    bare = [one.replace(annotation=one.empty) for one in (parameters[1:] if is_method else parameters)]
    return str(inspect.Signature(bare))


def prose(value: Any) -> str:
    """Its own docstring, with the section `Args:` as a list."""
    if not value.__doc__:
        raise SystemExit(f"{value!r} is public, and has no docstring.")
    text = inspect.cleandoc(value.__doc__).replace("Args:\n", "")
    return re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE).replace("\n        ", "\n  ")


def methods(owner: type) -> Iterator[str]:
    names = METHODS.get(owner.__name__, [])
    if owner in (ak.Pipeline, ak.Loader):
        public = (name for name in vars(owner) if name == "__call__" or not name.startswith("_"))
        # The class's docstring tells of the attributes that only repeat an argument.
        arguments = inspect.signature(owner).parameters
        names = [name for name in public if name not in arguments and getattr(owner, name) is not None]
    for name in names:
        member = getattr(owner, name)
        yield f"### {owner.__name__}.{name}".replace("__", r"\_\_")
        if callable(member):
            yield f"`{name}{signature(member, is_method=True)}`"
        yield prose(member)


def entry(module: ModuleType, name: str) -> Iterator[str]:
    value, path = getattr(module, name), path_of(module, name)
    yield f"## {name}"
    if name in VALUES:
        members = ", ".join(f"`{getattr(one, '__name__', one)}`" for one in value)
        yield from (f"`{path}`", f"{VALUES[name]}: {members}.")
    elif name in ALIASES:
        yield from (f"`{path}`", ALIASES[name])
    elif type(value).__module__ in ("typing", "types"):
        yield from (f"`{path}`", f"Takes {describe(value)}.")
    elif inspect.isclass(value) and issubclass(value, Exception):
        bases = " and ".join(f"`{base.__name__}`" for base in value.__bases__)
        yield from (f"`{path}`, derived from {bases}", prose(value))
    else:
        yield f"`{path}{signature(value)}`" if callable(value) else f"`{path}`"
        yield prose(value)
        yield from methods(value) if inspect.isclass(value) else ()


def entries(module: ModuleType, names: Iterable[str] | None = None) -> list[str]:
    return [part for name in names or module.__all__ for part in entry(module, name)]


def returned() -> Iterator[str]:
    for path, origin in RETURNED.items():
        kind = pkgutil.resolve_name(path)
        yield from (f"## {kind.__name__}", f"From {origin}.", prose(kind), *methods(kind))


def adapters() -> str:
    package = import_module("augkit.translation")
    rows = ["| module | names |", "|---|---|"]
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        names = [
            f"`{name}`"
            for name, value in sorted(vars(import_module(found.name)).items())
            if is_target(value) and value.__module__ == found.name and not name.startswith("_")
        ]
        rows += [f"| `{found.name}` | {', '.join(names)} |"] if names else []
    return "\n".join(rows)


def is_target(value: Any) -> bool:
    return isinstance(value, Augmentation) or (
        inspect.isclass(value) and issubclass(value, ak.Pipeline | ak.fields.Field)
    )


def pages() -> dict[str, str]:
    errors = [name for name in ak.__all__ if name.endswith("Error")]
    elsewhere = {*errors, *ak.fields.__all__, "Pipeline", "Loader"}
    functions = [name for name in ak.__all__ if name not in elsewhere and callable(getattr(ak, name))]
    fields = sorted(ak.fields.__all__, key=lambda name: not inspect.isclass(getattr(ak.fields, name)))
    others = [part for path, names in OTHER_MODULES.items() for part in entries(import_module(path), names)]
    contents = {
        "augkit": [
            "Pipeline, Loader, functions",
            PIPELINES,
            *entries(ak, ["Pipeline", "Loader", *functions]),
        ],
        "fields": ["ak.fields", FIELDS, *entries(ak.fields, fields)],
        "sources": ["ak.sources", f"{prose(ak.sources)} {SOURCES}", *entries(ak.sources)],
        "ops": ["ak.ops", prose(ak.ops), OPS, *entries(ak.ops)],
        "random": ["ak.random", prose(ak.random), *entries(ak.random)],
        "parameters": ["ak.parameters", prose(ak.parameters), PARAMETERS, *entries(ak.parameters)],
        "errors": ["Errors and limits", *entries(ak, errors), *entries(ak.limits)],
        "objects": ["Returned objects", *returned()],
        "modules": ["Other modules", *others],
        "adapters": ["Adapters", ADAPTERS, adapters()],
    }
    return {
        f"{name}.md": "\n\n".join([f"# {title}", NOTE, *parts]) + "\n"
        for name, (title, *parts) in contents.items()
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
