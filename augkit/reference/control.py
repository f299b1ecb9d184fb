"""Constants, checks, and users' own functions."""

import copy
from collections.abc import Sequence

import numpy as np

from augkit.errors import DataError
from augkit.graph.builtins.control import (
    alone_p,
    const_p,
    epoch_p,
    fail_p,
    format_message,
    require_p,
    sample_index_p,
    then_p,
)
from augkit.graph.nodes import Node
from augkit.ops.custom import custom_p, result_p
from augkit.reference.frames import placed
from augkit.reference.values import Frame, Sample, Value, means


@means(const_p)
def _constant(node: Node, sample: Sample) -> Value:
    return placed(node.attrs["value"], node.type)


@means(epoch_p)
def _epoch(node: Node, sample: Sample) -> Value:
    return Value(sample.epoch)


@means(sample_index_p)
def _sample_index(node: Node, sample: Sample) -> Value:
    return Value(sample.index)


@means(alone_p)
def _alone(node: Node, sample: Sample) -> Value:
    return Value(sample.is_alone)


@means(then_p)
def _passed(node: Node, sample: Sample, *checks: Value) -> Value:
    return Value(True)


@means(fail_p)
def _fail(node: Node, sample: Sample, *shown: Value) -> Value:
    raise DataError(format_message(node.attrs["message"], [value.data for value in shown]))


@means(require_p)
def _require(node: Node, sample: Sample, condition: Value, *shown: Value) -> Value:
    return Value(True) if condition.data else _fail(node, sample, *shown)


@means(custom_p)
def _call(node: Node, sample: Sample, *values: Value) -> Value:
    pairs = list(zip(values, (arg.type for arg in node.args), strict=True))
    args = [
        copy.deepcopy(kind.field.to_user(x.data) if kind.field and kind.shape else x.data)
        for x, kind in pairs
    ]
    named = {"rng": np.random.default_rng(args.pop(0))} if node.attrs["seeded"] else {}
    named |= {keyword: args.pop() for keyword in reversed(node.attrs["keywords"])}
    returned = node.attrs["operator"].function(*args, **named)
    return Value(returned if node.attrs["several"] else [returned], frame_of_call(node, values))


def frame_of_call(node: Node, values: Sequence[Value]) -> Frame | None:
    """That of the first spatial argument."""
    pairs = zip(values, (arg.type for arg in node.args), strict=True)
    return next((x.frame for x, kind in pairs if kind.is_spatial and not kind.is_stack), None)


@means(result_p)
def _result(node: Node, sample: Sample, call: Value) -> Value:
    """Points that come with pixels lie on those."""
    frame, data = call.frame, call.data[node.attrs["position"]]
    pixels = [
        pair for pair in zip(call.data, node.args[0].attrs["results"], strict=True) if pair[1].is_pixels
    ]
    if node.type.is_points and pixels:
        frame = placed(*pixels[0], frame).frame
    return placed(node.type.field.from_user(data) if node.type.field else data, node.type, frame)
