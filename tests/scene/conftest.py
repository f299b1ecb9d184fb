import pytest

from tests.backends.cuda.conftest import cupy  # noqa: F401


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("cupy")
    return request.param
