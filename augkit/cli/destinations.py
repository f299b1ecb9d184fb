"""Paths that a command is asked to write to."""

from pathlib import Path

from augkit.storage.listing import locate


def destination(path: str, option: str = "--out") -> Path:
    """Its folder must exist: one that does not is more often a typo than a wish."""
    full = Path(path).expanduser().resolve()
    locate(full.parent, option, "folder")
    return full
