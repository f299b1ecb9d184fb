"""The kernel table: which function is at which place. Each is compiled when a plan first needs it."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from augkit.backends.cpu import task
from augkit.backends.cpu.kernels import (
    edges,
    erase_bytes,
    formats,
    gather,
    halve_rgb,
    linear,
    mix_bytes,
    nearest,
    planes,
    positions,
    resize,
    resize_rgb,
    rgb_rows,
    separated,
    strips,
    tabulated,
    taps,
    warp,
    warp_pairs,
    warp_rgb,
)
from augkit.native.jit import Compiled
from augkit.plan.tables import Interpolation, Sampler

SAMPLERS: dict[int, Compiled] = {
    Sampler.MOVE: nearest.move,
    Sampler.NEAREST: nearest.sample_nearest,
    Sampler.RESIZE: resize.sample_resized,
    Sampler.WARP: warp.sample_warped,
    Sampler.DISPLACE: warp.sample_displaced,
}
_BODIES = ChainMap(SAMPLERS, task.IMPLEMENTED)

_PIXEL_SIZES = range(gather.LARGEST_PIXEL + 1)
_RADII, _CHANNELS = range(1, 4), range(5)

# For each family: what makes a variant, and the variants that a plan can ask for.
_FAMILIES: dict[int, tuple[Callable[[int], Compiled], Iterable[int]]] = {
    task.BODIES: (lambda code: _BODIES[code], _BODIES),
    task.LOAD: (formats.loader, formats.STORAGE),
    task.STORE: (formats.storer, formats.STORAGE),
    task.GATHER: (gather.gatherer, _PIXEL_SIZES),
    task.REVERSE: (gather.reverser, _PIXEL_SIZES[1:]),
    task.TAPS: (taps.tap_maker, [kind for kind in Interpolation if kind != Interpolation.NEAREST]),
    task.BLEND_ROWS: (resize.row_blender, formats.STORAGE),
    task.BLEND_VECTORS: (
        strips.vector_blender,
        [8 * count + channels for count in range(strips.UNROLLED_TAPS + 1) for channels in _CHANNELS[1:]],
    ),
    task.RESAMPLE_BY_TAPS: (rgb_rows.tap_resampler, range(rgb_rows.UNROLLED_TAPS + 1)),
    task.RESAMPLE_BY_PAIRS: (rgb_rows.pair_resampler, range(rgb_rows.UNROLLED_PAIRS + 1)),
    task.WARP_WEIGHTS: (warp.weight_maker, _RADII),
    task.WARP_PIXELS: (
        warp.pixel_blender,
        [warp.variant_of.py_func(*variant) for variant in product(formats.STORAGE, _RADII, _CHANNELS)],
    ),
}

_ROUTINES: dict[int, Compiled] = {
    task.SPANS: edges.find_spans,
    task.BLEND_EDGES: edges.blend_edges,
    task.SEPARATE_COLORS: planes.separate_colors,
    task.INTERLEAVE_COLORS: planes.interleave_colors,
    task.SPLIT_PLANES: formats.split_planes,
    task.STREAM: formats.stream_bytes,
    task.STREAM_SCALED: linear.stream_scaled,
    task.STREAM_SEPARATED: separated.stream_separated,
    task.SAMPLE_SEPARATED: separated.sample_separated,
    task.HALVE_RGB: halve_rgb.halve_rgb,
    task.RESIZE_RGB: resize_rgb.resize_rgb,
    task.RESIZE_STRIPS: strips.resize_in_strips,
    task.RESIZE_LINES: resize.resize_in_lines,
    task.BLEND_COLUMNS: resize.blend_columns,
    task.BLEND_VALUES: resize.blend_values,
    task.PICK_SHIFTED: nearest.pick_shifted,
    task.PICK_SCALED: nearest.pick_scaled,
    task.PICK_SCATTERED: nearest.pick_scattered,
    task.GATHER_MASK: gather.gather_mask,
    task.PROJECT: positions.project,
    task.DISPLACE: positions.displace,
    task.MIRROR: positions.mirror,
    task.FADE: positions.fade,
    task.WARP_RGB: warp_rgb.blend_rgb_bytes,
    task.WARP_RGB_LINE: warp_rgb.blend_rgb_line,
    task.WARP_BY_PAIRS: warp_pairs.blend_line_by_pairs,
    task.TABULATE: tabulated.tabulate,
    task.MIX_BYTES: mix_bytes.mix_bytes,
    task.ERASE_BYTES: erase_bytes.erase_bytes,
    task.MAP_BYTES: tabulated.map_bytes,
}

ADDRESSES = np.zeros(task.TABLE_SIZE, np.int64)
_provided: dict[int, Compiled] = {}  # they own the machine code


def provide(entry: int) -> None:
    """Compile or load the kernel for this place in the table."""
    variant = entry % task.VARIANTS
    kernel = _ROUTINES.get(entry) or _FAMILIES[entry - variant][0](variant)
    ADDRESSES[entry] = _provided.setdefault(entry, kernel).address


def entries() -> list[int]:
    """Every place in the table that a plan can ask for."""
    return [*_ROUTINES, *(start + one for start, (_, variants) in _FAMILIES.items() for one in variants)]
