import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real files, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real files in ../shared/data are absent")
    return DATA


@pytest.fixture
def registry():
    """The registry, from which whatever the test defines is removed afterwards."""
    from augkit.steps import REGISTRY

    before = dict(REGISTRY)
    yield REGISTRY
    REGISTRY.clear()
    REGISTRY.update(before)
