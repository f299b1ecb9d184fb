"""Image files, decoded by TensorFlow's ops to the pixels that the pipeline would see."""

import zlib
from functools import partial

import numpy as np

from augkit import fields, limits
from augkit.codecs.jpeg.header import JPEG_SIGNATURE
from augkit.codecs.orientation import ORIENTATIONS, UPRIGHT
from augkit.errors import ConfigError
from augkit.fields.forms import Key
from augkit.graph.types import Type
from augkit.lowered import tensorflow_headers as headers
from augkit.lowered.symbols import Handle, Symbol, Tape
from augkit.lowered.tensorflow_headers import PNG_HEADER_END, PNG_SIGNATURE, starts_with
from augkit.lowered.tensorflow_ops import tf

DCT = "INTEGER_ACCURATE"  # Pillow's. TensorFlow's default is several grey levels off
MARGIN = 8  # columns decoded beside a window, since colours at the decoder's rim are interpolated otherwise
LUMA = (19595, 38470, 7471)  # Pillow's gray, in 16-bit fixed point
_DEPTH, _COLOR_TYPE = 24, 25  # places in a PNG file
_GRAY, _RGB, _PALETTE = 0, 2, 3
# A checksum is linear, so this is what calling a palette gray does to that of any header.
_PALETTE_TO_GRAY = zlib.crc32(bytes(17)) ^ zlib.crc32(bytes([0] * 13 + [_PALETTE] + [0] * 3))


def decoded(tape: Tape, key: Key, kind: Type, data: Handle) -> Symbol:
    """Its size comes from the header, so a picture of which only a window is read is never decoded whole."""
    assert isinstance(kind.field, fields.Grid)
    file = _File(key, kind, tf.io.read_file(data) if kind.field.path else data)
    picture = tape.symbol(file.whole(), kind.dtype, kind.shape)
    picture.sizes = {axis: tape.symbol(size, np.int64, ()) for axis, size in enumerate(file.size)}
    if kind.is_image:
        picture.read_window = lambda *place: tape.emit(
            "python", place, kind.dtype, (None, None, kind.channels), function=file.window
        )
    return picture


class _File:
    def __init__(self, key: Key, kind: Type, data: Handle) -> None:
        self._kind, self._where = kind, f"field {key!r}"
        self._color = kind.field.color if isinstance(kind.field, fields.Image) else None
        is_decodable = self._color in ("rgb", "bgr", "gray") if self._color else kind.channels in (1, 3)
        if not is_decodable or (kind.is_image and kind.dtype != "uint8"):
            raise ConfigError(
                f"{self._where}: TensorFlow's ops cannot decode {kind.field} to {kind}. Give the example "
                "as an array, or decode to uint8 RGB, BGR or gray."
            )
        self._is_jpeg = starts_with(data, JPEG_SIGNATURE)
        is_png = starts_with(data, PNG_SIGNATURE)
        formats = "JPEG and PNG files" if kind.is_image else "PNG files as masks and rasters"
        self._data = data = self._checked(
            data, (is_png | self._is_jpeg) if kind.is_image else is_png, f"an export decodes only {formats}"
        )
        self._header = tf.io.decode_raw(tf.strings.substr(data, 0, PNG_HEADER_END), tf.uint8)
        size, self._orientation = tf.cond(
            self._is_jpeg,
            lambda: (tf.io.extract_jpeg_shape(data, tf.int64)[:2], headers.jpeg_orientation(data)),
            lambda: (headers.number_at(self._header, [20, 16], 4), headers.png_orientation(data)),
        )
        fits = tf.reduce_prod(size) <= limits.max_pixels()
        self._data = self._checked(data, fits, f"the file has more than {limits.max_pixels():,} pixels")
        self.size = tf.unstack(tf.where(self._orientation > 4, tf.reverse(size, [0]), size), 2)
        for size, declared in zip(self.size, kind.shape, strict=False):
            if declared is not None:
                self._data = self._checked(self._data, tf.equal(size, declared), f"it is declared as {kind}")

    def whole(self) -> Handle:
        stored = self._image() if self._kind.is_image else self._values()
        pixels = tf.cond(tf.equal(self._orientation, 1), lambda: stored, partial(self._upright, stored))
        pixels = pixels if len(self._kind.shape) == 3 else pixels[..., 0]
        pixels.set_shape(self._kind.shape)
        return pixels

    def window(self, top: Handle, left: Handle, height: Handle, width: Handle) -> Handle:
        def in_part() -> Handle:
            first, end = tf.maximum(left - MARGIN, 0), tf.minimum(left + width + MARGIN, self.size[1])
            place = tf.cast(tf.stack([top, first, height, end - first]), tf.int32)
            pixels = tf.io.decode_and_crop_jpeg(self._data, place, channels=3, dct_method=DCT)
            return self._recolored(tf.slice(pixels, [0, left - first, 0], [-1, width, -1]))

        is_simple = self._is_jpeg & tf.equal(self._orientation, 1)
        return tf.cond(is_simple, in_part, lambda: self.whole()[top : top + height, left : left + width])

    def _checked(self, data: Handle, condition: Handle, reason: str) -> Handle:
        with tf.control_dependencies(
            [tf.raw_ops.Assert(condition=condition, data=[f"{self._where}: {reason}."])]
        ):
            return tf.identity(data)

    def _image(self) -> Handle:
        return self._recolored(
            tf.cond(
                self._is_jpeg,
                lambda: tf.io.decode_jpeg(self._data, channels=3, dct_method=DCT),
                lambda: tf.io.decode_png(self._data, channels=3),
            )
        )

    def _recolored(self, rgb: Handle) -> Handle:
        if self._color == "gray":
            total = tf.reduce_sum(tf.cast(rgb, tf.int32) * LUMA, -1, keepdims=True)
            return tf.cast((total + 2**15) // 2**16, tf.uint8)
        return tf.reverse(rgb, [2]) if self._color == "bgr" else rgb

    def _values(self) -> Handle:
        """The numbers that a PNG file stores. TensorFlow would look up a palette, and stretch one bit."""
        kind, depth, color_type = self._kind, self._header[_DEPTH], self._header[_COLOR_TYPE]
        is_palette = tf.equal(color_type, _PALETTE)
        has_channels = (
            tf.equal(color_type, _RGB) if kind.channels == 3 else tf.equal(color_type, _GRAY) | is_palette
        )
        data = self._checked(
            self._data, has_channels, f"the file must have {kind.channels} channel(s), as the example's"
        )
        if kind.dtype != "bool" and not np.can_cast("uint16", kind.dtype):
            data = self._checked(
                data, depth <= 8, f"{kind.dtype} cannot hold a 16-bit file. Declare dtype='uint16'"
            )
        data = tf.cond(is_palette, partial(self._as_gray, data), lambda: data)

        def narrow() -> Handle:
            step = tf.where(is_palette | tf.equal(depth, 1), 255 // (2 ** tf.cast(depth, tf.int32) - 1), 1)
            return tf.cast(tf.io.decode_png(data, kind.channels) // tf.cast(step, tf.uint8), kind.dtype)

        return tf.cond(
            depth <= 8, narrow, lambda: tf.cast(tf.io.decode_png(data, kind.channels, tf.uint16), kind.dtype)
        )

    def _as_gray(self, data: Handle) -> Handle:
        """The same file with a header that calls its indices gray levels, and without the palette."""
        change = [0] * _COLOR_TYPE + [_PALETTE, 0, 0, 0, *_PALETTE_TO_GRAY.to_bytes(4)]
        header = tf.cast(tf.bitwise.bitwise_xor(self._header, tf.constant(change, tf.uint8)), tf.int32)
        letters = tf.gather(tf.constant([bytes([value]) for value in range(256)]), header)
        pixels_at = headers.png_chunk(data, tf.io.decode_raw(data, tf.uint8), b"IDAT")
        return tf.strings.reduce_join(letters) + tf.strings.substr(data, pixels_at, -1)

    def _upright(self, pixels: Handle) -> Handle:
        turns = [ORIENTATIONS.get(number, UPRIGHT) for number in range(9)]
        mirrors = tf.gather([[turn.mirror_y, turn.mirror_x] for turn in turns], self._orientation)
        pixels = tf.reverse(pixels, tf.boolean_mask([0, 1], mirrors))
        return tf.transpose(pixels, tf.where(self._orientation > 4, [1, 0, 2], [0, 1, 2]))
