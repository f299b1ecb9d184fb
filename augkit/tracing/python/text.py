"""Tells text that is only shown to a person from text that a step goes on to use."""

import dis
from types import FrameType

from augkit.tracing.python.places import step_frames

_SHOWING_MODULES = ("logging.", "bdb.", "pdb.", "pydevd.", "_pydevd_bundle.", "_pytest.assertion.")
_LOG_LEVELS = ("debug", "info", "warning", "error", "exception", "critical")
_SHOWING_CALLS = ("print", "pprint", "write", "warn", "log", *_LOG_LEVELS)


def is_only_shown(frame: FrameType) -> bool:
    """Whether what the frame is computing goes straight into `print`, a log or a debugger."""
    if any(f"{outer.f_globals.get('__name__')}.".startswith(_SHOWING_MODULES) for outer in step_frames()):
        return True
    while frame.f_code.co_name in ("<listcomp>", "<dictcomp>", "<genexpr>") and frame.f_back:
        frame = frame.f_back
    instructions = list(dis.get_instructions(frame.f_code))
    now = [instruction for instruction in instructions if instruction.offset <= frame.f_lasti][-1]
    names = [
        instruction
        for instruction in instructions
        if instruction.opcode in dis.hasname and instruction.argval in _SHOWING_CALLS
    ]
    calls = [call for call in instructions if call.opname.startswith("CALL") and _is_within(now, call)]
    return any(_is_callee(name, call) for call in calls for name in names)


def _span(instruction: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    line, last_line, column, last_column = (number or 0 for number in instruction.positions or (0,) * 4)
    return (line, column), (last_line, last_column)


def _is_within(inner: dis.Instruction, outer: dis.Instruction) -> bool:
    (start, end), (outer_start, outer_end) = _span(inner), _span(outer)
    return outer_start <= start and end <= outer_end


def _is_callee(name: dis.Instruction, call: dis.Instruction) -> bool:
    return _is_within(name, call) and _span(name)[0] == _span(call)[0]
