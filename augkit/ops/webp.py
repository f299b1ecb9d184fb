"""WebP artefacts, from a real encoder."""

import io

import numpy as np

from augkit.errors import DataError
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arguments import Number, Only, Sample
from augkit.ops.gathering import need_channels_last
from augkit.ops.images import need_rgb, on_images
from augkit.ops.numbers import require
from augkit.ops.statistics import as_shares

MAX_SIDE = 16383  # the format's
EFFORT = 2  # of 6. More makes the file smaller, which is thrown away


@primitive("webp")
def webp_p(image: Node, quality: Node) -> Type:
    return need_channels_last("webp", need_rgb("webp", image, quality))


def _round_trip(levels: np.ndarray, quality: float) -> np.ndarray:
    """Of H×W×1 gray or H×W×3 RGB."""
    from PIL import Image, WebPImagePlugin  # slow to import

    file, is_gray = io.BytesIO(), levels.shape[2] == 1
    Image.fromarray(levels[..., 0] if is_gray else levels).save(file, "WEBP", quality=quality, method=EFFORT)
    # Not `Image.open`, whose limit on pixels is meant for files from outside.
    decoded = WebPImagePlugin.WebPImageFile(io.BytesIO(file.getvalue()))
    return np.atleast_3d(np.asarray(decoded.convert("L") if is_gray else decoded))


@webp_p.computes
def _(node: Node, image: np.ndarray, quality: float) -> np.ndarray:
    if max(image.shape[:2]) > MAX_SIDE:
        raise DataError(f"a WebP has at most {MAX_SIDE} pixels a side; resize or crop the image first")
    kind, result = node.type, image.copy()
    colors = np.atleast_3d(result)[..., : kind.colors][..., :: -1 if kind.is_bgr else 1]
    if image.dtype == np.uint8:
        colors[...] = _round_trip(colors, quality)
        return result
    black, white = kind.black_and_white
    levels = (as_shares(kind, colors) * 255 + 0.5).clip(0, 255).astype(np.uint8)
    restored = _round_trip(levels, quality) * ((white - black) / 255) + black
    colors[...] = restored if image.dtype.kind == "f" else restored.round()
    return result


def webp(x: Sample, *, quality: Number, only: Only = None) -> Sample:
    """Encode as a lossy WebP of `quality` 1 to 100, and decode again.

    Needs RGB or gray. The result has 256 levels, whatever the dtype. It always runs on the CPU.
    """
    require((quality >= 1) & (quality <= 100), "quality must be from 1 to 100, not {}", quality)
    return on_images(webp_p, x, only, quality)
