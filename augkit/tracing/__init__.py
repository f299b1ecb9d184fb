"""Tracing turns steps, written with plain Python control flow, into a graph.

A step runs on `Traced` values, which record what is done to them. Where Python asks for the truth or the
integer of one, the path forks. To read the package, follow one fork:

    traced      `__bool__` and `__index__` ask the context to decide
    recording   the `TraceContext` makes nodes, takes the first way, and notes the others
    bounds      knows which values are still possible on a path
    regions     reruns the enclosing call once for each other way
    reach       finds the state that such a call can change, and `rollback` restores it
    joins       merges what the paths left behind into `select` nodes
    writes      keeps what a path has written into arrays
    calls       makes each call and statement a region, through `source` and `rewrite`

`scopes`, `failures` and `frozen_draws` refuse what would otherwise be silently wrong. `questions` and
`real_classes` answer `is` and `isinstance` as the real value would. `numpy_functions` makes ops of NumPy's.
`settings` tells when a graph no longer says what its steps would do.
"""

from augkit.tracing.branching import cond, scoped, switch
from augkit.tracing.context import Context, EagerContext, add_check, current, next_counter
from augkit.tracing.python.settings import Settings
from augkit.tracing.recording import TraceContext
from augkit.tracing.traced import Traced

__all__ = [
    "Context",
    "EagerContext",
    "Settings",
    "TraceContext",
    "Traced",
    "add_check",
    "cond",
    "current",
    "next_counter",
    "scoped",
    "switch",
]
