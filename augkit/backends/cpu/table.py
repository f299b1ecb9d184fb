"""The kernel table: which function is at which place. Each is compiled when a plan first needs it."""

from collections.abc import Callable

import numpy as np

from augkit.backends.cpu import task
from augkit.backends.cpu.kernels import (
    edges,
    formats,
    gather,
    mix_bytes,
    nearest,
    positions,
    resize,
    strips,
    tabulated,
    taps,
    warp,
    warp_rgb,
)
from augkit.native.jit import Compiled
from augkit.plan.tables import Sampler

SAMPLERS: dict[int, Compiled] = {
    Sampler.MOVE: nearest.move,
    Sampler.NEAREST: nearest.sample_nearest,
    Sampler.RESIZE: resize.sample_resized,
    Sampler.WARP: warp.sample_warped,
    Sampler.DISPLACE: warp.sample_displaced,
}


_FAMILIES: dict[int, Callable[[int], Compiled]] = {
    task.BODIES: lambda code: SAMPLERS.get(code) or task.IMPLEMENTED[code],
    task.LOAD: formats.loader,
    task.STORE: formats.storer,
    task.GATHER: gather.gatherer,
    task.REVERSE: gather.reverser,
    task.TAPS: taps.tap_maker,
    task.BLEND_ROWS: resize.row_blender,
    task.BLEND_VECTORS: strips.vector_blender,
    task.WARP_WEIGHTS: warp.weight_maker,
    task.WARP_PIXELS: warp.pixel_blender,
}

_ROUTINES: dict[int, Compiled] = {
    task.SPANS: edges.find_spans,
    task.BLEND_EDGES: edges.blend_edges,
    task.SPLIT_PLANES: formats.split_planes,
    task.STREAM: formats.stream_bytes,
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
    task.TABULATE: tabulated.tabulate,
    task.MIX_BYTES: mix_bytes.mix_bytes,
    task.MAP_BYTES: tabulated.map_bytes,
}

ADDRESSES = np.zeros(task.TABLE_SIZE, np.int64)
_provided: dict[int, Compiled] = {}  # they own the machine code


def provide(entry: int) -> None:
    """Compile or load the kernel for this place in the table."""
    variant = entry % task.VARIANTS
    kernel = _ROUTINES.get(entry) or _FAMILIES[entry - variant](variant)
    ADDRESSES[entry] = _provided.setdefault(entry, kernel).address
