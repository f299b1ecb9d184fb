"""Steps that lay a picture or text over the images."""

from functools import lru_cache, partial
from typing import Annotated, Any, Literal, cast

import numpy as np

import augkit as ak
from augkit.augmentations.draws import draw_window
from augkit.augmentations.finding import named, object_corners
from augkit.augmentations.noise import draw_seed
from augkit.augmentations.object_crops import named_corners
from augkit.augmentations.painting import annotated_under, draw_paint, painted_over
from augkit.ops.color import black
from augkit.ops.images import LUMA
from augkit.parameters import Fill, Only, Range, Share, Span
from augkit.steps import augmentation

__all__ = ["overlay", "text_overlay"]

Part = Annotated[float, Range(gt=0, le=1)]
Edit = Literal["none", "swap", "deletion", "insertion"]

STENCIL_SIDE = 96  # of the disc, and the font size of words
STOP_WORDS = ("the", "is", "in", "at", "of")


@augmentation
def overlay(
    sample: Any,
    *,
    files: tuple[str, ...] = (),
    element: str | int | None = None,
    element_mask: str | int | None = None,
    box: str | int | None = None,
    scale: Span[Part] | None = (0.2, 0.4),
    mask_id: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paste a picture on the images: one of `files`, the sample's own `element`, or a disc of any colour.

    A file is pasted where its alpha is over a half. `element` names an `ak.Value()` of any size, with the
    image's channels and dtype, and `element_mask` one that is 0 where it is clear.

    It lands anywhere, scaled to fit a share of the frame drawn from `scale`. With `scale=None` it keeps its
    size, if that fits. `box` names boxes or an `ak.Value()` of xyxy pixels, and it is stretched over the
    first. What it covers counts as a hole of `coarse_dropout` does, with `mask_id` as the `fill_mask`.
    """

    def paste(picture: Any, stencil: Any, sample: Any) -> Any:
        place = _draw_place(sample, stencil.shape, scale) if box is None else _box_place(sample, box)
        return _stamped(sample, picture, stencil, place, "random_uniform", only, mask_id, hide_keypoints)

    if element is not None:
        picture = named(sample, element, "element")
        given = picture if element_mask is None else named(sample, element_mask, "element_mask")
        plane = given if given.ndim == 2 else given[..., 0]
        return paste(picture, plane != 0 if element_mask is not None else plane == plane, sample)
    if not files:
        y, x = np.mgrid[:STENCIL_SIDE, :STENCIL_SIDE] + (1 - STENCIL_SIDE) / 2
        return paste(None, np.hypot(x, y) < STENCIL_SIDE / 2, sample)
    arms = [partial(paste, rgba, np.asarray(rgba[..., 3]) > 127) for rgba in map(_read, files)]
    return ak.switch(ak.random.integers(len(files)), arms, sample)


@overlay.check
def _one_source(files: tuple, element: Any, element_mask: Any) -> None:
    if (files and element is not None) or (element_mask is not None and element is None):
        raise ak.ConfigError("give files or element, not both, and element_mask only with element.")


class _FilePixels(np.ndarray):
    """RGBA in uint8, which is brought to each image's channels and dtype."""


def _read(path: str) -> np.ndarray:
    from PIL import Image, ImageOps  # here and below, so that `import augkit` does without it

    try:
        with Image.open(path) as picture:
            return np.asarray(ImageOps.exif_transpose(picture).convert("RGBA")).view(_FilePixels)
    except OSError as error:
        raise ak.ConfigError(f"files lists {path!r}, which cannot be read as a picture: {error}") from None


def _draw_place(sample: Any, shape: tuple[Any, Any], scale: Any) -> tuple[Any, Any, Any, Any]:
    """The top, left, rows and columns."""
    height, width = frame = ak.ops.size(sample)
    if scale is None:
        fits = (shape[0] <= height) & (shape[1] <= width)
        size = ak.ops.where(fits, shape[0], height), ak.ops.where(fits, shape[1], width)
    else:
        factor = ak.random.uniform(*scale) * ak.ops.minimum(height / shape[0], width / shape[1])
        size = ak.ops.maximum(round(shape[0] * factor), 1), ak.ops.maximum(round(shape[1] * factor), 1)
    return *draw_window(frame, size), *size


def _box_place(sample: Any, box: str | int) -> tuple[Any, Any, Any, Any]:
    """Without a box, it is empty."""
    (height, width), corners = (
        ak.ops.size(sample),
        ak.ops.concatenate([named_corners(sample, box), np.zeros((1, 4))]),
    )
    left, top, right, bottom = (
        ak.ops.clip(ak.ops.floor(x), 0, side) for x, side in zip(corners[0], (width, height) * 2, strict=True)
    )
    return top, left, bottom - top, right - left


def _stamped(
    sample: Any, picture: Any, stencil: Any, place: tuple, fill: Any, only: Only, *annotations: Any
) -> Any:
    """`picture`, or without one the `fill`, where `stencil` is true. Both are stretched over `place`."""
    (top, left, rows, columns), (height, width) = place, ak.ops.size(sample)

    def paste(image: Any) -> Any:
        if picture is None:
            patch = painted_over(ak.ops.crop(image, top=top, left=left, size=(rows, columns)), paint)
        else:
            field = ak.ops.fields(image)[0].replace(shape=None)
            patch = ak.ops.declare(_like(picture, image), field)
            patch = ak.ops.resize(patch, size=(rows, columns), interpolation="area")
        return ak.ops.paste(image, patch, top=top, left=left, mask=mask)

    if (rows > 0) & (columns > 0):
        paint = draw_paint(fill)
        mask = ak.ops.resize(ak.ops.declare(ak.ops.cast(stencil, "uint8"), ak.Mask()), size=(rows, columns))
        hidden = ak.ops.pad(
            mask, top=top, left=left, bottom=height - top - rows, right=width - left - columns
        )
        sample = annotated_under(ak.ops.map_images(sample, paste, only), hidden, only, *annotations)
    return sample


def _like(picture: Any, image: Any) -> Any:
    """The picture's numbers, in the image's layout."""
    if not isinstance(picture, _FilePixels):
        return picture.reshape(*picture.shape[:2], *image.shape[2:])
    field, colors = cast(ak.Image, ak.ops.fields(image)[0]), np.asarray(picture[..., :3]) / 255
    if (count := ak.ops.color_count(image)) not in (1, 3):
        raise ak.ConfigError(
            f"files are pasted on RGB and gray images, not on {count} channels; use element."
        )
    colors = (
        colors @ np.array(LUMA)[:, None] if count == 1 else colors[..., :: -1 if field.color == "bgr" else 1]
    )
    if image.shape[2:] == (count + 1,):
        colors = np.dstack([colors, np.ones(colors.shape[:2])])
    levels = (black(image) + colors * (ak.ops.white(image) - black(image))).reshape(
        *colors.shape[:2], *image.shape[2:]
    )
    return (levels if image.dtype.kind == "f" else np.rint(levels)).astype(image.dtype)


@augmentation
def text_overlay(
    sample: Any,
    *,
    words: tuple[str, ...] = ("Sample", "Preview", "Copy"),
    scale: Span[Part] = (0.4, 0.8),
    texts: str | int | None = None,
    box: str | int | None = None,
    fraction_range: Span[Share] = (1.0, 1.0),
    font_size_fraction_range: Span[Part] = (0.8, 0.9),
    edits: tuple[Edit, ...] = ("none",),
    stopwords: tuple[str, ...] = STOP_WORDS,
    font_path: str | None = None,
    font_color: Fill = 0,
    only: Only = None,
) -> Any:
    """Write one of `words` anywhere, scaled to fit a share of the frame from `scale`. Annotations stay.

    With `texts`, which names a field with a string for each box, those are written into their boxes instead:
    the sample's, or those that `box` names as in `overlay`. A share from `fraction_range` of them is written,
    in a font as high as a share of the box from `font_size_fraction_range`. Each text first gets one of
    `edits`, which swaps or deletes half as many words as it has, or inserts as many `stopwords`. This runs
    as a custom operator.

    `font_path` is a TrueType file, by default Pillow's font, which has little beyond ASCII.
    """
    if texts is None:

        def write(stencil: np.ndarray, sample: Any) -> Any:
            place = _draw_place(sample, stencil.shape, scale)
            return _stamped(sample, None, stencil, place, font_color, only, None, False)

        arms = [partial(write, _coverage(word, font_path, STENCIL_SIDE)[0] > 0.5) for word in words]
        return ak.switch(ak.random.integers(len(words)), arms, sample)
    corners = object_corners(sample, "text_overlay") if box is None else named_corners(sample, box)
    lines, count = (
        named(sample, texts, "texts"),
        ak.ops.floor(corners.shape[0] * ak.random.uniform(*fraction_range)),
    )
    shares = ak.random.uniform(*font_size_fraction_range, shape=corners.shape[0])
    sizes = ak.ops.floor(shares * (corners[:, 3] - corners[:, 1])) * (ak.random.permutation(corners) < count)
    writer = ak.custom_op(partial(_written, font_path=font_path, edits=edits, stopwords=stopwords))
    seed, paint = draw_seed(), draw_paint(font_color)
    return ak.ops.map_images(
        sample, lambda x: writer(x, painted_over(x, paint), lines, corners, sizes, seed), only
    )


@text_overlay.check
def _has_something_to_write(words: tuple, edits: tuple, stopwords: tuple) -> None:
    if not (words and all(word.strip() for word in words) and edits and stopwords):
        raise ak.ConfigError("words, edits and stopwords cannot be empty, nor can any of the words.")


@lru_cache(64)
def _font(path: str | None, size: int) -> Any:
    from PIL import ImageFont

    try:
        return ImageFont.load_default(size) if path is None else ImageFont.truetype(path, size)
    except OSError as error:
        raise ak.ConfigError(f"font_path is {path!r}, which cannot be read as a font: {error}") from None


def _coverage(text: str, font_path: str | None, size: int) -> tuple[np.ndarray, int, int]:
    """The share of each pixel that the glyphs cover, and its left and top from where the line starts."""
    from PIL import Image, ImageDraw

    font = _font(font_path, size)
    left, top, right, bottom = map(int, ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font))
    canvas = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(canvas).text((-left, -top), text, 255, font)
    return np.asarray(canvas, np.float32) / 255, left, top


def _written(
    image: np.ndarray,
    ink: np.ndarray,
    lines: Any,
    corners: np.ndarray,
    sizes: np.ndarray,
    seed: int,
    *,
    font_path: str | None,
    edits: tuple[str, ...],
    stopwords: tuple[str, ...],
) -> np.ndarray:
    rng, lines = np.random.default_rng(seed), [lines] if isinstance(lines, str) else lines
    if len(lines) != len(corners):
        raise ak.DataError(f"there are {len(lines)} texts for {len(corners)} boxes; give one for each")
    for line, (x, y, _, _), size in zip(lines, corners.astype(int), sizes, strict=True):
        if size < 1 or not (text := _edited(str(line), rng.choice(edits), stopwords, rng)).strip():
            continue
        cover, left, top = _coverage(text, font_path, int(size))
        left, top = left + x, top + y
        window = np.s_[max(top, 0) : max(top + len(cover), 0), max(left, 0) : max(left + cover.shape[1], 0)]
        under = image[window]
        cover = cover[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
        if under.size:
            cover = cover[..., None] if image.ndim == 3 else cover
            mixed = under * (1 - cover) + ink[window] * cover
            under[...] = mixed if image.dtype.kind == "f" else np.rint(mixed)
    return image


def _edited(text: str, edit: str, stopwords: tuple[str, ...], rng: np.random.Generator) -> str:
    words = text.split()
    if edit == "none" or not words:
        return text
    for _ in range(max(len(words) // 2, 1)):
        first, second = rng.choice(len(words), 2, replace=len(words) < 2)
        if edit == "swap":
            words[first], words[second] = words[second], words[first]
        elif edit == "deletion":
            del words[first]
        else:
            words.insert(rng.integers(len(words) + 1), str(rng.choice(stopwords)))
    return " ".join(words)
