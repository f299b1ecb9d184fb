"""Read local files and, through fsspec, remote ones.

Nothing here keeps a file open between calls, so callers pickle, and are safe under threads and `fork`.
A remote request that fails for a passing cause is made again, and no failure passes for a missing file.
"""

import errno
import glob
import io
import os
import random
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from augkit.errors import AugkitError, ConfigError, DataError
from augkit.fields.inference import FileValue

Location = str | os.PathLike[str]

_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_WILDCARD = re.compile(r"[*?[]")
_MOST_EXPANSIONS = 10_000_000

_ATTEMPTS = 6
_FIRST_WAIT = 0.25  # seconds, and twice as long after each attempt
_MISSING_STATUSES = (404, 410)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_ERRNOS = (errno.EBUSY, errno.EHOSTUNREACH, errno.ENETDOWN, errno.ENETUNREACH)
# By name, since they are the base classes of Python's own, and of aiohttp, requests and botocore.
_PASSING_ERRORS = {
    "ConnectionError",
    "TimeoutError",
    "ClientConnectionError",
    "ClientPayloadError",
    "ChunkedEncodingError",
    "HTTPClientError",
}
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class RemoteFile(FileValue):
    """A file that has not been read yet: what a `Path` is to a local one."""

    url: str

    def __str__(self) -> str:
        return self.url

    def read_bytes(self) -> bytes:
        return read_file(self.url)


@dataclass(slots=True)
class LocalFile(FileValue):
    """A `Path` for samples that go straight to a pipeline: parsing a real one costs more than planning."""

    name: str

    def __fspath__(self) -> str:
        return self.name


class FileNames(list[str]):
    """A batch's local images, for a pipeline alone."""

    __slots__ = ()


class AnnotatedFiles(FileNames):
    """Images that nobody has opened yet. Their annotations hold if they are upright and have these sizes."""

    __slots__ = ("heights", "widths")

    def __init__(self, names: Iterable[str], heights: list[int], widths: list[int]) -> None:
        super().__init__(names)
        self.heights, self.widths = heights, widths


def is_remote(path: Location) -> bool:
    return "://" in os.fspath(path)


def lazy_file(path: Location) -> Path | RemoteFile:
    """The value for a sample to hold, so that the file is read only when its pixels are needed."""
    return RemoteFile(os.fspath(path)) if is_remote(path) else Path(path)


def filesystem(url: Location) -> tuple[Any, str]:
    """The fsspec filesystem of a URL, with its requests retried, and the path inside it."""
    import fsspec

    text = os.fspath(url)

    def connect() -> tuple[Any, str]:
        try:
            return fsspec.core.url_to_fs(text)
        except (ImportError, ValueError) as error:
            raise ConfigError(f"fsspec cannot open {url}: {error}") from error

    system, inner = _request(text, connect)
    return _RetryingSystem(system, text), inner


def open_file(path: Location) -> BinaryIO:
    """Open for reading bytes. The caller closes it."""
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            if "memory" in system.protocol:
                # This filesystem hands every reader the same file object, with one position.
                return io.BytesIO(system.cat_file(inner))
            return io.BufferedReader(_ResumingFile(system.plain, inner, os.fspath(path)))
        return open(path, "rb")
    except OSError as error:
        raise _unreadable(path, error) from error


def read_file(path: Location) -> bytes:
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            return system.cat_file(inner)
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise _unreadable(path, error) from error


def read_range(path: Location, start: int, length: int) -> bytes:
    """`length` bytes from offset `start`, or fewer where the file ends."""
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            return system.cat_file(inner, start=start, end=start + length)
        with open(path, "rb", buffering=0) as file:
            file.seek(start)
            data = file.read(length)
            while len(data) < length and (more := file.read(length - len(data))):
                data += more
            return data
    except OSError as error:
        raise _unreadable(path, error) from error


def file_size(path: Location) -> int:
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            size = system.size(inner)
            if size is None:
                raise OSError("the server does not tell its size")
            return size
        return os.path.getsize(path)
    except OSError as error:
        raise _unreadable(path, error) from error


def expand_paths(patterns: Location | Iterable[Location], argument: str = "paths") -> list[str]:
    """The files that paths, globs and brace patterns such as `a-{00..15}.tar` or `{a,b}.tar` name.

    Patterns keep their order, and a glob's matches are sorted. `argument` is for messages.
    """
    given = list(patterns) if isinstance(patterns, Iterable) and not isinstance(patterns, str) else [patterns]
    if not given:
        raise ConfigError(f"{argument} is empty. Give a path, a glob or a list of them.")
    found: list[str] = []
    for pattern in given:
        if not isinstance(pattern, str | os.PathLike):
            raise ConfigError(f"{argument} must be a path, a glob or a list of them, not {pattern!r}.")
        text = os.fspath(pattern)
        for one in [text] if os.path.isfile(text) else _expand_braces(text):
            if not (matches := _remote_matches(one) if is_remote(one) else _local_matches(one)):
                hint = (
                    f"It is a folder: add a glob such as {one}/*."
                    if os.path.isdir(one)
                    else "Check the path."
                )
                raise ConfigError(f"{argument}: no file matches {one!r}. {hint}")
            found += matches
    return found


def _expand_braces(pattern: str) -> list[str]:
    expanded, done = [""], 0
    for match in _BRACES.finditer(pattern):
        first, last, words = match.groups()
        count = words.count(",") + 1 if words else int(last) - int(first) + 1
        if not 0 < count * len(expanded) <= _MOST_EXPANSIONS:
            raise ConfigError(
                f"{match[0]} in {pattern!r} must count upwards, to at most {_MOST_EXPANSIONS} files."
            )
        options = words.split(",") if words else [str(int(first) + n).zfill(len(first)) for n in range(count)]
        expanded = [
            start + pattern[done : match.start()] + option for start in expanded for option in options
        ]
        done = match.end()
    return [start + pattern[done:] for start in expanded]


def _local_matches(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)
    names = [pattern] if os.path.isfile(pattern) else sorted(glob.glob(pattern, recursive=True))
    # Absolute, because Hydra and workers may change the working directory.
    return [os.path.abspath(name) for name in names if os.path.isfile(name)]


def _remote_matches(pattern: str) -> list[str]:
    # In a web address, a question mark begins the query.
    if not _WILDCARD.search(pattern.partition("?")[0] if pattern.startswith("http") else pattern):
        return [pattern]
    system, inner = filesystem(pattern)
    try:
        entries = system.glob(inner, detail=True)
    except OSError as error:
        raise _unreadable(pattern, error) from error
    names = sorted(name for name, entry in entries.items() if entry["type"] != "directory")
    # Listings leave out the host and any chain of protocols, so take the fixed folder from the pattern.
    fixed = _WILDCARD.split(inner)[0].rfind("/") + 1
    folder = pattern.removesuffix(inner[fixed:])
    return [folder + name[fixed:] if folder != pattern else system.unstrip_protocol(name) for name in names]


def _unreadable(path: Location, error: OSError) -> DataError:
    if isinstance(error, FileNotFoundError):
        return DataError("the file does not exist. Check the path.", file=os.fspath(path))
    return DataError(f"the file cannot be read: {error.strerror or error}.", file=os.fspath(path))


class _RetryingSystem:
    """An fsspec filesystem, for the requests about one URL."""

    def __init__(self, system: Any, url: str) -> None:
        self.plain, self._url = system, url

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.plain, name)
        if not callable(found):
            return found
        return lambda *args, **keywords: _request(self._url, lambda: found(*args, **keywords))

    def isfile(self, path: str) -> bool:
        """fsspec's own answers False to any failure."""
        try:
            return self.info(path)["type"] == "file"
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise _unreadable(self._url, error) from error

    def isdir(self, path: str) -> bool:
        try:
            # Over HTTP only `isdir` knows a folder. Elsewhere it hides failures, which `info` does not.
            is_listed = _request(self._url, lambda: self.plain.isdir(path))
            return is_listed or self.info(path)["type"] == "directory"
        except OSError:  # a server may refuse to list, and still give its files
            return False


class _ResumingFile(io.RawIOBase):
    """A remote file that is opened again, at the same place, after a read has failed."""

    def __init__(self, system: Any, inner: str, url: str) -> None:
        self._system, self._inner, self._url = system, inner, url
        self._file: Any = None
        self._position = 0
        self._use(lambda file: None)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._use(lambda file: file.seek(offset, whence))
        self._position = self._file.tell()
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._use(lambda file: file.read(len(buffer)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._let_go()
        super().close()

    def _use(self, action: Callable[[Any], _Result]) -> _Result:
        def attempt() -> _Result:
            try:
                if self._file is None:
                    self._open()
                return action(self._file)
            except Exception:
                self._let_go()
                raise

        try:
            return _request(self._url, attempt)
        except OSError as error:
            raise _unreadable(self._url, error) from error

    def _open(self) -> None:
        self._file = self._system.open(self._inner, "rb")
        try:
            self._file.seek(self._position)
        except ValueError:  # a server that tells no size is read as a stream
            left = self._position
            while left and (passed := self._file.read(min(left, io.DEFAULT_BUFFER_SIZE))):
                left -= len(passed)

    def _let_go(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError):
                file.close()


def _request(url: str, request: Callable[[], _Result]) -> _Result:
    """Retry with back-off, and then raise a DataError. A lasting failure is an OSError at once."""
    import tenacity

    def wait(state: tenacity.RetryCallState) -> float:
        # Jitter keeps ranks apart. tenacity's own would draw from the user's seeded `random`.
        return tenacity.wait_exponential(_FIRST_WAIT)(state) * random.SystemRandom().uniform(1, 1.5)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=wait,
        reraise=True,
    )
    try:
        return retrying(request)
    except AugkitError:
        raise
    except Exception as error:  # each filesystem has errors of its own
        if _may_pass(error):
            raise DataError(
                f"the request failed {_ATTEMPTS} times ({_describe(error)}). Check the server and the "
                "network, and try again.",
                file=url,
            ) from error
        # Over HTTP, fsspec reports any failure to learn a file's size as a missing file.
        is_refusal = any(_status(cause) not in (None, *_MISSING_STATUSES) for cause in _causes(error))
        if is_refusal or not isinstance(error, OSError):
            raise OSError(_describe(error)) from error
        raise


def _may_pass(error: BaseException) -> bool:
    """Whether the same request could succeed later."""
    if isinstance(error, AugkitError):
        return False
    return any(
        _status(cause) in _PASSING_STATUSES
        or getattr(cause, "errno", None) in _PASSING_ERRNOS
        or any(kind.__name__ in _PASSING_ERRORS for kind in type(cause).__mro__)
        for cause in _causes(error)
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    """The HTTP status, from where aiohttp, gcsfs, Azure, requests or botocore keep it."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    for owner, name in [
        (error, "status"),
        (error, "code"),
        (error, "status_code"),
        (response, "status_code"),
    ]:
        if isinstance(status := getattr(owner, name, None), int) and status >= 400:
            return status
    return None


def _describe(error: BaseException) -> str:
    causes = list(_causes(error))
    if status := next(filter(None, map(_status, causes)), None):
        return f"the server answered {status}"
    return f"{type(causes[-1]).__name__}: {causes[-1]}"
