"""Run a source through a pipeline, into one of the writers."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from augkit import fields as F
from augkit.config.targets import to_config
from augkit.errors import ConfigError, DataError, suggestion
from augkit.export.datasets.coco import CocoWriter
from augkit.export.datasets.folder import FolderWriter
from augkit.export.datasets.records import RecordWriter
from augkit.export.datasets.staging import MANIFEST
from augkit.export.datasets.writer import Writer
from augkit.fields.forms import Key, name_of
from augkit.graph.clips import takes_clips
from augkit.graph.graph import Graph
from augkit.graph.types import Type
from augkit.inspection.browsing import Browser
from augkit.inspection.jobs import Job
from augkit.inspection.trials import Row, Trial, first_readable, object_count, output_types, rows_of
from augkit.loader import Loader
from augkit.native.cpus import usable_cpus
from augkit.terminal import Progress

VERSION = 1
WRITERS: dict[str, type[Writer]] = {"tfrecord": RecordWriter, "folder": FolderWriter, "coco": CocoWriter}


class Export:
    """Making one checks that the format can hold the pipeline's output, before anything is written."""

    def __init__(self, job: Job, arguments: Namespace) -> None:
        self._job, self._arguments, self._browser = job, arguments, Browser(job.source)
        self._trial = Trial(job.pipeline, self._browser)
        graph = self._trial.graph(first_readable(self._trial, self._browser).sample)
        if takes_clips(graph):
            raise ConfigError(
                "export writes still images, and these samples are clips. Write them from an ak.Loader."
            )
        self._types, self._names = output_types(graph), _names(graph)
        for name in arguments.without:
            if name not in self._names.values():
                raise ConfigError(
                    f"--without: there is no field {name!r}. {suggestion(name, self._names.values())}"
                )
        types = {name: self._types[key] for key, name in self._names.items() if name not in arguments.without}
        for key, name in self._names.items():
            if name in types and types[name].is_image:
                _check_image(graph, key, arguments.pipeline_key)
        self._writer = WRITERS[arguments.format](types, job.source, arguments)
        self._left_out = [name for name in types if name not in self._writer.held]
        if lost := [name for name in self._left_out if not _is_incidental(types[name])]:
            described = ", ".join(f"{name} ({types[name]})" for name in lost)
            raise ConfigError(
                f"--format {arguments.format} cannot hold {described}. "
                f"Choose another format, or add --without {','.join([*arguments.without, *lost])}"
            )

    def write(self, folder: Path, final: Path) -> str:
        """Fill `folder`, which will become `final`. Returns a report."""
        arguments, writer, written = self._arguments, self._writer, 0
        source, pipeline = self._job.source, self._trial.pipeline
        loader = Loader(
            source,
            pipeline,
            batch_size=arguments.batch_size,
            collate="ragged",
            even_shards=False,
            on_error=arguments.on_error,
        )
        total = self._browser.length and self._browser.length * arguments.copies
        folder.mkdir(exist_ok=True)
        with (
            writer.open(folder),
            Progress("Exporting", total, "samples") as progress,
            ThreadPoolExecutor(usable_cpus()) as pool,
        ):
            for rows in _batches(loader, arguments.copies):
                for encoded in pool.map(writer.encode, count(written), map(self._named, rows)):
                    writer.add(encoded)
                written += len(rows)
                progress.advance(len(rows))
            if not written:
                raise DataError("there are no samples to export.")
        manifest = {
            "version": VERSION,
            "samples": written,
            "skipped": loader.skipped,
            "source": to_config(writer.source(final), "source"),
            "fields": to_config(writer.fields(), "fields"),
            "made_with": {**self._job.config, "copies": arguments.copies, "batch_size": arguments.batch_size},
        }
        (folder / MANIFEST).write_text(yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True), "utf-8")
        notes = [f"skipped {len(loader.skipped):,}"] * bool(loader.skipped)
        notes += [f"left out {', '.join(self._left_out)}"] * bool(self._left_out)
        variant = f" ({self._job.name})" * (final.name.isdigit() and bool(self._job.name))
        return "; ".join([f"wrote {written:,} samples to {final}{variant}", *notes])

    def _named(self, row: Row) -> dict[str, Any]:
        objects = object_count(row, self._types)
        return {
            name: row[key][:objects] if self._types[key].is_per_object else row[key]
            for key, name in self._names.items()
        }


def _batches(loader: Loader, copies: int) -> Iterator[list[Row]]:
    for _ in range(copies):
        yield from map(rows_of, loader)


def _names(graph: Graph) -> dict[Key, str]:
    """A tuple's values take the default names of their fields. Nested ones go by their own, if it is free."""
    own = {key: name_of(key, graph.output_form) for key in graph.outputs}
    for key, node in graph.outputs.items():
        if own[key] == "label" != key and node.type.is_per_object and "labels" not in own.values():
            own[key] = "labels"  # TFDS's name for the objects' classes
    names: dict[Key, str] = {}
    for key, node in graph.outputs.items():
        usual = (name for name, field in F.DEFAULT_FIELDS.items() if type(field) is type(node.type.field))
        if not isinstance(name := own[key], str):
            name = next(usual, None)
        elif list(own.values()).count(name) > 1:
            name = str(key)
        names[key] = f"value_{key}" if name is None or name in names.values() else name
    return names


def _is_incidental(kind: Type) -> bool:
    """Ids and counts may go with a note. Pictures and annotations go only when the user says so."""
    return not kind.shape and (kind.field is None or isinstance(kind.field, F.Value | F.Count))


def _check_image(graph: Graph, key: Key, pipeline_key: str) -> None:
    def fits(kind: Type) -> bool:
        return kind.dtype == "uint8" and not kind.channels_first

    if fits(kind := graph.outputs[key].type):
        return
    steps = [
        step
        for step, sample in graph.stages.items()
        if any(n.type.is_image and not fits(n.type) for n in sample.values())
    ]
    given = all(fits(node.type) for node in graph.inputs.values() if node.type.is_image)
    remedy = "End the pipeline with to_dtype(dtype=uint8)."
    if steps and given:
        remedy = f"Drop the step that converts it: {pipeline_key}.steps.{steps[0]}=null"
    raise ConfigError(
        f"image files hold uint8, channels last, but field {key!r} comes out as {kind}. {remedy}"
    )
