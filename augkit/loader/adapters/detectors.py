"""Batches of `A.detection_targets`, in the form that a family of detectors is called with."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from augkit.errors import ConfigError, DataError, check_choice

if TYPE_CHECKING:
    from augkit.loader.feed import Feed

# What `detection_targets` gives, by name and dtype.
_NEEDED = {
    "torchvision": {"image": "float32", "boxes": "float32", "labels": "int64"},
    "detr": {"pixel_values": "float32", "pixel_mask": "uint8", "boxes": "float32", "class_labels": "int64"},
}


class Detector:
    """Turns a batch of tensors into a model's arguments. Images and targets are views of it."""

    def __init__(self, feed: Feed, model: str) -> None:
        check_choice("model", model, _NEEDED)
        if callable(feed.collate):
            raise ConfigError("model and a function for collate both give the batch its form. Leave one out.")
        self._model = model
        self._remedy = f"End the pipeline with A.detection_targets(model={model!r})."
        self.collate = "pad" if model == "detr" else "ragged"  # torchvision's models pad for themselves
        columns = feed.signature()[1]
        for name, dtype in _NEEDED[model].items():
            if name not in columns or columns[name].dtype != dtype:
                raise ConfigError(f"model={model!r} needs {name!r} as {dtype}. {self._remedy}")
        self._per_object = {"boxes", "class_labels", "masks"} | {
            key
            for key, column in columns.items()
            if column.field is not None and "objects" in column.field.leading_axes(len(column.shape))
        }

    def __call__(self, batch: dict[str, Any]) -> Any:
        return self._for_detr(dict(batch)) if self._model == "detr" else self._for_torchvision(dict(batch))

    def _for_torchvision(self, batch: dict[str, Any]) -> tuple[list[Any], list[dict[str, Any]]]:
        images = list(batch.pop("image"))
        if any((labels < 1).any() for labels in batch["labels"]):
            raise DataError(f"torchvision takes class 0 for the background. {self._remedy}", field="labels")
        return images, [{key: column[row] for key, column in batch.items()} for row in range(len(images))]

    def _for_detr(self, batch: dict[str, Any]) -> dict[str, Any]:
        inputs = {"pixel_values": batch.pop("pixel_values"), "pixel_mask": batch.pop("pixel_mask").long()}
        counts = batch.pop("num_objects").tolist()
        labels = [_without_padding(batch, row, count, self._per_object) for row, count in enumerate(counts)]
        return {**inputs, "labels": labels}


def _without_padding(batch: Mapping[str, Any], row: int, count: int, keys: Collection[str]) -> dict[str, Any]:
    return {key: column[row][:count] if key in keys else column[row] for key, column in batch.items()}
