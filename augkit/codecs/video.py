"""Video files, through PyAV. Opening one reads where its frames lie, and decodes only the first.

Frames are numbered in the order in which they are shown, by their own time stamps, so a frame rate that
varies changes nothing. Reading seeks to the key frame before each run of wanted frames, passes over the
frames that no other depends on, and converts only those that were asked for.
"""

import io
import os
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from augkit import fields
from augkit.codecs.encoded import SKIP_IT, Encoded, check_size
from augkit.codecs.video_ends import missing_part
from augkit.errors import ConfigError, DataError
from augkit.fields import Field
from augkit.storage.files import RemoteFile, open_file

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

# For an Image's colour: FFmpeg's name for its pixels, and its channels.
PIXELS = {"rgb": ("rgb24", 3), "bgr": ("bgr24", 3), "gray": ("gray", 1), "rgba": ("rgba", 4)}
INDICES_KEPT = 256
# Containers that hold their own frames. FFmpeg also reads playlists, which would have it open other files.
FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,gif,apng,mxf,nut,yuv4mpegpipe,h264,hevc,m4v,mpegvideo"

Source = str | bytes  # a path or a URL, or the file itself


@dataclass(frozen=True)
class Index:
    """`stamps` are the frames' time stamps in order, or None if frames can only be counted from the start."""

    times: np.ndarray
    stamps: np.ndarray | None
    keys: np.ndarray  # the stamps of the key frames
    size: tuple[int, int]  # as stored
    steps: tuple[
        int, int, bool
    ]  # to turn it upright: along its rows and columns, and then whether to transpose


class Video:
    """A video file whose frames are not decoded yet."""

    def __init__(self, source: Source, field: fields.Image) -> None:
        self.source, self.field = source, field
        self.name = source if isinstance(source, str) else None
        self.index = _local_index(source, *_version(source)) if _is_local(source) else _read_index(source)
        self.times = self.index.times
        self.pixels, channels = PIXELS.get(field.color, PIXELS["rgb"])
        height, width = self.index.size
        check_size(height, width, self.name)
        self.shape = (width, height, channels) if self.index.steps[2] else (height, width, channels)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, number: int) -> "Frame":
        return self.frames([number])[0]

    def frames(self, numbers: Sequence[int]) -> list["Frame"]:
        """They are decoded in one go when the first is needed, and each is let go once it has been used."""
        reading = _Reading(self, numbers)
        return [Frame(self, reading, number) for number in numbers]

    def every_frame(self) -> Iterator[np.ndarray]:
        """All frames in turn, with one in memory at a time."""
        reading, count = _Reading(self, ()), 0
        with _opened(self.source) as (container, stream):
            for frame in _in_turn(container, stream):
                if frame.is_corrupt:
                    break
                count += 1
                yield reading.converted(frame)
        if count < len(self):
            raise _damaged(f"frame {count} cannot be decoded", self.source)


class Frame(Encoded):
    """One frame of a video. Unlike an image file it belongs to one batch, and so to one thread."""

    __slots__ = ("_number", "_reading")

    def __init__(self, video: Video, reading: "_Reading", number: int) -> None:
        self.field, self.name, self.shape, self.dtype = video.field, video.name, video.shape, "uint8"
        self._reading, self._number = reading, number

    def decode(self) -> np.ndarray:
        return self._reading.pixels(self._number)


def open_video(value: object, field: Field) -> Video:
    if not isinstance(field, fields.Image) or field.range or field.dtype not in (None, "uint8"):
        raise DataError(
            f"it is one file, but a video is read only as uint8 images, not as {field!r}. Give an array, "
            "or a list with a file for each frame."
        )
    if isinstance(value, RemoteFile | os.PathLike):
        return Video(value.url if isinstance(value, RemoteFile) else os.fsdecode(value), field)
    if isinstance(value, bytes | bytearray | memoryview):
        return Video(bytes(value), field)
    raise DataError(f"a {type(value).__name__} is not a video file. Give bytes or a pathlib.Path.")


class _Reading:
    def __init__(self, video: Video, numbers: Sequence[int]) -> None:
        from av.video.reformatter import VideoReformatter

        self._video, self._uses = video, Counter(numbers)
        self._decoded: dict[int, VideoFrame] = {}
        self._reformatter = VideoReformatter()

    def pixels(self, number: int) -> np.ndarray:
        video = self._video
        if number not in self._decoded:
            wanted = {number, *(+self._uses)} - self._decoded.keys()
            self._decoded |= _decode(video.source, video.index, sorted(wanted))
        self._uses[number] -= 1
        frame = self._decoded[number] if self._uses[number] > 0 else self._decoded.pop(number)
        return self.converted(frame)

    def converted(self, frame: "VideoFrame") -> np.ndarray:
        video = self._video
        height, width = video.index.size  # some streams change their size on the way
        frame = self._reformatter.reformat(frame, width, height, video.pixels, threads=1)
        down, across, transposes = video.index.steps
        pixels = frame.to_ndarray().reshape(height, width, -1)[::down, ::across]
        return np.ascontiguousarray(pixels.transpose(1, 0, 2) if transposes else pixels)


def _is_local(source: Source) -> bool:
    return isinstance(source, str) and "://" not in source


def _version(path: Source) -> tuple[int, int, int]:
    try:
        found = os.stat(path)
    except OSError:
        return 0, 0, 0  # opening it says why
    return found.st_ino, found.st_size, found.st_mtime_ns


@lru_cache(INDICES_KEPT)
def _local_index(path: Source, *version: int) -> Index:
    return _read_index(path)


def _file(source: Source) -> BinaryIO:
    return open_file(source) if isinstance(source, str) else io.BytesIO(source)


@contextmanager
def _opened(source: Source) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    try:
        import av
    except ModuleNotFoundError as error:
        raise ConfigError("reading a video file needs PyAV, the extra `video`: pip install av") from error

    with ExitStack() as stack:
        file = stack.enter_context(_file(source))
        try:
            options = {"format_whitelist": FORMATS}
            container = stack.enter_context(
                av.open(file, "r", container_options=options, metadata_errors="ignore")
            )
            if (stream := container.streams.best("video")) is None:
                raise _damaged("it has no video stream", source)
            assert isinstance(stream, av.VideoStream)
            if stream.codec_context is None:
                raise _damaged("PyAV has no decoder for it", source)
            stream.codec_context.thread_count = 1  # the loader has the threads
            stream.codec_context.options = {"err_detect": "explode"}  # or else damage is painted over
            yield container, stream
        except (av.FFmpegError, OSError) as error:
            raise _damaged(error.strerror, source) from error


class _Decoder:
    """For a stream's packets from its first on.

    Those that are shown before the first may need frames that a cut has taken. Their failure is no damage.
    """

    def __init__(self) -> None:
        self._start: int | None = None
        self._is_leading = True

    def __call__(self, packet: "Packet[VideoStream]") -> list["VideoFrame"]:
        if self._start is None:
            self._start = packet.pts
            return packet.decode()
        self._is_leading &= packet.pts is not None and packet.pts < self._start
        if not self._is_leading:
            return packet.decode()
        from av import FFmpegError

        try:
            return packet.decode()
        except FFmpegError:
            return []


def _in_turn(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
    return chain.from_iterable(map(_Decoder(), container.demux(stream)))


def _read_index(source: Source) -> Index:
    with _opened(source) as (container, stream):
        stamps, keys, count, first, decoder = [], [], 0, None, _Decoder()
        clocks = []  # when the frames are decoded
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise _damaged("a frame is cut short", source)
            if first is None:
                first = next(iter(decoder(packet)), None)
            if packet.size:
                count += 1
                if packet.is_keyframe:
                    keys.append(packet.pts)
                if not packet.is_discard:  # cut off by an edit list
                    stamps.append(packet.pts)
                    clocks += [] if packet.dts is None else [packet.dts]
        if first is None:
            raise _damaged("it has no frames", source)
        last = max(stamp or 0 for stamp in stamps)
        if lack := missing_part(container, stream, count, last, partial(_file, source)):
            raise _damaged(lack, source)
        size, steps = (first.height, first.width), _steps(first)
        # AVI has no stamps of its own, and those that FFmpeg makes up are wrong where frames are reordered.
        is_guessed = container.format.name == "avi" and stream.codec_context.has_b_frames
        is_joined = container.format.name.startswith("mpeg") and clocks != sorted(clocks)  # of recordings
        if is_guessed or is_joined or None in stamps + keys or len(set(stamps)) < len(stamps) or not keys:
            rate = float(stream.guessed_rate or "nan")
            return Index(np.arange(len(stamps)) / rate, None, np.zeros(0, np.int64), size, steps)
        ordered = np.sort(np.array(stamps, np.int64))
        ordered = ordered[ordered >= (first.pts or 0)]  # those before it depend on frames that were cut off
        times = (ordered - ordered[0]) * float(stream.time_base or "nan")
        return Index(times, ordered, np.sort(np.array(keys, np.int64)), size, steps)


def _steps(frame: "VideoFrame") -> tuple[int, int, bool]:
    """From the display matrix, which takes a stored pixel (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1, 1, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposes = abs(b) > abs(a)
    across, down = (b, c) if transposes else (a, d)
    return -1 if down < 0 else 1, -1 if across < 0 else 1, transposes


def _decode(source: Source, index: Index, numbers: list[int]) -> dict[int, "VideoFrame"]:
    found: dict[int, VideoFrame] = {}
    if index.stamps is not None:
        wanted = dict(zip(index.stamps[numbers].tolist(), numbers, strict=True))
        with suppress(DataError), _opened(source) as (container, stream):
            found = _by_seeking(container, stream, wanted, index.keys)
        # A container may seek past its key frame, or a decoder miss what came before. Damage shows again.
        if len(found) < len(numbers):
            found = _from_the_start(source, max(wanted), lambda _, frame: frame.pts or 0, wanted)
    else:
        found = _from_the_start(
            source, numbers[-1], lambda count, _: count, dict(zip(numbers, numbers, strict=True))
        )
    for number in numbers:
        if number not in found or found[number].is_corrupt:
            raise _damaged(f"frame {number} cannot be decoded", source)
    return found


def _from_the_start(
    source: Source, last: int, place_of: Callable[[int, "VideoFrame"], int], wanted: Mapping[int, int]
) -> dict[int, "VideoFrame"]:
    """`wanted` has the number for each place, which is a stamp or a count."""
    found = {}
    with _opened(source) as (container, stream):
        for count, frame in enumerate(_in_turn(container, stream)):
            if (place := place_of(count, frame)) in wanted:
                found[wanted[place]] = frame
            if place >= last:
                break
    return found


def _by_seeking(
    container: "InputContainer", stream: "VideoStream", wanted: Mapping[int, int], keys: np.ndarray
) -> dict[int, "VideoFrame"]:
    """`wanted` has the number for each stamp, and rises. It stops at the first frame that does not come."""
    found: dict[int, VideoFrame] = {}
    frames, reached = _frames(container, stream, wanted), None
    for stamp, number in wanted.items():
        before = max(int(np.searchsorted(keys, stamp, "right")) - 1, 0)
        if before and (reached is None or keys[before] > reached):
            container.seek(int(keys[before]), stream=stream)
            frames = _frames(container, stream, wanted)
        frame = next((frame for frame in frames if frame.pts is not None and frame.pts >= stamp), None)
        if frame is None or frame.pts != stamp:
            break
        found[number], reached = frame, stamp
    return found


def _frames(
    container: "InputContainer", stream: "VideoStream", wanted: Container[int]
) -> Iterator["VideoFrame"]:
    """From the next key frame on, without the frames that neither the plan nor another frame needs."""
    decoder, start = stream.codec_context, None
    for packet in container.demux(stream):
        if start is None and packet.is_keyframe:
            start = packet.pts
        # Frames that are stored after a key frame and shown before it need the frames before that.
        if start is not None and (packet.pts is None or packet.pts >= start):
            decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
            yield from packet.decode()


def _damaged(cause: object, source: Source) -> DataError:
    name = source if isinstance(source, str) else None
    return DataError(f"the video is damaged, truncated or of no known format ({cause}). {SKIP_IT}", file=name)
