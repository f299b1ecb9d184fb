"""TFRecord files of `tf.train.Example`, read without TensorFlow."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError
from augkit.sources.base import IndexedSource
from augkit.sources.tfrecord import framing
from augkit.sources.tfrecord.example import Values, parse_example
from augkit.sources.tfrecord.features import declare_feature, infer_features, select_features
from augkit.sources.tfrecord.layouts import Layout
from augkit.storage.files import Location, file_size, read_range
from augkit.storage.listing import locate_all
from augkit.storage.shards import Numbering, Shards
from augkit.terminal import Progress, track

Paths = Location | Iterable[Location]

_RECORDS_TO_INSPECT = 64


def tfrecord(
    paths: Paths,
    features: Mapping[str, Any] | Sequence[str] | None = None,
    index_paths: Paths | None = None,
) -> "TFRecords":
    """Samples from TFRecord files: paths, globs or brace ranges, local or remote, plain or compressed.

    `features` is inferred if omitted. It may list the names to read, or map each name to a dtype, to a
    mapping with `dtype`, `shape` and `default`, or to a `tf.io` spec. `index_paths` are DALI index files in
    the order of `paths`; they save the scan at opening. Records in the TF Object Detection layout come out
    as `image`, `boxes` (xyxy, in pixels) and `labels`.
    """
    if features is not None and (
        isinstance(features, str) or not isinstance(features, Mapping | Sequence) or not features
    ):
        raise ConfigError(f"features must be a list of names or a mapping from names, not {features!r}.")
    files = locate_all(paths)
    indexes = None if index_paths is None else locate_all(index_paths, "index_paths")
    if indexes is not None and len(indexes) != len(files):
        raise ConfigError(
            f"index_paths names {len(indexes)} files, and paths {len(files)}. Give one for each."
        )
    return TFRecords(files, features, indexes)


class TFRecords(IndexedSource):
    def __init__(
        self, paths: list[str], features: Mapping[str, Any] | Sequence[str] | None, indexes: list[str] | None
    ) -> None:
        # Before the scan, so that a wrong declaration fails at once.
        declared = features.items() if isinstance(features, Mapping) else ()
        chosen = {name: declare_feature(name, spec) for name, spec in declared}
        starts = (read_range(path, 0, framing.HEADER_SIZE) for path in track(paths, "Opening records"))
        compressed = [framing.is_compressed(start) for start in starts]
        self._shards = Shards(paths, compressed)
        self._offsets = self._scan(any(compressed)) if indexes is None else self._read_indexes(indexes)
        self._numbering = Numbering(len(offsets) - 1 for offsets in self._offsets)
        if not len(self):
            raise DataError("there are no records in the given files.", file=paths[0])
        examples = self._inspect(None if features is None else set(map(str, features)))
        if features is None:
            chosen = infer_features(examples)
        elif not chosen:
            chosen = select_features(features, infer_features(self._inspect(None)))
        self._layout = Layout(chosen, features is not None, examples)
        self.fields = self._layout.fields

    def __len__(self) -> int:
        return len(self._numbering)

    def _read(self, index: int) -> dict[str, Any]:
        try:
            return self._layout.sample(parse_example(self._payload(index), self._layout.names))
        except DataError as error:
            error.file = self.describe(index)
            raise

    def describe(self, index: int) -> str:
        shard, record = self._numbering.locate(index)
        return framing.place(self._shards.paths[shard], record, self._offsets[shard][record])

    def _payload(self, index: int) -> bytes:
        shard, record = self._numbering.locate(index)
        start, end = self._offsets[shard][record : record + 2].tolist()
        return framing.unframe(self._shards.read(shard, start, end - start), end - start)

    def _scan(self, compressed: bool) -> list[np.ndarray]:
        paths, offsets = self._shards.paths, []
        with Progress(
            "Scanning records", None if compressed else sum(map(file_size, paths)), "B"
        ) as progress:
            for shard, path in enumerate(paths):
                with self._shards.open(shard) as file:
                    offsets.append(framing.scan(file, self._shards.size(shard), path, progress))
        return offsets

    def _read_indexes(self, indexes: list[str]) -> list[np.ndarray]:
        return [
            framing.read_index(index, self._shards.size(shard), self._shards.paths[shard])
            for shard, index in enumerate(track(indexes, "Reading indexes"))
        ]

    def _inspect(self, names: set[str] | None) -> list[dict[str, Values]]:
        """Records from all over the dataset. A damaged one fails later, when it is read as a sample."""
        examples, errors = [], []
        for index in np.linspace(0, len(self) - 1, min(len(self), _RECORDS_TO_INSPECT)).round().astype(int):
            try:
                examples.append(parse_example(self._payload(index), names))
            except DataError as error:
                error.file = self.describe(index)
                errors.append(error)
        if not examples:
            raise errors[0]
        return examples
