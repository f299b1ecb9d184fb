import os
import shutil

import pytest

from tests.backends.cuda import double as double_module

ON_GPU = os.environ.get("AUGKIT_TEST_GPU") == "1"


@pytest.fixture
def cupy(monkeypatch):
    """The double, or with AUGKIT_TEST_GPU=1 the real one."""
    if not ON_GPU:
        if not shutil.which("g++"):
            pytest.skip("the double for cupy needs g++")
        double_module.install(monkeypatch)
    import cupy

    yield cupy
    cupy.cuda.get_current_stream().synchronize()  # the double checks its guard zones here


@pytest.fixture
def double(cupy):
    """For tests that count calls."""
    if ON_GPU:
        pytest.skip("only the double counts calls")
    cupy.counts.clear()
    return cupy
