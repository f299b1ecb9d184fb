"""The config groups `pipeline`, `aug` and `source`, which every Hydra app has after `import augkit`.

Recipes and presets are files. The other options are made from signatures when Hydra asks for them, so
they cost nothing at import, and an augmentation is an option from the moment it is defined.
"""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import omegaconf
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import MISSING, Container, DictConfig, ListConfig, OmegaConf

from augkit.config.baselines import EMPTY, LentParameters
from augkit.config.seeds import seed_of
from augkit.config.targets import target_of, to_config
from augkit.errors import ConfigError
from augkit.steps import REGISTRY, Augmentation
from augkit.steps.decorator import REQUIRED

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has the folder inside the package, and a checkout has it beside the package.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def register() -> None:
    """Add the groups to every Hydra app. An app's own files come first."""
    Plugins.instance().register(GeneratedOptions)
    Plugins.instance().register(AugkitSearchPath)
    # OmegaConf 2.4 gave this its present name, which until then was that of an older kind of resolver.
    is_old = omegaconf.__version__.startswith("2.3.")
    add_resolver: Any = OmegaConf.register_new_resolver if is_old else OmegaConf.register_resolver
    add_resolver("augkit.scaled", _scaled, replace=True)
    add_resolver("augkit.seed_of", seed_of, replace=True)
    Singleton.instance(_RegistryCarrier)


class AugkitSearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("augkit", "augkit://")
        search_path.append("augkit", f"file://{CONFIGS}")


class GeneratedOptions(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "augkit"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path.strip("/") in ("", "aug", "source")

    def is_config(self, config_path: str) -> bool:
        group, name = _split(config_path)
        return name in _options(group)

    def load_config(self, config_path: str) -> ConfigResult:
        group, name = _split(config_path)
        config = _aug_option(name) if group == "aug" else _source_option(name)
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(config), {"package": None})

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if group := config_path.strip("/"):
            return [] if results_filter is ObjectType.GROUP else sorted(_options(group))
        return [] if results_filter is ObjectType.CONFIG else ["aug", "source"]


def _split(config_path: str) -> tuple[str, str]:
    group, _, name = config_path.strip("/").removesuffix(".yaml").rpartition("/")
    return group, name


def _options(group: str) -> list[str]:
    if group == "source":
        return import_module("augkit.sources").__all__
    return ["none", *REGISTRY] if group == "aug" else []


def _aug_option(name: str) -> dict[str, Any]:
    if name == "none":
        return {"_target_": EMPTY, "p": 1.0, **dict.fromkeys(LentParameters().names)}
    if (CONFIGS / "aug" / f"{name}.yaml").exists():
        raise ConfigError(f"aug/{name} is both an augmentation and one of augkit's presets. Rename yours.")
    return _option(target_of(REGISTRY[name]), REGISTRY[name].defaults)


def _source_option(name: str) -> dict[str, Any]:
    parameters = inspect.signature(getattr(import_module("augkit.sources"), name)).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.kind is not one.VAR_KEYWORD}
    return _option(f"augkit.sources.{name}", defaults)


def _option(target: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
    config = {"_target_": target}
    for name, default in defaults.items():
        with suppress(ConfigError):  # a default that no config can hold still applies
            config[name] = MISSING if default is REQUIRED else to_config(default, name)
    return config


def _scaled(value: Any, reference: int | float, *, _parent_: Container) -> Any:
    """`${augkit.scaled:96,224}` is 96 while the enclosing pipeline's size is 224, and follows that size.

    Of a size that is a pair, the shorter side counts.
    """
    node: Any = _parent_
    while node is not None and not (isinstance(node, DictConfig) and "size" in node and "steps" in node):
        node = node._get_parent()
    size = reference if node is None or node.size is None else node.size
    sides = list(size) if isinstance(size, ListConfig) else [size]
    if not sides or not all(isinstance(side, int | float) for side in sides):
        return value  # the Pipeline says what is wrong with its size
    if isinstance(value, int | float):
        return max(round(value * min(sides) / reference), 1)
    return [_scaled(item, reference, _parent_=_parent_) for item in value]


class _RegistryCarrier(metaclass=Singleton):
    """Launchers pickle Hydra's singletons for their workers. This one takes users' augmentations along."""

    def __deepcopy__(self, memo: object) -> "_RegistryCarrier":
        return self

    def __reduce__(self) -> Any:
        return _arrive, ([one for one in REGISTRY.values() if not one.__module__.startswith("augkit.")],)


def _arrive(augmentations: list[Augmentation]) -> _RegistryCarrier:
    """Unpickling has registered them."""
    return _RegistryCarrier()
