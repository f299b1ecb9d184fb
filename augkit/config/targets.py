"""Objects as the `_target_` configs that make them."""

import functools
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from augkit.errors import ConfigError, suggestion
from augkit.fields import KINDS, Field
from augkit.steps import REGISTRY, Augmentation, Schedule, Step
from augkit.steps.plain import plain


def none(**parameters: Any) -> None:
    """The option `none` of the group `aug`: no step. It takes `p`, so that a sweep may set that for all."""


class _Registered:
    """The registry as attributes: a `_target_` for what is defined in a script or inside a function."""

    def __getattr__(self, name: str) -> Augmentation:
        if name not in REGISTRY:
            raise AttributeError(f"there is no augmentation {name!r}. {suggestion(name, REGISTRY)}")
        return REGISTRY[name]


registered = _Registered()


def target_of(augmentation: Augmentation) -> str:
    if augmentation.__module__.startswith("augkit.augmentations."):
        return f"augkit.augmentations.{augmentation.name}"
    if augmentation.is_importable:
        return f"{augmentation.__module__}.{augmentation.__qualname__}"
    return f"augkit.config.registered.{augmentation.name}"


def pipeline_to_config(**arguments: Any) -> dict[str, Any]:
    """Plain data from which `hydra.utils.instantiate` makes a Pipeline with these arguments."""
    return {"_target_": "augkit.Pipeline", **_each(arguments, "")}


def to_config(value: Any, key: str) -> Any:
    """Plain data that instantiates to `value`, or a ConfigError that names `key`."""
    value = plain(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        if "${" in os.fspath(value):
            raise ConfigError(f"{key} is {value!r}, which a config would take for an interpolation.")
        return os.fspath(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, Mapping):
        return _each(value, f"{key}.")
    if isinstance(value, list | tuple | range):
        return [to_config(item, f"{key}.{position}") for position, item in enumerate(value)]
    if isinstance(value, Schedule):
        return _each({"epochs": value.epochs, "values": value.values, "kind": value.kind}, f"{key}.")
    if isinstance(value, Step):
        return _step_config(value, key)
    if isinstance(value, Field):
        name = type(value).__name__
        target = f"augkit.{name}" if KINDS.get(name) is type(value) else _path_of(type(value), key)
        return {"_target_": target, **_each(vars(value), f"{key}.")}
    if isinstance(value, functools.partial) and not value.args:
        return {**to_config(value.func, key), **_each(value.keywords, f"{key}.")}
    return {"_target_": _path_of(value, key), "_partial_": True}


def _each(values: Mapping[Any, Any], prefix: str) -> dict[Any, Any]:
    return {name: to_config(value, f"{prefix}{name}") for name, value in values.items()}


def _step_config(step: Step, key: str) -> dict[str, Any]:
    augmentation = step.augmentation
    if not augmentation.is_importable and REGISTRY.get(step.name) is not augmentation:
        raise ConfigError(
            f"{key}: {step.name} was defined again after this step was made. Make the step anew."
        )
    config = {"_target_": target_of(augmentation)}
    for name, value in step.parameters.items():
        try:
            config[name] = to_config(value, f"{key}.{name}")
        except ConfigError:
            if value is not augmentation.defaults.get(name):
                raise
    return config


def _path_of(function: Any, key: str) -> str:
    if isinstance(function, Augmentation):
        return target_of(function)
    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    if getattr(sys.modules.get(module or ""), name, None) is not function:
        raise ConfigError(
            f"{key} is {function!r}, which a config cannot name. Use an @ak.augmentation or a module's own "
            "function, with plain values as parameters; or keep the pipeline with pipeline.save()."
        )
    return f"{module}.{name}"
