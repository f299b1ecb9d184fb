"""What a JPEG or a PNG file says about itself, read by TensorFlow's ops. Its decoders ignore EXIF."""

from collections.abc import Callable

from augkit.codecs.orientation import EXIF_PREFIX, ORIENTATION_TAG
from augkit.lowered.symbols import Handle
from augkit.lowered.tensorflow_ops import tf

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_HEADER_END = 33  # the signature and the chunk IHDR
_START_OF_SCAN = 0xDA
_APP1 = 0xE1
_ENTRY_SIZE = 12


def starts_with(data: Handle, prefix: bytes, at: Handle | int = 0) -> Handle:
    return tf.equal(tf.strings.substr(data, tf.minimum(at, tf.strings.length(data)), len(prefix)), prefix)


def number_at(raw: Handle, at: Handle | int, size: int, is_little_endian: Handle | bool = False) -> Handle:
    """An unsigned integer at each place. What lies past the end reads as the last byte."""
    places = tf.clip_by_value(
        tf.cast(at, tf.int64)[..., None] + list(range(size)), 0, tf.size(raw, tf.int64) - 1
    )
    rising = [256**power for power in range(size)]
    weights = tf.where(is_little_endian, *(tf.constant(order, tf.int64) for order in (rising, rising[::-1])))
    digits = tf.cast(tf.gather(raw, places), tf.int64)
    return tf.reduce_sum(digits * weights, -1)


def png_chunk(data: Handle, raw: Handle, kind: bytes) -> Handle:
    """Where the first chunk of that kind starts, or else the file's length."""
    end = tf.size(raw)

    def goes_on(at: Handle) -> Handle:
        return (at < end) & ~starts_with(data, kind, at + 4)

    def skip(at: Handle) -> list[Handle]:
        return [
            tf.cast(
                tf.minimum(tf.cast(at + 12, tf.int64) + number_at(raw, at, 4), tf.cast(end, tf.int64)),
                tf.int32,
            )
        ]

    return tf.while_loop(goes_on, skip, [len(PNG_SIGNATURE)])[0]


def png_orientation(data: Handle) -> Handle:
    def read(raw: Handle) -> Handle:
        at = png_chunk(data, raw, b"eXIf") + 8
        return _orientation(
            raw[at + len(EXIF_PREFIX) * tf.cast(starts_with(data, EXIF_PREFIX, at), tf.int32) :]
        )

    return _if_it_holds(data, b"eXIf", read)


def jpeg_orientation(data: Handle) -> Handle:
    def read(raw: Handle) -> Handle:
        end = tf.size(raw)

        def byte(at: Handle) -> Handle:
            return tf.cast(raw[tf.minimum(at, end - 1)], tf.int32)

        def is_exif(at: Handle) -> Handle:
            return starts_with(data, bytes([0xFF, _APP1]), at) & starts_with(data, EXIF_PREFIX, at + 4)

        def goes_on(at: Handle) -> Handle:
            return (at < end) & ~is_exif(at) & ~starts_with(data, bytes([0xFF, _START_OF_SCAN]), at)

        def skip(at: Handle) -> list[Handle]:
            """Decoders pass over padding and stray bytes."""
            is_segment = tf.equal(byte(at), 0xFF) & (byte(at + 1) >= 0xC0) & (byte(at + 1) < 0xFF)
            return [at + tf.where(is_segment, 2 + 256 * byte(at + 2) + byte(at + 3), 1)]

        (at,) = tf.while_loop(goes_on, skip, [2])
        length = tf.where(is_exif(at), 256 * byte(at + 2) + byte(at + 3), 0)
        return _orientation(raw[at + 4 + len(EXIF_PREFIX) : at + 2 + length])

    return _if_it_holds(data, EXIF_PREFIX, read)


def _if_it_holds(data: Handle, text: bytes, read: Callable[[Handle], Handle]) -> Handle:
    """A search costs less than a walk through the file's parts, and most files have no EXIF."""
    pieces = tf.raw_ops.StringSplitV2(input=data[None], sep=text, maxsplit=1).values
    return tf.cond(
        tf.size(pieces) > 1, lambda: read(tf.io.decode_raw(data, tf.uint8)), lambda: tf.constant(1)
    )


def _orientation(exif: Handle) -> Handle:
    """From 1 to 8. One that is absent or unreadable is 1."""
    exif = tf.pad(exif, [[0, _ENTRY_SIZE]])
    is_little_endian = tf.equal(exif[0], ord("I"))

    def number(at: Handle | int, size: int) -> Handle:
        return number_at(exif, at, size, is_little_endian)

    entries = number(4, 4) + 2 + _ENTRY_SIZE * tf.range(number(number(4, 4), 2))
    found = tf.boolean_mask(entries, tf.equal(number(entries, 2), ORIENTATION_TAG))
    entry = tf.concat([found, [tf.size(exif, tf.int64)]], 0)[0]
    kind = number(entry + 2, 2)  # a short, unless it is a byte or one of the longs
    value = tf.where(tf.equal(kind, 4) | tf.equal(kind, 9), number(entry + 8, 4), number(entry + 8, 2))
    value = tf.where(tf.equal(kind, 1), number(entry + 8, 1), value)
    is_tiff = tf.equal(number(2, 2), 42)
    return tf.cast(tf.where(is_tiff & (value >= 1) & (value <= 8), value, 1), tf.int32)
