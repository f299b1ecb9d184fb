"""A graph as a `tf.Module`."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.fields.forms import Key, in_form, items_in, top_of
from augkit.fields.inference import is_decodable
from augkit.graph.graph import Graph
from augkit.graph.types import Type
from augkit.lowered.clips import lower, refuse_fields
from augkit.lowered.dialects import TENSORFLOW
from augkit.lowered.names import names_of
from augkit.lowered.symbols import Handle
from augkit.lowered.tensorflow_files import decoded
from augkit.lowered.tensorflow_ops import TensorFlowOps, dtype_of, tf
from augkit.reference.values import Sample

FRESH_INDICES = 2**62, 2**63 - 1  # past any sample's
_NUMBER = tf.TensorSpec([], tf.int64)


class _Lowered:
    """The graph for samples whose `encoded` values are files."""

    def __init__(self, graph: Graph, key: int, encoded: Collection[Key]) -> None:
        self._graph, self._key, self._encoded = graph, key, encoded
        self.specs = {
            key: tf.TensorSpec([], tf.string)
            if key in encoded
            else tf.TensorSpec(x.type.shape, dtype_of(x.type.dtype))
            for key, x in graph.inputs.items()
        }
        self._run = tf.function(self._record, [list(self.specs.values()), _NUMBER, _NUMBER], autograph=False)
        self._run.get_concrete_function()

    def __call__(self, items: Mapping[Key, Handle], index: Any, epoch: Any) -> dict[Key, Handle]:
        index = _fresh_index() if index is None else index
        numbers = (
            tf.cast(x, tf.int64) if tf.is_tensor(x) else tf.constant(x, tf.int64) for x in (index, epoch)
        )
        return dict(
            zip(self._graph.outputs, self._run([items[key] for key in self.specs], *numbers), strict=True)
        )

    def _record(self, tensors: list[Handle], index: Handle, epoch: Handle) -> list[Handle]:
        tape, given = TENSORFLOW.tape(TensorFlowOps()), {}
        for (key, node), tensor in zip(self._graph.inputs.items(), tensors, strict=True):
            if key in self._encoded:
                given[key] = decoded(tape, key, node.type, tensor)
            else:
                given[key] = tape.symbol(
                    tf.ensure_shape(tensor, node.type.shape), node.type.dtype, node.type.shape
                )
        index, epoch = (tape.symbol(number, np.int64, ()) for number in (index, epoch))
        outputs = lower(self._graph, TENSORFLOW, tape, given, Sample(self._key, epoch, index, index))
        return [symbol.handle for symbol in outputs.values()]


class _Caller:
    """All of the module's Python, where TensorFlow does not look for things to save."""

    def __init__(self, graph: Graph, key: int, encoded: Collection[Key]) -> None:
        self.graph, self._key = graph, key
        self.example = _Lowered(graph, key, encoded)
        self._lowered = {frozenset(encoded): self.example}

    def __call__(self, sample: Any, index: Any, epoch: Any) -> Any:
        inputs, items = self.graph.inputs, items_in(sample, self.graph.input_form)
        if items.keys() != inputs.keys():
            raise DataError(f"it has the fields {list(items)}, but the function was made for {list(inputs)}.")
        tensors = {key: _tensor(key, items[key], node.type) for key, node in inputs.items()}
        encoded = frozenset(
            key
            for key, node in inputs.items()
            if is_decodable(node.type.field) and tensors[key].dtype == tf.string
        )
        if encoded not in self._lowered:
            with tf.init_scope():
                self._lowered[encoded] = _Lowered(self.graph, self._key, encoded)
        return in_form(self._lowered[encoded](tensors, index, epoch), self.graph.output_form)

    def savable(self) -> Callable[..., Any]:
        """A saved function has only the traces that it was saved with: one with an index, and one without."""
        function = tf.function(
            lambda sample, index=None, epoch=0: self(sample, index, epoch), autograph=False
        )
        for index in (None, _NUMBER):
            function.get_concrete_function(
                in_form(dict(self.example.specs), self.graph.input_form), index, _NUMBER
            )
        return function


class TensorFlowFunction(tf.Module):
    """A pipeline as plain TensorFlow ops. Call it as `f(sample, index=None, epoch=0)`."""

    autograph_info__ = None  # there is nothing here for Autograph to convert

    def __init__(self, graph: Graph, key: int, encoded: Collection[Key]) -> None:
        super().__init__(name="augkit")
        refuse_fields(graph, TENSORFLOW)
        self._caller = _Caller(graph, key, encoded)
        # Python calls the method below. TensorFlow saves this attribute, and the loaded module calls it.
        self.__dict__["__call__"] = self._caller.savable()

    def __call__(self, *args: Any, **named: Any) -> Any:
        form = self._caller.graph.input_form
        # `dataset.map` spreads a tuple over the arguments.
        if top_of(form) in ("tuple", "list") and args and not _has_form(args[0], self._caller.graph):
            args = (args,)
        return self._call(*args, **named)

    def _call(self, sample: Any, index: Any = None, epoch: Any = 0) -> Any:
        return self._caller(sample, index, epoch)


def save(function: TensorFlowFunction, path: str | os.PathLike[str]) -> None:
    """As a SavedModel, with a signature for servers whose tensors are named after the fields."""
    caller = function._caller
    graph = caller.graph
    inputs = {
        key: name.replace("/", "_") for key, name in names_of(graph.inputs, graph.input_form, "input").items()
    }
    outputs = names_of(graph.outputs, graph.output_form, "output")

    def serve(*tensors: Handle) -> dict[str, Handle]:
        results = caller.example(dict(zip(inputs, tensors, strict=True)), None, 0)
        return {outputs[key].replace("/", "_"): tensor for key, tensor in results.items()}

    specs = [tf.TensorSpec(spec.shape, spec.dtype, inputs[key]) for key, spec in caller.example.specs.items()]
    tf.saved_model.save(
        function, os.fspath(path), tf.function(serve, autograph=False).get_concrete_function(*specs)
    )


def _fresh_index() -> Handle:
    """Not by `tf.random.uniform`: after `tf.random.set_seed`, each pass over a dataset would repeat it."""
    low, high = (tf.constant(bound, tf.int64) for bound in FRESH_INDICES)
    return tf.raw_ops.RandomUniformInt(shape=tf.zeros([0], tf.int32), minval=low, maxval=high)


def _has_form(sample: Any, graph: Graph) -> bool:
    return (
        isinstance(sample, tuple | list) and items_in(sample, graph.input_form).keys() == graph.inputs.keys()
    )


def _tensor(key: Key, value: Any, kind: Type) -> Handle:
    if isinstance(value, os.PathLike):
        is_read_here = is_decodable(kind.field) and not kind.field.path
        value = tf.io.read_file(os.fspath(value)) if is_read_here else os.fspath(value)
    if isinstance(value, tf.RaggedTensor):
        value = value.to_tensor(shape=[None, *kind.shape[1:]])
    if not tf.is_tensor(value):
        array = np.asarray(
            value, object if isinstance(value, str | bytes) or kind.dtype == "object" else None
        )
        if array.shape == (0,) and len(kind.shape) > 1:
            array = array.reshape(0, *(size or 0 for size in kind.shape[1:]))
        is_plain = not isinstance(value, np.ndarray) and np.can_cast(array.dtype, kind.dtype, "same_kind")
        value = tf.constant(array.astype(kind.dtype) if is_plain or not array.size else array)
    is_file = is_decodable(kind.field) and value.dtype == tf.string
    if not tf.TensorSpec(
        [] if is_file else kind.shape, value.dtype if is_file else dtype_of(kind.dtype)
    ).is_compatible_with(value):
        raise DataError(
            f"it is {value.dtype.name}{value.shape}, but the function was made for {kind}. "
            "Give it one sample like its example, or export it again with an example like this one.",
            field=key,
        )
    return value
