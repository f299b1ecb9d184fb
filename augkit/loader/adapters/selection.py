"""The `x` and `y` of the exports."""

from collections.abc import Mapping, Sequence
from typing import Any

from augkit.errors import ConfigError, suggestion

Keys = str | int | Sequence[str] | Sequence[int] | Mapping[str, "Keys"] | None


def check_pair(x: Keys, y: Keys, sample_weight: Keys = None) -> None:
    if x is None and y is not None:
        raise ConfigError("y needs x: name the model's input too, as in x='image'.")
    if y is None and sample_weight is not None:
        raise ConfigError("sample_weight needs y: name the target too, as in y='label'.")


def select(batch: Any, x: Keys, y: Keys, sample_weight: Keys = None) -> Any:
    """The whole batch, its part `x`, or a tuple of the parts that are named."""
    if x is None:
        return batch
    if y is None:
        return _part(batch, "x", x)
    named = {"x": x, "y": y, "sample_weight": sample_weight}
    return tuple(_part(batch, name, keys) for name, keys in named.items() if keys is not None)


def _part(batch: Any, name: str, keys: Any) -> Any:
    if isinstance(keys, Mapping):
        return {new_name: _part(batch, name, key) for new_name, key in keys.items()}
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
