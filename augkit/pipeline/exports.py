"""A pipeline as ops that need no Python."""

import os
from typing import Any

from augkit.fields.forms import items_in
from augkit.fields.inference import is_decodable, is_encoded
from augkit.graph.graph import Graph


def tf_function(graph: Graph, key: int, example: Any) -> Any:
    from augkit.lowered.tensorflow_function import TensorFlowFunction  # TensorFlow is an extra

    items = items_in(example, graph.input_form)
    encoded = [
        name
        for name, node in graph.inputs.items()
        if is_decodable(node.type.field) and (is_encoded(items[name]) or isinstance(items[name], str))
    ]
    return TensorFlowFunction(graph, key, encoded)


def write_onnx(graph: Graph, path: str | os.PathLike[str]) -> None:
    from augkit.lowered.onnx_file import write  # onnx is an extra

    write(graph, path)
