"""Albumentations' and torchvision's transforms, as augkit's steps.

Each library has a package here, which is imported when it is first needed. `library.py` says what it holds.
"""

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any

from augkit import loading
from augkit.errors import ConfigError
from augkit.pipeline import Pipeline
from augkit.steps import Step, building
from augkit.steps.plain import plain
from augkit.translation import kinds  # noqa: F401  (so that ak.load knows those kinds of field)
from augkit.translation.library import Library, Translator, as_one

__all__ = ["from_albumentations", "from_torchvision"]

# The package here for the transforms of each top-level module.
PACKAGES = {"albumentations": "albumentations"} | dict.fromkeys(
    ("torchvision", "timm", "torch"), "torchvision"
)


def from_albumentations(x: Any, *, strict: bool = False, **pipeline_arguments: Any) -> Pipeline:
    """A Pipeline that does what an Albumentations transform does, on the same samples.

    `x` is a transform, a `Compose`, its `to_dict()`, or the path of a saved JSON or YAML file. The last two
    need no Albumentations installed. What has no translation runs as it is, with a warning, or with
    `strict` is an error.
    """
    return pipeline_from("albumentations", x, strict, pipeline_arguments)


def from_torchvision(x: Any, *, strict: bool = False, **pipeline_arguments: Any) -> Pipeline:
    """A Pipeline that does what a torchvision transform does, on the same samples.

    `x` is of v1 or v2, or what timm builds from them. What has no translation runs as it is, with a
    warning, or with `strict` is an error.
    """
    return pipeline_from("torchvision", x, strict, pipeline_arguments)


def pipeline_from(
    package: str, x: Any, strict: bool, arguments: Mapping[str, Any], key: str = "transform"
) -> Pipeline:
    library = library_named(package)
    steps, arguments = translate(library, x, strict, arguments, key)
    return library.pipeline(steps, **arguments)


def translate(
    library: Library, x: Any, strict: bool, arguments: Mapping[str, Any], key: str = "transform"
) -> tuple[list[Step], dict[str, Any]]:
    """The steps, and the Pipeline's arguments with the fields that the transforms have stated."""
    if not isinstance(strict, bool):
        raise ConfigError(f"strict must be True or False, not {strict!r}.")
    translator = Translator(library, strict)
    steps, given = translator.run(x, key), plain(arguments.get("fields"))
    arguments = {**translator.notes.get("settings", {}), **arguments}  # such as a Compose's own seed
    if translator.fields and (given is None or isinstance(given, Mapping)):
        return steps, {**arguments, "fields": {**translator.fields, **(given or {})}}
    return steps, arguments


def library_named(package: str) -> Library:
    return import_module(f"augkit.translation.{package}").LIBRARY


def library_of(item: Any) -> Library | None:
    """Whose object this is, or whose `_target_`."""
    if isinstance(item, Mapping):
        modules = [str(item.get("_target_"))]
    else:
        modules = [kind.__module__ for kind in type(item).__mro__]
    packages = (PACKAGES.get(module.partition(".")[0]) for module in modules)
    return next((library_named(package) for package in packages if package), None)


def _as_step(item: Any, key: str) -> Step | None:
    library = library_of(item)
    if library is None or not library.is_step(item):
        return None
    steps, arguments = translate(library, item, False, {}, key)
    step = as_one(steps)
    step.stated_fields = arguments.get("fields", {})
    return step


def _loaded_class(package: str) -> type[loading.LoadedPipeline]:
    return library_named(package).loaded


building.TRANSLATORS.append(_as_step)
loading.CONVENTIONS.update({package: partial(_loaded_class, package) for package in PACKAGES.values()})
