"""A pipeline that takes and returns samples as Albumentations' transforms do."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError
from augkit.fields import DEFAULT_FIELDS, Field, Frames, Grid, Image, Points, declarations
from augkit.fields.forms import Key
from augkit.fields.frames import of_one_frame
from augkit.pipeline.setup import Columns
from augkit.steps import Step
from augkit.steps.plain import leaves
from augkit.translation.albumentations.adapters.conversions import to_tensor
from augkit.translation.conventions import LoadedTranslation, TranslatedPipeline
from augkit.translation.kinds import Metadata


class AlbumentationsPipeline(TranslatedPipeline):
    """One sample comes back as it would there: lists as lists, and pixels as tensors after ToTensorV2."""

    package = "albumentations"

    def __init__(self, steps: Any, **arguments: Any) -> None:
        super().__init__(steps, **arguments)
        self._makes_tensors = "to_tensor" in self._marks()
        kinds = DEFAULT_FIELDS | {"images": Image()} | declarations(self.fields)
        self._kinds = {key: of_one_frame(field) for key, field in kinds.items()}
        self._setup = replace(self._setup, reads=_read)

    def __call__(
        self, sample: Any = None, *rest: Any, index: int | None = None, epoch: int = 0, **values: Any
    ) -> Any:
        if values.pop("force_apply", False):
            raise ConfigError("force_apply cannot be honoured. Translate the transform with p=1 instead.")
        given = values if sample is None else sample
        if rest or (values and sample is not None) or not isinstance(given, Mapping) or not given:
            return super().__call__(sample, *rest, index=index, epoch=epoch, **values)
        absent = {key: value for key, value in given.items() if self._is_absent(key, value)}
        present = {key: value for key, value in given.items() if key not in absent} if absent else given
        result = super().__call__(present, index=index, epoch=epoch)
        return {key: self._as_there(key, value, given.get(key)) for key, value in result.items()} | absent

    def _marks(self) -> set[str]:
        return {"to_tensor"} if _has_to_tensor(self.steps) else set()

    def _is_absent(self, key: str, value: Any) -> bool:
        """A target that is None passes through, and so does a list of no masks."""
        field = self._kinds.get(key)
        is_empty = isinstance(value, list | tuple) and not value and isinstance(field, Grid)
        return is_empty or (value is None and isinstance(field, Grid | Points) and key != "image")

    def _as_there(self, key: str, value: Any, given: Any) -> Any:
        field = self._kinds.get(key)
        if isinstance(field, Metadata):
            return given
        if not isinstance(value, np.ndarray):
            return value
        if isinstance(field, Grid):
            if self._makes_tensors and find_spec("torch"):
                value = import_module("torch").from_numpy(value)
            return list(value) if isinstance(given, list | tuple) else value
        return value.tolist() if isinstance(given, list | tuple | range) else value


class LoadedAlbumentationsPipeline(LoadedTranslation, AlbumentationsPipeline):
    pass


def _has_to_tensor(parameters: Any) -> bool:
    steps = (item for _, item in leaves(parameters, "") if isinstance(item, Step))
    return any(step.augmentation is to_tensor or _has_to_tensor(step.parameters) for step in steps)


def _read(form: str, columns: Columns, declared: Mapping[Key, Field]) -> tuple[Columns, dict[Key, Field]]:
    """There, a fourth channel is a colour like the others, and `images` are the frames of a clip."""
    if "bboxes" in columns and "bboxes" not in declared:
        remedy = "Translate a Compose that has bbox_params."
        raise DataError(f"nothing says what format they have. {remedy}", field="bboxes", position=0)
    implied: dict[Key, Field] = {"images": Frames()} if "images" in columns else {}
    first = columns.get("image", [None])[0]
    if isinstance(first, np.ndarray) and first.shape[2:] == (4,):
        implied["image"] = Image("bands")
    ranges = {key: list(map(list, values)) for key, values in columns.items() if isinstance(values[0], range)}
    return columns | ranges, implied
