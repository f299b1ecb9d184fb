"""JPEG artefacts, from a real encoder."""

import io

import numpy as np

from augkit.codecs.jpeg import libjpeg
from augkit.engine.host.base import host_op
from augkit.engine.running.render import OUT_OF_RANGE
from augkit.errors import DataError
from augkit.graph.rules.color import FLOAT_LIMIT
from augkit.graph.types import PEAKS

MAX_SIDE = 65500  # libjpeg's


@host_op("jpeg")
def _jpeg(image: np.ndarray, quality: float, *, colors: int, bgr: bool) -> np.ndarray:
    if max(image.shape[:2]) > MAX_SIDE:
        raise DataError(f"a JPEG has at most {MAX_SIDE} pixels a side; resize or crop the image first")
    if image.dtype == np.uint8 and image.shape[2:] == (3,) and not bgr:
        return _round_trip(image, quality)
    result = np.array(image)
    channels = np.atleast_3d(result)
    picture = channels[..., 0] if colors == 1 else channels[..., 2::-1] if bgr else channels[..., :3]
    scale = np.float32(255 / PEAKS.get(image.dtype.name, 1.0))
    if image.dtype.kind == "f" and np.abs(picture).max() > FLOAT_LIMIT:
        raise DataError(OUT_OF_RANGE)
    levels = picture if scale == 1 else (picture * scale + 0.5).clip(0, 255).astype(np.uint8)
    decoded = _round_trip(levels, quality)
    picture[...] = decoded if scale == 1 else decoded * (PEAKS.get(image.dtype.name, 1.0) / 255)
    return result


def _round_trip(levels: np.ndarray, quality: float) -> np.ndarray:
    """Of H×W gray or H×W×3 RGB."""
    from PIL import Image  # slow to import
    from PIL.JpegImagePlugin import JpegImageFile

    file = io.BytesIO()
    Image.fromarray(levels).save(file, "JPEG", quality=round(quality))
    data, (height, width) = file.getvalue(), levels.shape[:2]
    decoder, layout = libjpeg.decoder(), "rgb" if levels.ndim == 3 else "gray"
    if decoder and (decoded := decoder.decode(data, layout, (0, 0, width, height))) is not None:
        return decoded.reshape(levels.shape)
    # Not `Image.open`, whose limit on pixels is meant for files from outside.
    return np.array(JpegImageFile(io.BytesIO(data)))
