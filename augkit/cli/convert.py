"""`augkit convert`: another library's saved pipeline, or a Hydra config of one, as a recipe."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from hydra.utils import get_object
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from augkit.cli.arguments import Parser
from augkit.cli.imports import import_all
from augkit.errors import ConfigError, suggestion
from augkit.steps import Augmentation
from augkit.steps.plain import plain
from augkit.translation import PACKAGES, pipeline_from
from augkit.translation.library import WITHOUT_STRICT
from augkit.translation.reading import same_value

SAVED_CLASS = "__class_fullname__"  # in what Albumentations saves
USUAL_SETTINGS = (None, "cpu", "graph")


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "file", help="JSON or YAML that Albumentations saved, or a Hydra config of transforms"
    )
    parser.add_argument("--key", help="the part of a config to convert, such as data.train_transform")


def run(arguments: Namespace) -> None:
    path = Path(arguments.file)
    import_all(arguments.imports)
    try:
        package, transform, key = _found(path, arguments.key)
        config = pipeline_from(package, transform, True, {}, key).to_config()
    except ConfigError as error:
        remedy = "A recipe cannot hold it: remove it, or translate the pipeline in Python, where it can run."
        raise ConfigError(f"{path}: {str(error).replace(WITHOUT_STRICT, remedy)}") from error
    config = {name: _short(value) for name, value in config.items() if value not in USUAL_SETTINGS}
    print(yaml.dump(config, Dumper=_Dumper, sort_keys=False, width=110), end="")


def _found(path: Path, wanted: str | None) -> tuple[str, Any, str]:
    """The library's package, what it is to read, and that part's key."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            data = json.load(file) if path.suffix.lower() == ".json" else yaml.safe_load(file)
        if isinstance(data, Mapping) and any(
            _has(part, SAVED_CLASS) for part in (data, data.get("transform"))
        ):
            return "albumentations", path, "transform"
        config = OmegaConf.create(data) if path.suffix.lower() == ".json" else OmegaConf.load(path)
    except (ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise ConfigError(f"it cannot be read as JSON or YAML: {' '.join(str(error).split())}") from error
    found = dict(_pipelines(OmegaConf.to_container(config), ""))
    if not found:
        raise ConfigError(
            "it has no transform of Albumentations, torchvision or timm, saved or as a _target_."
        )
    if wanted is None and len(found) > 1:
        raise ConfigError(f"it has several pipelines. Choose one with --key: {', '.join(found)}.")
    key = next(iter(found)) if wanted is None else wanted
    if key not in found:
        raise ConfigError(f"it has no pipeline under {key!r}. {suggestion(key, found)}")
    part = plain(OmegaConf.select(config, key) if key else config)
    if not _has(part, "_target_"):
        members = [one for one in (part.values() if isinstance(part, Mapping) else part) if one is not None]
        part = {"_target_": "albumentations.Compose", "transforms": members}
        part = members if found[key] == "torchvision" else part
    return found[key], part, key or "transform"


def _has(value: Any, name: str) -> bool:
    return isinstance(value, Mapping) and name in value


def _package_of(value: Any) -> str | None:
    target = str(value["_target_"]) if _has(value, "_target_") else ""
    if target.startswith(("torch", "timm")) and not any(
        word in target for word in ("transform", "Sequential", "erasing", "augment")
    ):
        return None  # a model, a dataset or an optimizer
    return PACKAGES.get(target.partition(".")[0])


def _pipelines(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """The key and the package of each outermost transform, or of each list or mapping of single steps."""
    if package := _package_of(value):
        yield key, package
    elif isinstance(value, dict | list):
        items = {name: x for name, x in (value.items() if isinstance(value, dict) else enumerate(value)) if x}
        packages = set(map(_package_of, items.values()))
        are_steps = isinstance(value, list) or not any(map(_is_pipeline, items.values()))
        if len(packages) == 1 and (package := packages.pop()) and are_steps:
            yield key, package
        else:
            for name, item in items.items():
                yield from _pipelines(item, f"{key}.{name}".lstrip("."))


def _is_pipeline(value: Any) -> bool:
    return _has(value, "_target_") and str(value["_target_"]).endswith(("Compose", "create_transform"))


def _short(value: Any) -> Any:
    """Without the parameters that are at their defaults."""
    if isinstance(value, list):
        return list(map(_short, value))
    if not isinstance(value, dict):
        return value
    target = get_object(value["_target_"]) if "_target_" in value else None
    defaults = target.defaults if isinstance(target, Augmentation) else {}
    usual = [name for name in value if name in defaults and same_value(value[name], defaults[name])]
    return {name: _short(item) for name, item in value.items() if name not in usual}


class _Dumper(yaml.SafeDumper):
    """Lists of plain values go on one line."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_flat = not any(isinstance(item, list | dict) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)


_Dumper.add_representer(list, _Dumper.represent_list)
