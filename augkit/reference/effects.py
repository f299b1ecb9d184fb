"""The primitives that keep the geometry mean what their kernels do, one after the other."""

from collections.abc import Callable, Sequence
from typing import Any

from augkit.graph.nodes import Node
from augkit.graph.terms import Term
from augkit.plan.kernels import Effect
from augkit.reference.kernels import run_kernel
from augkit.reference.values import Value, channels_last, in_layout, stored


def apply(node: Node, image: Value, effects: Sequence[Effect], value_of: Callable[[Term], Any]) -> Value:
    def plain(parameter: Any) -> Any:
        if isinstance(parameter, Sequence):
            return [plain(item) for item in parameter]
        return value_of(parameter) if isinstance(parameter, Term) else parameter

    kind = node.args[0].type
    picture = channels_last(image.data, kind)
    for effect in effects:
        parameters = {name: plain(parameter) for name, parameter in effect.parameters.items()}
        operand = effect.operand and channels_last(value_of(effect.operand), effect.operand.type)
        picture = run_kernel(
            Effect(effect.kernel, parameters, operand), picture, kind.colors, effect.peak or kind.peak
        )
    return Value(in_layout(stored(picture, node.type.dtype), node.type), image.frame)
