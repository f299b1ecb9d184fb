import uuid

import fsspec
import pytest


@pytest.fixture
def upload():
    """Copies a local folder to fsspec's memory filesystem, and gives its URL."""
    system, top = fsspec.filesystem("memory"), f"/{uuid.uuid4().hex}"

    def copy(folder):
        for file in folder.rglob("*"):
            if file.is_file():
                system.pipe(f"{top}/{file.relative_to(folder).as_posix()}", file.read_bytes())
        return f"memory:/{top}"

    yield copy
    system.rm(top, recursive=True)
