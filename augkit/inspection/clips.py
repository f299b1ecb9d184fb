"""Clips as the still frames that checks and previews work on."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from augkit.codecs.video import Video
from augkit.engine.inputs.clips import opened_clip
from augkit.errors import DataError
from augkit.fields import Frames
from augkit.fields.forms import Key
from augkit.graph.builtins.clips import is_clip
from augkit.graph.clips import split, takes_clips
from augkit.graph.graph import Graph
from augkit.graph.types import Type

Row = dict[Key, Any]


def output_frames(row: Row, graph: Graph) -> list[Row]:
    """One augmented sample of a ragged batch, frame by frame. Of several clips, the first."""
    if not takes_clips(graph):
        return [row]
    columns = {}
    for key, axes in split(graph).time_axes().items():
        value, kind = row[key][0] if axes > 1 else row[key], graph.outputs[key].type
        ahead = sum([kind.is_stack, kind.channels_first])
        columns[key] = np.moveaxis(value, ahead, 0) if ahead else value
    count = max(map(len, columns.values()), default=1)
    return [
        row | {key: column[place * len(column) // count] for key, column in columns.items()}
        for place in range(count)
    ]


def input_frames(items: Row, types: Mapping[Key, Type]) -> Iterator[Row]:
    """Every frame of a user's sample. A video is decoded to its end, and one frame is held at a time."""
    columns = {key: _every_frame(key, items[key], kind) for key, kind in types.items() if is_clip(kind)}
    for frames in zip(*columns.values(), strict=False):  # the pipeline reports lengths that differ
        yield items | dict(zip(columns, frames, strict=True))


def _every_frame(key: Key, value: Any, kind: Type) -> Iterator[Any]:
    assert isinstance(kind.field, Frames)
    try:
        clip = opened_clip(value, kind.field.field)
        yield from clip.every_frame() if isinstance(clip, Video) else clip
    except DataError as error:
        error.field = key
        raise
