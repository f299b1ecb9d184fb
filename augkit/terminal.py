"""Tables and progress bars. A bar shows only on a terminal, and only once its work has lasted a while."""

import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import cache
from threading import RLock
from typing import Any, Self, TypeVar

DELAY = 1.0  # seconds of work before a bar appears

T = TypeVar("T")


class Progress:
    """A bar that the caller advances. Closing it clears its line."""

    def __init__(self, description: str, total: int | None = None, unit: str = "files") -> None:
        self._bar = None
        if _on_terminal():
            self._bar = _bar_class()(
                desc=description, total=total, unit=f" {unit}", unit_scale=True, delay=DELAY, leave=False
            )

    def advance(self, count: int = 1) -> None:
        if self._bar is not None:
            self._bar.update(count)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def track(items: Iterable[T], description: str, unit: str = "files") -> Iterator[T]:
    """The items, with a bar that counts them."""
    with Progress(description, len(items) if isinstance(items, Sized) else None, unit) as progress:
        for item in items:
            yield item
            progress.advance()


def _on_terminal() -> bool:
    isatty = getattr(sys.stderr, "isatty", None)
    return isatty is not None and isatty()


@cache
def _bar_class() -> Any:
    from tqdm import tqdm

    # tqdm's own defaults start a monitor thread that outlives the bar, and take a multiprocessing lock.
    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(RLock())
    return bar


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Columns of equal width. The first `left` are aligned left, and the others, the numbers, right."""
    lines = [[str(cell) for cell in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )
