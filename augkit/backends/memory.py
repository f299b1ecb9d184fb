"""Arrays that may be in a GPU's memory. cupy is imported only when there is one."""

from typing import Any

import numpy as np

from augkit.backends.cuda.threads import selected

# Added to an address on a device. A backend can then tell what it must upload, with no flag to keep in step.
ON_DEVICE = 1 << 62


def is_on_device(value: object) -> bool:
    """The classes of torch and JAX have the array interface, and an array on the host refuses to give it."""
    if not hasattr(type(value), "__cuda_array_interface__"):
        return False
    return value.is_cuda if hasattr(value, "is_cuda") else hasattr(value, "__cuda_array_interface__")


def device_address(array: Any) -> int:
    """Of a cupy array."""
    return ON_DEVICE + array.data.ptr


def to_host(value: Any) -> Any:
    """A NumPy copy of a cupy array or a CUDA tensor. Anything else stays as it is."""
    if not is_on_device(value):
        return value
    if hasattr(value, "detach"):
        return value.detach().cpu().numpy()
    import cupy

    value = value if hasattr(value, "get") else cupy.asarray(value)
    with selected(cupy, value.device.id):
        return value.get()


def contiguous(value: Any, dtype: str) -> Any:
    """A plain array that kernels can read, on the side where it is: the value itself, if it is one."""
    if is_on_device(value):
        return value.astype(dtype, order="C", copy=False)
    return np.require(value, dtype, ["C", "A", "E"])
