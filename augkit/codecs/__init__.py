"""Image files to arrays. A header is read first, so that a plan can decide which pixels to decode."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from augkit.codecs.bands import TIFF_SIGNATURES, open_bands
from augkit.codecs.conversion import keeps_levels
from augkit.codecs.encoded import Encoded
from augkit.codecs.flow import FlowFile
from augkit.codecs.jpeg.header import JPEG_SIGNATURE, Jpeg
from augkit.codecs.pillow import PillowFile, from_pil
from augkit.errors import DataError
from augkit.fields import Field
from augkit.fields.forms import is_file_record
from augkit.fields.inference import is_encoded, is_file_bytes
from augkit.fields.scene import Flow
from augkit.storage.files import RemoteFile, read_file

__all__ = ["Encoded", "RemoteFile", "as_file", "from_pil", "is_encoded", "open_encoded"]


def as_file(value: Any, field: Field) -> Any:
    """Bytes or a path, for the other ways of giving an image file. Any other value stays as it is."""
    if is_file_bytes(value):
        return np.asarray(value).tobytes()
    if is_file_record(value):
        if value["bytes"] is None and not value["path"]:
            raise DataError("its bytes and its path are both None, so it has no image.")
        return _path(value["path"]) if value["bytes"] is None else value["bytes"]
    # No path has a zero byte in it, and every image's header has.
    if getattr(field, "path", False) and (
        isinstance(value, str) or (isinstance(value, bytes) and 0 not in value)
    ):
        return _path(value)
    return value


def _path(name: str | bytes) -> Path | RemoteFile:
    text = os.fsdecode(name)
    return RemoteFile(text) if "://" in text else Path(text)


def open_encoded(value: object, field: Field) -> Encoded:
    """Read an image file's bytes and its header, for decoding as a value of the field."""
    name = None
    if isinstance(value, bytes):
        data = value
    elif isinstance(value, Encoded):
        if value.field == field:
            return value
        data, name = value.data, value.name
    elif isinstance(value, bytearray | memoryview):
        data = bytes(value)  # the owner could change it between the header and the pixels
    elif isinstance(value, RemoteFile | os.PathLike):
        name = value.url if isinstance(value, RemoteFile) else os.fsdecode(value)
        data = read_file(name)
    else:
        raise DataError(f"a {type(value).__name__} is not an image file. Give bytes or a pathlib.Path.")
    if isinstance(field, Flow):
        return FlowFile(data, field, name)
    if data.startswith(JPEG_SIGNATURE) and not keeps_levels(field):
        return Jpeg(data, field, name)
    if data.startswith(TIFF_SIGNATURES) and (bands := open_bands(data, field, name)):
        return bands
    return PillowFile(data, field, name)
