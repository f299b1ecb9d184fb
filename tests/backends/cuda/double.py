"""A stand-in for what augkit calls of cupy. It compiles the .cu files with g++ and walks their grids.

It is as unhelpful as a GPU is allowed to be. Queued work runs only when something waits for it, so a missing
event or pinned memory that is used again too early gives wrong pixels. Memory starts as garbage, has guard
zones, and turns to garbage again when its stream reaches the point where it was freed. NumPy cannot read it.
"""

import ctypes
import hashlib
import subprocess
import threading
import weakref
from collections import Counter, deque
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from filelock import FileLock

from augkit.native.cache import cache_folder

GUARD, GARBAGE = 256, 0xFF

counts = Counter()  # launches, uploads, bytes uploaded, downloads
settings = SimpleNamespace(executes=True)  # without it, work is only counted

_lock = threading.RLock()
_local = threading.local()
_guards = {}


class _Entered:
    """A context manager that sets one of the thread's current things."""

    def __enter__(self):
        vars(_local).setdefault(type(self).__name__, []).append(self)
        return self

    def __exit__(self, *error):
        vars(_local)[type(self).__name__].pop()


class Device(_Entered):
    def __init__(self, device=None):
        self.id = _current_device() if device is None else device


def _current_device():
    entered = vars(_local).get("Device")
    return entered[-1].id if entered else 0


class Stream(_Entered):
    def __init__(self, null=False, non_blocking=False):
        assert null or non_blocking, "a blocking stream would not overlap with the default one"
        self.ptr = 0 if null else id(self)
        self._queue = deque()

    def enqueue(self, work):
        if settings.executes:
            self._queue.append(work)

    def run_while(self, pending):
        with _lock:
            while self._queue and pending():
                self._queue.popleft()()

    def synchronize(self):
        self.run_while(lambda: True)
        with _lock:
            for zones in list(_guards.values()):
                _check(zones)

    def record(self, event=None):
        event, happened = event or Event(), [] if settings.executes else [True]
        self.enqueue(lambda: happened.append(True))
        event.happened, event.wait = happened, lambda: self.run_while(lambda: not happened)
        return event

    def wait_event(self, event):
        self.enqueue(event.wait)


Stream.null = Stream(null=True)


def get_current_stream():
    return (vars(_local).get("Stream") or [Stream.null])[-1]


class Event:
    def __init__(self, block=False, disable_timing=False):
        self.happened, self.wait = [True], lambda: None

    done = property(lambda self: bool(self.happened))

    def synchronize(self):
        self.wait()


def _check(zones):
    assert all((zone == GARBAGE).all() for zone in zones), "a kernel wrote outside its memory"


class _Memory:
    def __init__(self, size):
        whole = (np.full if settings.executes else lambda n, _, t: np.empty(n, t))(
            size + 2 * GUARD, GARBAGE, np.uint8
        )
        start = GUARD - whole.ctypes.data % 64
        self.bytes, self.device = whole[start : start + size], _current_device()
        if settings.executes:
            _guards[id(whole)] = whole[:start], whole[start + size :]
            weakref.finalize(self, get_current_stream().enqueue, lambda: _release(whole))


def _release(whole):
    _check(_guards.pop(id(whole)))
    whole.fill(GARBAGE)


class MemoryPointer:
    def __init__(self, mem, offset=0):
        self.mem, self.offset, self.ptr = mem, offset, mem.bytes.ctypes.data + offset

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.offset + offset)

    def _part(self, size):
        assert type(size) is int and self.offset + size <= len(self.mem.bytes)
        return self.mem.bytes[self.offset : self.offset + size]

    def copy_from_host_async(self, mem, size, stream=None):
        assert type(mem) is int and size <= len(_pinned[mem]), "the source must be pinned memory"
        target, source = self._part(size), _pinned[mem]
        counts.update({"uploads": 1, "bytes uploaded": size})
        (stream or get_current_stream()).enqueue(lambda: np.copyto(target, source[:size]))

    def memset_async(self, value, size, stream=None):
        target = self._part(size)
        (stream or get_current_stream()).enqueue(lambda: target.fill(value))


_pinned = weakref.WeakValueDictionary()


class _Pinned(np.ndarray):
    ptr = property(lambda self: self.ctypes.data)


def alloc_pinned_memory(size):
    memory = np.full(size, GARBAGE, np.uint8).view(_Pinned)
    _pinned[memory.ptr] = memory
    return memory


class ndarray:
    def __init__(self, shape, dtype=float, memptr=None):
        shape = (shape,) if isinstance(shape, int) else shape
        memptr = memptr or MemoryPointer(_Memory(int(np.prod(shape)) * np.dtype(dtype).itemsize))
        assert np.dtype(dtype).kind in "biuf"
        self._memory, self._view = memptr.mem, np.ndarray(shape, dtype, memptr.mem.bytes, memptr.offset)

    def _like(self, view):
        assert not view.size or np.may_share_memory(view, self._view)
        result = object.__new__(ndarray)
        result._memory, result._view = self._memory, view
        return result

    shape, dtype, ndim, size, itemsize = (
        property(lambda self, name=name: getattr(self._view, name))
        for name in ("shape", "dtype", "ndim", "size", "itemsize")
    )
    device = property(lambda self: Device(self._memory.device))
    data = property(
        lambda self: MemoryPointer(self._memory, self._view.ctypes.data - self._memory.bytes.ctypes.data)
    )
    __cuda_array_interface__ = property(lambda self: self._view.__array_interface__)

    def __len__(self):
        return len(self._view)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a device array cannot be read by NumPy; call get()")

    def __array_function__(self, function, types, args, keywords):
        return self._like(np.moveaxis(self._view, *args[1:])) if function is np.moveaxis else NotImplemented

    def __getitem__(self, index):
        return self._like(self._view[index])

    def __setitem__(self, index, value):
        target, source = (
            self._view,
            value._view if isinstance(value, ndarray) else np.dtype(self.dtype).type(value),
        )
        counts["launches"] += 1
        get_current_stream().enqueue(lambda: target.__setitem__(index, source))

    def reshape(self, *shape):
        return self._like(ascontiguousarray(self)._view.reshape(*shape))

    def view(self):
        return self._like(self._view)

    def astype(self, dtype, order="K", casting=None, subok=None, copy=True):
        if not copy and self.dtype == dtype and (order == "K" or self._view.flags.c_contiguous):
            return self
        result = ndarray(self.shape, dtype)
        result[...] = self
        return result

    def copy(self):
        return self.astype(self.dtype)

    def get(self):
        counts["downloads"] += 1
        get_current_stream().synchronize()
        return self._view.copy() if settings.executes else np.zeros_like(self._view)

    def __dlpack_device__(self):
        return 1, self._memory.device

    def __dlpack__(self, **options):
        """As host memory, for frameworks without CUDA. The consumer is behind the current stream."""
        get_current_stream().synchronize()
        exported = self._view.view(_Exported)
        exported.owner = self
        return exported.__dlpack__()


class _Exported(np.ndarray):
    pass


def empty(shape, dtype=float):
    return ndarray(shape, dtype)


def asarray(a):
    if isinstance(a, ndarray):
        return a
    result, source = ndarray(a.shape, a.dtype), a.copy()
    target = result._view
    counts.update({"uploads": 1, "bytes uploaded": a.nbytes})
    get_current_stream().enqueue(lambda: np.copyto(target, source))
    return result


def ascontiguousarray(a):
    return a.astype(a.dtype, order="C", copy=False)


def from_dlpack(array):
    return array.__dlpack__()


@cache
def _library(code, options):
    code = Path(__file__).with_name("on_host.h").read_text() + code
    command = ["g++", *options, "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-xc++", "-"]
    path = cache_folder() / f"double-{hashlib.sha256(repr((code, command)).encode()).hexdigest()[:16]}.so"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            subprocess.run([*command, "-o", path.with_suffix(".part")], input=code, text=True, check=True)
            path.with_suffix(".part").rename(path)
    return ctypes.CDLL(path)


class RawModule:
    def __init__(self, *, code, options=()):
        self._library = _library(code, options) if settings.executes else None

    def get_function(self, name):
        def launch(grid, block, args):
            (blocks,), (threads,), library = grid, block, self._library
            assert 0 < blocks < 2**31 and 0 < threads <= 1024
            assert [type(arg) for arg in args] == [np.int64] * 7, "the kernels take seven words"
            words = (ctypes.c_longlong * 7)(*args)
            counts["launches"] += 1
            get_current_stream().enqueue(lambda: library.walk_grid(library[name], blocks, threads, words))

        return launch


cuda = SimpleNamespace(
    Device=Device,
    Event=Event,
    Stream=Stream,
    alloc_pinned_memory=alloc_pinned_memory,
    get_current_stream=get_current_stream,
    runtime=SimpleNamespace(getDeviceCount=lambda: 2, getDevice=_current_device),
)
