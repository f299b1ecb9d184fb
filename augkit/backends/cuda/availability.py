"""Find the GPU that was asked for, or say what is missing."""

from collections.abc import Sequence
from typing import Any

from augkit.errors import ConfigError

_INSTALL = (
    "pip install 'cupy-cuda12x[ctk]' or 'cupy-cuda13x[ctk]' (the extras `cuda12` and `cuda13`), "
    "for the CUDA version that nvidia-smi shows"
)


def find_gpu(device: str) -> tuple[Any, int]:
    """cupy, and the index of the GPU. Plain "cuda" is the one that is current in this thread."""
    try:
        import cupy
    except ImportError as error:
        raise ConfigError(f"device={device!r} needs cupy: {_INSTALL}. Or use device='cpu'.") from error
    try:
        count, current = cupy.cuda.runtime.getDeviceCount(), cupy.cuda.runtime.getDevice()
    except RuntimeError as error:
        raise ConfigError(
            f"device={device!r} needs an NVIDIA GPU, and CUDA found none that it can use ({error}). Install "
            f"NVIDIA's driver and {_INSTALL}. Or use device='cpu'."
        ) from error
    index = int(device.partition(":")[2] or current)
    if index >= count:
        raise ConfigError(f"device={device!r} does not exist: CUDA sees {count}, numbered from 0.")
    return cupy, index


def compiled_kernels(cupy: Any, code: str, options: tuple[str, ...], names: Sequence[str]) -> list[Any]:
    try:
        module = cupy.RawModule(code=code, options=options)
        return [module.get_function(name) for name in names]
    except (RuntimeError, cupy.cuda.compiler.CompileException) as error:
        raise ConfigError(
            f"cupy could not compile augkit's kernels ({error}). It needs CUDA's compiler library and "
            f"headers, which the driver does not bring: {_INSTALL}."
        ) from error
