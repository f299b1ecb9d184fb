"""An export appears under its name only when it is whole, and replaces nothing but an earlier export."""

import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from augkit.errors import ConfigError

MANIFEST = "augkit-export.yaml"


def check_target(target: Path, overwrite: bool) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise ConfigError(f"--out: {target} is a file. Name a new folder.")
    if Path.cwd().resolve().is_relative_to(target):
        raise ConfigError(f"--out: {target} holds the working directory. Name a new folder.")
    if not (entries := list(target.iterdir())):
        return
    if not ((target / MANIFEST).is_file() or all((entry / MANIFEST).is_file() for entry in entries)):
        raise ConfigError(
            f"--out: {target} has files that are no export, so it is never replaced. Name a new folder."
        )
    if not overwrite:
        raise ConfigError(f"--out: {target} holds an earlier export. Add --overwrite to replace it.")


@contextmanager
def staged(target: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder beside `target`, which takes its place at the end. Only a kill leaves it behind."""
    token = secrets.token_hex(4)
    partial, replaced = (
        target.with_name(f".{target.name}.{state}-{token}") for state in ("partial", "replaced")
    )
    with _terminated_as_interrupted():
        try:
            partial.mkdir()
            yield partial
            check_target(target, overwrite)  # something may have appeared meanwhile
            if target.exists():
                target.rename(replaced)
            partial.rename(target)
        finally:
            if replaced.exists() and not target.exists():
                replaced.rename(target)
            for folder in (partial, replaced):
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """Schedulers end jobs with SIGTERM, which by default runs no `finally`."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
