"""JPEG artefacts, from a real encoder."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from augkit.codecs.jpeg import libjpeg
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

MAX_SIDE = 65500  # libjpeg's


def _with_pillow(data: bytes, levels: np.ndarray) -> np.ndarray:
    from PIL.JpegImagePlugin import JpegImageFile  # slow to import

    # Not `Image.open`, whose limit on pixels is meant for files from outside.
    return np.array(JpegImageFile(io.BytesIO(data)))


def _with_libjpeg(data: bytes, levels: np.ndarray) -> np.ndarray:
    """The same pixels, sooner."""
    decoder, layout = libjpeg.decoder(), "rgb" if levels.ndim == 3 else "gray"
    decoded = decoder.decode(data, layout, (0, 0, levels.shape[1], len(levels))) if decoder else None
    return _with_pillow(data, levels) if decoded is None else decoded.reshape(levels.shape)


def _encoded(levels: np.ndarray, quality: float) -> bytes:
    """Of H×W gray or H×W×3 RGB."""
    from PIL import Image  # slow to import

    file = io.BytesIO()
    Image.fromarray(levels).save(file, "JPEG", quality=round(quality))
    return file.getvalue()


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
    decode: Callable[..., np.ndarray] = _with_pillow,
) -> np.ndarray:
    if max(image.shape[:2]) > MAX_SIDE:
        raise DataError(f"a JPEG has at most {MAX_SIDE} pixels a side; resize or crop the image first")
    if ends := node.type.range:
        shares = np.clip((image.astype(np.float32) - ends[0]) / (ends[1] - ends[0]), 0, 1)
        levels = _compressed(shares, quality, colors, bgr, decode) * (ends[1] - ends[0]) + ends[0]
        return saturated(levels, node.type)
    is_free = image.dtype.kind == "f" and may_overshoot(node.args[0])
    return _compressed(image, quality, colors, bgr, decode, -FLOAT_LIMIT if is_free else FLOAT_FLOOR)


def _compressed(
    image: np.ndarray,
    quality: float,
    colors: int,
    bgr: bool,
    decode: Callable[..., np.ndarray],
    floor: float = FLOAT_FLOOR,
) -> np.ndarray:
    if image.dtype == np.uint8 and image.shape[2:] == (3,) and not bgr:
        return decode(_encoded(image, quality), image)
    result = np.array(image)
    channels = np.atleast_3d(result)
    picture = channels[..., 0] if colors == 1 else channels[..., 2::-1] if bgr else channels[..., :3]
    scale = np.float32(255 / PEAKS.get(image.dtype.name, 1.0))
    if image.dtype.kind == "f" and (picture.max() > FLOAT_LIMIT or picture.min() < floor):
        raise DataError(FLOATS_OUT_OF_RANGE)
    levels = picture if scale == 1 else (picture * scale + 0.5).clip(0, 255).astype(np.uint8)
    decoded = decode(_encoded(levels, quality), levels)
    picture[...] = decoded if scale == 1 else decoded * (PEAKS.get(image.dtype.name, 1.0) / 255)
    return result


@jpeg_p.lowers
def _(program: Lowerer, node: Node) -> int:
    return program.python(node, lambda call: call.compute(partial(_round_trip, decode=_with_libjpeg)))


def jpeg(x: Sample, *, quality: Number, only: Only = None) -> Sample:
    """Encode as a JPEG of `quality` 1 to 100 with 4:2:0 chroma, and decode again.

    Needs RGB or gray. The result has 256 levels, whatever the dtype. It always runs on the CPU.
    """
    require((quality >= 1) & (quality <= 100), "quality must be from 1 to 100, not {}", quality)

    def compress(image: Any) -> Any:
        kind = type_of(image)
        return apply(jpeg_p, image, quality, colors=kind.colors, bgr=kind.is_bgr)

    return map_images(x, compress, only)
