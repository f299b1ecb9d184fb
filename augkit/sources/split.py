"""A source in random parts, such as one for training and one for validation."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from augkit.errors import ConfigError, suggestion
from augkit.fields import Label
from augkit.sources.arguments import whole_number
from augkit.sources.base import IndexedSource, SourceSlice
from augkit.sources.foreign import indexed
from augkit.terminal import track

_OTHER_STRATA = "Give stratify the name of a value, or a list with a value for each sample."


def split(
    source: Any,
    shares: Sequence[float] | Mapping[str, float],
    *,
    seed: int = 0,
    stratify: bool | str | Sequence[Hashable] = False,
    part: int | str | None = None,
) -> Any:
    """Random parts of a source, in which each sample occurs once: a list of sources, or a dict of them.

    `shares` is a list or a mapping of shares that sum to 1, or of counts that sum to the source's length.
    `stratify=True` gives each part its share of every class; it may also name another value of the samples,
    or list a value for each. `part`, a place or a name in `shares`, returns that source alone.
    The same `seed` and source give the same parts.
    """
    whole = indexed(source, "source")
    if isinstance(shares, str) or not isinstance(shares, Mapping | Sequence | np.ndarray):
        raise ConfigError(f"shares must be a list such as [0.8, 0.2], or a mapping, not {shares!r}.")
    names: list[Any] = list(shares) if isinstance(shares, Mapping) else list(range(len(shares)))
    if part is not None and part not in names:
        raise ConfigError(f"part cannot be {part!r}. {suggestion(part, map(str, names))}")
    sizes = _sizes([shares[name] for name in names], len(whole))
    # NumPy promises that a bit generator's own stream never changes, and not so for `permutation`.
    chances = np.random.PCG64(whole_number("seed", seed, 0)).random_raw(len(whole))
    order = np.lexsort((chances, _strata(whole, stratify)))
    # Each part takes its samples evenly spaced along that order, and so its share of every stratum.
    places = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
    owners = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(places, kind="stable")]
    parts = {name: SourceSlice(whole, np.sort(order[owners == at])) for at, name in enumerate(names)}
    if part is not None:
        return parts[part]
    return parts if isinstance(shares, Mapping) else list(parts.values())


def _sizes(shares: list[Any], length: int) -> np.ndarray:
    if not all(isinstance(one, Real) and not isinstance(one, bool) and float(one) >= 0 for one in shares):
        raise ConfigError(f"shares must be numbers of 0 or more, not {shares}.")
    wanted = np.array(shares, np.float64)
    if math.isclose(wanted.sum(), 1, abs_tol=1e-6):
        wanted *= length / wanted.sum()
    elif not shares or wanted.sum() != length or (wanted % 1).any():
        raise ConfigError(
            f"shares must sum to 1, or be counts that sum to the source's {length} samples, but "
            f"{shares} sum to {wanted.sum():g}."
        )
    sizes = wanted.astype(np.int64)
    sizes[np.argsort(sizes - wanted, kind="stable")[: length - sizes.sum()]] += 1
    if ((sizes == 0) & (wanted > 0)).any():
        raise ConfigError(f"With shares of {shares}, a part gets none of the {length} samples. Enlarge it.")
    return sizes


def _strata(source: IndexedSource, stratify: Any) -> np.ndarray:
    """A number for each sample. One with several classes goes by the rarest of them."""
    if stratify is False:
        return np.zeros(len(source), np.int64)
    if isinstance(stratify, bool | str):
        found = [_values(source, index, stratify) for index in track(range(len(source)), "Reading labels")]
    elif hasattr(stratify, "__len__") and len(stratify) == len(source):
        found = [tuple(np.ravel(value).tolist()) for value in stratify]
    else:
        raise ConfigError(
            f"stratify must be true, false, the name of a value, or {len(source)} values, one a sample."
        )
    counts = Counter(value for values in found for value in dict.fromkeys(values))
    ranks = {value: rank for rank, value in enumerate(sorted(counts, key=counts.__getitem__))}
    return np.array([min((ranks[value] for value in values), default=-1) for values in found], np.int64)


def _values(source: IndexedSource, index: int, stratify: bool | str) -> tuple[Hashable, ...]:
    if isinstance(stratify, str):
        key, value = stratify, source._read(index)
        for name in [key] if isinstance(value, Mapping) and key in value else key.split("/"):
            if not isinstance(value, Mapping) or name not in value:
                known = suggestion(name, value) if isinstance(value, Mapping) else ""
                raise ConfigError(f"stratify: the samples have no {key!r}. {known}".strip())
            value = value[name]
    else:
        sample = source._labels_only(index)
        declared = (name for name, field in (source.fields or {}).items() if isinstance(field, Label))
        key = next((name for name in ("label", "labels", *declared) if name in sample), "")
        if not key:
            raise ConfigError(f"stratify=True, but the samples have no label or labels. {_OTHER_STRATA}")
        value = sample[key]
    values = np.asarray(value)
    if values.ndim > 1 or values.dtype == object:
        raise ConfigError(f"stratify: {key!r} is no class, and no list of classes. {_OTHER_STRATA}")
    if key == "label" and values.size > 1:  # a weight for each class
        values = np.flatnonzero(values)
    return tuple(values.ravel().tolist())
