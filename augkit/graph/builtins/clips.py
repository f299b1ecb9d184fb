"""What a graph says about time.

Steps are traced on one frame. These primitives mark where the frames come from and which of them are used.
None of them runs: `graph/timelines.py` takes them out, and leaves graphs that have only the others.
"""

from dataclasses import replace

from augkit.errors import TraceError
from augkit.fields.frames import Frames
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import INT, Type


def is_clip(kind: Type) -> bool:
    """Only an input can be one."""
    return isinstance(kind.field, Frames)


def clip_type(frame: Type) -> Type:
    """That of an input whose frames have this type."""
    return Type(frame.dtype, (None, *frame.shape), Frames(frame.field))


def frame_type(clip: Type) -> Type:
    assert isinstance(clip.field, Frames)
    return replace(clip, shape=clip.shape[1:], field=clip.field.field)


@primitive("each_frame")
def each_frame_p(clip: Node) -> Type:
    """Whichever frame of an input is being made."""
    if not is_clip(clip.type) or clip.op != "input":
        raise TraceError(f"only an input that is declared as Frames has frames, not {clip.type}")
    return frame_type(clip.type)


@primitive("take_frames")
def take_frames_p(x: Node, numbers: Node) -> Type:
    """`x`, with those of its frames. With two axes, `numbers` has a row for each of several clips."""
    if numbers.type.dtype != "int64" or len(numbers.type.shape) not in (1, 2):
        raise TraceError(f"frames are taken by a vector or a matrix of int64, not by {numbers.type}")
    return x.type


@primitive("frames_apart")
def frames_apart_p(x: Node, *, apart: bool) -> Type:
    """`x`, whose frames may from here on go each its own way, or may no longer."""
    return x.type


@primitive("frame_count")
def frame_count_p(x: Node) -> Type:
    return INT


@primitive("frame_times")
def frame_times_p(x: Node) -> Type:
    """When each frame is shown, in seconds. They are NaN for frames that came from no video file."""
    return Type("float64", (None,))


@primitive("frame_index")
def frame_index_p() -> Type:
    """The frame's place in the finished clip."""
    return INT


CLIP_PRIMITIVES = (each_frame_p, take_frames_p, frames_apart_p, frame_count_p, frame_times_p, frame_index_p)
