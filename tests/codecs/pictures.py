"""Image files for tests, and Pillow's reading of them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def encode(image, format, orientation=None, **options):
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image)
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def pillow_image(data):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(data)))


def pillow_rgb(data):
    return np.asarray(pillow_image(data).convert("RGB"))


def png_chunk(kind, contents):
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))


def png16(pixels):
    """Pillow cannot write 16-bit colour."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def tiff16(pixels, order, planar=False):
    """Uncompressed 16-bit RGB, in the byte order "<" or ">"."""
    height, width, _ = pixels.shape
    body = (pixels.transpose(2, 0, 1) if planar else pixels).astype(order + "u2").tobytes()
    tags = {256: width, 257: height, 258: 16, 259: 1, 262: 2, 273: 8, 277: 3, 284: 1 + planar}
    entries = b"".join(struct.pack(order + "HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    return start + body + struct.pack(order + "H", len(tags)) + entries + bytes(4)
