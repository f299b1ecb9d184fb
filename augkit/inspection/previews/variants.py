"""Make the pictures of a preview: each sample, its draws, and each draw step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augkit.drawing import draw
from augkit.errors import AugkitError, DataError
from augkit.graph.builtins.control import const_p
from augkit.graph.graph import Graph
from augkit.inspection.browsing import Browser
from augkit.inspection.trials import Outcome, Trial, object_count, output_fields, output_types
from augkit.loader.readers import Entry
from augkit.pipeline import Pipeline
from augkit.pipeline.explanation import Event
from augkit.terminal import track

LARGEST = (720, 480)  # width and height of a picture; views stand side by side
LARGEST_CLIP = (480, 256)
STREAM_LENGTH = 2**40  # in place of an unknown one, to keep the indices of repeats apart


class Subject(NamedTuple):
    name: str
    pipeline: Pipeline
    source: Any


@dataclass
class Shot:
    """A sample's picture, or in `note` why there is none."""

    picture: Image.Image | None
    note: str
    later: Sequence[Image.Image] = ()  # a clip's further frames


@dataclass
class Stage:
    step: str
    shot: Shot
    events: list[Event]


@dataclass
class Draw:
    index: int
    shot: Shot
    stages: list[Stage] = field(default_factory=list)


@dataclass
class Strip:
    """One sample under one variant."""

    index: int
    file: str | None
    original: Shot
    draws: list[Draw] = field(default_factory=list)


class Variant:
    def __init__(
        self, subject: Subject, browser: Browser, entries: list[Entry], draws: int, epoch: int
    ) -> None:
        self.name = subject.name
        self._browser, self._epoch, self._trial = browser, epoch, Trial(subject.pipeline, browser)
        decoding = self._trial.only(())
        self.strips = [
            Strip(entry.source_index, browser.reader.describe(entry.source_index), shot)
            for entry in entries
            for shot in self._shots(decoding, decoding([entry], epoch)).values()
        ]
        self._outcomes: list[Outcome] = []
        for number in range(draws):
            # The indices that a loader gives to the repeats of a sample.
            offset = number * (browser.length or STREAM_LENGTH)
            outcome = self._trial.inspect(
                [e._replace(draw_index=e.source_index + offset) for e in entries], epoch
            )
            shots = self._shots(self._trial, outcome)
            for strip in self.strips:
                strip.draws.append(Draw(strip.index + offset, shots[strip.index]))
            self._outcomes.append(outcome)
        inspections = [outcome.inspection for outcome in self._outcomes if outcome.inspection]
        if not inspections:
            raise next(iter(self._outcomes[0].failures.values()))
        self.graph: Graph = inspections[0].graph

    def add_stages(self) -> None:
        trials = dict(self._trial.prefixes())
        for number, outcome in enumerate(track(self._outcomes, "Drawing each step", "draws")):
            if outcome.inspection is None:
                continue
            shots = {step: self._after(trial, outcome.entries) for step, trial in trials.items()}
            draws = {strip.index: strip.draws[number] for strip in self.strips}
            for row, entry in enumerate(outcome.entries):
                events, made = outcome.inspection.explanation(row).events, draws[entry.source_index]
                made.stages = [
                    Stage(step, by_index[entry.source_index], [e for e in events if e.step == step])
                    for step, by_index in shots.items()
                ] or [Stage("output", made.shot, list(events))]

    def _after(self, trial: Trial, entries: list[Entry]) -> dict[int, Shot]:
        """A pipeline may pass through states that it cannot end in, as when boxes move a step later."""
        try:
            return self._shots(trial, trial(entries, self._epoch))
        except AugkitError as error:
            return {entry.source_index: Shot(None, f"No picture at this point: {error}") for entry in entries}

    def _shots(self, trial: Trial, outcome: Outcome) -> dict[int, Shot]:
        shots = {index: Shot(None, str(error)) for index, error in outcome.failures.items()}
        for entry, rows in zip(outcome.entries, outcome.frames, strict=True):
            graph = trial.graph(entry.sample)
            try:
                fields, classes = output_fields(graph), self._browser.classes
                pictures = [draw(_unnormalized(row, graph), fields, classes) for row in rows]
            except DataError as error:
                shots[entry.source_index] = Shot(None, str(error))
                continue
            for picture in pictures:
                picture.thumbnail(LARGEST if len(rows) == 1 else LARGEST_CLIP, Image.Resampling.LANCZOS)
            shots[entry.source_index] = Shot(pictures[0], _facts(rows[0], graph), pictures[1:])
        return shots


def _unnormalized(row: dict[Any, Any], graph: Graph) -> dict[Any, Any]:
    """The graph knows the statistics, which `draw` could only guess from the pixels."""
    row = dict(row)
    for key, output in graph.outputs.items():
        kind, node = output.type, output
        while inner := next((arg for arg in node.args if arg.type.standardized), None):
            node = inner
        if (
            node.op != "normalize"
            or node.attrs["max_value"]
            or any(a.primitive is not const_p for a in node.args[1:])
        ):
            continue
        statistics = np.array([arg.attrs["value"] for arg in node.args[1:]]).reshape(2, -1)
        if statistics.shape[1] != kind.channels:
            statistics = statistics.mean(1, keepdims=True)
        mean, std = statistics[:, ::-1] if getattr(kind.field, "color", "") == "bgr" else statistics
        pixels = np.moveaxis(row[key], -3, -1) if kind.channels_first else row[key]
        row[key] = np.clip(pixels * std + mean, 0, 1)
    return row


def _facts(row: dict[Any, Any], graph: Graph) -> str:
    kinds = output_types(graph)
    sizes = [row[key].shape[kind.height_axis :][:2] for key, kind in kinds.items() if kind.is_image]
    count = object_count(row, kinds)
    facts = [f"{height}×{width}" for height, width in dict.fromkeys(sizes)]
    return ", ".join(facts + [f"{count} object{'s' * (count != 1)}"] * (count is not None))
