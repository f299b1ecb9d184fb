"""Plain Python data: the boundary with OmegaConf, and a walk over nested parameters."""

from collections.abc import Iterator
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from augkit.errors import ConfigError


def plain(value: Any) -> Any:
    """`value` with every OmegaConf container in it resolved into dicts and lists."""
    if OmegaConf.is_config(value):
        try:
            return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
        except OmegaConfBaseException as error:
            raise ConfigError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    if type(value) is dict:
        return {key: plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value


def leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Everything inside nested dicts, lists and tuples, each with its config key."""
    if type(value) in (dict, list, tuple):
        for name, item in value.items() if type(value) is dict else enumerate(value):
            yield from leaves(item, f"{key}.{name}")
    else:
        yield key, value
