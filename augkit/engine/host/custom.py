"""Call users' own functions, and hold them to what they declare."""

import copy
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.interface import Device
from augkit.backends.memory import is_on_device
from augkit.engine.host.call import HostCall
from augkit.engine.inputs.binding import EXACT_INTEGERS
from augkit.engine.inputs.samples import placed
from augkit.errors import DataError
from augkit.fields.arguments import shapes_agree
from augkit.graph.types import Type


def call_operator(call: HostCall) -> None:
    node, calls = call.node, []
    operator, keywords, kinds = node.attrs["operator"], node.attrs["keywords"], node.attrs["results"]
    device = call.workspace.backend.device if operator.cuda_function else None
    function = operator.cuda_function if device else operator.function
    for place, values in enumerate(call.arguments(anywhere=bool(device))):
        args = [_own_copy(value, arg.type, device) for value, arg in zip(values, node.args, strict=True)]
        named = {"rng": np.random.default_rng(args.pop(0))} if node.attrs["seeded"] else {}
        named |= {keyword: args.pop() for keyword in reversed(keywords)}
        try:
            returned = function(*args, **named)
        except Exception as error:
            reason = f"the custom operator {operator.name!r} raised {type(error).__name__}: {error}"
            raise call.error(place, reason) from error
        try:
            calls.append(_results(returned, kinds, node.attrs["several"], device))
        except DataError as error:
            raise call.error(place, f"the custom operator {operator.name!r} {error.reason}") from None
    call.put(calls)


def _own_copy(value: Any, kind: Type, device: Device | None) -> Any:
    if is_on_device(value):
        return value.copy()
    if device and isinstance(value, np.ndarray) and value.dtype != object:
        return device.put([value])[0]
    if kind.dtype == "object" and isinstance(value, dict | list | set | bytearray | np.ndarray):
        return copy.deepcopy(
            kind.field.to_user(value) if kind.field and isinstance(value, np.ndarray) else value
        )
    return np.array(value, order="C") if isinstance(value, np.ndarray) else value


def _results(returned: Any, kinds: tuple[Type, ...], several: bool, device: Device | None) -> list[Any]:
    if not several and isinstance(returned, tuple) and kinds[0].is_spatial:
        raise DataError(
            f"returned {len(returned)} values. Declare them, as in returns=(ak.Image(), ak.Boxes())"
        )
    results = returned if several else [returned]
    if not isinstance(results, tuple | list) or len(results) != len(kinds):
        raise DataError(f"must return a tuple of {len(kinds)} values, as it declares")
    return [
        _checked(placed(result, kind.field, device), kind)
        for result, kind in zip(results, kinds, strict=True)
    ]


def _checked(result: Any, kind: Type) -> Any:
    """A copy, since the function may use its array again."""
    result = kind.field.from_user(result) if kind.field else result
    if kind.dtype == "object" and not kind.shape:
        return result
    is_typed = hasattr(result, "dtype") and bool(kind.shape)
    try:
        result = result.detach().cpu().numpy() if hasattr(result, "detach") else result
        array = result.copy() if is_on_device(result) else np.array(result, order="C")
    except ValueError as error:
        raise DataError(f"returned something that is no array: {error}") from None
    if array.shape == (0,) and len(kind.shape) > 1 and not kind.is_image:
        array, is_typed = array.reshape(0, *(n or 0 for n in kind.shape[1:])), False
    if kind.is_image and array.ndim == 2 and kind.shape[2:] == (1,):  # OpenCV drops a single channel
        array = array[..., None]
    converts = array.size == 0 or (
        np.can_cast(array.dtype, kind.dtype, "same_kind") and (not is_typed or kind.is_points)
    )
    is_blank = kind.is_pixels and not array.size and not (kind.is_per_object and array.shape[:1] == (0,))
    if (
        not (array.dtype == kind.dtype or converts or kind.dtype == "object")
        or is_blank
        or not shapes_agree(array.shape, kind.shape)
    ):
        got = "None" if result is None else Type(array.dtype.name, array.shape)
        if is_blank:
            raise DataError(f"returned {got}, which has no pixels")
        shape = None if shapes_agree(array.shape, kind.shape) else array.shape
        field = (kind.field or fields.Value()).replace(dtype=array.dtype, shape=shape)
        remedy = "" if result is None else f" Mend it, or declare what it returns, as in returns=ak.{field}"
        raise DataError(f"returned {got}, but it is declared to return {kind}.{remedy}")
    if kind.is_scalar and array.dtype.kind in "iu" and abs(int(array)) > EXACT_INTEGERS:
        raise DataError(f"returned {array}, but one number is exact only up to 2**53. Return it in an array")
    return array.astype(kind.dtype, copy=False)


def take_result(call: HostCall) -> None:
    """Results lie where the first spatial argument did. Points that come with pixels lie on those."""
    node, made = call.node, call.node.args[0]
    calls = [call.workspace.values[link] for link in call.ids(0).tolist()]
    pairs = zip(call.workspace.program.args[call.sources[0]], made.args, strict=True)
    like = next((source for source, arg in pairs if arg.type.is_spatial and not arg.type.is_stack), None)
    values = [results[node.attrs["position"]] for results in calls]
    call.put_like(values, like if node.type.is_spatial else None)
    if like is not None:
        call.keep_told_sizes(values)
    if node.type.is_points:
        pixels = [(position, kind) for position, kind in enumerate(made.attrs["results"]) if kind.is_pixels]
        for position, kind in pixels[:1]:
            call.set_sizes(call.ids(), [results[position].shape[kind.height_axis :][:2] for results in calls])
        call.start_boxes(values)
