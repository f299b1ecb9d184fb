"""What one run through a region carries along, where it forks, and what it leaves behind."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from augkit.graph.nodes import Node, Origin
from augkit.tracing.bounds import Facts
from augkit.tracing.python.rollback import Changes

MAX_PATHS = 256  # in one region
MAX_RUNS = 20_000  # in one step: nested regions that cannot join multiply, each within its own limit


class Lift(IntEnum):
    """Which plain values become traced when they differ. Next to a traced value, all of them do.

    A plain value can do more than a traced one, so it stays plain for as long as possible.
    """

    NOTHING = 0
    NUMBERS = 1
    EVERYTHING = 2  # the end of a step: text too, and it no longer matters which containers are the same


class Write(NamedTuple):
    """`contents` is the traced array that stands for `target` since a write, or None if none can."""

    target: Any
    contents: Any


Writes = Mapping[int, Write]  # by the id of the target; never changed in place


class State(NamedTuple):
    """`counters` number the next draws. `checks` must all have run before a sample gets this far."""

    counters: Mapping[str, int | Node]
    checks: tuple[Node, ...]
    facts: Facts
    writes: Writes


class Fork(NamedTuple):
    """A branch on the node `on`. The run that met it took the first of `options`."""

    state: State
    on: Node
    origin: Origin
    options: Mapping[Any, Facts]


class Path(NamedTuple):
    """How a run ended. With an `error` that only fails its samples, `failure` is the node that does so."""

    state: State
    result: Any
    changes: Changes
    error: Exception | None = None
    failure: Node | None = None

    @property
    def can_join(self) -> bool:
        return self.error is None or self.failure is not None


class TooManyPaths(BaseException):
    """Not an Exception, so that no `except` in a step takes it for an outcome."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self.origin = origin
