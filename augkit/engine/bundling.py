"""Collate samples that were planned together into several batches on the host, each as it would be alone."""

from itertools import repeat
from typing import Any

from augkit.engine.collate import Collator
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.blanks import Targets
from augkit.fields.forms import Key


class BundleCollator(Collator):
    """It works output by output. What it can is made once for all samples, and then cut."""

    def batches(self, workspace: Workspace, size: int) -> tuple[list[dict[Key, Any]], Targets]:
        """Of `size` samples each. Their pixels are still to be written."""
        survey, outputs, count = workspace.survey, workspace.program.outputs, len(workspace.rows.numbers)
        spans = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        lazy, targets = self._written_in_place(workspace), Targets()
        survey.take(workspace.address, count, count)
        parts = {key: [] if key in lazy else self._parts(workspace, key, spans) for key in self.types}
        for key in self._rescaled:
            for part, span in zip(parts[key], spans, strict=True):
                self._rescale(workspace, key, part, span)
        survey.take(workspace.address, count, size)
        for key in lazy:
            by_batch = zip(*(survey.links_by_batch(index, spans) for index in outputs[key]), strict=True)
            parts[key] = [self._pixels(workspace, key, views, targets) for views in by_batch]
        for key, whole in self._extents(workspace).items():
            parts[key] = [whole[span] for span in spans]
        return list(map(dict, map(zip, repeat(parts), zip(*parts.values(), strict=True)))), targets

    def _parts(self, workspace: Workspace, key: Key, spans: list[slice]) -> list[Any]:
        """An output other than pixels, for each batch."""
        if key in self._scalars:
            whole = self._others(workspace, key)
            return [whole[span] for span in spans]
        if self._writers.get(key) is None:
            return [self._from_values(workspace, key, workspace.rows_in(span)) for span in spans]
        whole = self._others(workspace, key)
        counts = workspace.survey.counts(workspace.program.outputs[key][0]).tolist()
        return [whole[span, : max(counts[span])].copy() for span in spans]
