"""Ops that Python computes, a file per family. Importing this package registers them."""

from augkit.engine.host import annotations, arrays, compression, custom, objects
from augkit.engine.host.base import HANDLERS, host_op

__all__ = ["HANDLERS", "annotations", "arrays", "compression", "custom", "host_op", "objects"]
