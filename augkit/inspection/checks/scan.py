"""Take every sample through the decoder and the pipeline."""

import heapq
import random
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from augkit.codecs import as_file, from_pil, is_encoded, open_encoded
from augkit.engine.inputs.tv_tensors import from_tv_tensor
from augkit.errors import DataError
from augkit.fields.carrying import like
from augkit.fields.forms import in_form, items_in, items_of
from augkit.graph.builtins.clips import frame_type, is_clip
from augkit.graph.clips import takes_clips
from augkit.graph.types import Type
from augkit.inspection.browsing import Browser
from augkit.inspection.checks.annotations import Flaw, flaws
from augkit.inspection.checks.branches import BranchCounts
from augkit.inspection.checks.findings import ERROR, WARNING, Findings, counted, share
from augkit.inspection.clips import input_frames
from augkit.inspection.trials import Outcome, Trial, object_count, output_types
from augkit.loader.readers import Entry
from augkit.native.cpus import usable_cpus
from augkit.terminal import Progress

UNREADABLE, REFUSED = "samples that cannot be read", "samples with bad values"
MUCH_PADDING = 0.3
MANY_EMPTIED = 0.05


class Examined(NamedTuple):
    entry: Entry
    findings: list[tuple[str, str, DataError]]
    decoded: Any = None  # None if the pipeline could not take the sample
    objects: int | None = None


class Scan:
    """`keep` samples that came through are kept, chosen evenly, for the checks that cost more."""

    def __init__(self, trial: Trial, browser: Browser, findings: Findings, keep: int) -> None:
        self._trial, self._plain, self._browser, self._findings = trial, trial.only(()), browser, findings
        self.branches = BranchCounts()
        self._keep, self._lottery = keep, random.Random(0)
        self._kept: list[tuple[float, int, Entry]] = []
        self._read = self._passed = self._pixels = self._padded = self._batch_size = 0
        self._objects: list[tuple[int, int]] = []  # of each sample, before and after

    def run(self, limit: int | None, batch_size: int, epoch: int) -> None:
        self._batch_size, total = batch_size, min(filter(None, (limit, self._browser.length)), default=None)
        with Progress("Checking", total, "samples") as progress:
            examined = self._examined(self._browser.spread(limit))
            while batch := list(islice(examined, batch_size)):
                self._run_batch(batch, epoch)
                progress.advance(len(batch))
        if not self._read:
            raise DataError("the source has no samples.")

    def kept(self, count: int) -> list[Entry]:
        return [entry for *_, entry in heapq.nlargest(count, self._kept)]

    def _examined(self, entries: Iterator[Entry]) -> Iterator[Examined]:
        threads, pending = usable_cpus(), deque[Future[Any]]()
        with ThreadPoolExecutor(threads) as pool:
            for entry in entries:
                pending.append(pool.submit(self._examine, entry))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _examine(self, entry: Entry) -> Examined:
        """Files are decoded whole: a pipeline reads only its crop, and may meet the damage epochs later."""
        index, sample = entry.source_index, entry.sample
        if isinstance(sample, DataError):
            return Examined(entry, [(ERROR, UNREADABLE, sample)])
        items, file = items_of(sample), self._browser.reader.describe(index)
        try:
            graph = self._plain.graph(sample)
            types = {key: node.type for key, node in graph.inputs.items()}
            items = items_in(sample, graph.input_form)
            items = {key: _decoded(value, types[key], key) for key, value in items.items()}
            of_frames = self._frame_flaws(items, types) if takes_clips(graph) else None
        except DataError as error:
            error.index, error.file = index, error.file or file
            unreadable = error.field is None or is_encoded(items.get(error.field))
            return Examined(entry, [(ERROR, UNREADABLE if unreadable else REFUSED, error)])
        decoded = like(sample, in_form(items, graph.input_form))
        if (plain := self._plain([entry._replace(sample=decoded)], 0)).failures:
            return Examined(entry, [(ERROR, REFUSED, plain.failures[index])])
        items = {
            key: from_tv_tensor(x, field) if (field := types[key].field) else x for key, x in items.items()
        }
        if of_frames is not None:
            items, types = plain.rows[0], output_types(graph)
        found = [
            (flaw.level, flaw.kind, DataError(flaw.detail, field=flaw.field, file=file, index=index))
            for flaw in (flaws(items, types, self._browser.classes) if of_frames is None else of_frames)
        ]
        return Examined(entry, found, decoded, object_count(items, types))

    def _frame_flaws(self, items: dict[Any, Any], types: dict[Any, Type]) -> list[Flaw]:
        """The first of each kind. A clip is blank only if all its frames are, as videos fade to black."""
        kinds = {key: frame_type(kind) if is_clip(kind) else kind for key, kind in types.items()}
        found: dict[tuple[str, Any], Flaw] = {}
        counts, frames = Counter[tuple[str, Any]](), 0
        for frames, frame in enumerate(input_frames(items, types), 1):
            frame = {key: _decoded(value, kinds[key], key) for key, value in frame.items()}
            for flaw in flaws(frame, kinds, self._browser.classes):
                place = f"in frame {frames - 1}, " if is_clip(types[flaw.field]) else ""
                found.setdefault((flaw.kind, flaw.field), flaw._replace(detail=place + flaw.detail))
                counts[flaw.kind, flaw.field] += 1
        return [flaw for name, flaw in found.items() if flaw.kind != "blank images" or counts[name] == frames]

    def _run_batch(self, batch: list[Examined], epoch: int) -> None:
        self._read += len(batch)
        for finding in (finding for one in batch for finding in one.findings):
            self._findings.add(*finding)
        given = {one.entry.source_index: (one.entry, one.objects) for one in batch}
        usable = [one.entry._replace(sample=one.decoded) for one in batch if one.decoded is not None]
        outcome = self._trial.inspect(usable, epoch)
        for error in outcome.failures.values():
            self._findings.add(ERROR, "samples that fail in the pipeline", error)
        if outcome.inspection is None:
            return
        self.branches.add(outcome.inspection)
        types = output_types(outcome.inspection.graph)
        self._count_padding(outcome, types)
        for (index, *_), row in zip(outcome.entries, outcome.rows, strict=True):
            entry, before = given[index]
            self._passed += 1
            if before is not None and (after := object_count(row, types)) is not None:
                self._objects.append((before, after))
            for key, kind in types.items():
                if kind.is_image and kind.dtype.startswith("float") and not np.isfinite(row[key]).all():
                    error = DataError("NaN or infinity", field=key, index=index)
                    self._findings.add(ERROR, "outputs that are not finite", error)
            push = heapq.heappush if len(self._kept) < self._keep else heapq.heappushpop
            push(self._kept, (self._lottery.random(), index, entry))

    def _count_padding(self, outcome: Outcome, types: dict[Any, Type]) -> None:
        for key, kind in types.items():
            if kind.is_image:
                sizes = np.array([row[key].shape[kind.height_axis :][:2] for row in outcome.rows])
                self._pixels += int(sizes.prod(1).sum())
                self._padded += int(sizes.max(0).prod()) * len(sizes)

    def summary(self) -> str:
        lines = [f"{counted(self._read, 'sample')} read, of which {self._passed:,} came through the pipeline"]
        if self._objects:
            before, after = zip(*self._objects, strict=True)
            emptied = sum(had > 0 and not has for had, has in self._objects)
            lines.append(f"{counted(sum(before), 'object')} went in, and {sum(after):,} came out")
            lines.append(
                f"{counted(before.count(0), 'sample')} had no objects, and {emptied:,} lost all of theirs"
            )
            if emptied > MANY_EMPTIED * len(before):
                self._findings.add(
                    WARNING, "many samples lose all their objects", share(emptied, len(before))
                )
        if self._padded > self._pixels:
            padding = self._padded - self._pixels
            lines.append(
                f"{share(padding, self._padded)} of the pixels in batches of {self._batch_size} are padding"
            )
            if padding > MUCH_PADDING * self._padded:
                remedy = f"{share(padding, self._padded)}. Crop or resize to sizes that are more alike"
                self._findings.add(WARNING, "much of each batch is padding", remedy)
        return "\n".join(lines)


def _decoded(value: Any, kind: Type, key: Any) -> Any:
    if not kind.is_pixels or kind.field is None:
        return value
    try:
        value = as_file(value, kind.field)
        if is_encoded(value):
            return open_encoded(value, kind.field.replace(dtype=kind.dtype)).decode()
        return from_pil(value, kind.field.replace(dtype=kind.dtype)) if hasattr(value, "getbands") else value
    except DataError as error:
        error.field = key
        raise
