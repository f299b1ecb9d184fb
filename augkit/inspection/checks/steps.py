"""What each step costs: objects that leave, fill that enters the frame, and pixels that clip."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from augkit.errors import AugkitError
from augkit.fields import Raster
from augkit.graph.types import Type
from augkit.inspection.checks.findings import WARNING, Findings, counted, share
from augkit.inspection.trials import Outcome, Trial, object_count, output_types
from augkit.loader.readers import Entry
from augkit.terminal import format_table, track

# Ones that move with the image and are filled with 0. No colour says which pixels are fill.
PROBE, PROBE_FIELD = "(frame)", Raster(interpolation="nearest", fill=0)
SOURCE = "(source)"
MANY_LOST, MUCH_FILL, MUCH_CLIPPED = 0.25, 0.5, 0.15


def measure_steps(
    trial: Trial, entries: Sequence[Entry], batch_size: int, epoch: int, findings: Findings
) -> str:
    """Each step is measured by running the pipeline as if it ended there."""
    if not entries:
        return ""
    trials = {SOURCE: trial.only(()), **dict(trial.prefixes())}
    probed = {name: one.only(one.pipeline.steps, fields={PROBE: PROBE_FIELD}) for name, one in trials.items()}
    totals = {name: Counter[str]() for name in trials}
    for start in track(range(0, len(entries), batch_size), "Measuring steps", "batches"):
        source = trials[SOURCE](batch := entries[start : start + batch_size], epoch)
        with_probe = _with_probe(source, _types(trials[SOURCE], source))
        counts: dict[int, int] = {}
        for name, total in totals.items():
            for one, given in ((probed[name], with_probe), (trials[name], batch)):
                with suppress(AugkitError):  # a step refuses the probe, or the pipeline cannot end here
                    if given and not (outcome := one(given, epoch)).failures:
                        counts = _add(total, outcome, _types(one, outcome), counts)
                        break
    rows = [_row(name, total) for name, total in totals.items()]
    _warn(totals, findings)
    header = ("after", "objects", "lost", "gained", "fill", "clipped")
    columns = [place for place in range(len(header)) if any(row[place] != "-" for row in rows)]
    table = format_table([header[c] for c in columns], [[row[c] for c in columns] for row in rows])
    return f"on {counted(len(entries), 'sample')}\n{table}"


def _types(trial: Trial, outcome: Outcome) -> dict[Any, Type]:
    return output_types(trial.graph(outcome.entries[0].sample)) if outcome.entries else {}


def _with_probe(source: Outcome, types: Mapping[Any, Type]) -> list[Entry]:
    image = _first_image(types)
    if image is None or types[image].is_stack or not isinstance(source.entries[0].sample, Mapping):
        return []
    return [
        entry._replace(sample={**entry.sample, PROBE: np.ones(row[image].shape[:2], np.uint8)})
        for entry, row in zip(source.entries, source.rows, strict=True)
    ]


def _first_image(types: Mapping[Any, Type]) -> Any:
    return next((key for key, kind in types.items() if kind.is_image), None)


def _add(
    total: Counter[str], outcome: Outcome, types: Mapping[Any, Type], before: dict[int, int]
) -> dict[int, int]:
    """Returns the number of objects in each sample."""
    counts, image = {}, _first_image(types)
    for entry, row in zip(outcome.entries, outcome.rows, strict=True):
        if (count := object_count(row, types)) is not None:
            counts[entry.source_index], earlier = count, before.get(entry.source_index, count)
            total.update(counted=1, objects=count, before=earlier)
            total.update(lost=max(earlier - count, 0), gained=max(count - earlier, 0))
        if image is None:
            continue
        kind, pixels = types[image], row[image]
        if PROBE in row and not kind.channels_first and row[PROBE].shape == pixels.shape[:2]:
            pixels = pixels[real := row[PROBE] > 0]
            total.update(frame=real.size, fill=real.size - len(pixels))
        if not kind.standardized:
            colors = pixels[..., :3] if getattr(kind.field, "color", "") == "rgba" else pixels
            black, white = kind.black_and_white
            clipped = (colors <= black) | (colors >= white)
            total.update(values=clipped.size, clipped=int(np.count_nonzero(clipped)))
    return counts


def _row(name: str, total: Counter[str]) -> list[str]:
    changes = [share(total[key], total["before"]) if total[key] else "-" for key in ("lost", "gained")]
    objects = f"{total['objects']:,}" if total["counted"] else "-"
    return [
        name,
        objects,
        *changes,
        share(total["fill"], total["frame"]),
        share(total["clipped"], total["values"]),
    ]


def _warn(totals: Mapping[str, Counter[str]], findings: Findings) -> None:
    fill, clipped = 0.0, 1.0
    for name, total in totals.items():
        if total["lost"] > MANY_LOST * total["before"]:
            findings.add(
                WARNING,
                "steps that lose many objects",
                f"{name!r} loses {share(total['lost'], total['before'])}",
            )
        if total["frame"]:
            fill = total["fill"] / total["frame"]
        if total["values"]:
            earlier, clipped = clipped, total["clipped"] / total["values"]
            if clipped - earlier > MUCH_CLIPPED:
                example = f"{name!r} takes values at black or white from {earlier:.1%} to {clipped:.1%}"
                findings.add(WARNING, "steps that clip many pixels", example)
    if fill > MUCH_FILL:
        findings.add(WARNING, "much of each image is fill", f"{fill:.1%}")
