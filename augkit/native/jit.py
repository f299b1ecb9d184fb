"""Compile functions with numba at first use, and keep them on disk.

numba notices a change only in a function's own file, not in the helpers that it inlines. So a function's
cache folder is named after a digest of its module and of all that the module imports from augkit. The
cache is never in the package, which may be read-only.
"""

import gc
import hashlib
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from llvmlite import binding

from augkit.native.compilers import BookkeepingCompiler, Helper, HelperCompiler, KernelCompiler

# No reference counts and no exceptions: compiled code allocates nothing and reports faults as data.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
_IMPORT = re.compile(r"^from (augkit[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_lock = threading.RLock()
_announced = False


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    # A child that began while another thread was compiling would inherit numba's locks, held.
    os.register_at_fork(
        before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_renew_lock
    )


_HELPER_OPTIONS = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}


def helper(function: Callable[..., Any]) -> Any:
    """A function that only compiled code calls. LLVM inlines it."""
    return Helper(function, {}, {"forceinline": True, **_HELPER_OPTIONS}, HelperCompiler)


def subroutine(function: Callable[..., Any]) -> Any:
    """A helper that is too large to copy into each caller."""
    return Helper(function, {}, dict(_HELPER_OPTIONS), HelperCompiler)


class Compiled:
    """A function with one signature, compiled or loaded when it is first needed."""

    def __init__(self, function: Callable[..., Any], signature: Any, bookkeeping: bool) -> None:
        self._function = function
        self._signature = signature
        self._compiler = BookkeepingCompiler if bookkeeping else KernelCompiler

    @cached_property
    def call(self) -> Callable[..., Any]:
        """For Python to call. It runs without the GIL."""
        return self._load(no_cfunc_wrapper=True, nogil=True).entry_point

    @cached_property
    def address(self) -> int:
        """For other compiled code to call, as a C function."""
        result = self._load(no_cpython_wrapper=True)
        return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)

    def _load(self, **options: bool) -> Any:
        folder = folder_for(self._function.__module__)
        # With the file lock, one process of a sweep compiles and the others load its result.
        with _lock, _cached_in(folder), FileLock(folder / f"{self._function.__qualname__}.lock"):
            dispatcher = numba.njit(cache=True, pipeline_class=self._compiler, **_OPTIONS, **options)(
                self._function
            )
            with numba.core.event.install_listener("numba:compile", _Announcer()), _no_collection():
                dispatcher.compile(self._signature)
            self._dispatcher = dispatcher  # it owns the machine code
            return dispatcher.overloads[self._signature.args]


def compiled(signature: Any, *, bookkeeping: bool = False) -> Callable[[Callable[..., Any]], Compiled]:
    """Decorate a kernel. Use it through either `.call` or `.address`, not both: they share a cache entry.

    Arguments are not checked against the signature, so pass addresses and numbers, never arrays.
    With `bookkeeping` it compiles faster, as LLVM neither unrolls nor vectorises its loops.
    """
    return lambda function: Compiled(function, signature, bookkeeping)


class _Announcer(numba.core.event.Listener):
    def on_start(self, event: object) -> None:
        global _announced
        if not _announced:
            _announced = True
            print(f"augkit: compiling kernels, once; they are kept in {cache_folder()}", file=sys.stderr)

    def on_end(self, event: object) -> None:
        pass


@contextmanager
def _no_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and looking among them for cycles takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _cached_in(folder: Path) -> Iterator[None]:
    """numba has no cache folder per function, but it reads this setting only when caching is enabled."""
    numba.core.config.reload_config()
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


@cache
def cache_folder() -> Path:
    """The first that can be written of $AUGKIT_CACHE_DIR, the user's cache folder and a temporary one."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in filter(None, [os.environ.get("AUGKIT_CACHE_DIR"), os.path.join(user_cache, "augkit")]):
        folder = Path(root)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return Path(tempfile.mkdtemp(prefix="augkit-"))


def folder_for(module: str) -> Path:
    """Where the kernels of this module are kept, in its present version."""
    folder = cache_folder() / _digest(module)
    folder.mkdir(exist_ok=True)
    return folder


@cache
def _digest(module: str) -> str:
    sources: dict[str, str] = {}
    todo = [module]
    while todo:
        name = todo.pop()
        if name not in sources and (file := getattr(sys.modules.get(name), "__file__", None)):
            sources[name] = Path(file).read_text(encoding="utf-8")
            for package, names in _IMPORT.findall(sources[name]):
                todo += [package, *(f"{package}.{word}" for word in re.findall(r"\w+", names))]
    machine = (numba.__version__, sys.version, binding.get_host_cpu_name())
    return hashlib.sha256(repr((machine, sorted(sources.items()))).encode()).hexdigest()[:16]
