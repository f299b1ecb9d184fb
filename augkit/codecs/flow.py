"""Optical flow files: Middlebury's and Sintel's `.flo`, and KITTI's 16-bit PNG."""

import struct
from typing import Any

import numpy as np

from augkit.codecs.encoded import Encoded, check_size, damaged
from augkit.codecs.orientation import UPRIGHT
from augkit.codecs.pillow import PillowFile
from augkit.errors import DataError
from augkit.fields import Field, Raster
from augkit.fields.scene import Flow

FLO_SIGNATURE, PNG_SIGNATURE = b"PIEH", b"\x89PNG"
_FLO_HEADER = struct.Struct("<4sii")  # the signature, the width and the height
_KITTI_ZERO, _KITTI_UNIT = 32768, 64


class FlowFile(Encoded):
    """Either format, as H×W×2 pixels with NaN where the motion is unknown."""

    __slots__ = ("_png",)

    def __init__(self, data: bytes, field: Field, name: str | None) -> None:
        self.data, self.field, self.name = data, field, name
        self.dtype, self.orientation = field.dtype or "float32", UPRIGHT
        self._png = PillowFile(data, Raster(), name) if data.startswith(PNG_SIGNATURE) else None
        if self._png and (self._png.dtype, self._png.shape[2:]) != ("uint16", (3,)):
            raise DataError(
                "a flow's PNG has three channels of 16 bits, as KITTI's. This one does not, so it may only "
                "be a picture of the flow. Give the .flo file, or an array.",
                file=name,
            )
        self.shape = (*(self._png.shape[:2] if self._png else _flo_size(data, name)), 2)

    def __reduce__(self) -> tuple[Any, ...]:
        return FlowFile, (self.data, self.field, self.name)

    def decode(self) -> np.ndarray:
        if self._png is None:
            stored = np.frombuffer(self.data, "<f4", offset=_FLO_HEADER.size).reshape(self.shape)
            return np.where(Flow().known(stored)[..., None], stored, np.nan).astype(self.dtype, copy=False)
        stored = self._png.decode()
        if stored[..., 2].max() > 1:
            raise DataError(
                "the third channel of KITTI's flow is 1 where it is valid and else 0, but this PNG has other "
                "values there. If OpenCV wrote it, it may be in reverse order. Give the flow as an array.",
                file=self.name,
            )
        flow = (stored[..., :2].astype(np.float32) - _KITTI_ZERO) / _KITTI_UNIT
        flow[stored[..., 2] == 0] = np.nan
        return flow.astype(self.dtype, copy=False)


def _flo_size(data: bytes, name: str | None) -> tuple[int, int]:
    if not data.startswith(FLO_SIGNATURE) or len(data) < _FLO_HEADER.size:
        raise DataError(
            f"this is not a .flo file or a PNG as KITTI's: it begins with {data[:16]!r}. "
            "Give flow of other formats as a height × width × 2 array.",
            file=name,
        )
    _, width, height = _FLO_HEADER.unpack_from(data)
    check_size(height, width, name)
    if len(data) != _FLO_HEADER.size + 8 * height * width:
        raise damaged(f"its header claims {height}×{width} vectors, and it has {len(data)} bytes", name)
    return height, width
