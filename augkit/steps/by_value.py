"""cloudpickle, with each function's file name kept.

Tracing reads a step's source from that file, and errors name it. From 3.1.3 on, cloudpickle leaves it out.
"""

import io
from types import CodeType
from typing import Any

import cloudpickle

_NAMELESS = "<dynamic-code>"


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        make, arguments = self.dispatch_table[CodeType](value)
        return make, tuple(value.co_filename if part == _NAMELESS else part for part in arguments)


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()
