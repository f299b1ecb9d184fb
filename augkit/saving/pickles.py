"""Read pickles that name augkit's modules as an earlier release had them."""

import io
import pickle
from importlib import import_module
from types import ModuleType
from typing import Any

from augkit import ops

# Modules whose classes or public functions can be in a pickle, and where those are now.
_MOVED = {
    "augkit.codecs.files": "augkit.storage.files",
    "augkit.codecs.jpeg": "augkit.codecs.jpeg.header",
    "augkit.modes": "augkit.pipeline.recipe",
    "augkit.previews": "augkit.inspection.previews",
    "augkit.sources.coco_index": "augkit.sources.coco.index",
    "augkit.sources.listing": "augkit.storage.listing",
    "augkit.sources.shards": "augkit.storage.shards",
    "augkit.sources.tf_example": "augkit.sources.tfrecord.example",
    "augkit.sources.tf_features": "augkit.sources.tfrecord.features",
    "augkit.sources.tf_framing": "augkit.sources.tfrecord.framing",
    "augkit.sources.tf_layouts": "augkit.sources.tfrecord.layouts",
    "augkit.sources.yolo_config": "augkit.sources.yolo.config",
    "augkit.undo": "augkit.ops.inverse",
}


def loads(data: bytes) -> Any:
    """As `pickle.loads`, this runs code from `data`."""
    return _Unpickler(io.BytesIO(data)).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("cloudpickle") and name == "subimport":
            return _module
        if module.startswith("augkit.ops.") and name in ops.__all__:
            return getattr(ops, name)
        return super().find_class(_MOVED.get(module, module), name)


def _module(name: str) -> ModuleType:
    """cloudpickle lists each submodule whose name a function happens to use, be it for a variable's field."""
    try:
        return import_module(_MOVED.get(name, name))
    except ModuleNotFoundError:
        if not name.startswith("augkit."):
            raise
        return import_module("augkit")
