"""Clips and video files whose frames say which they are."""

from fractions import Fraction

import av
import numpy as np

from tests.pictures import scene

BITS = 10
BAR = 6  # pixels


def numbered(count, height=24, width=32):
    """A clip in which frame `n` is all `n`."""
    return np.broadcast_to(
        np.arange(count, dtype=np.uint8)[:, None, None, None], (count, height, width, 3)
    ).copy()


def numbers_of(clip):
    return clip[..., 0, 0, 0].tolist()


def moving(count, height=40, width=56):
    picture = scene(height + count, width + 2 * count)
    return np.stack([picture[n : n + height, 2 * n : 2 * n + width] for n in range(count)])


def barred(number, height=48, width=64):
    """The number as black and white bars in the upper half, which outlast compression. The rest is red."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[height // 2 :] = 200, 30, 30
    for bit in range(BITS):
        picture[: height // 2, bit * BAR : (bit + 1) * BAR] = 255 * (number >> bit & 1)
    return picture


def bars_of(clip):
    return ((clip[..., 4, BAR // 2 : BITS * BAR : BAR, 1] > 127) @ 2 ** np.arange(BITS)).tolist()


def write(
    path, count, *, codec="libx264", milliseconds=None, rotation=0, mirrored=False, size=(48, 64), **options
):
    """With a key frame every 12, and frames that are stored out of order."""
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, rate=25, options={"g": "12", "bf": "2", **options})
        stream.height, stream.width, stream.pix_fmt = *size, "yuv420p"
        stream.codec_context.thread_count = 1
        if milliseconds is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(barred(number, *size))
            frame.pts = number if milliseconds is None else milliseconds[number]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def decoded(path):
    """Every frame, as PyAV's own manual reads them."""
    with av.open(path) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def shifted(source, path, seconds, **options):
    """The same packets with later stamps. An MP4 hides those before 0 by an edit list."""
    with av.open(source) as given, av.open(path, "w", options=options) as container:
        stream = container.add_stream_from_template(given.streams.video[0])
        for packet in given.demux(video=0):
            if packet.size:
                shift = round(seconds / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                container.mux(packet)
    return path
