"""Say in words what went wrong with a sample while it was planned."""

import numpy as np

from augkit import limits
from augkit.engine.planning.records import Problem
from augkit.engine.planning.workspace import Workspace
from augkit.errors import AugkitError, DataError, TraceError
from augkit.fields.forms import Key
from augkit.graph.builtins.control import format_message, input_p
from augkit.graph.nodes import FIRST, LAST, Node


def data_error(
    workspace: Workspace, row: int, index: int, reason: str, field: Key | None = None
) -> DataError:
    """An error for one sample at instruction `index`, which names the step and the field."""
    node = workspace.program.nodes[index]
    origin = None if node.primitive is input_p else workspace.program.graph.origins.get(node)
    where = f" (in {origin})" if origin and origin.step not in (FIRST, LAST) else ""
    if field is None and not workspace.program.types[index].is_scalar:
        field = _field_behind(node)
    return DataError(f"{reason.rstrip('.')}{where}.", field=field, position=row)


def _field_behind(node: Node) -> Key | None:
    while node.args:
        node = next((arg for arg in node.args if not arg.type.is_scalar), node.args[0])
    return node.attrs.get("key")


def planning_error(workspace: Workspace) -> AugkitError:
    problem, row, index = workspace.machine[["problem", "problem_row", "problem_instruction"]].item()
    node = workspace.program.nodes[index]
    numbers = workspace.registers[row, workspace.program.args[index]].tolist()
    if problem == Problem.LEFT_BEHIND:
        return _left_behind(workspace, row, index, [int(number) for number in numbers])
    return data_error(
        workspace, row, index, _reason(workspace, problem, node, numbers), node.attrs.get("name")
    )


def _size(workspace: Workspace, link: float) -> str:
    return f"{workspace.heights[int(link)]}×{workspace.widths[int(link)]}"


def bad_draw(op: str, parameters: list[float]) -> str:
    rule = {
        "coin_flip": "p from 0 to 1",
        "integers": "whole numbers with low < high",
        "beta": "a and b above 0",
    }
    given = ", ".join(f"{number:g}" for number in parameters)
    needed = rule.get(op, "finite numbers, and no negative spread")
    return f"ak.random.{op}({given}) is impossible: it needs {needed}"


def _reason(workspace: Workspace, problem: int, node: Node, numbers: list[float]) -> str:
    shown = [f"{number:g}" for number in numbers]
    match problem:
        case Problem.REQUIREMENT:
            return format_message(node.attrs["message"], numbers[1:])
        case Problem.NO_SUCH_BRANCH:
            return f"there is no branch number {shown[0]}"
        case Problem.ZERO_DIVISION:
            return "a step divided by zero"
        case Problem.BAD_DRAW:
            return bad_draw(node.op, numbers[1:])
        case Problem.BAD_SIZE | Problem.TOO_LARGE:
            size = {"crop": shown[3:5], "pad": []}.get(node.op, shown[1:3])
            asked = (
                f"{node.op} asks for {'×'.join(size)} pixels"
                if size
                else f"pad adds {', '.join(shown[1:5])} pixels"
            )
            if problem == Problem.BAD_SIZE:
                return f"{asked}, but sizes are whole numbers from 1"
            return f"{asked}, which is past the limit of {limits.max_pixels():,} in all. {limits.REMEDY}"
        case Problem.CROP_OUTSIDE:
            return (
                f"a crop of {shown[3]}×{shown[4]} at top={shown[1]}, left={shown[2]} does not lie in the "
                f"frame of {_size(workspace, numbers[0])}. Pad first, as random_crop does with "
                "pad_if_needed=True"
            )
        case Problem.BAD_PADDING:
            return f"padding cannot be negative, but it is {', '.join(shown[1:5])}. To cut pixels off, crop"
        case Problem.BAD_MATRIX:
            return "a warp's matrix must be finite and invertible, and keep the image before the horizon"
        case Problem.NO_FRAME:
            return "these points have no frame, as they came with no image. Give them one with ak.ops.declare"
        case Problem.BAD_OFFSETS:
            return "offsets must be finite, on a grid of at least 2×2"
        case Problem.SIZES_DIFFER:
            first, second = (numbers[1], numbers[4]) if node.op == "paste" else numbers[:2]
            sizes = f"{_size(workspace, first)} and {_size(workspace, second)}"
            return f"{node.op} needs values of one size, but they are {sizes}. Resize or crop them first"
        case Problem.COUNTS_DIFFER:
            expected = shown[2] if node.op == "take_objects" else workspace.counts[int(numbers[1])]
            rows = workspace.counts[int(numbers[0])]
            return f"it has {rows} rows, but there are {expected} objects. Drop them with ak.ops.take_objects"
    return "a row number is past the last object"


def _has_not_moved(workspace: Workspace, link: int) -> bool:
    frame = workspace.frames[link]
    has_its_size = (frame["height"], frame["width"]) == (frame["source_height"], frame["source_width"])
    return has_its_size and frame["bend"] == 0 and np.allclose(frame["pose"], np.eye(3).ravel())


def _left_behind(workspace: Workspace, row: int, index: int, links: list[int]) -> AugkitError:
    node = workspace.program.nodes[index]
    name, image = node.attrs["names"][:2]
    ours, theirs = (_size(workspace, link) for link in links[:2])
    made_by = [workspace.program.nodes[workspace.links["instruction"][link]] for link in links[:2]]
    origins = workspace.program.graph.origins
    moves = [
        f" Field {key!r} was last changed in {origins[maker]}."
        for key, maker in zip((name, image), made_by, strict=True)
        if maker in origins and origins[maker].step != FIRST
    ]
    if ours != theirs and (not moves or all(_has_not_moved(workspace, link) for link in links[:2])):
        reason = f"it is {ours}, but field {image!r} is {theirs}. What moves together must have one size"
        if made_by[0].type.is_image:
            reason += ". For one scene at several resolutions, use paired_crop and the flips"
        return data_error(workspace, row, index, reason, name)
    sizes = "" if ours == theirs else f" Their frames are {ours} and {theirs}."
    return TraceError(
        f"field {name!r} no longer lies on field {image!r}: one was moved without the other."
        f"{sizes}{''.join(moves)} Give the op the whole sample, or move both in the same way. "
        "If the numbers are right as they are, say so with ak.ops.declare(value, field, frame=image)."
    )
