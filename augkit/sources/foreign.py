"""Other libraries' datasets, and plain lists, as sources with random access."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from augkit.errors import ConfigError
from augkit.fields import Field
from augkit.sources.base import IndexedSource
from augkit.sources.huggingface import adapted


def indexed(source: Any, argument: str) -> IndexedSource:
    source = adapted(source)
    if isinstance(source, IndexedSource):
        return source
    if isinstance(source, str | bytes | os.PathLike | Mapping):
        raise ConfigError(
            f"{argument} must be an opened source, such as image_folder(path), not {source!r:.60}. "
            "In a config, give it a _target_."
        )
    if not (hasattr(source, "__len__") and hasattr(source, "__getitem__")):
        raise ConfigError(
            f"{argument} needs random access, which a {type(source).__name__} lacks. If its samples fit in "
            "memory, pass list(source)."
        )
    return Foreign(source)


class Foreign(IndexedSource):
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        fields, classes = getattr(dataset, "fields", None), getattr(dataset, "classes", None)
        if isinstance(fields, Mapping) and all(isinstance(field, Field) for field in fields.values()):
            self.fields = fields or None
        if isinstance(classes, Sequence) and all(isinstance(name, str) for name in classes):
            self.classes = tuple(classes)

    def __len__(self) -> int:
        return len(self._dataset)

    def _read(self, index: int) -> Any:
        return self._dataset[index]

    def _labels_only(self, index: int) -> Mapping[str, Any]:
        # torchvision's datasets decode in `__getitem__`, and list their labels as `targets`.
        targets = getattr(self._dataset, "targets", ())
        if self.classes is not None and len(targets) == len(self):
            return {"label": targets[index]}
        sample = self._dataset[index]
        if isinstance(sample, tuple | list) and len(sample) > 1:
            return sample[1] if isinstance(sample[1], Mapping) else {"label": sample[1]}
        return sample if isinstance(sample, Mapping) else {}
