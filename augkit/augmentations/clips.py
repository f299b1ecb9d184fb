"""Steps for time: they choose a clip's frames, in the video and in every annotation that has frames."""

from typing import Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.containers import sequence
from augkit.ops.clips import frames_apart, frames_at_rate
from augkit.parameters import Only, Positive, PositiveInt, Share, Span, Steps
from augkit.steps import augmentation

__all__ = ["frame_stride", "per_frame", "reverse_time", "sample_clip", "tube_mask"]


@augmentation
def sample_clip(
    sample: Any,
    *,
    frames: PositiveInt = 16,
    stride: PositiveInt = 4,
    position: Literal["random", "center", "spread"] = "random",
    clips: PositiveInt | None = None,
    fps: Positive | None = None,
) -> Any:
    """Keep `frames` frames, each `stride` after the last. A video that is too short repeats its last frame.

    The clip starts anywhere, or lies in the "center". With `clips`, that many stand on a new first axis: each
    from its own draw, or "spread" evenly from the video's start to its end. With `fps`, a video file is taken
    as if it played at that rate, by its frames' own times. Arrays have no times, and count as at that rate.
    """
    if fps is not None:
        sample = ak.ops.take_frames(sample, numbers=frames_at_rate(ak.ops.frame_times(sample), fps))
    count = ak.ops.frame_count(sample)
    slack = ak.ops.maximum(count - (frames - 1) * stride - 1, 0)
    if position == "random":
        starts = [ak.random.integers(slack + 1) for _ in range(clips or 1)]
    elif clips is None or clips == 1:
        starts = [slack // 2]
    else:
        starts = [slack * place // (clips - 1) for place in range(clips)]
    start = starts[0] if clips is None else ak.ops.stack(starts)[:, None]
    return ak.ops.take_frames(sample, numbers=ak.ops.minimum(start + np.arange(frames) * stride, count - 1))


@sample_clip.check
def _clips_differ(position: str, clips: int | None) -> None:
    if position == "center" and (clips or 1) > 1:
        raise ak.ConfigError(f"{clips} clips in the center would all be the same. Set position='spread'.")


@augmentation
def frame_stride(sample: Any, *, stride: Span[PositiveInt] = (2, 2)) -> Any:
    """Keep the first frame and every `stride`-th after it. A pair is a range to draw from, with both ends."""
    step = ak.random.integers(stride[0], stride[1] + 1)
    return ak.ops.take_frames(
        sample, numbers=ak.ops.arange((ak.ops.frame_count(sample) + step - 1) // step) * step
    )


@augmentation(p=0.5)
def reverse_time(sample: Any) -> Any:
    """Play the clip backwards."""
    count = ak.ops.frame_count(sample)
    return ak.ops.take_frames(sample, numbers=count - 1 - ak.ops.arange(count))


@augmentation
def per_frame(sample: Any, *, steps: Steps) -> Any:
    """Apply `steps` in order, with draws that each frame makes for itself: flicker, or a shaky camera.

    A mask or boxes that served the whole clip come out with frames if these steps move them.
    """
    return frames_apart(sample, sequence(steps=steps))


@augmentation
def tube_mask(
    sample: Any,
    *,
    patch_size: PositiveInt = 16,
    tubelet: PositiveInt = 2,
    ratio: Share = 0.9,
    only: Only = None,
) -> Any:
    """Hide the same patches all through a clip, as VideoMAE does: the share `ratio` of them, rounded down.

    Each video gains a value `<name>_tube_mask`: time steps of `tubelet` frames × rows × columns of patches,
    true where hidden. Put this after all that moves or chooses frames.
    """
    ak.ops.map_images(sample, lambda image: image, only)  # it says what is wrong with `only`
    masks: dict[str | int, Any] = {}
    for key, video in ak.ops.values(sample, ak.Image).items():
        if only is None or key in only:
            name = "video_tube_mask" if key == 0 else f"{key}_tube_mask"
            if name in ak.ops.fields(sample):
                raise ak.ConfigError(f"the sample has a field called {name!r} already; rename or remove it.")
            tubes = [
                _tubes(video, patch_size, tubelet, ratio)
                for _ in range(video.shape[0] if video.ndim == 4 else 1)
            ]
            masks[name] = ak.ops.declare(ak.ops.stack(tubes) if video.ndim == 4 else tubes[0], ak.Value())
    return ak.ops.update(sample, masks)


def _tubes(video: Any, patch_size: int, tubelet: int, ratio: float) -> Any:
    rows, columns = (side // patch_size for side in ak.ops.size(video))
    steps = ak.ops.frame_count(video) // tubelet
    ak.ops.require(steps * rows * columns > 0, "the clip holds no whole tube; lower patch_size or tubelet")
    hidden = ak.random.permutation(ak.ops.arange(rows * columns)) < ak.ops.floor(
        rows * columns * ratio + 1e-9
    )
    return hidden.reshape(1, rows, columns) & (ak.ops.arange(steps) >= 0).reshape(steps, 1, 1)
