"""The primitives that keep the geometry mean what their kernels do, one after the other."""

from collections.abc import Callable, Sequence
from typing import Any

from augkit.graph.nodes import Node
from augkit.graph.terms import Term
from augkit.plan.kernels import Effect, PointKernel
from augkit.reference.kernels import run_kernel
from augkit.reference.values import Value, channels_last, in_layout, pixels_value


def apply(node: Node, image: Value, effects: Sequence[Effect], value_of: Callable[[Term], Any]) -> Value:
    def plain(parameter: Any) -> Any:
        if isinstance(parameter, Sequence):
            return [plain(item) for item in parameter]
        return value_of(parameter) if isinstance(parameter, Term) else parameter

    kind = node.args[0].type
    starts_pass = any(not isinstance(one.kernel, PointKernel) or one.kernel.measure for one in effects)
    picture = channels_last(image.data if starts_pass else image.finest, kind)
    for effect in effects:
        parameters = {name: plain(parameter) for name, parameter in effect.parameters.items()}
        operand = effect.operand and channels_last(value_of(effect.operand), effect.operand.type)
        picture = run_kernel(
            Effect(effect.kernel, parameters, operand), picture, kind.colors, effect.peak or kind.peak
        )
    return pixels_value(in_layout(picture, node.type), node.type, image.frame)
