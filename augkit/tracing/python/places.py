"""Whose code a frame, a function or a class is, and which line to show to the user."""

import linecache
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from pathlib import PurePath
from types import FrameType, FunctionType, ModuleType
from typing import Any

Line = tuple[str, int]

_HEAP_TYPE = 1 << 9  # the flag of a class that a `class` statement made


class Owner(Enum):
    USER = "the user's steps"
    BUILT_IN = "augkit's own steps, which are traced like the user's"
    WRAPPER = "augkit.steps, which checks parameters and then calls a step"
    AUGKIT = "the rest of augkit"
    LIBRARY = "Python's library and installed packages"


_PACKAGES = {"augmentations": Owner.BUILT_IN, "steps": Owner.WRAPPER}
_owners: dict[tuple[Any, Any], Owner] = {}


def owner_of(namespace: Mapping[str, Any]) -> Owner:
    """The owner of the module with these globals."""
    key = namespace.get("__name__"), namespace.get("__file__")
    if key not in _owners:
        _owners[key] = _classify(str(key[0]), key[1], namespace)
    return _owners[key]


def owner_of_class(kind: type) -> Owner:
    if not kind.__flags__ & _HEAP_TYPE:
        return Owner.LIBRARY
    for value in vars(kind).values():  # a class made by `exec` has no module, but its methods have globals
        if isinstance(value, FunctionType) and owner_of(value.__globals__) is Owner.USER:
            generated = value.__code__.co_filename == "<string>" and kind.__module__ in sys.modules
            if not generated or kind.__module__ == "builtins":
                return Owner.USER
    module = sys.modules.get(kind.__module__)
    return Owner.USER if module is None else owner_of(vars(module))


def is_installed(file: str) -> bool:
    folders = PurePath(file).parts
    return "site-packages" in folders or "dist-packages" in folders


def _classify(name: str, file: str | None, namespace: Mapping[str, Any]) -> Owner:
    package, _, rest = name.partition(".")
    if package == "augkit":
        if rest.startswith("translation.") and "adapters" in rest.split("."):
            return Owner.BUILT_IN
        return _PACKAGES.get(rest.partition(".")[0], Owner.AUGKIT)
    if file and is_installed(file):
        return Owner.USER if _uses_augkit(namespace) else Owner.LIBRARY
    prefixes = sys.base_prefix, sys.base_exec_prefix
    is_standard = package in sys.stdlib_module_names and (not file or file.startswith(prefixes))
    return Owner.LIBRARY if is_standard else Owner.USER


def _uses_augkit(namespace: Mapping[str, Any]) -> bool:
    """An installed module that imports augkit holds somebody's steps."""
    for value in list(namespace.values()):
        kind = type(value)
        if kind is ModuleType:
            home = value.__name__
        else:
            home = value.__module__ if kind is FunctionType else kind.__module__
        if str(home).partition(".")[0] == "augkit":
            return True
    return False


def step_frames() -> Iterator[FrameType]:
    """The frames of the running top-level step, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name == "run_step" and owner_of(frame.f_globals) is Owner.AUGKIT:
            return
        yield frame
        frame = frame.f_back


def asking_user(frame: FrameType | None) -> FrameType | None:
    """The user's frame for which this one works, itself or through libraries. None if it works for augkit."""
    while frame is not None and owner_of(frame.f_globals) is Owner.LIBRARY:
        frame = frame.f_back
    return frame if frame is not None and owner_of(frame.f_globals) is Owner.USER else None


def current_line() -> Line:
    return _best((frame, 0) for frame in step_frames())


def line_of_error(error: BaseException) -> Line:
    entries, traceback = [], error.__traceback__
    while traceback is not None:
        entries.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return _best(reversed(entries))


def _best(frames: Iterable[tuple[FrameType, int]]) -> Line:
    """The user's innermost line, or else a built-in's. Line 0 stands for where the frame is now."""
    found = "", 0
    for frame, line in frames:
        owner = owner_of(frame.f_globals)
        if owner is Owner.USER:
            return frame.f_code.co_filename, line or frame.f_lineno
        if owner is Owner.BUILT_IN and not found[0]:
            found = frame.f_code.co_filename, line or frame.f_lineno
    return found


def quote(file: str, line: int) -> str:
    """That line of source as an indented paragraph, if it can be found."""
    text = linecache.getline(file, line).strip()
    return f"\n    {text}" if text else ""
