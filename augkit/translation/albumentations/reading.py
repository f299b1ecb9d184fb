"""Describing Albumentations' objects, what it saves of them, and configs that name them."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from augkit.errors import ConfigError, suggestion
from augkit.steps.building import HYDRA_KEYS
from augkit.steps.plain import leaves, plain
from augkit.translation.albumentations.earlier import in_todays_names
from augkit.translation.albumentations.signatures import NEEDED, SIGNATURES
from augkit.translation.reading import Description, UntranslatableError, as_data

SAVED_CLASS = "__class_fullname__"
PARAMETERS = ("BboxParams", "KeypointParams")
PARTS = ("transforms", "first", "second", "bbox_params", "keypoint_params")  # which are read, and not made
UNFORCED = ("SomeOf", "RandomOrder", "OneOrOther")  # they keep their p even where a parent has chosen them
WORDS = ("random", "random_uniform", "inpaint_telea", "inpaint_ns")  # that may stand in a fill's place


@dataclass(frozen=True)
class Chosen:
    """A transform that its parent has picked, and applies whatever its own p."""

    item: Any


def read(item: Any, key: str) -> Description:
    if isinstance(item, Chosen):
        return _chosen(read(item.item, key), key)
    if isinstance(item, str | os.PathLike):
        return read(_loaded(Path(item)), key)
    if isinstance(item, list | tuple):
        item = {"_target_": "albumentations.Compose", "transforms": list(item)}
    if isinstance(item, Mapping):
        return _checked(_of_mapping(item, key), key)
    if isinstance(item, type) or not any(_is_theirs(kind.__module__) for kind in type(item).__mro__):
        is_class = isinstance(item, type)
        got = f"the class {item.__name__}; call it" if is_class else f"{item!r:.60}"
        raise ConfigError(
            f"{key} must be a transform of Albumentations, its to_dict(), or a saved file's path, not {got}."
        )
    return _of_object(item)


def is_step(item: Any) -> bool:
    name = str(item["_target_"]).rpartition(".")[2] if isinstance(item, Mapping) else type(item).__name__
    return name not in (*PARAMETERS, "load", "from_dict")


def chance_of(description: Description, key: str) -> float:
    p = {**description.defaults, **description.arguments}.get("p", 0.5)
    if not isinstance(p, Real) or isinstance(p, bool) or not 0 <= float(p) < np.inf:
        raise ConfigError(f"{key}.p must be a number from 0 to 1, not {p!r}.")
    return float(p)


def parameters_of(given: Any, name: str, key: str) -> dict[str, Any] | None:
    """A Compose's `bbox_params` or `keypoint_params`, with every argument."""
    if not given:
        return None
    if not isinstance(given, Mapping) and not hasattr(given, "format"):
        raise ConfigError(f"{key} must be a {name} or a mapping of its arguments, not {given!r}.")
    if isinstance(given, Mapping):
        arguments = _of_target(given, name)
    else:
        arguments = {one: plain(getattr(given, one)) for one in SIGNATURES[name] if hasattr(given, one)}
    for one in arguments.keys() - SIGNATURES[name].keys():
        raise ConfigError(f"{key}.{one} is no argument of {name}. {suggestion(one, SIGNATURES[name])}")
    found = _checked(_described(name, arguments, dict), key)
    labels = arguments.get("label_fields") or []
    if not isinstance(labels, list | tuple) or not all(isinstance(label, str) for label in labels):
        raise ConfigError(f"{key}.label_fields must be a list of names, not {labels!r}.")
    return {**found.defaults, **found.arguments, "label_fields": list(labels)}


def _is_theirs(module: str) -> bool:
    return module.partition(".")[0] == "albumentations"


def _chosen(description: Description, key: str) -> Description:
    is_off = chance_of(description, key) == 0 and "transforms" not in description.arguments
    if description.name in UNFORCED or is_off:
        return description
    return replace(description, arguments={**description.arguments, "p": 1.0})


def _loaded(path: Path) -> Any:
    try:
        with path.open(encoding="utf-8-sig") as file:
            is_json = path.suffix.lower() == ".json"
            data = json.load(file) if is_json else OmegaConf.to_container(OmegaConf.load(file))
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise ConfigError(
            f"{path} cannot be read as a saved pipeline: {' '.join(str(error).split())}"
        ) from error
    if not isinstance(data, Mapping) or not data.keys() & {"transform", SAVED_CLASS}:
        raise ConfigError(f"{path} is not what albumentations.save writes: it has no 'transform'.")
    return data


def _described(name: str, arguments: Mapping[str, Any], make: Any, known: bool = True) -> Description:
    signature = SIGNATURES.get(name, {}) if known else {}
    defaults = {one: value for one, value in signature.items() if value is not NEEDED}
    return Description(name, arguments, defaults, make, known and name in SIGNATURES)


def _of_object(item: Any) -> Description:
    name = type(item).__name__
    if not _is_theirs(type(item).__module__) or name not in SIGNATURES:
        return _described(name, {"p": getattr(item, "p", 1.0)}, lambda: item, known=False)
    if name == "Lambda":
        functions = item.custom_apply_fns.items()
        arguments = {
            target: f for target, f in functions if not _is_theirs(getattr(f, "__module__", None) or "")
        }
    elif hasattr(item, "get_transform_init_args"):
        arguments = item.get_transform_init_args()
    else:
        arguments = {one: getattr(item, one) for one in SIGNATURES[name] if hasattr(item, one)}
        for target, one in (("bboxes", "bbox_params"), ("keypoints", "keypoint_params")):
            if one in SIGNATURES[name] and target in item.processors:
                arguments[one] = item.processors[target].params
        arguments.pop("mask_interpolation", None)  # it has set its transforms' own
    return _described(name, plain({**arguments, "p": item.p}), lambda: item)


def _of_mapping(item: Mapping[str, Any], key: str) -> Description:
    if isinstance(item.get("transform"), Mapping):
        item = item["transform"]
    if SAVED_CLASS in item:
        module, _, name = str(item[SAVED_CLASS]).rpartition(".")
        arguments = {one: value for one, value in item.items() if one != SAVED_CLASS}
        known = not module or _is_theirs(module)
        if not module and name not in SIGNATURES:
            problem = f"{name!r} is no 2-D transform of Albumentations 2.0.8"
            raise ConfigError(f"{key}: {problem}. {suggestion(name, SIGNATURES)}")
        return _described(name, in_todays_names(name, arguments), partial(_restored, item), known)
    if "_target_" not in item:
        raise ConfigError(f"{key} names no transform: it has neither {SAVED_CLASS} nor _target_.")
    module, _, name = str(item["_target_"]).rpartition(".")
    if not _is_theirs(module):
        return read(_instantiated(item), key)
    return _described(name, in_todays_names(name, _of_target(item, name)), partial(_instantiated, item))


def _of_target(item: Mapping[str, Any], name: str) -> dict[str, Any]:
    by_place = dict(zip(SIGNATURES.get(name, ()), item.get("_args_", ()), strict=False))
    named = {one: x for one, x in item.items() if one not in (*HYDRA_KEYS, "_args_", SAVED_CLASS)}
    return {one: x if one in PARTS else _resolved(x) for one, x in (by_place | named).items()}


def _resolved(value: Any) -> Any:
    """A config names one of OpenCV's constants, or a function, by a `_target_` of its own."""
    return _instantiated(value) if isinstance(value, Mapping) and "_target_" in value else value


def _checked(description: Description, key: str) -> Description:
    """Albumentations has checked an object's arguments, but nobody those of a file or a config."""
    signature = SIGNATURES[description.name] if description.known else {}
    chance_of(description, key)
    for name, default in signature.items():
        if name not in description.arguments:
            if default is NEEDED:
                raise ConfigError(f"{key}.{name} is not set, and {description.name} needs it.")
        elif wanted := _misfit(name, description.arguments[name], default):
            raise ConfigError(f"{key}.{name} must be {wanted}, not {description.arguments[name]!r}.")
    return description


def _misfit(name: str, value: Any, default: Any) -> str | None:
    if isinstance(default, bool):
        return None if isinstance(value, bool) else "true or false"
    if name == "transforms":
        return None if isinstance(value, list | tuple | Mapping) else "a list of transforms"
    takes_numbers = default is not None and all(isinstance(x, Real) for _, x in leaves(default, name))
    if not takes_numbers or default == () or value is None or (name == "fill" and value in WORDS):
        return None
    found = [x for _, x in leaves(as_data(value), name)]
    return None if all(isinstance(x, Real) and np.isfinite(float(x)) for x in found) else "numbers"


def _restored(saved: Mapping[str, Any]) -> Any:
    try:
        return import_module("albumentations").from_dict({"transform": saved})
    except KeyError as error:
        raise UntranslatableError(
            f"Albumentations has no class {error}; import the module that defines it first"
        ) from error
    except (TypeError, ValueError) as error:
        raise UntranslatableError(f"Albumentations cannot load it: {' '.join(str(error).split())}") from error


def _instantiated(config: Mapping[str, Any]) -> Any:
    try:
        return instantiate({**plain(config), "_convert_": "all"})
    except InstantiationException as error:
        raise ConfigError(f"{config['_target_']} cannot be made: {' '.join(str(error).split())}") from error
