"""Hugging Face's datasets, with their images left encoded and their ClassLabel names as classes."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from augkit import fields as F
from augkit.errors import ConfigError, DataError
from augkit.sources.base import IndexedSource, Source
from augkit.storage.files import lazy_file

_LABELS = ("label", "labels", "category", "categories")
_MASKS = ("label", "annotation", "segmentation")  # as a picture beside the image


def huggingface(dataset: Any) -> "HuggingFace | HuggingFaceStream":
    """A `datasets.Dataset` or `IterableDataset`, whose images stay encoded, with `fields` and `classes`.

    Samples keep the dataset's names and nesting. Boxes do not say their format: declare it on the pipeline.
    """
    if _is(dataset, "Dataset"):
        return HuggingFace(dataset)
    if _is(dataset, "IterableDataset"):
        return HuggingFaceStream(dataset)
    if _is(dataset, "DatasetDict") or _is(dataset, "IterableDatasetDict"):
        raise ConfigError(f"dataset has the splits {', '.join(map(str, dataset))}. Pass one of them.")
    raise ConfigError(
        f"dataset must be what datasets.load_dataset(..., split=...) returns, not a {type(dataset).__name__}."
    )


def adapted(source: Any) -> Any:
    """A Hugging Face dataset as a source, and anything else as it is."""
    return huggingface(source) if _is(source, "Dataset") or _is(source, "IterableDataset") else source


class _Rows(Source):
    def __init__(self, dataset: Any) -> None:
        # The features do not describe what a user's transform returns, and it expects decoded images.
        self._is_transformed = _is(dataset, "Dataset") and dataset.format["type"] == "custom"
        features = {} if self._is_transformed else dataset.features or {}
        self.classes = _class_names(features)
        pictures = _picture_fields([name for name, feature in features.items() if _is(feature, "Image")])
        self.fields = pictures | _label_fields(features) or None
        # The dataset still decodes an image whose mode it converts, and one without a field: as bytes, that
        # would pass for a plain value and stay behind.
        self._encoded = [name for name in pictures if not (features[name].mode and features[name].decode)]
        for name in self._encoded:
            if features[name].decode:
                dataset = dataset.cast_column(name, type(features[name])(decode=False))
        self._dataset = dataset

    def _sample(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _file(name, value) if name in self._encoded else value for name, value in row.items()}


class HuggingFace(_Rows, IndexedSource):
    def __len__(self) -> int:
        return len(self._dataset)

    def _read(self, index: int) -> dict[str, Any]:
        return self._sample(self._dataset[index])

    def describe(self, index: int) -> str:
        return f"row {index} of the dataset"


class HuggingFaceStream(_Rows):
    def __iter__(self) -> Iterator[Any]:
        return (self._with_fields(self._sample(row)) for row in self._dataset)


def _is(value: object, kind: str) -> bool:
    """Whoever has one of its objects has imported the library."""
    found = getattr(sys.modules.get("datasets"), kind, None)
    return isinstance(found, type) and isinstance(value, found)


def _file(name: str, value: Any) -> Any:
    if value is None:
        raise DataError("the row has no image. Filter such rows out.", field=name)
    if not isinstance(value, Mapping):
        return value
    return lazy_file(str(value["path"])) if value["bytes"] is None else bytes(value["bytes"])


def _picture_fields(names: list[str]) -> dict[str, F.Field]:
    """Of several pictures, some may be masks, and only their names or the user can tell which."""
    fields: dict[str, F.Field] = {}
    for name in names:
        if isinstance(usual := F.DEFAULT_FIELDS.get(name), F.Grid):
            fields[name] = usual
        elif len(names) == 1 or name in ("img", "pixel_values"):
            fields[name] = F.Image()
        elif name in _MASKS:
            fields[name] = F.Mask()
    return fields


def _label_fields(features: Mapping[str, Any]) -> dict[str, F.Field]:
    labels = [name for name, feature in features.items() if _is(feature, "ClassLabel")]
    chosen = labels if len(labels) == 1 else [name for name in labels if name in _LABELS]
    return dict.fromkeys(chosen, F.Label(dtype="int64", shape=()))


def _class_names(features: Mapping[str, Any]) -> tuple[str, ...] | None:
    """Those of the only ClassLabel, or of the only one with a label's usual name."""
    found = list(_class_labels("", features))
    choices = {names for key, names in found if key in _LABELS} or {names for _, names in found}
    return choices.pop() if len(choices) == 1 else None


def _class_labels(key: str, feature: Any) -> Iterator[tuple[str, tuple[str, ...]]]:
    if _is(feature, "ClassLabel"):
        yield key, tuple(feature.names)
    elif isinstance(feature, Mapping):
        for name, inner in feature.items():
            yield from _class_labels(name, inner)
    elif isinstance(feature, list) or hasattr(feature, "feature"):
        yield from _class_labels(key, feature[0] if isinstance(feature, list) else feature.feature)
