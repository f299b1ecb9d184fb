"""A plan for every kernel."""

import numpy as np

from augkit.plan import kernels as K
from augkit.plan.tables import NONE, FilterBorder, Sampler
from augkit.reference.kernels import run_kernel
from tests.backends.plans import Builder, packed

PEAKS = {"uint8": 255.0, "uint16": 65535.0}
LUMA = [0.299, 0.587, 0.114]
# The parameters that follow from an image's type. A user's traced values can decide all others.
FIXED = {"colors", "border", "rows", "columns", "peak", "filled", "weights", "is_bgr"}


def cases(image):
    """By name, the effects that suit this H×W×C image. The last of 2 or 4 channels is alpha."""
    channels, colors, peak = image.shape[2], colors_of(image), peak_of(image)
    weights, by_color = np.arange(15, dtype=np.float32).reshape(3, 5, 1) % 4 / 21, np.arange(colors) / 40
    limits, alpha = {"low": 0, "high": peak}, [0] * (channels - colors)
    paint = {"seed": 7, "filled": colors, "fills": np.linspace(0.2, 0.9, colors) * peak, **limits}
    unsharp = {"colors": colors, "threshold": 0, **limits}
    layer, tints = image[::-1, :, :1].copy(), {"gains": by_color - 0.4, "shifts": (0.3 - by_color) * peak}
    found = {
        "linear": K.LINEAR(
            scales=[*by_color + 0.8, *np.add(alpha, 1)], shifts=[*by_color * peak, *alpha], **limits
        ),
        "contrast": K.CONTRAST(factor=1.3, weights=[1 / colors] * colors + alpha),
        "gamma": K.GAMMA(gamma=0.7),
        "cubic": K.CUBIC(linear=by_color + 0.6, square=by_color + 0.9, cube=by_color - 0.5),
        "threshold": K.THRESHOLD(threshold=peak / 2, addend=peak / 5, scale=-1, shift=peak),
        "posterize": K.POSTERIZE(bits=3),
        "stretch": K.STRETCH(),
        "lookup": K.LOOKUP(peak=peak),
        "blend": K.BLEND(image[::-1].copy(), weight=0.3, **limits),
        "erase": K.ERASE(top=2, left=3, height=9, width=20, period_y=0, period_x=0, std=0, **paint),
        "erase_grid": K.ERASE(
            top=1, left=-2, height=2, width=3, period_y=5, period_x=7, std=peak / 9, **paint
        ),
        "gaussian_noise": K.GAUSSIAN_NOISE(seed=5, per_channel=1, mean=peak / 50, std=peak / 10, **limits),
        "speckle_noise": K.SPECKLE_NOISE(seed=5, per_channel=0, least=0.8, most=1.2),
        "impulse_noise": K.IMPULSE_NOISE(seed=5, salt=0.1, pepper=0.2),
        "shot_noise": K.SHOT_NOISE(seed=5, photon=peak / 10),
        "blur": K.BLUR(border=FilterBorder.REFLECT, radius=3, falloff=0.2, amount=-1, **unsharp),
        "sharpen": K.BLUR(border=FilterBorder.KEEP, radius=1, falloff=0, amount=0.7, **unsharp),
        "convolve": K.CONVOLVE(weights, colors=colors, border=FilterBorder.CONSTANT),
        "median_3": K.MEDIAN(colors=colors, radius=1),
        "median_5": K.MEDIAN(colors=colors, radius=2),
        "overlay": K.OVERLAY(layer, unit=1 / peak, zero=0.25, **tints),
        "overlay_colors": K.OVERLAY(image[::-1, :, :colors].copy(), unit=1 / peak, zero=0, **tints),
        "table_curve": K.TABLE_CURVE(np.float32(np.add.outer([0.1, 0.9, 0.4, 0.7], by_color))[..., None]),
        "dilate": K.MORPH(weights, colors=colors, sign=1),
        "erode": K.MORPH(weights[:2, :2].copy(), colors=colors, sign=-1),
        "zoom": K.ZOOM(colors=colors, count=4, step=0.07),
    }
    if colors in (1, 3):
        luma = LUMA if colors == 3 else [1, 0, 0]
        found["clahe"] = K.CLAHE(rows=2, columns=3, clip_limit=2.5, peak=peak, colors=colors, weights=luma)
    if colors == 3:
        found["mix"] = K.MIX(matrix=[0.5, 0.7, -0.1, 0, 1, 0.2, 0.3, 0.3, 0.3])
        found["hue"] = K.HUE(turns=0.3)
        scales = {"hue_scale": 1.02, "saturation_scale": 1.4, "value_scale": 0.8}
        found["hsv"] = K.HSV(hue_shift=0.1, saturation_shift=-0.1, value_shift=0.05, is_bgr=1, **scales)
        shifts = {"hue": 0.2, "saturation": 0.3, "value": -0.1}
        found["shift_hsv"] = K.SHIFT_HSV(layer, unit=1 / peak, zero=0.5, scale=0.9, is_bgr=1, **shifts)
        found["lift"] = K.RELIGHT(layer, unit=0.5 / peak, replaces=0)
        found["relight"] = K.RELIGHT(layer * (layer > peak / 2), unit=1 / peak, replaces=1)
        found["bleach"] = K.BLEACH(below=0.4321, gain=2.5)
        stains = {"matrix": np.eye(3).ravel() * 0.8 + 0.05, "tissue": np.eye(3).ravel() * 0.5 + 0.1}
        found["stain"] = K.STAIN(below=0.654321, weights=LUMA, shifts=[0.1, -0.1, 0], **stains)
    return found


def colors_of(image):
    return {2: 1, 4: 3}.get(image.shape[2], image.shape[2])


def peak_of(image):
    return PEAKS.get(image.dtype.name, 1.0)


def run_case(case, image, region=None, backend=None):
    """The result as float32, which is NaN outside the region."""
    builder, kernel = Builder(), case.kernel
    source, target = builder.source(image), builder.output(image.shape, "float32")
    operand = NONE if case.operand is None else builder.source(case.operand)
    place = {} if region is None else {"region": region}
    if isinstance(kernel, K.Filter):
        builder.add(kernel.code, source, target, numbers=packed(case), operand=operand, **place)
    else:
        if kernel.measure:
            operand = builder.table(kernel.measure.table_size(image.shape[2], case.parameters))
            builder.add(kernel.measure.code, source, operand, numbers=packed(case))
        op = builder.op(case, operand, colors_of(image), peak_of(image))
        builder.add(Sampler.NEAREST, source, target, ops=[op], **place)
    builder.run(backend)
    return builder.arrays[target]


def assert_as_defined(result, case, image):
    """A photon is counted or not, so shot noise may be one off where a draw falls on a boundary."""
    apart = abs(result - run_kernel(case, image, colors_of(image), peak_of(image))) / peak_of(image)
    assert np.mean(~(apart < 1e-4)) <= (1e-3 if case.kernel is K.SHOT_NOISE else 0), (
        case.kernel,
        apart.max(),
    )
