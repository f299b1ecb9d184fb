"""A stand-in for what augkit calls of cupy. It compiles the .cu files with g++ and walks their grids.

It is as unhelpful as a GPU is allowed to be. Queued work runs only when something waits for it, so a missing
event or pinned memory that is used again too early gives wrong pixels. Memory starts as garbage, has guard
zones, and turns to garbage again when its stream reaches the point where it was freed. NumPy cannot read it.

It has the habits of cupy and CUDA: leaving a device selects the one before it, which makes a context there;
the pool of pinned memory rounds up and keeps its blocks; a graph's capture forbids allocating and waiting.
"""

import ctypes
import hashlib
import math
import subprocess
import sys
import threading
import weakref
from collections import Counter, deque
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from filelock import FileLock

from augkit.backends.cuda import threads
from augkit.native.cache import cache_folder
from augkit.native.memory import address_of

GUARD, GARBAGE = 256, 0xFF

counts = Counter()  # launches, uploads, downloads, their bytes, and the times that the host waits
held = Counter()  # bytes of "device" and "pinned" memory
contexts = set()  # the GPUs that have been selected
# Without `executes`, work is only counted.
settings = SimpleNamespace(executes=True, has_headers=True, device_bytes=2**40, is_capturing=False)

_lock = threading.RLock()
_local = threading.local()
_guards = {}
_streams = weakref.WeakValueDictionary()


def install(monkeypatch):
    """In the place of cupy and of the driver's library."""
    monkeypatch.setitem(sys.modules, "cupy", sys.modules[__name__])
    driver = SimpleNamespace(cuThreadExchangeStreamCaptureMode=_exchange_capture_mode)
    monkeypatch.setattr(threads, "driver_library", lambda: driver)


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status


class CompileException(Exception):
    pass


def _exchange_capture_mode(mode):
    mode[0], _local.capture_mode = getattr(_local, "capture_mode", 0), mode[0]


@contextmanager
def capturing():
    """As `torch.cuda.graph` does, in the global mode."""
    settings.is_capturing = True
    try:
        yield
    finally:
        settings.is_capturing = False


def _unsafe_in_captures():
    if settings.is_capturing and not getattr(_local, "capture_mode", 0):
        raise CUDARuntimeError(900)  # cudaErrorStreamCaptureUnsupported


def _current_device():
    return getattr(_local, "device", None) or 0


def _set_device(device):
    _local.device = device
    contexts.add(device)


class Device:
    def __init__(self, device=None):
        self.id = _current_device() if device is None else device

    def __enter__(self):
        vars(_local).setdefault("devices", []).append(_current_device())
        _set_device(self.id)
        return self

    def __exit__(self, *error):
        _set_device(_local.devices.pop())

    def synchronize(self):
        Stream.null.synchronize()


class Stream:
    def __init__(self, null=False, non_blocking=False):
        assert null or non_blocking, "a blocking stream would not overlap with the default one"
        self.ptr = 0 if null else id(self)
        self._queue = deque()
        _streams[self.ptr] = self

    def __enter__(self):
        vars(_local).setdefault("Stream", []).append(self)
        return self

    def __exit__(self, *error):
        _local.Stream.pop()

    def enqueue(self, work):
        if settings.executes:
            self._queue.append(work)

    def run_while(self, pending):
        with _lock:
            while self._queue and pending():
                self._queue.popleft()()

    def synchronize(self):
        _unsafe_in_captures()
        counts["waits"] += bool(self._queue)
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

    @property
    def done(self):
        _unsafe_in_captures()
        return bool(self.happened)

    def synchronize(self):
        counts["waits"] += not self.done
        self.wait()


def _check(zones):
    assert all((zone == GARBAGE).all() for zone in zones), "a kernel wrote outside its memory"


class _Holding:
    def __init__(self, side, size):
        self.side, self.size = side, size

    def __del__(self):
        held[self.side] -= self.size


def _hold(owner, side, size):
    _unsafe_in_captures()
    if side == "device" and held[side] + size > settings.device_bytes:
        raise CUDARuntimeError(2)
    held[side] += size
    owner.holding = _Holding(side, size)


@cache
def _never_read(bits):
    """Work that is only counted shares its memory. Mapping it anew would be timed as augkit's work."""
    return np.empty(1 << bits, np.uint8)


class Memory:
    def __init__(self, size):
        _hold(self, "device", size)
        room = size + 2 * GUARD
        whole = np.empty(room, np.uint8) if settings.executes else _never_read(room.bit_length())
        start = GUARD - address_of(whole) % 64
        self.bytes, self.device = whole[start : start + size], _current_device()
        self.ptr = address_of(whole) + start
        if settings.executes:
            whole.fill(GARBAGE)
            _guards[id(whole)] = whole[:start], whole[start + size :]
            weakref.finalize(self, get_current_stream().enqueue, lambda: _release(whole))


def _release(whole):
    _check(_guards.pop(id(whole)))
    whole.fill(GARBAGE)


class MemoryPointer:
    def __init__(self, mem, offset=0):
        self.mem, self.offset, self.ptr = mem, offset, mem.ptr + offset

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
    ptr = cached_property(address_of)


def PinnedMemory(size, flags=0):
    memory = np.full(size, GARBAGE, np.uint8).view(_Pinned)
    _hold(memory, "pinned", size)
    _pinned[memory.ptr] = memory
    return memory


def PinnedMemoryPointer(mem, offset):
    assert offset == 0
    return mem


_pinned_pool = []


def alloc_pinned_memory(size):
    _pinned_pool.append(PinnedMemory(1 << (size - 1).bit_length()))
    return _pinned_pool[-1]


def _copy_async(dst, src, size, kind, stream):
    assert kind == cuda.runtime.memcpyHostToDevice
    counts.update({"uploads": 1, "bytes uploaded": size})
    _streams[stream].enqueue(lambda: ctypes.memmove(dst, src, size))


class ndarray:
    def __init__(self, shape, dtype=float, memptr=None):
        shape = (shape,) if isinstance(shape, int) else shape
        memptr = memptr or MemoryPointer(Memory(int(math.prod(shape)) * np.dtype(dtype).itemsize))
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
    data = property(lambda self: MemoryPointer(self._memory, address_of(self._view) - self._memory.ptr))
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
        counts.update({"downloads": 1, "bytes downloaded": self._view.nbytes})
        with self.device:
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


def take_loads():
    """Since the last call: the values that kernels have read from pictures, and the most for one thread."""
    get_current_stream().synchronize()
    counters = [ctypes.c_longlong.in_dll(RawModule.library, name) for name in ("loads", "most_loads")]
    found = [counter.value for counter in counters]
    for counter in counters:
        counter.value = 0
    return found


class RawModule:
    library = None

    def __init__(self, *, code, options=()):
        if not settings.has_headers:
            raise RuntimeError("Failed to find CUDA headers.")
        self._library = RawModule.library = _library(code, options) if settings.executes else None

    def get_function(self, name):
        def launch(grid, block, args):
            (blocks,), (width,), library = grid, block, self._library
            assert 0 < blocks < 2**31 and 0 < width <= 1024
            assert [type(arg) for arg in args] == [np.int64] * (2 if name == "bounds" else 8)
            counts["launches"] += 1
            counts[f"launches of {name}"] += 1
            get_current_stream().enqueue(
                lambda: library.walk_grid(library[name], blocks, width, (ctypes.c_longlong * 8)(*args))
            )

        return launch


cuda = SimpleNamespace(
    Device=Device,
    Event=Event,
    Memory=Memory,
    MemoryPointer=MemoryPointer,
    PinnedMemory=PinnedMemory,
    PinnedMemoryPointer=PinnedMemoryPointer,
    Stream=Stream,
    alloc_pinned_memory=alloc_pinned_memory,
    compiler=SimpleNamespace(CompileException=CompileException),
    driver=SimpleNamespace(ctxGetCurrent=lambda: int(getattr(_local, "device", None) is not None)),
    get_current_stream=get_current_stream,
    runtime=SimpleNamespace(
        CUDARuntimeError=CUDARuntimeError,
        getDevice=_current_device,
        getDeviceCount=lambda: 2,
        memcpyAsync=_copy_async,
        memcpyHostToDevice=1,
        setDevice=_set_device,
    ),
)
