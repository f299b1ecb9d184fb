"""The `x` and `y` of the exports."""

from collections.abc import Mapping, Sequence
from typing import Any

from augkit.errors import ConfigError, suggestion

Keys = str | int | Sequence[str] | Sequence[int] | None


def check_pair(x: Keys, y: Keys) -> None:
    if x is None and y is not None:
        raise ConfigError("y needs x: name the model's input too, as in x='image'.")


def select(batch: Any, x: Keys, y: Keys) -> Any:
    """The whole batch, its part `x`, or the pair of its parts `x` and `y`."""
    if x is None:
        return batch
    return _part(batch, "x", x) if y is None else (_part(batch, "x", x), _part(batch, "y", y))


def _part(batch: Any, name: str, keys: Any) -> Any:
    if isinstance(keys, Sequence) and not isinstance(keys, str):
        values = {key: _part(batch, name, key) for key in keys}
        return values if isinstance(batch, Mapping) else tuple(values[key] for key in keys)
    if isinstance(keys, str) and (found := _at_path(batch, keys)):
        return found[0]
    if isinstance(batch, Mapping):
        if keys not in batch:
            raise ConfigError(f"{name}: the batches have no field {keys!r}. {suggestion(keys, batch)}")
    elif isinstance(batch, tuple | list):
        if not isinstance(keys, int) or not -len(batch) <= keys < len(batch):
            raise ConfigError(
                f"{name}: samples are tuples, so give a position from 0 to {len(batch) - 1}, not {keys!r}."
            )
    elif keys in ("image", 0):
        return batch
    else:
        raise ConfigError(f"{name}: the samples are bare images, which have no field {keys!r}.")
    return batch[keys]


def _at_path(part: Any, path: str) -> list[Any]:
    """What a path such as "objects/bbox" leads to, or nothing. Names may have slashes of their own."""
    if isinstance(part, Mapping):
        children = [(str(name), child) for name, child in part.items()]
    elif isinstance(part, tuple | list):
        children = [(str(position), child) for position, child in enumerate(part)]
        children += zip(getattr(part, "_fields", ()), part, strict=False)
    else:
        return []
    found = [child for name, child in children if name == path]
    for name, child in children:
        if path.startswith(f"{name}/"):
            found += _at_path(child, path[len(name) + 1 :])
    return found
