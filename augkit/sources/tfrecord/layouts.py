"""Turn the features of TensorFlow's conventional record layouts into augkit's fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit.codecs import Encoded, open_encoded
from augkit.codecs.orientation import UPRIGHT, Orientation
from augkit.codecs.pillow import is_image_file
from augkit.errors import DataError
from augkit.fields import DEFAULT_FIELDS, Boxes, Field, Image, Mask, PerObject
from augkit.sources.tfrecord.example import Values
from augkit.sources.tfrecord.features import PER_OBJECT, TFDS_BOXES, TFDS_OBJECTS, Feature, RawFeature

_IMAGE = "image/encoded"
SIDES = tuple(f"image/object/bbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax"))
NAMES = {
    _IMAGE: "image",
    "image/class/label": "label",
    "image/segmentation/class/encoded": "mask",
    "image/object/class/label": "labels",
    "image/object/is_crowd": "iscrowd",
    "image/object/mask": "masks",
}
_USUAL_PER_OBJECT = (*SIDES, "image/object/class/label", "image/object/is_crowd")
_STATED_SIZE = ("image/height", "image/width")
_LARGEST_COORDINATE = 1.5  # boxes may overhang a little; beyond this they are in pixels
_ASPECT_TOLERANCE = 0.03


class Layout:
    """Which features to read, and the keys and fields under which they come out."""

    def __init__(
        self, features: Mapping[str, Feature], declared: bool, examples: Sequence[Mapping[str, Values]]
    ) -> None:
        self.features = dict(features)
        self.fields: dict[str, Field] = {}
        self._has_boxes = all(name in features for name in (_IMAGE, *SIDES))
        self._keys: dict[str, str] = {}
        if self._has_boxes or (_IMAGE in features and not declared):
            if not declared:
                self.features = {
                    name: feature for name, feature in features.items() if self._is_usual(name, examples)
                }
            self._keys = {name: key for name, key in NAMES.items() if name in self.features}
            self._keys = {name: key for name, key in self._keys.items() if key not in features}
            self.fields = {key: DEFAULT_FIELDS[key] for key in self._keys.values()}
        else:
            # Of several encoded pictures, some may be masks, and only the user can tell which.
            pictures = [name for name in features if _holds_pictures(name, features[name], examples)]
            if len(pictures) == 1 and "image" not in features and pictures[0] not in DEFAULT_FIELDS:
                self.fields = {pictures[0]: Image()}
        self._per_object = [
            name
            for name in self.features
            if self._has_boxes and name.startswith(PER_OBJECT) and "/keypoint/" not in name
        ]
        if self._has_boxes:
            others = (name for name in self._per_object if name not in (*SIDES, *self._keys))
            self.fields |= {"boxes": DEFAULT_FIELDS["boxes"], **dict.fromkeys(others, PerObject())}
        # Only inferred features are known to be shares, and so in TFDS's layout.
        boxes = features.get(TFDS_BOXES)
        if boxes is not None and boxes.inferred and boxes.shape == (-1, 4):
            self.fields |= {name: PerObject() for name in features if name.startswith(TFDS_OBJECTS)}
            self.fields[TFDS_BOXES] = Boxes("yxyx", normalized=True)
        raw = (feature for feature in features.values() if isinstance(feature, RawFeature))
        sizes = {size for feature in raw for size in feature.sizes if isinstance(size, str)}
        # Without a declaration, all features are parsed, so that none goes missing unnoticed.
        self.names = {*self.features, *_STATED_SIZE, *sizes} if declared else None

    def sample(self, example: Mapping[str, Values]) -> dict[str, Any]:
        for name in example.keys() - self.features.keys() if self.names is None else ():
            if _count(example, name) and (not name.startswith(PER_OBJECT) or name in _USUAL_PER_OBJECT):
                reason = "the records from which the features were inferred lack this one. Declare features=."
                raise DataError(reason, field=name)
        values = {name: feature.read(name, example.get(name)) for name, feature in self.features.items()}
        for name, feature in self.features.items():
            if isinstance(feature, RawFeature):
                values[name] = feature.unpack(name, values[name], example)
        if self._has_boxes:
            self._gather_objects(values, example)
        elif TFDS_BOXES in self.fields and "image" in values:
            values[TFDS_BOXES] = _upright_shares(values[TFDS_BOXES], open_encoded(values["image"], Image()))
        if not self._keys:
            return values
        renamed = {key: values.pop(name) for name, key in self._keys.items()}
        return renamed | values

    def _is_usual(self, name: str, examples: Sequence[Mapping[str, Values]]) -> bool:
        """Writers leave unused per-object lists empty, and masks are costly: those are read if declared."""
        if not name.startswith(PER_OBJECT):
            return True
        unused = not any(_count(example, name) for example in examples)
        without_objects = not any(_count(example, SIDES[0]) for example in examples)
        return self._has_boxes and name in _USUAL_PER_OBJECT and (without_objects or not unused)

    def _gather_objects(self, values: dict[str, Any], example: Mapping[str, Values]) -> None:
        values.update({name: np.atleast_1d(values[name]) for name in self._per_object})
        count = len(values[SIDES[0]])
        for name in self._per_object:
            if len(values[name]) != count:
                reason = f"it has {len(values[name])} values, and {SIDES[0]} has {count}. Mend the record."
                raise DataError(reason, field=name)
        sides = np.array([values.pop(name) for name in SIDES], np.float64).reshape(4, count)
        if not (np.abs(sides) <= _LARGEST_COORDINATE).all():
            raise DataError(
                f"this layout stores boxes as shares of the image's size, not as {np.abs(sides).max():g}. "
                "Mend the record, or leave one side out of features= to get the others as they are.",
                field="boxes",
            )
        image = open_encoded(values[_IMAGE], Image())
        turn = _turn_of_annotations(image, example)
        height, width = image.shape[:2]
        shares = np.transpose(turn.upright_window((sides[0], sides[1], sides[2], sides[3]), 1, 1))
        values["boxes"] = (shares * (width, height, width, height)).astype(np.float32)
        if "image/object/mask" in values:
            masks = [
                turn.upright(open_encoded(mask, Mask()).decode()) for mask in values["image/object/mask"]
            ]
            if any(mask.shape != (height, width) for mask in masks):
                raise DataError(f"each mask must have one channel of {height}×{width} pixels.", field="masks")
            values["image/object/mask"] = (np.array(masks) > 0).astype(np.uint8).reshape(count, height, width)


def _upright_shares(boxes: np.ndarray, image: Encoded) -> np.ndarray:
    """TFDS's yxyx boxes lie on the stored pixels."""
    top, left, bottom, right = boxes.T
    left, top, right, bottom = image.orientation.upright_window((left, top, right, bottom), 1, 1)
    return np.column_stack([top, left, bottom, right])


def _turn_of_annotations(image: Encoded, example: Mapping[str, Values]) -> Orientation:
    """TensorFlow ignores EXIF, so boxes lie on the stored pixels, unless the stated size says otherwise."""
    stated = map(example.get, _STATED_SIZE)
    sizes = [float(size[0]) for size in stated if isinstance(size, np.ndarray) and len(size) and size[0] > 0]
    if len(sizes) < 2:
        return image.orientation
    height, width = image.shape[:2]
    stored = (width, height) if image.orientation.swap else (height, width)
    frames = [(stored, image.orientation), ((height, width), UPRIGHT)]
    # Shares of the size survive a resize, so only the proportions must agree.
    error, turn = min(
        ((abs(sizes[0] * columns / (sizes[1] * rows) - 1), turn) for (rows, columns), turn in frames),
        key=lambda candidate: candidate[0],
    )
    if error > _ASPECT_TOLERANCE:
        raise DataError(
            f"the record states a size of {sizes[0]:g}×{sizes[1]:g}, but its image has {height}×{width} "
            "pixels, so its boxes may belong to a turned or cropped picture. Mend the record.",
            field="boxes",
        )
    return turn


def _count(example: Mapping[str, Values], name: str) -> int:
    values = example.get(name)
    return 0 if values is None else len(values)


def _holds_pictures(name: str, feature: Feature, examples: Sequence[Mapping[str, Values]]) -> bool:
    """Whether most examples hold an image file there. Raw pixels begin like one only by chance."""
    if isinstance(feature, RawFeature):
        channels = feature.sizes[-1]
        is_gray = len(feature.sizes) == 2 and feature.element == "uint8"
        return is_gray or (len(feature.sizes) == 3 and (isinstance(channels, str) or channels <= 4))
    found = [example.get(name) for example in examples]
    files = sum(
        isinstance(values, list) and len(values) == 1 and is_image_file(values[0]) for values in found
    )
    return feature.shape == () and 2 * files > len(examples)
