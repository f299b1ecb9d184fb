"""Hand cupy arrays to torch and TensorFlow without a trip through the host."""

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from augkit.backends.cuda.threads import selected
from augkit.backends.memory import is_on_device, to_host
from augkit.loader.adapters.selection import Keys, check_pair, select

if TYPE_CHECKING:
    from augkit.loader.feed import Feed

# Arrays that TensorFlow has let go of. It does that once its kernels are queued, on a stream of its own, so
# cupy must not have the memory back until those have run.
_returned: deque[Any] = deque()


def _follow_loader_threads() -> Any:
    """Returns the current stream, now behind the default one, where a loader's threads queue work."""
    import cupy

    stream = cupy.cuda.get_current_stream()
    if stream.ptr != cupy.cuda.Stream.null.ptr:
        stream.wait_event(cupy.cuda.Stream.null.record())
    return stream


def torch_tensor(array: Any) -> Any:
    """DLPack makes torch's current stream wait for cupy's."""
    import cupy
    import torch

    with selected(cupy, array.device.id):
        _follow_loader_threads()
        return torch.from_dlpack(array)


def tensorflow_batches(feed: "Feed", x: Keys, y: Keys) -> Iterator[Any]:
    import tensorflow as tf

    check_pair(x, y)
    with closing(feed.next_epoch()) as batches:
        for batch in batches:
            if count := len(_returned):
                tf.test.experimental.sync_devices()
                for _ in range(count):
                    _returned.popleft()
            yield tf.nest.map_structure(_tensorflow_tensor, select(batch, x, y))
            del batch


def _tensorflow_tensor(value: Any) -> Any:
    import tensorflow as tf

    # TensorFlow keeps int32 tensors in the host's memory, also those of a GPU.
    if not is_on_device(value) or value.dtype == np.int32 or not value.size:
        return tf.convert_to_tensor(to_host(value))
    import cupy

    with selected(cupy, value.device.id):
        _follow_loader_threads().synchronize()  # TensorFlow takes a bare capsule, which orders no streams
        lent = value.view()
        weakref.finalize(lent, _returned.append, value)
        return tf.experimental.dlpack.from_dlpack(lent.__dlpack__())
