"""JPEG artefacts, exactly as libjpeg's encoder and decoder leave them."""

import io
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from augkit.errors import FLOATS_OUT_OF_RANGE, DataError, TraceError
from augkit.graph.builtins.numbers import saturated
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import may_overshoot
from augkit.graph.types import PEAKS, Type
from augkit.ops.arguments import Number, Only, Sample
from augkit.ops.dispatch import apply, type_of
from augkit.ops.images import FLOAT_FLOOR, FLOAT_LIMIT, need_colors
from augkit.ops.numbers import require
from augkit.ops.samples import map_images

if TYPE_CHECKING:
    from PIL.JpegImagePlugin import JpegImageFile

MAX_SIDE = 65500  # libjpeg's

RoundTrip = Callable[[np.ndarray, int], np.ndarray]  # of H×W gray or H×W×3 RGB bytes, at a quality


def _saved(levels: np.ndarray, quality: int) -> "JpegImageFile":
    from PIL import Image, JpegImagePlugin  # slow to import

    file = io.BytesIO()
    Image.fromarray(levels).save(file, "JPEG", quality=quality)
    # Not `Image.open`, whose limit on pixels is meant for files from outside.
    return JpegImagePlugin.JpegImageFile(io.BytesIO(file.getvalue()))


def _with_pillow(levels: np.ndarray, quality: int) -> np.ndarray:
    return np.array(_saved(levels, quality))


@cache
def _quantization(quality: int) -> np.ndarray:
    """The encoder's tables for luma and chroma."""
    tables = _saved(np.zeros((1, 1, 3), np.uint8), quality).quantization
    return np.array([tables[0], tables[1]])


def _without_a_file(levels: np.ndarray, quality: int) -> np.ndarray:
    """The same pixels, sooner."""
    from augkit.backends.cpu.routines.artefacts import LEAST_WIDTH, with_artefacts  # numba is slow to import

    if levels.shape[1] < LEAST_WIDTH:
        return _with_pillow(levels, quality)
    return with_artefacts(levels, *_quantization(quality))


@primitive("jpeg")
def jpeg_p(image: Node, quality: Node, *, colors: int, bgr: bool) -> Type:
    kind = need_colors("jpeg", image, quality)
    if colors != kind.colors or colors not in (1, 3):
        raise TraceError(f"jpeg works only on RGB and gray images, and this one has {kind.channels} channels")
    if kind.channels_first:
        raise TraceError("jpeg needs channels last; move it ahead of channels_first with `before`")
    return kind


@jpeg_p.computes
def _round_trip(
    node: Node,
    image: np.ndarray,
    quality: float,
    *,
    colors: int,
    bgr: bool,
    codec: RoundTrip = _with_pillow,
) -> np.ndarray:
    if max(image.shape[:2]) > MAX_SIDE:
        raise DataError(f"a JPEG has at most {MAX_SIDE} pixels a side; resize or crop the image first")
    if ends := node.type.range:
        shares = np.clip((image.astype(np.float32) - ends[0]) / (ends[1] - ends[0]), 0, 1)
        levels = _compressed(shares, quality, colors, bgr, codec) * (ends[1] - ends[0]) + ends[0]
        return saturated(levels, node.type)
    is_free = image.dtype.kind == "f" and may_overshoot(node.args[0])
    return _compressed(image, quality, colors, bgr, codec, -FLOAT_LIMIT if is_free else FLOAT_FLOOR)


def _compressed(
    image: np.ndarray,
    quality: float,
    colors: int,
    bgr: bool,
    codec: RoundTrip,
    floor: float = FLOAT_FLOOR,
) -> np.ndarray:
    if image.dtype == np.uint8 and image.shape[2:] == (3,) and not bgr:
        return codec(image, round(quality))
    result = np.array(image)
    channels = np.atleast_3d(result)
    picture = channels[..., 0] if colors == 1 else channels[..., 2::-1] if bgr else channels[..., :3]
    scale = np.float32(255 / PEAKS.get(image.dtype.name, 1.0))
    if image.dtype.kind == "f" and (picture.max() > FLOAT_LIMIT or picture.min() < floor):
        raise DataError(FLOATS_OUT_OF_RANGE)
    levels = picture if scale == 1 else (picture * scale + 0.5).clip(0, 255).astype(np.uint8)
    decoded = codec(levels, round(quality))
    picture[...] = decoded if scale == 1 else decoded * (PEAKS.get(image.dtype.name, 1.0) / 255)
    return result


@jpeg_p.lowers
def _(program: Lowerer, node: Node) -> int:
    return program.python(node, lambda call: call.compute(partial(_round_trip, codec=_without_a_file)))


def jpeg(x: Sample, *, quality: Number, only: Only = None) -> Sample:
    """Encode as a JPEG of `quality` 1 to 100 with 4:2:0 chroma, and decode again.

    Needs RGB or gray. The result has 256 levels, whatever the dtype. It always runs on the CPU.
    """
    require((quality >= 1) & (quality <= 100), "quality must be from 1 to 100, not {}", quality)

    def compress(image: Any) -> Any:
        kind = type_of(image)
        return apply(jpeg_p, image, quality, colors=kind.colors, bgr=kind.is_bgr)

    return map_images(x, compress, only)
