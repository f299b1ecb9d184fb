"""From a command line to configs, without Hydra's run folders and logs."""

import itertools
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from hydra import compose, initialize, initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from augkit.cli.imports import import_all
from augkit.config.baselines import EMPTY, strengths
from augkit.errors import ConfigError, suggestion
from augkit.storage.listing import locate

PRIMARY = "augkit_command"
_FAILURES = (HydraException, OmegaConfBaseException, YAMLError, ValueError)
_HYDRAS_OWN = "_dummy_empty_config_"
_STRUCTURED = "If it is a structured config, add --import with the module that stores it."

# Hydra 1.3 warns without it, and 1.4 with it.
_VERSION: dict[str, Any] = {"version_base": "1.3"} if hydra.__version__.startswith("1.3.") else {}


@contextmanager
def config_groups(arguments: Namespace) -> Iterator[ConfigLoader]:
    """Hydra with augkit's groups and the user's, whose files come first."""
    import_all(arguments.imports)
    if f"{PRIMARY}.yaml" not in (store := ConfigStore.instance()).list(""):
        store.store(PRIMARY, {"defaults": [{"pipeline": "imagenet"}, {"source": "shapes"}]})
    folder = arguments.config_dir and locate(arguments.config_dir, "--config-dir", "folder")
    with initialize_config_dir(folder, **_VERSION) if folder else initialize(None, **_VERSION):
        yield GlobalHydra.instance().config_loader()


def compose_variants(arguments: Namespace) -> list[tuple[str, DictConfig]]:
    """The configs, each named by the overrides that set it apart. A lone one is named by all of them."""
    with config_groups(arguments) as loader:
        choices = [_choices(word, loader, arguments.multirun) for word in arguments.overrides]
        varying = [len(options) > 1 for options in choices]
        shown = varying if any(varying) else [True] * len(choices)
        slots = strengths([_parse(word, loader) for word in arguments.overrides])
        variants = []
        for words in itertools.product(*choices):
            idle = _idle(words, slots)
            name = " ".join(word for word in itertools.compress(words, shown) if word not in idle)
            variant = (name, tuple(word for word in words if word not in idle))
            if not (idle and variant in variants):
                variants.append(variant)
        return [(name, composed(arguments.config_name or PRIMARY, words, loader)) for name, words in variants]


def _idle(words: tuple[str, ...], slots: dict[str, str]) -> list[str]:
    """The overrides that set a strength in a slot which this variant leaves empty."""
    plain = [word.lstrip("+") for word in words]
    keys = [key for key, slot in slots.items() if f"aug@{slot}=none" in plain]
    return [word for word in words if word.partition("=")[0] in keys]


def _parse(word: str, loader: ConfigLoader) -> Override:
    try:
        return OverridesParser.create(loader).parse_overrides([word])[0]
    except OverrideParseException:
        remedy = "Write key=value."
        if "=" in word:
            remedy = f"""Quote a value with unusual characters twice: '{word.partition("=")[0]}="value"'."""
        raise ConfigError(f"{word!r} is not an override that Hydra can read. {remedy}") from None


def _choices(word: str, loader: ConfigLoader, multirun: bool) -> list[str]:
    override = _parse(word, loader)
    if not override.is_sweep_override():
        return [word]
    if not multirun:
        raise ConfigError(f"{word} has several values. Add -m to compare them, or write a list as [a,b].")
    if not override.is_discrete_sweep():
        raise ConfigError(f"{word} has endless values. List some, as in a,b,c or range(0,10,2).")
    if not (values := list(override.sweep_string_iterator())):
        raise ConfigError(f"{word} has no values.")
    return [f"{override.get_key_element()}={value}" for value in values]


def composed(name: str | None, words: tuple[str, ...], loader: ConfigLoader) -> DictConfig:
    try:
        return compose(name, list(words))
    except _FAILURES as error:
        raise ConfigError(_diagnosis(name, words, loader) or _first_lines(error)) from error


def _diagnosis(name: str | None, words: tuple[str, ...], loader: ConfigLoader) -> str | None:
    """Add the overrides one by one, in the order in which Hydra applies them, until one fails."""
    overrides = [_parse(word, loader) for word in words]
    overrides.sort(key=lambda one: (not loader.get_group_options(one.key_or_group), len(one.package or "")))
    config = None
    for count in range(len(overrides) + 1):
        try:
            config = compose(
                name, [str(one.input_line) for one in overrides[:count]], return_hydra_config=True
            )
        except MissingConfigException as error:
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            known = [one for one in loader.get_group_options(group) if one not in (PRIMARY, _HYDRAS_OWN)]
            hint = f"{suggestion(option, known)} {_STRUCTURED}".lstrip()
            return f"there is no {group or 'config'} {option!r}. {hint}"
        except _FAILURES as error:
            if config is None:
                return None
            group, groups = overrides[count - 1].key_or_group, loader.list_groups("")
            if overrides[count - 1].package and group.partition("/")[0] not in groups:
                return f"there is no config group {group!r}. {suggestion(group, groups)}"
            return _wrong_key(overrides[count - 1], config, error)
    return None


def _wrong_key(override: Override, config: DictConfig, error: Exception) -> str:
    key = override.get_key_element().lstrip("+~")
    slots = [slot for slot in config.hydra.runtime.choices if not slot.startswith("hydra/")]
    keys = [one for one in _keys(OmegaConf.to_container(config), "") if one.partition(".")[0] != "hydra"]
    if key in slots or key in keys or override.is_add():
        return f"{override.input_line}: {_first_lines(error)}"
    if "@" in key:
        return f"there is no slot {key!r}. {_nearest(key, slots)} To add one, write +{override.input_line}."
    slot = key.rpartition(".")[0]
    step = OmegaConf.select(config, slot, throw_on_resolution_failure=False) if slot in keys else None
    if f"aug@{slot}" in slots and isinstance(step, str):
        return f"{slot}={step} takes that step's defaults. To set {key}, swap with aug@{slot}={step}."
    if isinstance(step, DictConfig) and step.get("_target_") == EMPTY:
        return f"there is no key {key!r}, since that slot is empty. Fill it with aug@{slot}=NAME."
    deeper = [one for one in keys if one.endswith(f".{key}")]
    nearest = min(deeper, key=lambda one: one.count("."), default=None)
    hint = f"Did you mean {nearest!r}?" if nearest else _nearest(key, keys)
    return f"there is no key {key!r}. {hint} To add one, write +{override.input_line}."


def _nearest(key: str, keys: list[str]) -> str:
    """Whole keys all look alike, so compare the first part that is wrong with its siblings."""
    parts = key.split(".")
    for depth, part in enumerate(parts):
        prefix = "".join(f"{one}." for one in parts[:depth])
        siblings = {one.removeprefix(prefix).partition(".")[0] for one in keys if one.startswith(prefix)}
        if part not in siblings:
            hint = suggestion(part, siblings)
            for sibling in siblings:
                hint = hint.replace(
                    repr(sibling), repr(".".join([*parts[:depth], sibling, *parts[depth + 1 :]]))
                )
            return hint
    return ""


def _keys(value: Any, prefix: str) -> Iterator[str]:
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for name, item in items:
        yield f"{prefix}{name}"
        yield from _keys(item, f"{prefix}{name}.")


def _first_lines(error: BaseException) -> str:
    text = str(error) or str(error.__cause__)
    return " ".join(line.strip() for line in text.partition("\n\n")[0].splitlines()[:4])
