"""Samples in, one collated batch out. It traces a graph for each kind of sample that it meets."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np

from augkit import codecs
from augkit.engine.clips.executor import ClipExecutor, Outputs
from augkit.engine.collate import SINGLE, Collator, Column
from augkit.engine.executor import Executor
from augkit.engine.immediate import collate_concretes
from augkit.engine.inputs.samples import TypedColumns, columns_of, typed_columns, types_of, values_of
from augkit.engine.inputs.tv_tensors import as_given, refuse_other_formats, stated_fields
from augkit.engine.planning.workspace import Draws, Observer
from augkit.engine.warmup import ready_backend
from augkit.errors import ConfigError, DataError
from augkit.fields import Field, declarations
from augkit.fields.carrying import Columns, carried_fields
from augkit.fields.forms import Key, in_form, items_of, with_marked_lists
from augkit.fields.nesting import Nesting
from augkit.graph.builtins.control import NEEDS_BATCH
from augkit.graph.clips import takes_clips
from augkit.graph.graph import Graph
from augkit.pipeline.eager import run_eagerly
from augkit.pipeline.setup import Setup
from augkit.pipeline.verification import is_verified, verify

__all__ = ["Batcher", "Column"]

AnyExecutor = Executor | ClipExecutor

_WIDEST = (np.bool_, np.int64, np.uint64, np.float64)


class Batcher:
    """Any number of threads may call it at once. The pipeline's fields win over all others."""

    most_frames: int | None = None  # to which a longer clip is thinned, by those who only look at it

    def __init__(
        self,
        setup: Setup,
        fields: Mapping[str, Field] | Sequence[Field] | None = None,
        *,
        collate: str = "pad",
        channels_first: bool = False,
        like_input: bool = False,
        ahead: int = 0,
    ) -> None:
        self._like_input = like_input  # torchvision's tensors come back as such, and not as arrays
        self._setup, self._collate, self._channels_first = setup, collate, channels_first
        self._declared = declarations(fields) | dict(setup.recipe.declared)
        self._takes_columns = setup.mode != "eager" and not setup.reads
        self._verified: Graph | None = None  # the last graph that was found to need no more verifying
        self._backend = ready_backend(setup.placement, ahead)
        self._executors: dict[Graph, AnyExecutor] = {}
        self._last: tuple[AnyExecutor, Mapping[Key, Field]] | None = (
            None  # and the fields that its samples carried
        )

    def __call__(
        self, samples: Sequence[Any], indices: Sequence[int], epoch: int, observer: Observer | None = None
    ) -> Any:
        """In graph mode, `observer` is shown how the batch is planned and fused."""
        return self._in_form(*self._outputs(samples, indices, epoch, observer))

    def from_columns(self, columns: Columns, indices: Sequence[int], epoch: int) -> Any:
        """The batch, or None unless the values are just like the last batch's. Then give the samples."""
        if not self._takes_columns:
            return None
        draws, device = Draws(self._setup.key, epoch, indices), self._backend.device
        if device is None:
            made = self._like_last("dict", *columns, draws, None)
        else:
            with device.active():
                made = self._like_last("dict", *columns, draws, None)
        return self._in_form(made[0], made[1].form) if made else None

    @property
    def can_bundle(self) -> bool:
        """False once a batch has shown that those like it cannot be made several at once."""
        return self._takes_columns and (not self._last or _bundles(self._last[0]))

    @property
    def batch_bytes(self) -> int:
        """Of the pixels of a recent batch."""
        return self._last[0].batch_bytes if self._last and isinstance(self._last[0], Executor) else 0

    def bundle(
        self, columns: Columns, indices: Sequence[int], epoch: int, size: int, most_bytes: int
    ) -> list[Any] | None:
        """As `from_columns` for each `size` samples, or None also if their pixels take over `most_bytes`."""
        executor = self._last_for("dict", *columns)
        if not (self._takes_columns and _bundles(executor)):
            return None
        batches = executor.bundle(columns.values, Draws(self._setup.key, epoch, indices), size, most_bytes)
        form = executor.collator.form
        return batches if batches is None or form == "dict" else [self._in_form(b, form) for b in batches]

    def _in_form(self, outputs: dict[Key, Any], form: str) -> Any:
        if self._collate == "ragged" and isinstance(form, Nesting):
            form = with_marked_lists(form)  # so that `items_of_batch` can tell them from ragged columns
        return in_form(outputs, form)

    def rows(self, samples: Sequence[Any], indices: Sequence[int], epoch: int) -> list[Any]:
        """The samples of a ragged batch, each in its own form."""
        outputs, form = self._outputs(samples, indices, epoch, None)
        rows = range(len(samples))
        return [in_form({key: column[row] for key, column in outputs.items()}, form) for row in rows]

    def _outputs(
        self, samples: Sequence[Any], indices: Sequence[int], epoch: int, observer: Observer | None
    ) -> tuple[dict[Key, Any], str]:
        draws, device = Draws(self._setup.key, epoch, indices), self._backend.device
        try:
            if device is None:
                return self._batch(samples, draws, observer)
            with device.active():
                return self._batch(samples, draws, observer)
        except DataError as error:
            if error.position is not None:
                error.index = indices[error.position]
                error.file = error.file or _file_of(samples[error.position], error.field)
            raise

    def plan(self, sample: Any, index: int, epoch: int, observer: Observer) -> None:
        """Show the observer how the graph plans one sample, in whichever mode the pipeline is."""
        form, columns, carried = self._read([sample])
        typed = typed_columns(form, columns, {**carried, **self._declared}, {})
        self._executor(form, typed).plan(values_of(typed), Draws(self._setup.key, epoch, [index]), observer)

    def signature(self, example: Any) -> tuple[str, dict[Key, Column]]:
        """The form and the columns of the batches that samples like this one give."""
        form, columns, carried = self._read([example])
        executor = self._executor(form, self._typed(form, columns, carried))
        self._last = executor, carried
        return executor.graph.output_form, executor.collator.columns

    def graph(self, example: Any) -> Graph:
        form, columns, carried = self._read([example])
        return self._setup.graphs(form, types_of(self._typed(form, columns, carried)))

    def _read(self, samples: Sequence[Any]) -> tuple[str, dict[Key, list[Any]], Mapping[Key, Field]]:
        """The samples' form and columns, and the fields that they or their values bring with them."""
        carried = carried_fields(samples, self._declared)
        known = {**carried, **self._declared} if carried else self._declared
        form, columns = columns_of(samples, known)
        if self._setup.reads:
            columns, implied = self._setup.reads(form, columns, known)
            carried = {**implied, **carried}
        if stated := stated_fields(form, columns, known):
            if not self._like_input:
                refuse_other_formats(columns, stated)
            carried = {**stated, **carried}
        return form, columns, carried

    def _batch(
        self, samples: Sequence[Any], draws: Draws, observer: Observer | None
    ) -> tuple[dict[Key, Any], str]:
        form, columns, carried = self._read(samples)
        collator: Collator | Outputs
        if self._setup.mode == "eager":
            outputs, collator = self._eagerly(form, self._typed(form, columns, carried), draws)
        else:
            given = form, columns, carried, draws, observer
            outputs, collator = self._like_last(*given) or self._through_graph(*given)
        if self._collate == SINGLE:
            _use_python_numbers(outputs, columns)
        if self._like_input:
            as_given(outputs, collator.types, columns, batched=self._collate != SINGLE)
        # An equal form may have another class of named tuple, as that of a saved graph has.
        return outputs, form if collator.form == form else collator.form

    def _like_last(
        self,
        form: str,
        columns: Mapping[Key, list[Any]],
        carried: Mapping[Key, Field],
        draws: Draws,
        observer: Observer | None,
    ) -> tuple[dict[Key, Any], Collator | Outputs] | None:
        """Most batches are like the last one, and then need no look at each value from Python."""
        if (executor := self._last_for(form, columns, carried)) is None:
            return None
        outputs = executor(columns, draws, vetted=False, observer=observer)
        return None if outputs is None else (outputs, executor.collator)

    def _last_for(
        self, form: str, columns: Mapping[Key, list[Any]], carried: Mapping[Key, Field]
    ) -> AnyExecutor | None:
        """The last batch's executor, if it may serve these values."""
        if not self._last:
            return None
        executor, carried_before = self._last
        graph = executor.graph
        if not self._setup.graphs.is_current(graph):
            self._executors = {}
            return None
        same_keys = graph.input_form == form and graph.inputs.keys() == columns.keys()
        if graph is not self._verified and is_verified(self._setup, graph):
            self._verified = graph
        return executor if same_keys and carried == carried_before and graph is self._verified else None

    def _through_graph(
        self,
        form: str,
        columns: dict[Key, list[Any]],
        carried: Mapping[Key, Field],
        draws: Draws,
        observer: Observer | None,
    ) -> tuple[dict[Key, Any], Collator | Outputs]:
        typed = self._typed(form, columns, carried)
        executor = self._executor(form, typed)
        verify(self._setup, executor.graph, typed, draws, batched=self._collate != SINGLE)
        self._last = executor, carried
        outputs = executor(values_of(typed), draws, vetted=True, observer=observer)
        assert outputs is not None
        return outputs, executor.collator

    def _eagerly(self, form: str, typed: TypedColumns, draws: Draws) -> tuple[dict[Key, Any], Collator]:
        batched = self._collate != SINGLE
        form, outputs, types = run_eagerly(self._setup, form, typed, draws, batched=batched)
        collator = Collator(types, form, self._collate, self._channels_first)
        return collate_concretes(outputs, types, collator, draws, self._backend), collator

    def _typed(self, form: str, columns: dict[Key, list[Any]], carried: Mapping[Key, Field]) -> TypedColumns:
        inputs = self._last[0].graph.inputs if self._last else {}
        earlier = {key: node.type for key, node in inputs.items()}
        device = None if self._setup.mode == "eager" else self._backend.device
        return typed_columns(form, columns, {**carried, **self._declared}, earlier, device)

    def _executor(self, form: str, typed: TypedColumns) -> AnyExecutor:
        graph = self._setup.graphs(form, types_of(typed))
        if (executor := self._executors.get(graph)) is None:
            executor = self._executors[graph] = self._new_executor(graph)
        if executor.program.needs_batch and self._collate == SINGLE:
            raise ConfigError(NEEDS_BATCH)
        return executor

    def _new_executor(self, graph: Graph) -> AnyExecutor:
        settings = (self._backend, self._collate, self._channels_first)
        if takes_clips(graph):
            return ClipExecutor(graph, *settings, most_frames=self.most_frames)
        return Executor(graph, *settings)


def _bundles(executor: AnyExecutor | None) -> TypeGuard[Executor]:
    return isinstance(executor, Executor) and executor.can_bundle


def _use_python_numbers(outputs: dict[Key, Any], columns: Mapping[Key, list[Any]]) -> None:
    """One sample's numbers are Python's, unless they came as NumPy's or have a narrower dtype."""
    for key, value in outputs.items():
        if type(value) in _WIDEST and not isinstance(columns.get(key, [None])[0], np.generic):
            outputs[key] = value.item()


def _file_of(sample: Any, key: Key | None) -> str | None:
    """The sample's first, unless the value under `key` is a file: no other must be blamed for it."""
    items = items_of(sample)
    for value in [items[key]] if key in items and codecs.is_encoded(items[key]) else items.values():
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, codecs.RemoteFile | codecs.Encoded):
            return value.url if isinstance(value, codecs.RemoteFile) else value.name
    return None
