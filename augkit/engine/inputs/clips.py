"""Users' clips. Only the frames that a plan asks for are read, converted and checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from augkit import codecs, fields
from augkit.codecs.video import Video, open_video
from augkit.errors import DataError
from augkit.fields import Field, Frames
from augkit.fields.inference import is_decodable, is_pil, is_tv_tensor
from augkit.graph.builtins.clips import clip_type, frame_type, is_clip
from augkit.graph.types import Type

# What `samples.py` does for a column of stills.
TypeColumn = Callable[[list[Any], Field, Type | None], tuple[Type, list[Any]]]


@dataclass(frozen=True, slots=True)
class Clip:
    """`take` gives those frames as the engine takes them. A file knows its `times`, in seconds."""

    count: int
    first: Any
    take: Callable[[list[int]], list[Any]]
    times: np.ndarray | None = None


def typed_clips(
    values: list[Any], field: Frames, earlier: Type | None, typed: TypeColumn
) -> tuple[Type, list[Clip]]:
    inner, clips = field.field, []
    before = frame_type(earlier) if earlier and is_clip(earlier) else None
    for position, value in enumerate(values):
        try:
            clips.append(opened_clip(value, inner))
        except DataError as error:
            error.position = position
            raise
    if not is_decodable(inner):
        return _annotations(clips, inner, before, typed)
    kind, firsts = typed([clip[0] for clip in clips], inner, before)
    return clip_type(kind), [
        _pictures(clip, first, kind, inner, typed) for clip, first in zip(clips, firsts, strict=True)
    ]


def opened_clip(value: Any, field: Field) -> Any:
    """Something that has a length and gives its frames by number."""
    if is_decodable(field):
        value = codecs.as_file(value, field)
        if codecs.is_encoded(value):
            return open_video(value, field)
        if is_tv_tensor(value, "Video") and value.ndim == 4:
            value = value.numpy(force=True).transpose(0, 2, 3, 1)
        if isinstance(value, str):
            raise DataError(
                "it is a string. To have a video read, give pathlib.Path(name), or declare "
                "ak.Frames(ak.Image(path=True))."
            )
        _check_axes(tuple(getattr(value, "shape", ())), field)
    is_sized = isinstance(value, Sequence) or len(getattr(value, "shape", ()))
    if not is_sized or isinstance(value, str | bytes) or is_pil(value):
        raise DataError(
            f"it is a {type(value).__name__}, but Frames are a list with an item for each frame, or an array "
            "with a row for each."
        )
    if not len(value):
        raise DataError("it has no frames.")
    return value


def _check_axes(shape: tuple[int, ...], field: Field) -> None:
    """A single picture would pass for a clip of narrow grey ones, and torch's layouts for many channels."""
    if not isinstance(field, fields.Image) or field.shape is not None:
        return
    if len(shape) == 3 and shape[2] <= 4:
        raise DataError(
            f"its shape {shape} is that of one picture, but a clip is frames × height × width × channels. "
            "For a clip of one frame, give image[None]."
        )
    if len(shape) == 4 and min(shape[:2]) <= 4 < shape[3] and field.color != "bands":
        raise DataError(
            f"its shape {shape} looks channels first, but a clip is frames × height × width × channels. "
            f"Transpose it, or if it has {shape[3]} channels, declare ak.Frames(ak.Image('bands'))."
        )


def _pictures(clip: Any, first: Any, kind: Type, field: Field, typed: TypeColumn) -> Clip:
    if isinstance(clip, Video):
        return Clip(len(clip), first, clip.frames, clip.times)
    if (
        type(clip) is np.ndarray
        and clip.dtype == kind.dtype
        and clip[0].flags.c_contiguous
        and clip.flags.aligned
    ):
        return Clip(len(clip), first, partial(_picked, clip))

    def take(numbers: list[int]) -> list[Any]:
        found = {0: first}
        for number in sorted(set(numbers) - {0}):
            try:
                own, (found[number],) = typed([clip[number]], field, kind)
                if own != kind or found[number].shape != first.shape:
                    like = f"{own.dtype} {found[number].shape}, but the first is {kind.dtype} {first.shape}"
                    raise DataError(f"it is {like}. The frames of a clip must be alike.")
            except DataError as error:
                raise in_frame(error, number) from None
        return _picked(found, numbers)

    return Clip(len(clip), first, take)


def _annotations(
    clips: list[Any], field: Field, earlier: Type | None, typed: TypeColumn
) -> tuple[Type, list[Clip]]:
    """All frames together tell the type, as any one of them may have no objects."""
    starts = [0, *accumulate(map(len, clips))]
    try:
        kind, frames = typed([frame for clip in clips for frame in clip], field, earlier)
    except DataError as error:
        row = error.position or 0
        error.position = position = int(np.searchsorted(starts, row, "right")) - 1
        raise in_frame(error, row - starts[position]) from None
    parts = (frames[start:end] for start, end in pairwise(starts))
    return clip_type(kind), [Clip(len(part), part[0], partial(_picked, part)) for part in parts]


def _picked(frames: Any, numbers: list[int]) -> list[Any]:
    return [frames[number] for number in numbers]


def in_frame(error: DataError, number: int) -> DataError:
    """The same error, which now names the frame."""
    error.reason = f"in frame {number}, {error.reason}"
    return error
