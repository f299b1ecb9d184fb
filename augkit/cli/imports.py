"""`--import`: run the modules that define a user's augmentations."""

import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from augkit.errors import AugkitError, ConfigError, suggestion
from augkit.storage.listing import locate


@contextmanager
def users_code() -> Iterator[None]:
    """Imports look in the working directory too, as under `python -m`, and leave no `__pycache__` there."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def import_all(names: Iterable[str]) -> None:
    with users_code():
        for name in names:
            if name.endswith(".py") or "/" in name:
                _import_file(Path(locate(name, "--import", "file")))
            else:
                _import(name)


def _import_file(path: Path) -> None:
    sys.path.insert(0, str(path.parent))
    found = getattr(_import(path.stem), "__file__", None)
    if found is None or not path.samefile(found):
        raise ConfigError(
            f"--import: the module {path.stem!r} is already {found or 'built in'}. Rename {path}."
        )


def _import(name: str) -> object:
    try:
        return import_module(name)
    except AugkitError:
        raise
    except SystemExit as error:  # an app's parser has met augkit's arguments
        raise ConfigError(
            f"--import {name} exited while it was imported. If it calls main(), put that call under "
            '`if __name__ == "__main__":`.'
        ) from error
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            package, _, missing = str(error.name).rpartition(".")
            folders = getattr(sys.modules.get(package), "__path__", [os.getcwd()])
            hint = suggestion(missing, (module.name for module in pkgutil.iter_modules(folders)))
            raise ConfigError(f"--import: there is no module {error.name!r}. {hint}") from None
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if isinstance(error, SyntaxError) else f" at {last.filename}:{last.lineno}"
        raise ConfigError(f"--import {name} raised {type(error).__name__}{place}: {error}") from error
