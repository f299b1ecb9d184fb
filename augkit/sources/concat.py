"""Several sources as one, with one list of classes."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError
from augkit.fields.carrying import like
from augkit.sources.base import IndexedSource
from augkit.sources.foreign import indexed
from augkit.storage.shards import Numbering

_LABELS = ("label", "labels")
_FLAGS = ("iscrowd", "difficult")  # 0 in a format that does not have them
_SAME_CLASSES = "Open all with the same classes=."

Parts = Mapping[str, IndexedSource]


def concat(sources: Sequence[Any] | Mapping[str, Any]) -> "Concat":
    """The samples of several sources, one after another. `sources` is a list or, for configs, a mapping.

    Classes are joined by name: the first source's keep their labels, and new names follow. Sources whose
    values mean different things are refused.
    """
    if isinstance(sources, str | IndexedSource) or not isinstance(sources, Mapping | Sequence) or not sources:
        raise ConfigError(f"sources must be a list of sources, as in concat([a, b]), not {sources!r:.60}.")
    given = sources.items() if isinstance(sources, Mapping) else enumerate(sources)
    parts = {f"sources[{key!r}]": indexed(source, f"sources[{key!r}]") for key, source in given}
    fields, dropped = _shared_fields(parts)
    classes = _joined_classes(parts)
    new_labels = [_new_labels(name, part, classes) for name, part in parts.items()]
    joined = Concat(list(parts.values()), fields, dropped, classes, new_labels)
    if dropped:
        line = f"values that not every source has ({len(dropped)}): {', '.join(dropped)}. They are dropped."
        joined.left_out += (line,)
        warnings.warn(f"concat: {line}", stacklevel=2)
    return joined


class Concat(IndexedSource):
    def __init__(
        self,
        parts: list[IndexedSource],
        fields: dict[str, F.Field] | None,
        dropped: list[str],
        classes: tuple[str, ...] | None,
        new_labels: list[np.ndarray | None],
    ) -> None:
        self._parts, self._dropped, self._new_labels = parts, dropped, new_labels
        self._numbering = Numbering(map(len, parts))
        self.fields, self.classes = fields, classes
        self.left_out = tuple(dict.fromkeys(line for part in parts for line in part.left_out))
        if fields and classes and "label" in fields and fields["label"].shape:
            fields["label"] = fields["label"].replace(shape=(len(classes),))
        for name in ("category_ids", "keypoint_names"):
            values = {getattr(part, name, None) for part in parts}
            if len(values) == 1 and None not in values and all(new is None for new in new_labels):
                setattr(self, name, values.pop())

    def __len__(self) -> int:
        return len(self._numbering)

    def _read(self, index: int) -> Any:
        part, place = self._numbering.locate(index)
        sample = self._relabelled(self._parts[part][place], part)
        if self.fields is None:
            return sample
        sample = {key: value for key, value in sample.items() if key not in self._dropped}
        for flag in _FLAGS:
            if flag in self.fields and flag not in sample:
                sample[flag] = np.zeros(len(sample["labels"]), self.fields[flag].dtype)
        return sample

    def _labels_only(self, index: int) -> Mapping[str, Any]:
        part, place = self._numbering.locate(index)
        return self._relabelled(self._parts[part]._labels_only(place), part)

    def describe(self, index: int) -> str | None:
        part, place = self._numbering.locate(index)
        return self._parts[part].describe(place)

    def _relabelled(self, sample: Any, part: int) -> Any:
        if (new := self._new_labels[part]) is None:
            return sample
        changed = dict(sample)
        for key in sample.keys() & set(_LABELS):
            old = np.asarray(sample[key])
            if key == "label" and old.ndim:  # a weight for each class
                changed[key] = np.zeros(len(self.classes or ()), old.dtype)
                changed[key][new] = old
            else:  # a negative label is no class, and stays
                changed[key] = np.where(old < 0, old, new[old.clip(0).astype(np.int64)]).astype(np.int64)[()]
        return like(sample, changed)


def _shared_fields(parts: Parts) -> tuple[dict[str, F.Field] | None, list[str]]:
    """The fields of the whole, and the keys to drop. With a source that declares none, each keeps its own."""
    if len({names for part in parts.values() if (names := getattr(part, "keypoint_names", ()))}) > 1:
        raise ConfigError("The sources have different keypoints, or list them in another order.")
    tables = {name: part.fields for name, part in parts.items() if part.fields is not None}
    shared, dropped = {}, []
    for key in dict.fromkeys(key for table in tables.values() for key in table):
        found = {name: table[key] for name, table in tables.items() if key in table}
        (owner, first), *others = found.items()
        if lacking := [name for name in tables if name not in found]:
            if key in _LABELS or not isinstance(first, F.Value | F.PerObject):
                raise ConfigError(f"{owner} has {key!r}, and {lacking[0]} has not. Open them alike.")
            if key not in _FLAGS or any("labels" not in table for table in tables.values()):
                dropped.append(key)
                continue
        shared[key] = first
        for name, field in others:
            ranks = {len(one.shape) for one in (first, field) if one.shape is not None}
            if len(ranks) > 1 or field.replace(dtype=None, shape=None) != first.replace(
                dtype=None, shape=None
            ):
                raise ConfigError(f"{key!r} is {first} in {owner}, and {field} in {name}. Open them alike.")
            if field.dtype != first.dtype:
                shared[key] = shared[key].replace(dtype=None)
            if field.shape != first.shape:
                shared[key] = shared[key].replace(shape=None)
    return (shared, dropped) if len(tables) == len(parts) else (None, [])


def _joined_classes(parts: Parts) -> tuple[str, ...] | None:
    lists = {name: tuple(part.classes) for name, part in parts.items() if part.classes is not None}
    if not lists:
        return None
    owner, first = next(iter(lists.items()))
    if unnamed := [name for name in parts if name not in lists]:
        raise ConfigError(
            f"{owner} names its classes and {unnamed[0]} does not, so their labels may not agree. "
            "Give it its names, with classes= or as its attribute `classes`."
        )
    known, spellings = set(first), {name.casefold(): name for name in first}
    joined = list(first)
    for owner, names in lists.items():
        for name in names:
            if name and name not in known:
                if (other := spellings.get(name.casefold(), name)) not in names:
                    raise ConfigError(f"{owner} has {name!r}, and another has {other!r}. Use one spelling.")
                known.add(name)
                spellings[name.casefold()] = name
                joined.append(name)
    return tuple(joined)


def _new_labels(name: str, part: IndexedSource, classes: tuple[str, ...] | None) -> np.ndarray | None:
    """For each of a source's labels, the one that it becomes. None if nothing changes."""
    own, fields = tuple(part.classes or ()), part.fields or {}
    if classes is None or own == classes:
        return None
    if own == classes[: len(own)]:
        return np.arange(len(own)) if "label" in fields and fields["label"].shape else None
    if any(isinstance(field, F.Mask) for field in fields.values()) or not fields.keys() & set(_LABELS):
        raise ConfigError(
            f"{name} numbers its classes differently ({', '.join(own[:5])}), and only `label` and `labels` "
            f"can be numbered again, not masks or other values. {_SAME_CLASSES}"
        )
    labels = {one: label for label, one in enumerate(classes)}
    for names in (own, classes):
        if len(set(filter(None, names))) < sum(map(bool, names)):
            raise ConfigError(f"Two classes have one name, so those of {name} cannot be matched by name.")
    return np.array([labels.get(one, -1) for one in own], np.int64)
