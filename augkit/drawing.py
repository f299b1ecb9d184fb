"""Pictures of samples with their annotations, for looking at what a pipeline does."""

import colorsys
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from augkit import fields as F
from augkit.codecs import from_pil, is_encoded, open_encoded
from augkit.errors import ConfigError, DataError
from augkit.fields.carrying import carried_fields
from augkit.fields.forms import items_in, name_of
from augkit.fields.inference import declarations, declared_for, default_field, form_with, is_scalar
from augkit.fields.scene import Measured

Color = tuple[int, int, int]
Items = dict[Any, tuple[F.Field, Any]]

SMALL = 128  # a picture whose sides are shorter is enlarged by a whole factor, to leave room for text
GAP = 6
PAPER, INK, WHITE = (24, 24, 28), (16, 16, 16), (255, 255, 255)
OBJECT_TINT, CLASS_TINT = 0.15, 0.4  # opacities; objects have boxes and names too, so they need little
IMAGENET_MEAN, IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
FONTS = ("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "arial.ttf")


def draw(
    sample: Any,
    fields: Mapping[Any, F.Field] | Sequence[F.Field] | None = None,
    classes: Sequence[str] | None = None,
) -> Image.Image:
    """One sample, or one row of a padded batch, as an RGB picture.

    Values that `fields` lacks count by their default names. Annotations go on the first image; further
    images, views, flow, depth and normals stand beside it.
    """
    by_key = _items(sample, fields)
    items = by_key.values()
    pictures = [
        Image.fromarray(_displayable(view, field))
        for field, value in items
        if isinstance(field, F.Image)
        for view in (value if value.ndim == 4 else [value])
    ]
    if not pictures:
        raise DataError("the sample has no image to draw. Declare one of its values as ak.Image().")
    canvas = _Canvas(pictures[0], _labels(by_key), classes)
    count = next((int(value.item()) for field, value in items if isinstance(field, F.Count)), None)
    for field, value in sorted(items, key=lambda item: item[0].layer):
        field.draw(canvas, value[:count] if "objects" in field.leading_axes(value.ndim) else value)
    canvas.write_captions()
    others = [*pictures[1:], *canvas.others]
    return _side_by_side([canvas.picture, *(_enlarged(picture, canvas.scale) for picture in others)])


def contact_sheet(pictures: Iterable[Image.Image], columns: int) -> Image.Image:
    """The pictures in a grid, row by row, each in the middle of a cell that holds the largest."""
    pictures = list(pictures)
    if not pictures or columns < 1:
        raise ConfigError(f"A contact sheet needs pictures and columns, not {len(pictures)} and {columns}.")
    columns = min(columns, len(pictures))
    width, height = (max(picture.size[axis] for picture in pictures) + GAP for axis in (0, 1))
    sheet = Image.new(
        "RGB", (columns * width + GAP, math.ceil(len(pictures) / columns) * height + GAP), PAPER
    )
    for place, picture in enumerate(pictures):
        row, column = divmod(place, columns)
        left, top = (width + GAP - picture.width) // 2, (height + GAP - picture.height) // 2
        sheet.paste(picture, (column * width + left, row * height + top))
    return sheet


class _Canvas:
    """A picture being annotated. An object has its class's colour, or else its row's."""

    def __init__(self, picture: Image.Image, labels: list[Any], classes: Sequence[str] | None) -> None:
        self.size, self._labels = np.array(picture.size), labels
        self._classes = () if classes is None else classes
        self.scale = math.ceil(SMALL / max(picture.size))
        self.picture = _enlarged(picture, self.scale)
        self._pen = ImageDraw.Draw(self.picture)
        self._stroke = math.ceil(math.sqrt(max(self.picture.size)) / 14)
        self._font = font_of_size(max(10, round(max(self.picture.size) / 44)))
        self._anchors: dict[int, tuple[float, float]] = {}  # where each object's name goes
        self._title = ""
        self.others: list[Image.Image] = []
        self._captions = np.zeros(self.picture.size[::-1], bool)  # the pixels that have text on them

    def classes(self, mask: np.ndarray, skip: Sequence[float]) -> None:
        for value in np.unique(mask).tolist():
            if value not in skip:
                self._tint(mask == value, _color(int(value)), CLASS_TINT)

    def region(self, row: int, inside: np.ndarray) -> None:
        if self._is_object(row) and inside.any():
            self._tint(inside, self._color_of(row), OBJECT_TINT)
            self._anchors[row] = tuple(np.argwhere(inside)[0, ::-1] * self.picture.size / inside.shape[::-1])

    def rectangle(self, row: int, low: np.ndarray, high: np.ndarray) -> None:
        low, high = low * self.scale, high * self.scale
        if self._is_object(row) and (high > low).all():
            # Pillow counts the last pixel in, and draws the stroke inwards.
            outline = [*np.rint(low), *np.maximum(np.rint(high) - 1, np.rint(low))]
            self._pen.rectangle(outline, outline=self._color_of(row), width=self._stroke)
            self._anchors[row] = tuple(low)

    def outline(self, row: int, points: np.ndarray, thin: bool = False) -> None:
        points = points[np.isfinite(points).all(axis=1)] * self.scale
        if self._is_object(row) and len(points) and np.ptp(points, axis=0).any():
            closed = np.concatenate([points, points[:2]]).ravel().tolist()
            self._pen.line(closed, self._color_of(row), max(1, self._stroke - thin), joint="curve")
            self._anchors[row] = tuple(points[points[:, 1].argmin()])

    def dot(self, row: int | None, point: np.ndarray, white: bool = False) -> None:
        if row is None or self._is_object(row):
            (x, y), radius = np.floor(point * self.scale), self._stroke + 1
            fill = WHITE if white else self._color_of(row or 0)
            self._pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill, INK)

    def beside(self, picture: np.ndarray) -> None:
        self.others.append(Image.fromarray(picture))

    def title(self, weights: Mapping[Any, float | None]) -> None:
        self._title = " + ".join(
            self._name(label) if weight is None else f"{weight:.0%} {self._name(label)}"
            for label, weight in weights.items()
        )

    def write_captions(self) -> None:
        """The sample's class, then the objects' names. One that would cover another is left out."""
        if self._title:
            self._caption(self._title, 0, self.picture.height, WHITE, INK)
        for row, (x, y) in self._anchors.items():
            if row < len(self._labels):
                self._caption(self._name(self._labels[row]), x, y, INK, self._color_of(row))

    def _caption(self, text: str, x: float, bottom: float, color: Color, ground: Color) -> None:
        text = printable(text, self._font)
        width, height = self._font.getbbox(text)[2] + 5, self._font.getbbox("Ag")[3] + 2
        left, top = round(max(0, min(x, self.picture.width - width))), round(max(0, bottom - height))
        if (taken := self._captions[top : top + height, left : left + width]).any():
            return
        taken[...] = True
        self._pen.rectangle((left, top, left + width - 1, top + height - 1), ground)
        self._pen.text((left + 2, top), text, color, self._font)

    def _tint(self, inside: np.ndarray, color: Color, tint: float) -> None:
        """Colour a region, and draw its edge. A mask of another size is stretched over the picture."""
        inside = np.asarray(Image.fromarray(inside).resize(self.picture.size, Image.Resampling.NEAREST))
        padded = np.pad(inside, 1, mode="edge")
        core = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
        opacity = (inside * np.where(core, round(255 * tint), 255)).astype(np.uint8)
        self.picture.paste(color, mask=Image.fromarray(opacity))

    def _label_of(self, row: int) -> int | None:
        known = row < len(self._labels) and isinstance(self._labels[row], int | float)
        return int(self._labels[row]) if known else None

    def _is_object(self, row: int) -> bool:
        return self._label_of(row) != -1  # the label of a batch's padding

    def _color_of(self, row: int) -> Color:
        label = self._label_of(row)
        return _color(row if label is None else label)

    def _name(self, label: Any) -> str:
        if not isinstance(label, int | float):
            return label.decode(errors="replace") if isinstance(label, bytes) else str(label)
        known = label % 1 == 0 and 0 <= label < len(self._classes)
        return self._classes[int(label)] if known else f"{label:g}"


def _items(sample: Any, fields: Mapping[Any, F.Field] | Sequence[F.Field] | None) -> Items:
    """The values that have a field, decoded and on the host."""
    declared = {**carried_fields([sample], {}), **declarations(fields)}
    form = form_with(sample, declared)
    if not isinstance(sample, Mapping):
        declared = declared or {0: F.Image()}
    items: Items = {}
    for key, value in items_in(sample, form).items():
        field = declared_for(key, declared, form) or default_field(name_of(key, form), value)
        if isinstance(field, Measured) and not is_encoded(value) and is_scalar(value):
            continue  # a note, such as VOC's number of channels
        if isinstance(field, F.Image | F.Mask | Measured) and is_encoded(value):
            items[key] = field, open_encoded(value, field).decode()
        elif isinstance(field, F.Image | F.Mask | Measured) and isinstance(value, Image.Image):
            items[key] = field, from_pil(value, field)
        elif isinstance(field, F.Count | F.Image | F.PerObject) or (field and _is_drawn(field)):
            items[key] = (
                field,
                _on_host(field.from_user(_on_host(value) if hasattr(value, "shape") else value)),
            )
    return items


def _is_drawn(field: F.Field) -> bool:
    return type(field).draw is not F.Field.draw


def _labels(items: Items) -> list[Any]:
    """The objects' classes: `labels`, or in a tuple the first per-object value."""
    for key, (field, value) in items.items():
        if (
            isinstance(field, F.PerObject)
            and (name_of(key) == "labels" or isinstance(key, int))
            and value.ndim == 1
        ):
            return value.tolist()
    return []


def _on_host(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):  # torch
        return value.detach().cpu().numpy()
    return np.asarray(value.get() if hasattr(value, "__cuda_array_interface__") else value)


def _displayable(image: np.ndarray, field: F.Image) -> np.ndarray:
    """Any image as H×W×3 bytes. Of more than three channels the first three show, and of two the first."""
    if image.ndim not in (2, 3) or not image.size:
        raise DataError(f"an array of shape {image.shape} is not an image.")
    if image.ndim == 2:
        image = image[..., None]
    elif image.shape[2] > 4 and image.shape[0] < min(image.shape[1:]):
        image = image.transpose(1, 2, 0)
    image = image[..., [0, 0, 0] if image.shape[2] < 3 else [2, 1, 0] if field.color == "bgr" else [0, 1, 2]]
    if image.dtype == np.uint8:
        return np.ascontiguousarray(image)
    if field.range:
        shares = (np.nan_to_num(image.astype(np.float32)) - field.range[0]) / (
            field.range[1] - field.range[0]
        )
    else:
        shares = image / 65535 if image.dtype == np.uint16 else _unit_range(image.astype(np.float32))
    return np.rint(np.clip(shares, 0, 1) * 255).astype(np.uint8)


def _unit_range(image: np.ndarray) -> np.ndarray:
    """Floats from 0 to 1 as they are, and others by the first reading that fits."""
    image = np.nan_to_num(image, posinf=0, neginf=0)
    low, high = float(image.min()), float(image.max())
    if low >= -0.01 and high <= 1.01:
        return image
    if low >= 0 and 4 < high <= 255:
        return image / 255
    restored = image * IMAGENET_STD + IMAGENET_MEAN
    if np.mean(np.abs(restored - 0.5) <= 0.51) > 0.97:  # erasing with noise leaves a few values outside
        return restored
    return (image - low) / (high - low or 1)


def _enlarged(picture: Image.Image, scale: int) -> Image.Image:
    return picture.resize((picture.width * scale, picture.height * scale), Image.Resampling.NEAREST)


def _side_by_side(pictures: list[Image.Image]) -> Image.Image:
    """From left to right; pictures that are low enough share a column."""
    height = max(picture.height for picture in pictures)
    places, left, right, top = [], 0, 0, 0
    for picture in pictures:
        if top + picture.height > height:
            left, top = right + GAP, 0
        places.append((left, top))
        right, top = max(right, left + picture.width), top + picture.height + GAP
    row = Image.new("RGB", (right, height), PAPER)
    for picture, place in zip(pictures, places, strict=True):
        row.paste(picture, place)
    return row


def _color(number: int) -> Color:
    """Bright enough for dark text. The golden angle keeps neighbouring numbers' hues apart."""
    red, green, blue = colorsys.hsv_to_rgb((0.14 + 0.618034 * number) % 1, 0.62, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


@cache
def font_of_size(size: int) -> Any:
    """Pillow's own scalable font has no accents. Its bitmap font, the last resort, has those of Latin-1."""
    for name in FONTS:
        with suppress(OSError, ImportError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default_imagefont()


def printable(text: str, font: Any) -> str:
    if isinstance(font, ImageFont.FreeTypeFont):
        return text
    return "".join(letter if ord(letter) < 256 else _plain(letter) for letter in text)


def _plain(letter: str) -> str:
    return unicodedata.normalize("NFKD", letter).encode("ascii", "ignore").decode() or "?"
