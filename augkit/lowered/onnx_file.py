"""A graph as an ONNX file."""

import os
from pathlib import Path

from augkit.graph.builtins.clips import frame_type, is_clip
from augkit.graph.graph import Graph
from augkit.graph.types import Type
from augkit.lowered.clips import lower, refuse_fields
from augkit.lowered.dialects import ONNX
from augkit.lowered.names import names_of
from augkit.lowered.onnx_ops import OPSET, OnnxOps, described, onnx
from augkit.lowered.symbols import Spec
from augkit.reference.values import Sample

IR_VERSION = 8  # that of the opset, so that older runtimes read the file


def write(graph: Graph, path: str | os.PathLike[str]) -> None:
    refuse_fields(graph, ONNX)
    target, inputs = OnnxOps(), names_of(graph.inputs, graph.input_form, "input")
    tape = ONNX.tape(target)
    given = {key: tape.symbol(inputs[key], x.type.dtype, x.type.shape) for key, x in graph.inputs.items()}
    results = lower(graph, ONNX, tape, given, Sample(seed=0, epoch=0, index=0, first_index=0))
    outputs = {}
    for key, name in names_of(graph.outputs, graph.output_form, "output").items():
        while name in inputs.values() or name in outputs:  # a name stands for one value in ONNX
            name += "_out"
        outputs[name] = results[key].handle, Spec(results[key].dtype, results[key].dims)
    signature = [
        described(inputs[key], node.type.dtype, _axes(inputs[key], node.type))
        for key, node in graph.inputs.items()
    ]
    model = onnx.helper.make_model(
        target.graph("augkit", signature, outputs),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="augkit",
    )
    onnx.checker.check_model(model)
    Path(path).write_bytes(model.SerializeToString())


def _axes(name: str, kind: Type) -> list[int | str]:
    if is_clip(kind):
        return [f"{name}_frames", *_axes(name, frame_type(kind))]
    words = dict(enumerate(kind.leading)) | (
        {kind.height_axis: "height", kind.height_axis + 1: "width"} if kind.is_pixels else {}
    )
    return [
        f"{name}_{words.get(axis, axis)}" if size is None else size for axis, size in enumerate(kind.shape)
    ]
