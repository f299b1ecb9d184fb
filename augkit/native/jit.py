"""Compile functions with numba at first use, and keep them on disk."""

import gc
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from augkit.native.cache import Entry, cache_folder, folder_for
from augkit.native.compilers import BookkeepingCompiler, Helper, HelperCompiler, KernelCompiler

__all__ = ["Compiled", "cache_folder", "compiled", "folder_for", "helper", "subroutine"]

# No reference counts and no exceptions: compiled code allocates nothing and reports faults as data.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}

_lock = threading.RLock()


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

    def __init__(
        self, function: Callable[..., Any], signature: Any, bookkeeping: bool, both_ways: bool = False
    ) -> None:
        self._function = function
        self._signature = signature
        self.both_ways = both_ways
        self._compiler = BookkeepingCompiler if bookkeeping else KernelCompiler

    @cached_property
    def call(self) -> Callable[..., Any]:
        """For Python to call. It runs without the GIL."""
        return (
            self._for_both if self.both_ways else self._load(no_cfunc_wrapper=True, nogil=True)
        ).entry_point

    @cached_property
    def address(self) -> int:
        """For other compiled code to call, as a C function."""
        result = self._for_both if self.both_ways else self._load(no_cpython_wrapper=True)
        return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)

    @cached_property
    def _for_both(self) -> Any:
        return self._load(nogil=True)

    def _load(self, **options: bool) -> Any:
        function = self._function
        with _lock:
            processor = cpu_target.target_context.codegen().magic_tuple()
            variant = (function.__code__.co_firstlineno, str(self._signature), options, processor)
            entry = Entry(function.__module__, function.__qualname__, variant)
            if (stored := entry.read()) is None:
                if not _passes_self_test():
                    return self._compile(options)
                with entry.locked():
                    if (stored := entry.read()) is None:
                        return self._compile_into(entry, options)
            self._owner = _rebuilt(stored)  # of the machine code
            return self._owner

    def _compile(self, options: dict[str, bool]) -> Any:
        self._owner = numba.njit(pipeline_class=self._compiler, **_OPTIONS, **options)(self._function)
        with _no_collection(), global_compiler_lock:
            self._owner.compile(self._signature)
        return self._owner.overloads[self._signature.args]

    def _compile_into(self, entry: Entry, options: dict[str, bool]) -> Any:
        _announce(entry.destination())
        result = self._compile(options)
        # Such globals are addresses, which would mean nothing in another process.
        assert not result.library.has_dynamic_globals, f"{self._function} uses a large global array"
        if not entry.write(_stored(result)):
            _announce(None)
        return result


def _stored(result: CompileResult) -> bytes:
    with global_compiler_lock:
        return serialize.dumps(result._reduce())


def _rebuilt(stored: bytes) -> CompileResult:
    with global_compiler_lock:
        cpu_target.target_context.refresh()
        return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(stored))


@cache
def _passes_self_test() -> bool:
    """Whether numba's private parts compile, store and load a small kernel. If not, they are left alone."""
    double = helper(lambda x: 2 * x)
    probe = Compiled(lambda x: double(x) + 1, numba.int64(numba.int64), bookkeeping=True)
    try:
        result = _rebuilt(_stored(probe._compile({"no_cfunc_wrapper": True})))
        if (answer := result.entry_point(20)) == 41:
            return True
        cause = f"a kernel gave {answer} for 41"
    except Exception as error:
        cause = repr(error)
    KernelCompiler.is_tuned = False
    warnings.warn(
        f"numba {numba.__version__} fails augkit's self-test ({cause}). Kernels are compiled the slow "
        "way, and again in each run. Install the version of numba that augkit's constraints.txt names.",
        stacklevel=1,
    )
    return False


def compiled(
    signature: Any, *, bookkeeping: bool = False, both_ways: bool = False
) -> Callable[[Callable[..., Any]], Compiled]:
    """Decorate a kernel. Without `both_ways`, use only one of `.call` and `.address`: they share a name.

    Arguments are not checked against the signature, so pass addresses and numbers, never arrays.
    With `bookkeeping` it compiles faster, as LLVM neither unrolls nor vectorises its loops.
    """
    return lambda function: Compiled(function, signature, bookkeeping, both_ways)


@cache
def _announce(folder: Path | None) -> None:
    """Each message appears once in a process."""
    if folder is None:
        fate = "they cannot be kept for the next run. Set AUGKIT_CACHE_DIR to a writable folder with room"
    else:
        fate = f"later runs load them from {folder}"
    print(f"augkit: compiling kernels that are not in the cache yet; {fate}", file=sys.stderr)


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
