"""A pipeline that takes and returns samples as Albumentations' transforms do."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from augkit.errors import ConfigError
from augkit.fields import DEFAULT_FIELDS, Field, Grid, Image, Points, declarations
from augkit.fields.forms import Key
from augkit.pipeline import Pipeline
from augkit.pipeline.setup import Columns
from augkit.steps import Step
from augkit.steps.plain import leaves
from augkit.translation.albumentations.adapters.conversions import to_tensor
from augkit.translation.kinds import Metadata


class AlbumentationsPipeline(Pipeline):
    """One sample comes back as it would there: lists as lists, and pixels as tensors after ToTensorV2."""

    def __init__(self, steps: Any, **arguments: Any) -> None:
        super().__init__(steps, **arguments)
        self._makes_tensors = _has_to_tensor(self.steps)
        self._kinds = DEFAULT_FIELDS | {"images": Image()} | declarations(self.fields)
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

    def to_config(self) -> dict[str, Any]:
        return super().to_config() | {"_target_": f"{__name__}.{type(self).__name__}"}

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
            is_several = field.per_object or value.ndim == 4
            return list(value) if is_several and isinstance(given, list | tuple) else value
        return value.tolist() if isinstance(given, list | tuple) else value


def _has_to_tensor(parameters: Any) -> bool:
    steps = (item for _, item in leaves(parameters, "") if isinstance(item, Step))
    return any(step.augmentation is to_tensor or _has_to_tensor(step.parameters) for step in steps)


def _read(form: str, columns: Columns, declared: Mapping[Key, Field]) -> tuple[Columns, dict[Key, Field]]:
    """There, a fourth channel is a colour like the others."""
    first = columns.get("image", [None])[0]
    has_bands = isinstance(first, np.ndarray) and first.shape[2:] == (4,)
    return columns, {"image": Image("bands")} if has_bands else {}
