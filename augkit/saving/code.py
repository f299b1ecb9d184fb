"""Custom operators as bytes. The user's own code travels by value, and installed libraries by name."""

import base64
import io
import operator
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import cloudpickle

from augkit.errors import ConfigError
from augkit.graph.builtins.custom import Operator
from augkit.saving.pickles import loads
from augkit.tracing.python.places import Owner, owner_of

PYTHON = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"

_registry_lock = threading.Lock()


class _Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Any, *args: Any) -> None:
        self.parts = function, args

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return self.parts


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """numba's own pickler would refer to the user's modules by name."""
        numba = sys.modules.get("numba")
        if numba is None or not isinstance(value, numba.core.registry.CPUDispatcher):
            return super().reducer_override(value)
        fixed = [] if value._can_compile else [value.nopython_signatures]
        jit = partial(numba.jit, locals=value.locals, **value.targetoptions)
        return operator.call, (_Call(jit, *fixed), value.py_func)


@contextmanager
def _user_modules_by_value() -> Iterator[None]:
    with _registry_lock:
        registered = cloudpickle.list_registry_pickle_by_value()
        added = [m for name, m in list(sys.modules.items()) if name not in registered and _is_users(name, m)]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def _is_users(name: str, module: object) -> bool:
    if type(module) is not ModuleType or vars(module).get("__name__") != name:
        return False
    return str(vars(module).get("__file__")).endswith(".py") and owner_of(vars(module)) is Owner.USER


def pack_code(operators: Sequence[Operator]) -> dict[str, Any]:
    pickles = []
    with _user_modules_by_value():
        for one in operators:
            buffer = io.BytesIO()
            # Without that variant it is the pair that earlier releases read.
            functions = (one.function, one.cuda_function, *filter(None, [one.tensorflow_function]))
            try:
                _Pickler(buffer, protocol=5).dump(functions)
            except Exception as error:
                raise ConfigError(
                    f"the custom operator {one.name!r} cannot be saved: {error}. "
                    "Open files, locks and connections inside the function, not outside it."
                ) from error
            pickles.append(base64.b64encode(buffer.getvalue()).decode())
    return {"python": PYTHON, "pickles": pickles}


def unpack_code(code: Any, operators: Sequence[Operator], name: str) -> None:
    """Give the operators their functions. This runs code from the file."""
    if not isinstance(code, dict) or len(code.get("pickles", ())) != len(operators):
        raise ConfigError(
            f"{name} is damaged (the code of its operators is missing). Copy it or save it again."
        )
    if code.get("python") != PYTHON:
        raise ConfigError(
            f"the custom operators in {name} were saved by {code.get('python')}, and bytecode does not carry "
            f"over to {PYTHON}. Load it with that version, or save it again with this one."
        )
    for one, text in zip(operators, code["pickles"], strict=True):
        try:
            one.function, one.cuda_function, *variants = loads(base64.b64decode(text))
            one.tensorflow_function = variants[0] if variants else None
        except Exception as error:
            raise ConfigError(
                f"the custom operator {one.name!r} in {name} cannot be loaded: {error!r}. "
                "Install the packages that it uses, in the versions that it was saved with."
            ) from error
