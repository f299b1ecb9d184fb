"""Ops about time. Every other op sees one frame of a clip, and needs to know nothing of it."""

from collections.abc import Callable

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.fields import Flow
from augkit.fields.forms import Key
from augkit.graph.builtins import clips
from augkit.graph.builtins.control import need_numbers
from augkit.graph.builtins.draws import COUNTER_BITS
from augkit.graph.nodes import Node, reachable
from augkit.graph.primitive import primitive
from augkit.graph.timelines import Timelines
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Number, Sample
from augkit.ops.dispatch import apply, as_value, type_of
from augkit.ops.samples import Items, each_view, rebuilt, typed_items, views_of
from augkit.tracing import TraceContext, Traced, current

COUNTERS_APART = 2**24  # far more than the draws of one step
SAME_TIME = 1e-3  # seconds; Matroska rounds its time stamps to that
MOST_FRAMES = 10**7  # over three days at 30 a second


def take_frames(sample: Sample, *, numbers: Array) -> Sample:
    """Keep those frames of a clip, in that order, in all fields that have frames.

    With two axes, `numbers` makes several clips, along a new first axis. Wherever the step stands,
    frames are chosen before any is read, so the others cost nothing.
    """
    items, numbers = typed_items(sample), as_value(numbers)
    timed = _needed_timelines(items)
    if flows := [key for key in timed if isinstance(type_of(items[key]).field, Flow)]:
        raise TraceError(
            f"the flow in {flows[0]!r} leads from each frame to the video's next one, and would be wrong for "
            "other frames. Remove that field, or cut the video into clips before the pipeline"
        )
    taken = {key: each_view(items[key], lambda x: apply(clips.take_frames_p, x, numbers)) for key in timed}
    return rebuilt(sample, items | taken)


def frame_count(sample: Sample) -> Number:
    """How many frames the clip has at this point."""
    items = typed_items(sample)
    key, timeline = next(iter(_needed_timelines(items).items()))
    return timeline.type.shape[-1] or apply(clips.frame_count_p, views_of(items[key])[0])


def frame_times(sample: Sample) -> Array:
    """When each frame is shown, in seconds from the video's first. They are NaN unless it came as a file."""
    items = typed_items(sample)
    key, timeline = next(iter(_needed_timelines(items).items()))
    if len(timeline.type.shape) > 1:
        raise TraceError("the video has been made into several clips already; put this step before that one")
    return apply(clips.frame_times_p, views_of(items[key])[0])


@primitive("frames_at_rate")
def frames_at_rate_p(times: Node, rate: Node) -> Type:
    need_numbers(rate)
    if len(times.type.shape) != 1:
        raise TraceError(f"times are a vector, not {times.type}")
    return Type("int64", (None,))


@frames_at_rate_p.computes
def _(node: Node, times: np.ndarray, rate: float) -> np.ndarray:
    if len(times) < 2 or np.isnan(times).any():
        return np.arange(len(times))
    since = np.abs(times - times[0])  # the clip may have been reversed
    if (np.diff(since) < 0).any():
        raise DataError("fps needs frames that are in order; put this step before the one that shuffles them")
    length = (2 * since[-1] - since[-2] - SAME_TIME) * rate  # the last frame shows as long as the one before
    if length > MOST_FRAMES:
        raise DataError(f"at {rate:g} frames a second the video has over {MOST_FRAMES:,} frames; lower fps")
    return np.searchsorted(since, np.arange(max(np.ceil(length), 1)) / rate + SAME_TIME, "right") - 1


def frames_at_rate(times: Array, rate: Number) -> Array:
    """The numbers of the frames that are on show at each tick of `rate` a second. Without times, all."""
    return apply(frames_at_rate_p, times, rate)


def has_frames(sample: Sample) -> bool:
    return bool(_timelines(typed_items(sample)))


def frame_index(sample: Sample) -> Number:
    """The frame's place in the finished clip. For a still image it is 0."""
    return apply(clips.frame_index_p) if has_frames(sample) else 0


def frames_apart(sample: Sample, function: Callable[[Sample], Sample]) -> Sample:
    """Call `function` with draws that each frame makes for itself. The first frame's are those of a still."""
    context = current()
    if not isinstance(context, TraceContext) or not has_frames(sample):
        return function(sample)
    counter = context.counters["sample"]
    first = context.handle(counter) if isinstance(counter, Node) else counter
    own = (first + apply(clips.frame_index_p) * COUNTERS_APART) % 2**COUNTER_BITS
    context.counters = {**context.counters, "sample": context.node_of(own)}
    return _marked(function(_marked(sample, apart=True)), apart=False)


def _marked(sample: Sample, *, apart: bool) -> Sample:
    items = typed_items(sample)
    marked = {
        key: each_view(items[key], lambda x: apply(clips.frames_apart_p, x, apart=apart))
        for key in _timelines(items)
    }
    return rebuilt(sample, items | marked)


def _timelines(items: Items) -> dict[Key, Node]:
    """Those of the values that have frames."""
    context = current()
    if not isinstance(context, TraceContext):
        return {}
    nodes = {key: context.node_of(value) for key, value in items.items() if isinstance(value, Traced)}
    if not any(node.primitive is clips.each_frame_p for node in reachable(nodes.values())):
        return {}
    courses = Timelines({})
    courses.follow(nodes.values())
    return {key: timeline for key, node in nodes.items() if (timeline := courses[node].timeline)}


def _needed_timelines(items: Items) -> dict[Key, Node]:
    if timelines := _timelines(items):
        return timelines
    raise TraceError(
        "this needs a clip in a pipeline, and the sample has none. Call it 'video', or declare it as "
        "ak.Frames(ak.Image())"
    )
