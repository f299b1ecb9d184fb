"""Shortcuts on boxes: their format, which of them stay, and fitting them to masks."""

import numpy as np

from augkit.engine.geometry.outlines import (
    OUTLINE_SIZE,
    copy_outline,
    new_outlines,
    outline_at,
    outlines_in,
    start_outline,
)
from augkit.engine.geometry.patches import (
    PATCH_SIZE,
    patch_at,
    patches_of,
    row_in_parent,
    scan,
    set_bounds,
    shrink,
)
from augkit.engine.geometry.views import corners_at, put_corners, view_at
from augkit.engine.host.shortcuts.calling import (
    argument_form,
    finish,
    hand_over,
    link_of,
    new_result,
    number,
    operand,
    own_link_id,
    result_form,
    settings_of,
    shortcut,
)
from augkit.engine.host.shortcuts.extents import find_extent
from augkit.engine.planning.links import LINK_SIZE
from augkit.engine.planning.records import link_at
from augkit.fields.boxes import FIT_MARGIN, SLACK, WHOLE
from augkit.native.jit import helper
from augkit.native.memory import Address, Record, address_of_record, copy_bytes, pointer


@shortcut
def box_format(machine: Record) -> None:
    """The forms of the argument and the result hold the two formats."""
    source, target, given = argument_form(machine, 0), result_form(machine), operand(machine, 0)
    height, width = number(machine, 1), number(machine, 2)
    address = new_result(machine, view_at(given, 0).shape[0], 4, 1) if given else 0
    if not address or (source.normalized != target.normalized and height == 0.0):
        return
    result = view_at(address, 0)
    for row in range(result.shape[0]):
        left, top, right, bottom = corners_at(view_at(given, 0), row, source.format)
        if source.normalized > target.normalized:
            left, top, right, bottom = left * width, top * height, right * width, bottom * height
        elif source.normalized < target.normalized:
            left, top, right, bottom = left / width, top / height, right / width, bottom / height
        put_corners(result, row, target.format, (left, top, right, bottom))
    finish(machine, result)


@shortcut
def visible(machine: Record) -> None:
    """As `Boxes.keeps` decides."""
    settings, link, table = (
        settings_of(machine),
        link_of(machine, 0),
        outlines_in(machine, int(number(machine, 0))),
    )
    address = new_result(machine, link.count, 1, 1) if table else 0
    if not address:
        return
    result, count = view_at(address, 0), 0
    least = (settings.min_size if link.frame.height > 0 else 0.0) - SLACK
    for row in range(link.count):
        outline = outline_at(table, row)
        width, height = outline.bounds[2] - outline.bounds[0], outline.bounds[3] - outline.bounds[1]
        stays = (width > SLACK) & (height > SLACK) & (outline.share > 0.0)
        if settings.at_output:
            stays &= (min(width, height) >= least) & (
                outline.share * outline.clear >= settings.min_visible - 1e-9
            )
        pointer(result.address, np.int64)[count] = row
        count += stays
    result.shape[0] = count
    finish(machine, result)


@helper
def _is_loose(machine: Record, outline: Record) -> bool:
    return (outline.turned != 0) | ((settings_of(machine).cut != 0) & (outline.share < WHOLE))


@helper
def _had_mask(machine: Record, link: Record, row: int, spare: Address) -> bool:
    while link.parent >= 0:
        link, row = link_at(machine.links, link.parent), row_in_parent(machine, link, row)
    if link.outlines:
        return patch_at(link.outlines, row).right > 0
    scan(patch_at(spare, 0), link, row)
    return patch_at(spare, 0).right > 0


@helper
def _window_edge(bound: float, scale: float, margin: int) -> int:
    """As `fit_windows` gives it."""
    return int(np.floor(bound / scale + 0.5 + SLACK)) + margin


@helper
def _shrink_to_mask(machine: Record, patch: Record, row: int, spare: Address) -> bool:
    """From a window to the bounds of what the mask holds in it. If that takes patches, they are wanted."""
    masks = link_of(machine, 1)
    if not masks.outlines and find_extent(machine, masks, row, patch, spare):
        return True
    patches = patches_of(machine, int(number(machine, 1))) if settings_of(machine).reads_masks else 0
    if not patches:
        return False
    whole = patch_at(patches, row)
    left, top = max(patch.left, whole.left), max(patch.top, whole.top)
    set_bounds(patch, left, top, min(patch.right, whole.right), min(patch.bottom, whole.bottom))
    if (patch.left, patch.top, patch.right, patch.bottom) != (
        whole.left,
        whole.top,
        whole.right,
        whole.bottom,
    ):
        patch.origin, patch.stride = whole.origin, whole.stride
        shrink(patch)
    return True


@helper
def _fit(machine: Record, outline: Record, row: int, spare: Address) -> bool:
    frame, masks = link_of(machine, 0).frame, link_of(machine, 1)
    x, y = max(frame.width, 1) / max(masks.frame.width, 1), max(frame.height, 1) / max(masks.frame.height, 1)
    patch, bounds = patch_at(spare, 0), outline.bounds
    if outline.turned:
        set_bounds(patch, 0, 0, masks.frame.width, masks.frame.height)
    else:
        set_bounds(
            patch,
            _window_edge(bounds[0], x, -FIT_MARGIN),
            _window_edge(bounds[1], y, -FIT_MARGIN),
            _window_edge(bounds[2], x, FIT_MARGIN),
            _window_edge(bounds[3], y, FIT_MARGIN),
        )
    if not _shrink_to_mask(machine, patch, row, spare + PATCH_SIZE):
        return False
    if patch.right > 0 or _had_mask(machine, masks, row, spare + PATCH_SIZE):
        bounds[0], bounds[1], bounds[2], bounds[3] = (
            patch.left * x,
            patch.top * y,
            patch.right * x,
            patch.bottom * y,
        )
    return True


@shortcut
def fit_boxes(machine: Record) -> None:
    boxes, outlines, is_loose = link_of(machine, 0), outlines_in(machine, int(number(machine, 0))), False
    if not outlines:
        return
    for row in range(boxes.count if boxes.count == link_of(machine, 1).count else 0):
        is_loose |= _is_loose(machine, outline_at(outlines, row))
    if not is_loose:
        hand_over(machine, number(machine, 0))
        return
    table = new_outlines(machine, boxes.count) if settings_of(machine).byte_masks else 0
    if not table:
        return
    spare = table - OUTLINE_SIZE
    for row in range(boxes.count):
        address = table + row * OUTLINE_SIZE
        copy_outline(address, outlines + row * OUTLINE_SIZE)
        if _is_loose(machine, outline_at(address, 0)) and not _fit(
            machine, outline_at(address, 0), row, spare
        ):
            return
        start_outline(outline_at(address, 0), boxes.frame)
    own = link_at(machine.links, own_link_id(machine))
    copy_bytes(address_of_record(own), address_of_record(boxes), LINK_SIZE)
    own.parent, own.outlines = -1, table
    hand_over(machine, float(own_link_id(machine)))
