"""What an exception in a step means: one sample's failure, or a fault of the step."""

import dis
import re
from collections.abc import Iterator
from types import FrameType

from augkit.errors import AugkitError, DataError, TraceError
from augkit.graph.nodes import FIRST, LAST, Origin
from augkit.tracing.python.places import Owner, line_of_error, owner_of, quote, step_frames

_RAISE = dis.opmap["RAISE_VARARGS"]
_AUGMENTATION, _ORIGIN = "_augkit_augmentation", "_augkit_origin"


USE_OPS = "Use ak.ops, or move this code into an ak.custom_op, which gets real NumPy values."


class NoLength(TraceError, TypeError):
    """A real number raises a TypeError here too, so a step may catch it."""


def is_refusal(error: BaseException) -> bool:
    """Whether it was raised only because a value is traced, so that eager mode would have gone on."""
    if isinstance(error, AugkitError):
        return isinstance(error, TraceError) and not isinstance(error, NoLength)
    if type(error).__module__ == "cv2":
        return "Overload resolution failed" in str(error)
    if isinstance(error, AttributeError):  # as Pillow's `fromarray` raises
        return "__array_interface__" in str(error) and "a value of" in str(error)
    return isinstance(error, TypeError) and re.search(r"(not|got|type) \W?Traced\b", str(error)) is not None


def is_deliberate(error: BaseException) -> bool:
    """Whether it comes from a `raise` or an `assert` that the user wrote."""
    traceback = error.__traceback__
    if traceback is None or isinstance(error, AugkitError):
        return False
    while traceback.tb_next is not None:
        traceback = traceback.tb_next
    frame = traceback.tb_frame
    return owner_of(frame.f_globals) is Owner.USER and frame.f_code.co_code[traceback.tb_lasti] == _RAISE


def may_be_caught() -> bool:
    """Whether the running step is inside a `try` or a `with`. augkit's own never swallow an error."""
    return any(_handling_frames())


def may_be_swallowed() -> bool:
    """Whether a TraceError may be caught by code that was not written to expect one."""
    frame = next(_handling_frames(), None)
    return frame is not None and "TraceError" not in frame.f_code.co_names


def _handling_frames() -> Iterator[FrameType]:
    foreign = (Owner.USER, Owner.LIBRARY)
    return (frame for frame in step_frames() if owner_of(frame.f_globals) in foreign and _has_handler(frame))


def _has_handler(frame: FrameType) -> bool:
    entries = dis.Bytecode(frame.f_code).exception_entries  # type: ignore[attr-defined]
    return any(entry.start <= frame.f_lasti < entry.end for entry in entries)


def is_building_error(frame: FrameType) -> bool:
    """Whether what the frame is computing goes straight into a `raise` or a failed `assert`."""
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.offset > frame.f_lasti:
            if instruction.opcode == _RAISE:
                return True
            if instruction.opname.startswith(("STORE", "POP", "JUMP", "RETURN", "YIELD")):
                break
    return False


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def note_augmentation(error: BaseException, name: str) -> None:
    """Remember the innermost augmentation that the error left."""
    vars(error).setdefault(_AUGMENTATION, name)


def error_at(origin: Origin, message: str) -> TraceError:
    """An error about a line that is no longer on the stack."""
    error = TraceError(message)
    note_origin(error, origin)
    return error


def note_origin(error: BaseException, origin: Origin) -> None:
    vars(error).setdefault(_ORIGIN, origin)


def origin_of(error: BaseException, step: str, augmentation: str = "") -> Origin:
    notes = vars(error)
    return notes.get(_ORIGIN) or Origin(step, notes.get(_AUGMENTATION, augmentation), *line_of_error(error))


def for_the_user(error: Exception, step: str) -> AugkitError:
    """The error to report, which names the step and the line. An AugkitError stays the same object."""
    origin = origin_of(error, step)
    if step in (FIRST, LAST) and isinstance(error, AugkitError):
        return error
    if is_deliberate(error):
        return DataError(f"{origin}: {describe(error)}")
    source = quote(origin.file, origin.line)
    if not isinstance(error, AugkitError):
        hint = f"\nThis call may have been given a traced value. {USE_OPS}" if is_refusal(error) else ""
        return TraceError(f"{origin}: {describe(error).rstrip()}{hint}{source}")
    if isinstance(error, DataError):
        error.reason = f"{origin}: {error.reason}"
        error.args = (error.reason,)
    else:
        error.args = (f"{origin}: {error}{source if isinstance(error, TraceError) else ''}",)
    return error
