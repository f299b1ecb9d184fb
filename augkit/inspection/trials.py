"""Try a pipeline, or a part of it, on some samples, and go on without those that fail.

Draws are keyed by step name. So the first steps of a pipeline, run on their own, draw what they draw in the
whole, and show the sample as it stands after them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.fields import Count, Field, Value, declarations
from augkit.fields.forms import Key, items_of_batch
from augkit.graph.graph import Graph
from augkit.graph.types import Type
from augkit.inspection.browsing import Browser
from augkit.inspection.clips import output_frames
from augkit.inspection.inspector import Inspection
from augkit.loader.assembly import name_sample
from augkit.loader.readers import Entry
from augkit.loading import LoadedPipeline
from augkit.pipeline import Pipeline, setup_of
from augkit.pipeline.batcher import Batcher
from augkit.pipeline.setup import Reader

Row = dict[Key, Any]  # one augmented sample, whatever its form
MOST_FRAMES = 12  # of a clip, spread over it: the first steps on their own would give the whole video


@dataclass(frozen=True)
class Outcome:
    """`rows` belong to `entries`, the samples that came through. `failures` go by the source's index.

    The row of a clip is its first frame, and `frames` has a row for each.
    """

    entries: list[Entry]
    rows: list[Row]
    failures: dict[int, DataError]
    inspection: Inspection | None = None
    frames: Sequence[list[Row]] = ()


class Trial:
    """It runs on the CPU. `steps` replace the pipeline's, and `fields` win over all other declarations."""

    def __init__(
        self,
        pipeline: Pipeline,
        browser: Browser,
        *,
        steps: Mapping[str, Any] | None = None,
        mode: str = "graph",
        fields: Mapping[Any, Field] | None = None,
        verify: bool = False,  # `check` compares the modes itself, on more samples
        reads: Reader | None = None,
    ) -> None:
        self._browser, self._given = browser, fields
        reads = reads or setup_of(pipeline).reads  # a translation's, which the copy below would lose
        if steps is not None or not isinstance(pipeline, LoadedPipeline):  # which has only its graph
            pipeline = Pipeline(
                pipeline.steps if steps is None else steps,
                fields=declarations(pipeline.fields) | dict(fields or {}),
                seed=setup_of(pipeline).key,
                size=pipeline.size,
                epochs=pipeline.epochs,
                mode=mode,
                verify=verify,
            )
        self.pipeline, self._setup = pipeline, replace(setup_of(pipeline), reads=reads)
        self._batcher = Batcher(self._setup, browser.fields, collate="ragged")
        self._batcher.most_frames = MOST_FRAMES

    def only(self, names: Iterable[str], **options: Any) -> "Trial":
        steps = self.pipeline.steps
        options = {"mode": self.pipeline.mode, "fields": self._given, "reads": self._setup.reads, **options}
        return Trial(self.pipeline, self._browser, steps={name: steps[name] for name in names}, **options)

    def prefixes(self, **options: Any) -> Iterator[tuple[str, "Trial"]]:
        """For each step, the trial that ends with it."""
        names = list(self.pipeline.steps)
        return ((name, self.only(names[:count], **options)) for count, name in enumerate(names, 1))

    def graph(self, sample: Any) -> Graph:
        return self._batcher.graph(sample)

    def signature(self, sample: Any) -> Any:
        """That of padded batches, which are the loader's default."""
        return Batcher(self._setup, self._browser.fields).signature(sample)

    def __call__(self, entries: Sequence[Entry], epoch: int) -> Outcome:
        """One batch. Threads may share this method."""
        return self._surviving(entries, epoch, inspects=False)

    def inspect(self, entries: Sequence[Entry], epoch: int) -> Outcome:
        return self._surviving(entries, epoch, inspects=True)

    def _surviving(self, entries: Sequence[Entry], epoch: int, *, inspects: bool) -> Outcome:
        failures = {one.source_index: one.sample for one in entries if isinstance(one.sample, DataError)}
        left = [one for one in entries if one.source_index not in failures]
        while left:
            samples, draws = [one.sample for one in left], [one.draw_index for one in left]
            inspection = Inspection() if inspects else None
            try:
                batch = self._batcher(samples, draws, epoch, inspection)
                graph = self.graph(samples[0]) if self.pipeline.mode == "graph" else None
                # A list of bare images would pass for a list of columns.
                is_bare = isinstance(batch, list) and self.graph(samples[0]).output_form == "bare"
                rows = rows_of({0: batch} if is_bare else batch)
                frames = [output_frames(row, graph) if graph else [row] for row in rows]
                return Outcome(left, [own[0] for own in frames], failures, inspection, frames)
            except DataError as error:
                if error.position is None:
                    raise
                index = left.pop(error.position).source_index
                name_sample(error, self._browser.reader, index)
                failures[index] = error.with_traceback(None)
        return Outcome([], [], failures)


def rows_of(batch: Any) -> list[Row]:
    """The samples of a ragged batch."""
    columns = items_of_batch(batch)
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def output_types(graph: Graph) -> dict[Key, Type]:
    return {key: node.type for key, node in graph.outputs.items()}


def output_fields(graph: Graph) -> dict[Key, Field]:
    return {key: node.type.field or Value() for key, node in graph.outputs.items()}


def object_count(row: Mapping[Key, Any], types: Mapping[Key, Type]) -> int | None:
    """None if the sample has no per-object values. A Count leaves out the rows that `pad_objects` adds."""
    lengths = [len(row[key]) for key, kind in types.items() if kind.is_per_object]
    counts = [np.ravel(row[key]).item() for key, kind in types.items() if isinstance(kind.field, Count)]
    return min(lengths[:1] + counts) if lengths else None


def first_readable(trial: Trial, browser: Browser, count: int = 32) -> Entry:
    """A sample to trace with. If none of those tried can be decoded, the first one's error."""
    decoding = trial.only(())
    failures: list[DataError] = []
    for entry in browser.spread(count):
        if (outcome := decoding([entry], 0)).entries:
            return entry
        failures += outcome.failures.values()
    raise failures[0] if failures else DataError("the source has no samples.")
