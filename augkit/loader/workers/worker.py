"""The program of a worker process: one batch after another, for as long as its parent asks."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any

from augkit.errors import ConfigError, DataError
from augkit.loader.assembly import Assembler, MakeBatch, Read, batch_maker
from augkit.loader.cache import MemoryCache
from augkit.loader.readers import Entry, Task
from augkit.loader.workers.messages import WANTS_SPARES, Failure, Job, Reply, Request, Texts
from augkit.loader.workers.modules import Digests, digests_of, own_modules
from augkit.loader.workers.parcels import Packed, Parcel, unpack_copy, unpack_shared

WATCH = 0.25  # seconds between two looks at the parent


def serve(socket: int, mailbox: int, parent: int) -> None:
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    for descriptor in (socket, mailbox):
        os.set_inheritable(descriptor, False)
    worker = _Worker(Connection(socket), mailbox)
    try:
        while True:
            worker.answer()
    except (EOFError, ConnectionError):
        os._exit(0)  # a thread of the user's must not keep this process alive


def _end_with(parent: int) -> None:
    """The socket tells of the parent's end only between batches, and not while a fork of it lives."""
    while os.getppid() == parent:
        time.sleep(WATCH)
    os._exit(1)


class _Worker:
    def __init__(self, connection: Connection, mailbox: int) -> None:
        self._connection, self._mailbox = connection, mailbox
        self._job: Job | None = None
        self._makers: dict[bool, MakeBatch] = {}
        self._decoded: dict[int, Any] = {}  # for the parent's memory cache
        self._warnings: list[tuple[str, type[Warning], str, int]] = []
        self._noted_modules: set[str] = set()  # of the user's
        self._module_count = 0  # of all, when those were last looked for
        self._untold: Digests = {}
        warnings.showwarning = self._note_warning  # the parent's filters decide what becomes of them

    def answer(self) -> None:
        job, request = self._connection.recv()
        job_block = recv_handle(self._connection) if job else None
        block = recv_handle(self._connection)
        self._decoded, self._warnings = {}, []
        try:
            if job_block is not None:
                self._load(job_block, *job)
            batch = self._packed(self._make(unpack_copy(request, self._mailbox))).write(block)
            end = batch.spans[-1][1] if batch.spans else 0
            decoded = Packed(self._decoded, for_parent=True).write(block, end)
        except BaseException as error:
            batch = self._packed(self._reply(failure=Failure.of(error))).write(block)
            decoded = None
        os.close(block)
        self._connection.send((batch, decoded, self._job is not None))

    def _load(self, block: int, parcel: Parcel, texts: Texts, folder: str | None) -> None:
        self._job, self._makers = None, {}
        try:
            if folder is not None:
                os.chdir(folder)
            self._job = unpack_shared(parcel, block)
        except Exception as error:
            raise ConfigError(
                f"a worker process cannot unpickle the source, the pipeline or collate ({error!r}). Their "
                "modules must be importable from sys.path. Or use workers='threads'."
            ) from error
        finally:
            os.close(block)
        texts.install()
        self._note_imports()  # before any batch, which may fill a module's caches

    def _note_imports(self) -> None:
        if len(sys.modules) != self._module_count:
            self._module_count = len(sys.modules)
            self._untold |= digests_of(set(own_modules()) - self._noted_modules)
            self._noted_modules.update(self._untold)

    def _reply(
        self, batch: Any = None, skipped: Sequence[Failure] = (), failure: Failure | None = None
    ) -> Reply:
        self._note_imports()
        imported, self._untold = self._untold, {}
        return Reply(batch, skipped, failure, self._warnings, imported)

    def _make(self, request: Request) -> Reply:
        job = self._job
        assert job is not None
        if request.channels_first not in self._makers:
            maker = batch_maker(job.pipeline, job.reader.fields, job.collate, request.channels_first)
            self._makers[request.channels_first] = maker
        read = (
            self._reading_for_cache(job, request.fills)
            if request.decodes
            else (job.disk_cache or job.reader).read
        )
        make = self._makers[request.channels_first]
        assemble = Assembler(job.reader, read, make, job.settings, request.keeps_count, request.epoch)
        made = assemble(Task(request.number, request.indices, request.draws, request.samples, self._spares))
        return self._reply(made.batch, list(map(Failure.of, made.skipped)))

    def _reading_for_cache(self, job: Job, fills: bool) -> Read:
        decode = MemoryCache(job.reader, job.pipeline.fields, 0).decoded

        def read(indices: Sequence[int], samples: Sequence[Any]) -> list[Any]:
            found = list(samples)
            for position, index in enumerate(indices):
                if found[position] is None:
                    try:
                        found[position] = decode(index)
                    except DataError as error:
                        error.position = position
                        raise
                    if fills:
                        self._decoded[index] = found[position]
            return found

        return read

    def _packed(self, reply: Reply) -> Packed:
        try:
            return Packed(reply, for_parent=True)
        except Exception as error:
            raise ConfigError(
                f"a batch cannot be pickled for its way out of the worker process ({error}). Leave that "
                "value out of the samples, or use workers='threads'."
            ) from error

    def _spares(self) -> list[Entry]:
        self._connection.send(WANTS_SPARES)
        return unpack_copy(self._connection.recv(), self._mailbox)

    def _note_warning(
        self,
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        *_: object,
        **__: object,
    ) -> None:
        self._warnings.append((str(message), category, filename, lineno))
