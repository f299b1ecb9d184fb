"""What the ops on images share: their arguments, their type rules, and the pieces of their lowerings."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from augkit.errors import TraceError
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.builtins.control import need_numbers
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.terms import Term
from augkit.graph.types import PEAKS, Type
from augkit.ops.arguments import Array, Number, Only, Sample
from augkit.ops.dispatch import apply, type_of
from augkit.ops.samples import map_images
from augkit.plan import kernels
from augkit.plan.kernels import Effect

T = TypeVar("T")

FLOAT_LIMIT = 2.0  # a float beyond it is in other units than 0 to 1. Below it, resampling may have overshot
FLOAT_FLOOR = -0.5  # nor does resampling overshoot black by this much
LUMA = (0.299, 0.587, 0.114)  # ITU-R 601, as in Pillow and OpenCV
UNBOUNDED = 3e38  # a clamp that no float32 picture reaches
# For ops that do not clip, and so do no harm to floats from -1 to 1.
NEAR_ONE = kernels.CHECK_RANGE(low=-FLOAT_LIMIT, high=FLOAT_LIMIT)

# Arguments


def on_images(op: Primitive, x: Sample, only: Only, *args: Any, **attrs: Any) -> Sample:
    return map_images(x, lambda image: apply(op, image, *args, **attrs), only)


def listed(values: Any) -> list[Any]:
    """One number, or a list or vector of them, as a list."""
    if isinstance(values, Sequence) and not isinstance(values, str):
        return list(values)
    shape = getattr(values, "shape", ())
    if shape and shape[0] is None:
        raise TraceError("a list of values must have the same length for every sample")
    return [values[i] for i in range(shape[0])] if shape else [values]


def share_of(image: Array | Type, level: Number) -> Number:
    """A level in the image's own units, as a share of the way from black to white."""
    black, white = (image if isinstance(image, Type) else type_of(image)).black_and_white
    return (level - black) / (white - black) if black else level / white


def paired(names: str, first: Any, second: Any) -> list[Any]:
    """Two lists of one length, joined. A single value is repeated."""
    left, right = listed(first), listed(second)
    count = max(len(left), len(right))
    if {len(left), len(right)} - {1, count}:
        raise TraceError(f"{names} must have the same length, not {len(left)} and {len(right)}")
    return [value for values in (left, right) for value in (values * count)[:count]]


# Type rules


def need_image(op: str, image: Node, *numbers: Node) -> Type:
    """The type of an image that the kernels can read."""
    need_numbers(*numbers)
    kind = image.type
    if not kind.is_image or len(kind.shape) not in (2, 3):
        raise TraceError(f"{op} needs one image, but got {kind}")
    if kind.dtype not in IMAGE_DTYPES and not kind.is_signed:
        raise TraceError(f"{op} cannot work on {kind.dtype}; cast the image to uint8, uint16 or float32")
    return kind


def need_colors(op: str, image: Node, *numbers: Node) -> Type:
    """The type of an image whose values still run from black to white."""
    kind = need_image(op, image, *numbers)
    if kind.standardized:
        raise TraceError(
            f"{op} needs values from black to white, but this image is already normalized. Move the step "
            "ahead of normalize with the pipeline's `before`, as in +pipeline.before.<step>=normalize"
        )
    return kind


def need_count(op: str, numbers: tuple[Node, ...], count: int) -> None:
    if len(numbers) != count:
        raise TraceError(f"{op} takes {count} numbers, not {len(numbers)}")


def need_rgb(op: str, image: Node, *numbers: Node, or_gray: bool = True) -> Type:
    kind = need_colors(op, image, *numbers)
    if kind.colors != 3 and not (or_gray and kind.colors == 1):
        raise TraceError(
            f"{op} works only on RGB{' and gray' if or_gray else ''} images, and this one has "
            f"{kind.channels} channel(s). Drop the step, or name the RGB images with only="
        )
    return kind


def need_pairs(op: str, image: Type, numbers: tuple[Node, ...], *counts: int) -> None:
    """Two lists of one length, one after the other."""
    if len(numbers) % 2 or len(numbers) // 2 not in counts:
        wanted = "an RGB image" if len(numbers) == 6 else f"{len(numbers) // 2} channels"
        raise TraceError(
            f"{op} got values for {wanted}, and this image has {image.colors} colour channel(s). "
            "Give one value or one for each of them, or name the images that the step is for with only="
        )


def list_lengths(image: Type) -> tuple[int, ...]:
    """Those of a list of values that may cover alpha. For a gray image, three values are averaged."""
    return 1, image.colors, image.channels, 3 if image.colors == 1 else 1


# Lowerings


def checked(image: Type, *effects: Effect) -> list[Effect]:
    """Effects that take 0 for black and `image.peak` for white.

    Floats from -1 to 1 or from 0 to 255 are a fault, where they would clip, unless that is their range.
    """
    if image.range:
        return in_shares(image, *effects, clip=True)
    if image.dtype in PEAKS:
        return list(effects)
    return [kernels.CHECK_RANGE(low=FLOAT_FLOOR, high=FLOAT_LIMIT), *effects]


def in_shares(image: Type, *effects: Effect, clip: bool = False) -> list[Effect]:
    """Have effects see an image with a range as floats from 0 to 1. With `clip`, they see nothing beyond."""
    if not image.range:
        return list(effects)
    (black, white), count, unclipped = image.range, image.channels, dtype_limits("float32")
    back = linear(image, unclipped, [white - black] * count, [black] * count)
    return [to_shares(image, bounds(image) if clip else unclipped), *effects, back]


def to_shares(image: Type, limits: Mapping[str, float], white: float = 1.0) -> Effect:
    """From the image's black and white to 0 and `white`, alpha too."""
    low, high = image.black_and_white
    gain = white / (high - low)
    return linear(image, limits, [gain] * image.channels, [0.0 - low * gain] * image.channels)


def bounds(image: Type) -> dict[str, float]:
    """A kernel's `low` and `high`: black and white, unless the image is normalized."""
    return dtype_limits("float32") if image.standardized else {"low": 0.0, "high": image.peak}


def dtype_limits(dtype: str) -> dict[str, float]:
    return {"low": 0.0, "high": PEAKS[dtype]} if dtype in PEAKS else {"low": -UNBOUNDED, "high": UNBOUNDED}


def fitted(image: Type, values: Sequence[Term]) -> list[Term]:
    """At least a value per colour. A gray image takes the mean of three."""
    if len(values) == 3 and image.colors == 1:
        return [(values[0] + values[1] + values[2]) / 3]
    return list(values) * (image.colors if len(values) == 1 else 1)


def per_color(image: Type, values: Sequence[T]) -> list[T]:
    """From one value, or from RGB order, to the order in which the channels are stored."""
    if len(values) == 1:
        return list(values) * image.colors
    return [*values[2::-1], *values[3:]] if image.is_bgr else list(values)


def halves(image: Type, numbers: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    middle = len(numbers) // 2
    return per_color(image, numbers[:middle]), per_color(image, numbers[middle:])


def linear(
    image: Type,
    limits: Mapping[str, float],
    scales: Sequence[Term | float],
    shifts: Sequence[Term | float],
    alpha: float = 1,
) -> Effect:
    """`alpha` scales the channel that `scales` leaves out, if there is one."""
    rest = image.channels - len(scales)
    return kernels.LINEAR(scales=[*scales, *[alpha] * rest], shifts=[*shifts, *[0.0] * rest], **limits)


def luma_weights(image: Type) -> list[float]:
    """One for each channel. Colours other than RGB count alike, and alpha not at all."""
    weights = per_color(image, LUMA if image.colors == 3 else [1 / image.colors])
    return weights + [0.0] * (image.channels - image.colors)
