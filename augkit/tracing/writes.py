"""Writing into traced arrays.

Nodes and handles never change. A path notes, for each handle that it has written into, the one that stands
for it. So writes are rolled back and joined with the rest of the path's state, wherever the handle is kept.
"""

from collections.abc import Iterable
from typing import Any

from augkit.tracing.paths import Write, Writes

AMBIGUOUS = (
    "for some samples this array is the same as another one, which has been written into. "
    "Take a .copy() of one of them before the write"
)


def latest(handle: Any, writes: Writes) -> Any:
    """The handle that has the contents now, or None if they are not known."""
    write = writes.get(id(handle))
    return handle if write is None else write.contents


def after_write(writes: Writes, target: Any, contents: Any, joined: Iterable[Any]) -> Writes:
    """`joined` are the handles that stand for another one on each path.

    Those that are `target` on some paths only would have to change on just those, so their contents are lost.
    """
    identities = set(map(id, arrays_of(target)))
    aliases = [*arrays_of(target), *(x for x in joined if not identities.isdisjoint(map(id, arrays_of(x))))]
    lost = {id(alias): Write(alias, None) for alias in aliases}
    return {**writes, **lost, id(target): Write(target, contents)}


def arrays_of(handle: Any) -> tuple[Any, ...]:
    """The handles that this one is, each on some path."""
    return handle._sources or (handle,)
