"""A traced value exists only in its own trace, and only for the samples that took the branch that made it."""

from __future__ import annotations

from typing import NoReturn

from augkit.errors import TraceError
from augkit.graph.nodes import Node, Origin
from augkit.tracing.bounds import Facts
from augkit.tracing.python.failures import error_at
from augkit.tracing.python.places import current_line, quote
from augkit.tracing.recorder import Handle, Recorder


def check_scope(value: Handle, context: Recorder, facts: Facts, used: Origin | None = None) -> None:
    """Raise a TraceError unless every sample that `facts` describe has the value."""
    if value.context is not context:
        refuse_foreign(value)
    if value.facts is facts:
        return
    unmet = [
        source for source, alive in value.facts.items() if not context.bounds.implies(facts, source, alive)
    ]
    if unmet:
        used = used or context.origin()
        raise error_at(
            used,
            f"a value is used outside the branch that made it.\nIt was made in {_show(value.origin)}\n"
            f"{_condition(value, context, unmet)}\nIt left the branch through state that tracing cannot see. "
            "Return it, or keep it in a variable, a list, a dict or an attribute of your own object.\n"
            f"It is used in {used}",
        )


def refuse_foreign(value: Handle) -> NoReturn:
    file, line = current_line()
    raise TraceError(
        f"a traced value is used outside the trace that made it.\nIt was made in {_show(value.origin)}\n"
        "It stands for every sample at once, so it cannot be kept for later or handed to another thread. "
        "Add it to the sample to get its values, or keep state in an ak.custom_op.\n"
        f"It is used at {file}:{line}"
    )


def _condition(value: Handle, context: Recorder, unmet: list[Node]) -> str:
    for fork in reversed(context.fork_by_node.values()):
        if any(
            way.get(source) != fork.state.facts.get(source)
            for way in fork.options.values()
            for source in unmet
        ):
            values = context.bounds.values(fork.on, value.facts) or ()
            if len(values) < len(fork.options):
                return f"only where this is {' or '.join(map(str, values))}: {_show(fork.origin)}"
    return "only for some samples."


def _show(origin: Origin) -> str:
    return f"{origin}{quote(origin.file, origin.line)}"
