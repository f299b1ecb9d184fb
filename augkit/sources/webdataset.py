"""WebDataset shards: tar files in which the members that share a name, up to its first dot, are a sample."""

import io
import re
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal, Self

import numpy as np

from augkit.errors import ConfigError, DataError
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource, Source
from augkit.sources.packed import PackedStrings
from augkit.storage.files import Location, file_size, open_file, read_range
from augkit.storage.listing import locate_all
from augkit.storage.shards import GZIP_SIGNATURE, Numbering, Shards, open_decompressed
from augkit.storage.text import TextFiles
from augkit.terminal import Progress, track

Keys = Mapping[str, str | None]

_IMAGES = {"jpg", "jpeg", "png", "webp", "tif", "tiff", "bmp", "gif", "avif", "ppm", "pgm", "pbm", "pnm"}
_CLASSES = {"cls", "cls2", "class"}
_INTEGERS = {*_CLASSES, "index", "inx", "id"}
_TEXTS = {"txt", "text", "json"}
_NO_SAMPLE = re.compile(r"\..*|__.*__|[^.]*|thumbs\.db|desktop\.ini|(readme|licen[cs]e)\.(md|txt|rst)", re.I)
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(\.0*)?")
_HEADER_ROOM = 4 * tarfile.BLOCKSIZE  # between two members: padding, a header and an extended one


def webdataset(
    paths: Location | Iterable[Location],
    keys: Keys | None = None,
    random_access: bool | None = None,
    *,
    encoding: str | None = None,
) -> "TarSamples | TarStream":
    """Samples from tar or tgz shards: paths, globs or brace ranges, local or remote.

    `a.jpg` becomes `image`, `a.cls` becomes `label`, and `a.mask.png` becomes `mask`. `keys` maps other
    suffixes to keys, or to None to leave those members out. Plain tar files are scanned once and then read
    in any order, and compressed ones are streamed; `random_access` chooses otherwise.
    `encoding` is that of text members which are not Unicode.
    """
    if keys is not None and not (
        isinstance(keys, Mapping)
        and all(isinstance(suffix, str) and isinstance(key, str | None) for suffix, key in keys.items())
    ):
        raise ConfigError(f"keys must map suffixes to keys or to None, as in {{png: mask}}, not {keys!r}.")
    if random_access is not None:
        check_flags(random_access=random_access)
    keys = {suffix.lower().lstrip("."): key for suffix, key in (keys or {}).items()}
    text = TextFiles(encoding)
    files = locate_all(paths)
    if random_access is False or (random_access is None and any(map(_is_compressed, files))):
        return TarStream(files, keys, text)
    return TarSamples(files, keys, text)


@dataclass(frozen=True)
class _Index:
    """One shard's samples, in arrays: millions of Python objects would be slow to pickle and to fork."""

    names: PackedStrings
    bounds: np.ndarray  # each sample's first row of `members`, and then their number
    members: np.ndarray  # rows of offset, size and place in `suffixes`
    suffixes: list[str]


class TarSamples(IndexedSource):
    _text = TextFiles()

    def __init__(self, paths: list[str], keys: Keys, text: TextFiles) -> None:
        self._keys, self._text = keys, text
        compressed = [_is_compressed(path) for path in track(paths, "Opening shards")]
        self._shards = Shards(paths, compressed)
        with Progress("Scanning shards", None if any(compressed) else sum(map(file_size, paths)), "B") as bar:
            self._indexes = [self._scan(shard, bar) for shard in range(len(paths))]
        self._numbering = Numbering(len(index.names) for index in self._indexes)
        if not len(self):
            raise DataError(
                "there are no samples in the given files, such as a.jpg with a.cls.", file=paths[0]
            )

    def __len__(self) -> int:
        return len(self._numbering)

    def _read(self, index: int) -> dict[str, Any]:
        shard, place = self._numbering.locate(index)
        table, path = self._indexes[shard], self._shards.paths[shard]
        members = table.members[table.bounds[place] : table.bounds[place + 1]].tolist()
        start, end = members[0][0], members[-1][0] + members[-1][1]
        if end - start <= sum(size + _HEADER_ROOM for _, size, _ in members):  # neighbours: one request
            span = self._shards.read(shard, start, end - start)
            contents = [span[offset - start : offset - start + size] for offset, size, _ in members]
        else:
            contents = [self._shards.read(shard, offset, size) for offset, size, _ in members]
        if len(contents[-1]) < members[-1][1]:
            raise DataError("the file has shrunk since the source was opened.", file=self.describe(index))
        suffixes = (table.suffixes[suffix] for _, _, suffix in members)
        return _sample(
            path, table.names[place], dict(zip(suffixes, contents, strict=True)), self._keys, self._text
        )

    def describe(self, index: int) -> str:
        shard, place = self._numbering.locate(index)
        return f"{self._shards.paths[shard]}, {self._indexes[shard].names[place]}"

    def _scan(self, shard: int, progress: Progress) -> _Index:
        samples: list[tuple[str, dict[int, tuple[int, int]]]] = []
        latest: dict[str, dict[int, tuple[int, int]]] = {}  # by name, since tar does not sort its members
        suffixes: dict[str, int] = {}
        with self._shards.open(shard) as file:
            for name, suffix, member, _ in _members(file, self._shards.paths[shard], "r:", self._keys):
                number = suffixes.setdefault(suffix, len(suffixes))
                if name not in latest or number in latest[name]:
                    latest[name] = {}
                    samples.append((name, latest[name]))
                latest[name][number] = member.offset_data, member.size
                progress.advance(member.offset_data - member.offset + member.size)
        return _Index(
            names=PackedStrings(name for name, _ in samples),
            bounds=np.cumsum([0, *(len(members) for _, members in samples)]),
            members=np.array([(*span, number) for _, members in samples for number, span in members.items()]),
            suffixes=list(suffixes),
        )


class TarStream(Source):
    _text = TextFiles()

    def __init__(self, paths: list[str], keys: Keys, text: TextFiles) -> None:
        self._paths, self._keys, self._text = paths, keys, text

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for path in self._paths:
            with open_decompressed(path) if _is_compressed(path) else open_file(path) as file:
                yield from map(self._with_fields, self._samples(file, path))

    def _samples(self, file: BinaryIO, path: str) -> Iterator[dict[str, Any]]:
        current, contents = "", dict[str, bytes]()
        finished: dict[str, tuple[str, ...]] = {}
        for name, suffix, _, data in _members(file, path, "r|", self._keys):
            if contents and (name != current or suffix in contents):
                yield _sample(path, current, contents, self._keys, self._text)
                finished[current], contents = tuple(contents), {}
            if not contents and suffix not in finished.get(name, [suffix]):
                raise DataError(
                    "the sample's members are not next to each other, which streaming needs. Pass "
                    "random_access=True, or pack the shard again with tar --sort=name.",
                    file=f"{path}, {name}.{suffix}",
                )
            current, contents[suffix] = name, data
        if contents:
            yield _sample(path, current, contents, self._keys, self._text)


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the archive's end, and would lose the rest."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        was_at_end, archive.at_end = getattr(archive, "at_end", False), False
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            kind = type(error).__name__
            archive.at_end = kind == "EOFHeaderError" or (was_at_end and kind == "EmptyHeaderError")
            if archive.at_end:
                raise
            raise tarfile.ReadError(f"{error} at offset {archive.offset}") from None


def _members(
    file: BinaryIO, path: str, mode: Literal["r:", "r|"], keys: Keys
) -> Iterator[tuple[str, str, tarfile.TarInfo, bytes]]:
    """The sample's name, the suffix, the header and, when streaming, the contents of each wanted member."""
    last = ""
    archive: Any  # its list of members, which would grow without end, is not in the stubs
    try:
        # With ignore_zeros, archives that were joined end to end are read to the last.
        with tarfile.open(
            fileobj=file, mode=mode, tarinfo=_StrictHeader, ignore_zeros=True, errors="backslashreplace"
        ) as archive:
            while (member := archive.next()) is not None:
                archive.members.clear()
                last = f", at or after {member.name}"
                if member.size < 0:  # the next header would be this one again
                    raise tarfile.ReadError("a negative size")
                folder, slash, base = member.name.removeprefix("./").rpartition("/")
                stem, _, suffix = base.partition(".")
                if member.isdir() or _NO_SAMPLE.fullmatch(base) or _key(suffix.lower(), keys) is None:
                    continue
                if not member.isreg() or member.issparse():
                    raise DataError(
                        "this member is a link or a special file. Pack the shard again with tar "
                        "--dereference --hard-dereference.",
                        file=f"{path}, {member.name}",
                    )
                data = archive.extractfile(member).read() if mode == "r|" else b""
                yield folder + slash + stem, suffix.lower(), member, data
    except (tarfile.TarError, OSError, OverflowError, MemoryError) as error:
        reason = (
            f"this is not a tar or tgz file, or it is damaged or truncated ({error}{last}). Copy it again."
        )
        raise DataError(reason, file=path) from error


def _is_compressed(path: str) -> bool:
    return read_range(path, 0, len(GZIP_SIGNATURE)) == GZIP_SIGNATURE


def _key(suffix: str, keys: Keys) -> str | None:
    if suffix in keys:
        return keys[suffix]
    return "image" if suffix in _IMAGES else "label" if suffix in _CLASSES else suffix.rsplit(".", 1)[0]


def _sample(
    path: str, name: str, contents: Mapping[str, bytes], keys: Keys, text: TextFiles
) -> dict[str, Any]:
    values, origins = {}, dict[str, str]()
    for suffix, data in contents.items():
        key = str(_key(suffix, keys))
        try:
            if origins.setdefault(key, suffix) != suffix:
                raise DataError(
                    f"both .{origins[key]} and .{suffix} would become this field. Say which is which, as in "
                    "keys={'png': 'mask'}."
                )
            values[key] = _value(suffix.rpartition(".")[2], key, data, text, f"{path}, {name}.{suffix}")
        except DataError as error:
            error.file, error.field = f"{path}, {name}.{suffix}", key
            raise
    return {**dict(sorted(values.items())), "__key__": name}


def _value(extension: str, key: str, data: bytes, files: TextFiles, place: str) -> Any:
    """Images and unknown kinds stay bytes. Nothing is unpickled."""
    if extension == "npy":
        try:
            return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        except Exception as error:  # its header is a Python literal, which fails in many ways
            raise DataError(f"this is not a NumPy array of numbers ({error}).") from error
    if extension not in _INTEGERS and extension not in _TEXTS:
        return data
    text = files.decode(data, place)
    if extension in _TEXTS and key != "label":
        return text
    if not (match := _WHOLE_NUMBER.fullmatch(text.strip())):
        raise DataError(f"expected one whole number, not {text[:40]!r}. Mend it, or leave it out with keys=.")
    return int(match[1])
