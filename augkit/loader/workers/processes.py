"""A loader's worker processes. Each of its threads hands a batch's work to one, and waits for the result.

So the order, the window of batches in flight and the state are those of threads. Workers are new interpreters
that get everything by cloudpickle. multiprocessing's would run the user's script again, which needs a guard
and cannot work from a notebook.
"""

import os
import signal
import subprocess
import sys
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.reduction import send_handle
from queue import SimpleQueue
from typing import Any

from augkit.errors import AugkitError, ConfigError, DataError
from augkit.loader.assembly import Made, name_sample
from augkit.loader.cache import MemoryCache
from augkit.loader.readers import Reader, Task
from augkit.loader.workers.messages import WANTS_SPARES, Job, Reply, Request, Texts
from augkit.loader.workers.modules import Digests, differences
from augkit.loader.workers.parcels import Block, Blocks, Packed, Parcel, unpack_copy

WATCH = 0.5  # seconds between two looks at a worker that has not answered
HELD = 4  # batches that the user may hold before further ones are copied out of shared memory

# Ctrl-C goes to every process of a terminal, and is the parent's to handle.
_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "numbers, sys.path[:] = sys.argv[1:4], sys.argv[4:]; del sys.argv[1:]; "
    "from augkit.loader.workers.worker import serve; serve(*map(int, numbers))"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _SharedJob:
    """A job in shared memory, so that its arrays are there once for all workers."""

    def __init__(self, packed: Packed, digest: bytes, folder: str | None) -> None:
        self.block, self.digest, self.folder = Block(), digest, folder
        self.parcel = packed.write(self.block.descriptor)
        self.texts = Texts.here()  # not in the digest, or each new cell of a notebook would be a new job


class _Process:
    def __init__(self) -> None:
        self.mailbox = Block()  # for the samples that go to the worker
        self.digest: bytes | None = None  # of the job that it has
        self._connection, theirs = Pipe()
        with theirs:
            descriptors = theirs.fileno(), self.mailbox.descriptor
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", _PROGRAM, *map(str, (*descriptors, os.getpid(), *sys.path))],
                env=_ONE_THREAD | os.environ,
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
            )

    def exchange(
        self, job: _SharedJob, request: Parcel, block: Block, task: Task
    ) -> tuple[Parcel, Parcel | None]:
        """The reply, and the samples that were decoded for the memory cache. Both are in `block`."""
        connection, is_new = self._connection, job.digest != self.digest
        try:
            connection.send(((job.parcel, job.texts, job.folder) if is_new else None, request))
            for shared in [job.block, block] if is_new else [block]:
                send_handle(connection, shared.descriptor, self._process.pid)
            while (answer := self._answer()) == WANTS_SPARES:
                connection.send(Packed(list(task.spares())).write(self.mailbox.descriptor))
        except (EOFError, OSError):
            raise self._death(task.number) from None
        reply, decoded, has_job = answer
        self.digest = job.digest if has_job else None
        return reply, decoded

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _answer(self) -> Any:
        while not self._connection.poll(WATCH):
            if self._process.poll() is not None:  # a fork of the worker may keep its socket open
                raise EOFError
        return self._connection.recv()

    def _death(self, number: int) -> AugkitError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(WATCH)
        self.stop()
        status = self._process.returncode
        how = f"by signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"with status {status}"
        advice = (
            "The system does that when memory runs out: lower threads, prefetch or batch_size."
            if status == -signal.SIGKILL
            else "To see where, run it with threads=0 and `python -X faulthandler`."
        )
        return AugkitError(f"the worker process for batch {number} was ended {how}. {advice}")


class Processes:
    """They start with their first batches, serve every epoch, and end with this object."""

    def __init__(self, count: int, prefetch: int) -> None:
        self.pid = os.getpid()
        self._idle: SimpleQueue[_Process | None] = SimpleQueue()  # None for one that is yet to start
        for _ in range(count):
            self._idle.put(None)
        self._running: list[_Process] = []
        self._blocks = Blocks(count + prefetch + HELD)
        self._job: _SharedJob | None = None
        self._warned: dict[Any, Any] = {}
        self._imported: Digests = {}  # the user's modules, as workers have them
        weakref.finalize(self, _stop, self._running, self.pid)

    def work(
        self,
        job: Job,
        reader: Reader,
        cache: MemoryCache | None,
        epoch: int,
        channels_first: bool,
        keeps_count: bool,
    ) -> Callable[[Task], Made]:
        """What makes one epoch's batches, from the source and the steps as they are now."""
        shared = self._share(job)
        self._compare_modules(self._imported)

        def make(task: Task) -> Made:
            samples = task.samples if cache is None else cache.held(task.indices)
            decodes, fills = cache is not None, cache is not None and cache.is_filling()
            request = Request(
                task.number,
                task.indices,
                task.draws,
                samples,
                epoch,
                channels_first,
                keeps_count,
                decodes,
                fills,
            )
            reply, decoded = self._ask(shared, _packed(request, "a sample"), task)
            for index, sample in decoded.items():
                assert cache is not None
                cache.keep(index, sample)
            if reply.imported:
                self._imported = self._imported | reply.imported
                self._compare_modules(reply.imported)
            for warning in reply.warnings:
                warnings.warn_explicit(*warning, registry=self._warned)
            if reply.failure is not None:
                raise _named(reply.failure.rebuilt(), reader)
            return Made(task.number, reply.batch, [_named(one.rebuilt(), reader) for one in reply.skipped])

        return make

    def _compare_modules(self, theirs: Digests) -> None:
        for name in differences(theirs):
            text = (
                f"{name} has another value in the worker processes, which import your modules afresh. If "
                "samples or steps depend on it, keep it in the source or in a step's arguments, or use "
                "workers='threads'."
            )
            warnings.warn_explicit(text, UserWarning, __file__, 0, registry=self._warned)

    def _share(self, job: Job) -> _SharedJob:
        packed = _packed(job, "the source, the pipeline or collate")
        folder = _working_folder()
        digest = packed.digest() + os.fsencode(folder or "")
        if self._job is None or self._job.digest != digest:
            self._job = _SharedJob(packed, digest, folder)
        return self._job

    def _ask(self, job: _SharedJob, request: Packed, task: Task) -> tuple[Reply, dict[int, Any]]:
        process, block = self._idle.get(), None
        try:
            if process is None:
                self._running.append(process := _Process())
            parcel = request.write(process.mailbox.descriptor)
            block = self._blocks.take()
            used = block or process.mailbox
            try:
                reply, decoded = process.exchange(job, parcel, used, task)
            except BaseException:  # nobody knows how far the exchange has come
                process.stop()
                self._running.remove(process)
                process = None
                raise
            samples = unpack_copy(decoded, used.descriptor) if decoded else {}
            return block.lend(reply) if block else unpack_copy(reply, used.descriptor), samples
        finally:
            self._idle.put(process)
            if block is not None:
                self._blocks.give_back(block)


def check_platform(device: str) -> None:
    if os.name != "posix" or hasattr(sys, "frozen"):
        raise ConfigError("workers='processes' needs Linux or macOS, and a plain Python. Use threads here.")
    if device != "cpu":
        raise ConfigError(
            "workers='processes' gives batches in the host's memory, but the pipeline's device is "
            f"{device!r}. Use workers='threads', or device='cpu'."
        )


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # it has been deleted
        return None


def _packed(value: object, what: str) -> Packed:
    try:
        return Packed(value)
    except Exception as error:
        raise ConfigError(
            f"workers='processes' cannot pickle {what} ({error}). Open files, locks and connections on first "
            "use, and leave them out in __getstate__. Or use workers='threads'."
        ) from error


def _named(error: Any, reader: Reader) -> Any:
    """A stream stays in this process, so only here can it say where a sample is stored."""
    if isinstance(error, DataError) and error.index is not None:
        name_sample(error, reader, error.index)
    return error


def _stop(processes: list[_Process], owner: int) -> None:
    if os.getpid() == owner:
        for process in list(processes):
            process.stop()
