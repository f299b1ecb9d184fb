import gc
import os
import zlib
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption(
        "--thorough", action="store_true", help="run the slow tests, and every case of the sampled"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "sampled(n): without --thorough, a fixed one in n of its cases runs")
    config.addinivalue_line("markers", "slow: it runs only with --thorough")


def pytest_collection_modifyitems(config, items):
    """The whole catalogue goes through many tests. The main ones run for each step, and the rest for some."""

    def is_left_out(item):
        if item.get_closest_marker("slow"):
            return True
        marker = item.get_closest_marker("sampled")
        return marker is not None and zlib.crc32(item.name.encode()) % marker.args[0] != 0

    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
        items[:] = [item for item in items if not is_left_out(item)]


def pytest_collection_finish():
    """By now TensorFlow and torch are imported, and every full collection would walk their objects."""
    gc.freeze()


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
