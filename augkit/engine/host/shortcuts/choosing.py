"""Which host ops of a program get which shortcut. They go by the names of their primitives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from augkit import fields
from augkit.engine.geometry.views import FORM, Element, form_of
from augkit.engine.host.call import frame_argument
from augkit.engine.host.shortcuts import arithmetic, arranging, boxes, masks
from augkit.engine.host.shortcuts.arithmetic import Function, Reduction
from augkit.engine.host.shortcuts.arranging import FAR, PART, Part
from augkit.engine.host.shortcuts.calling import SETTINGS
from augkit.engine.planning.program import Program
from augkit.graph.builtins.control import static_int
from augkit.graph.builtins.indexing import index_parts
from augkit.graph.nodes import Node
from augkit.graph.types import NUMBER_DTYPES, Type
from augkit.native.jit import Compiled
from augkit.native.memory import address_of

_UNREAD = (0,) * len(FORM.names or ())
_BINARY = range(Function.ADD, Function.NOT_EQUAL + 1)
_LOGICAL = (Function.AND, Function.OR, Function.XOR)
_FILTERS = ("convolve", "convolve_colors", "morphology")  # whose matrix only holds weights


@dataclass
class Choice:
    """`forms` are those of the result and the arguments, or None for one that compiled code cannot hold."""

    shortcut: Compiled
    forms: list[tuple[int, ...] | None]
    settings: dict[str, Any] = field(default_factory=dict)
    parts: list[tuple[int, ...]] = field(default_factory=list)


def add_shortcuts(program: Program, *, masks_on_host: bool) -> None:
    """Pixels on a device are left to Python."""
    framed = _framed(program)
    for index in program.servers:
        node = program.nodes[index]
        choice = _on_masks(node) if masks_on_host else None
        if choice is None and node.op in _CHOOSERS:
            choice = _CHOOSERS[node.op](node)
        if choice is None or None in choice.forms or node in framed:
            continue
        if choice.shortcut is boxes.fit_boxes:
            choice.settings["byte_masks"] = _are_byte_masks(node.args[1].type)
            choice.settings["reads_masks"] = masks_on_host and choice.settings["byte_masks"]
        if node.type.is_points:
            choice.settings["like"] = (
                1 if node.op == "declare" and len(node.args) > 1 else frame_argument(node)
            )
            if choice.settings["like"] is None:
                continue
        program.has_patches |= bool(choice.settings.get("reads_masks"))
        _attach(program, index, choice)


def _attach(program: Program, index: int, choice: Choice) -> None:
    forms, parts, settings = np.array(choice.forms, FORM), np.array(choice.parts, PART), np.zeros(1, SETTINGS)
    addresses = {"forms": address_of(forms), "parts": address_of(parts), "part_count": len(parts)}
    for name, value in (choice.settings | addresses).items():
        settings[name] = value
    program.tables += [forms, parts, settings]
    instruction = program.instructions[index]
    instruction["shortcut"], instruction["settings"] = choice.shortcut.address, address_of(settings)


def _framed(program: Program) -> set[Node]:
    """The raw arrays that may become an image, or move one. Only Python keeps track of their frames."""
    todo, found = [node for node in program.nodes if node.type.is_pixels and node.op not in _FILTERS], set()
    while todo:
        for arg in todo.pop().args:
            if arg not in found and not arg.type.is_spatial and len(arg.type.shape) > 1:
                found.add(arg)
                todo.append(arg)
    return found


def _form(kind: Type) -> tuple[int, ...] | None:
    """A register holds a number of a narrower dtype before it is rounded."""
    return None if kind.is_scalar and kind.dtype not in NUMBER_DTYPES else form_of(kind)


def _forms(node: Node) -> list[tuple[int, ...] | None]:
    return [_form(one.type) for one in (node, *node.args)]


def _by_element(node: Node) -> Choice | None:
    function, forms = Function[node.op.upper()], _forms(node)
    kinds = [arg.type for arg in node.args]
    if function in _LOGICAL and any(kind.dtype != "bool" for kind in kinds):
        return None
    if function == Function.DECLARE:
        forms[2:] = [_UNREAD] * len(forms[2:])
        if len(kinds) > 2 or not node.type.shape:
            return None
    elif node.type.is_spatial:
        return None
    if function in _BINARY and any(kind.dtype == "float32" and kind.shape for kind in kinds):
        # A plain number gives way to the array's dtype.
        for position, kind in enumerate(kinds, 1):
            if kind.is_number:
                forms[position] = (Element.FLOAT32, *_UNREAD[1:])
    return Choice(arithmetic.by_element, forms, {"function": function})


def _reduced_axes(node: Node) -> set[int]:
    rank, axis = len(node.args[0].type.shape), node.attrs["axis"]
    return set(range(rank)) if axis is None else {int(one) % rank for one in np.atleast_1d(axis)}


def _reduce(node: Node) -> Choice | None:
    how, axis, axes = node.attrs["how"], node.attrs["axis"], _reduced_axes(node)
    # NumPy adds floats in an order of its own.
    if how.upper() not in Reduction.__members__ or (how == "sum" and "float" in node.args[0].type.dtype):
        return None
    if isinstance(axis, tuple) and (how == "argmax" or len(axis) != len(axes)):
        return None
    settings = {"function": Reduction[how.upper()], "axes": sum(1 << one for one in axes)}
    return Choice(arithmetic.reduce, _forms(node), settings)


def _index(node: Node) -> Choice | None:
    keys, positions = node.args[1:], iter(range(1, len(node.args)))
    rows: list[tuple[int, ...]] = []
    if any("int" not in key.type.dtype and not key.type.shape for key in keys):
        return None
    for place, part in enumerate(index_parts(node.args[0].type, keys, node.attrs["pattern"])):
        if part == "new":
            rows.append((Part.NEW, 0, 0, 1, 0, 0))
        elif isinstance(part, Node) and not part.type.shape:
            rows.append((Part.AT, 0, 0, 1, next(positions), 0))
        elif isinstance(part, Node):
            if place or len(part.type.shape) > 1:
                return None
            rows.append((Part.ROWS, 0, 0, 1, next(positions), 0))
        else:
            if any(
                bound not in (None, "at") and not (type(bound) is int and abs(bound) < FAR) for bound in part
            ):
                return None
            if part[2] in ("at", 0):
                return None
            step = part[2] or 1
            ends = (0, FAR) if step > 0 else (FAR, -FAR)
            bounds = [end if bound in (None, "at") else bound for bound, end in zip(part, ends, strict=False)]
            sources = [next(positions) if bound == "at" else 0 for bound in part[:2]]
            rows.append((Part.SLICE, *bounds, step, *sources))
    if not rows or {Part.ROWS, Part.AT} <= {row[0] for row in rows}:
        return None
    return Choice(arranging.index, _forms(node), parts=rows)


def _join(node: Node) -> Choice:
    return Choice(arranging.join, _forms(node), {"axes": node.attrs["axis"] % len(node.type.shape)})


def _random_array(node: Node) -> Choice:
    settings = {"normal": node.attrs["normal"], "per_batch": node.attrs["per"] == "batch"}
    return Choice(arranging.random_array, _forms(node), settings)


def _box_format(node: Node) -> Choice | None:
    source, target, given = node.attrs["source"], node.attrs["target"], node.args[0].type
    result, numbers, *sizes = _forms(node)
    if not (result and numbers and "float" in node.type.dtype):
        return None
    units = getattr(given.field, "format", None), given.normalized
    if given.is_points and units != (source.format, source.normalized):
        return None
    forms = [
        (*form[:3], fields.BOX_FORMATS.index(one.format), one.normalized)
        for form, one in ((result, target), (numbers, source))
    ]
    return Choice(boxes.box_format, [*forms, *sizes])


def _visible(node: Node) -> Choice | None:
    if type(kind := node.args[0].type.field) is not fields.Boxes:
        return None
    settings = {
        "at_output": node.attrs["at_output"],
        "min_size": kind.min_size,
        "min_visible": kind.min_visible,
    }
    return Choice(boxes.visible, [_form(node.type)], settings)


def _are_byte_masks(kind: Type) -> bool:
    is_plain = type(kind.field) is fields.Masks and kind.field.interpolation == "nearest"
    return is_plain and kind.dtype in ("uint8", "bool") and kind.padding == 0


def _is_one_mask(kind: Type) -> bool:
    return type(kind.field) is fields.Mask and kind.dtype == "bool" and len(kind.shape) == 2


def _on_masks(node: Node) -> Choice | None:
    op, kinds = node.op, [arg.type for arg in node.args]
    if op == "not" and _is_one_mask(kinds[0]):
        return Choice(masks.complement, [])
    if not kinds or not _are_byte_masks(kinds[0]):
        return None

    def choice(shortcut: Compiled, function: int = 0) -> Choice:
        forms = [] if node.type.is_pixels else [_form(node.type)]
        return Choice(shortcut, forms, {"function": function, "reads_masks": True})

    if op == "mask_corners":
        return choice(masks.measure, masks.Measure.CORNERS)
    if op == "reduce" and (how := node.attrs["how"]) in ("any", "sum"):
        if _reduced_axes(node) == {1, 2}:
            return choice(masks.measure, masks.Measure[how.upper()])
        if _reduced_axes(node) == {0} and how == "any":
            return choice(masks.union)
    if not _are_byte_masks(node.type):
        return None
    if op == "not_equal" and static_int(node.args[1]) == 0:
        return choice(masks.change, masks.Change.NOT_ZERO)
    if node.type.dtype != kinds[0].dtype:
        return None
    if op == ("and" if node.type.dtype == "bool" else "multiply") and _is_one_mask(kinds[1]):
        return choice(masks.change, masks.Change.CUT_OUT)
    if op == "concatenate" and all(_are_byte_masks(kind) and kind.dtype == node.type.dtype for kind in kinds):
        return choice(masks.join)
    return None


_CHOOSERS: dict[str, Callable[[Node], Choice | None]] = {
    **{function.name.lower(): _by_element for function in Function},
    "reduce": _reduce,
    "index": _index,
    "concatenate": _join,
    "stack": _join,
    "arange": lambda node: Choice(arranging.arange, _forms(node)),
    "argsort": lambda node: Choice(arranging.argsort, _forms(node)),
    "random_array": _random_array,
    "box_format": _box_format,
    "visible": _visible,
    "fit_boxes": lambda node: Choice(boxes.fit_boxes, [], {"cut": node.attrs.get("cut", False)}),
}
