"""A graph for clips: its frames are chosen once, and a loop runs the graph of one frame on each of them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError
from augkit.fields.forms import Key
from augkit.graph.builtins.clips import frame_type, is_clip
from augkit.graph.clips import Reel, split, takes_clips
from augkit.graph.graph import Graph
from augkit.graph.timelines import INDEX, NUMBERS, TIMES
from augkit.lowered.interpreter import Dialect, lower_still
from augkit.lowered.symbols import Symbol, Tape, recorded, repeated
from augkit.lowered.symbols.indexing import take
from augkit.reference.portable import arange, full
from augkit.reference.values import Sample


def refuse_fields(graph: Graph, dialect: Dialect) -> None:
    for key, node in graph.inputs.items():
        kind = frame_type(node.type) if is_clip(node.type) else node.type
        if kind.dtype == "object" and kind.is_spatial:
            raise ConfigError(
                f"the field {key!r} cannot be exported to {dialect.name}, as no tensor holds "
                f"{type(kind.field).__name__}. Leave it out of the example, or give masks in its place."
            )
    for key in split(graph).time_axes() if takes_clips(graph) else ():
        if (kind := graph.outputs[key].type).is_per_object and kind.shape[0] is None:
            raise ConfigError(
                f"the field {key!r} cannot be exported to {dialect.name}, as its number of objects may "
                "differ from frame to frame. Leave it out of the example, or use an ak.Loader."
            )


def lower(
    graph: Graph, dialect: Dialect, tape: Tape, given: Mapping[Key, Symbol], sample: Sample
) -> dict[Key, Symbol]:
    """Record the graph for one sample, and return its outputs."""
    if not takes_clips(graph):
        return lower_still(graph, dialect, tape, given, sample)
    parts, clip = split(graph), _Clip(graph, dialect, tape, given, sample)
    chosen, outputs = clip.on_frame(parts.choice, 0, 0), clip.on_frame(parts.shared, 0, 0)
    views: dict[Key, dict[int, Symbol]] = {}
    for reel, numbers in zip(parts.reels, chosen.values(), strict=True):
        for (key, view), frames in zip(reel.parts, clip.on_frames(reel, numbers), strict=True):
            if view is None:
                outputs[key] = frames
            else:
                views.setdefault(key, {})[view] = frames
    for key, found in views.items():
        outputs[key] = tape.lift(
            np.stack([found[view] for view in sorted(found)], parts.time_axes()[key] - 1)
        )
    return {key: outputs[key] for key in graph.outputs}


class _Clip:
    def __init__(
        self, graph: Graph, dialect: Dialect, tape: Tape, given: Mapping[Key, Symbol], sample: Sample
    ) -> None:
        self._dialect, self._tape, self._sample = dialect, tape, sample
        self._clips = {key: given[key] for key, node in graph.inputs.items() if is_clip(node.type)}
        count = recorded(tape, self._count)
        self._given = {**given, NUMBERS: arange(count), TIMES: full((count,), np.nan)}  # arrays have no times

    def _count(self) -> int:
        (first, clip), *others = self._clips.items()
        if clip.shape[0] == 0:
            raise DataError("it has no frames.", field=first)
        for key, other in others:
            if other.shape[0] != clip.shape[0]:
                raise DataError(
                    f"it has {other.shape[0]} frames, but field {first!r} has {clip.shape[0]}.", field=key
                )
        return clip.shape[0]

    def on_frame(self, graph: Graph, number: Symbol | int, place: Symbol | int) -> dict[Key, Symbol]:
        """The source's frame `number` goes to that `place`."""
        frames = {key: take(clip, number, 0) for key, clip in self._clips.items()}
        given = {key: self._tape.lift(x) for key, x in (self._given | frames | {INDEX: place}).items()}
        with self._tape.branch({}, rehearse=False):  # the graphs share nodes, but not their values
            return lower_still(graph, self._dialect, self._tape, given, self._sample)

    def on_frames(self, reel: Reel, numbers: Symbol) -> list[Symbol]:
        """With the axes that the pipeline gives: clips, views, leading channels, frames, and the rest."""
        recorded(self._tape, partial(_need_frames, numbers))
        flat, results = numbers.ravel(), []
        rows = repeated(
            self._tape, numbers.size, lambda at: [*self.on_frame(reel.graph, take(flat, at, 0), at).values()]
        )
        for row, node in zip(rows, reel.graph.outputs.values(), strict=True):
            time_axis, ahead = numbers.ndim - 1, node.type.is_stack + node.type.channels_first
            frames: Any = row.reshape((*numbers.shape, *row.shape[1:]))
            results.append(np.moveaxis(frames, time_axis, time_axis + ahead))
        return results


def _need_frames(numbers: Symbol) -> None:
    if numbers.size == 0:
        raise DataError("the steps have left the clip no frames.")
