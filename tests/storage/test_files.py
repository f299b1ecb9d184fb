import pickle
from pathlib import Path

import fsspec
import pytest

from augkit.codecs import RemoteFile
from augkit.errors import ConfigError, DataError
from augkit.storage import files

NAMES = ["a-08.tar", "a-09.tar", "a-10.tar", "b-09.tar", "sub/c.tar"]


@pytest.fixture(params=["{}", "memory://{}", "file://{}"])
def root(request, tmp_path):
    root = request.param.format(tmp_path)
    system, inner = fsspec.core.url_to_fs(root)
    system.makedirs(f"{inner}/sub", exist_ok=True)
    for name in NAMES:
        system.pipe(f"{inner}/{name}", name.encode())
    yield root
    system.rm(inner, recursive=True)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a-09.tar", [1]),
        ("*", [0, 1, 2, 3]),
        ("**/c.tar", [4]),
        ("a-{08..10}.tar", [0, 1, 2]),
        ("{b,a}-{09..09}.tar", [3, 1]),
        ("{b,a}-0*.tar", [3, 0, 1]),
    ],
)
def test_patterns(root, pattern, expected):
    assert files.expand_paths(f"{root}/{pattern}") == [f"{root}/{NAMES[place]}" for place in expected]


def test_reading(root):
    path = f"{root}/a-08.tar"
    assert (
        files.read_file(path) == pickle.loads(pickle.dumps(files.lazy_file(path))).read_bytes() == b"a-08.tar"
    )
    assert isinstance(files.lazy_file(path), RemoteFile if "://" in root else Path)
    assert files.file_size(path) == 8
    assert files.read_range(path, 2, 3) == b"08."
    assert files.read_range(path, 5, 100) == b"tar"
    with files.open_file(path) as one, files.open_file(path) as other:
        assert (one.read(2), other.read(4), one.read(2)) == (b"a-", b"a-08", b"08")


def test_missing_files(root):
    for read in [
        files.read_file,
        files.open_file,
        files.file_size,
        lambda path: files.read_range(path, 0, 1),
    ]:
        with pytest.raises(DataError, match="absent: the file does not exist"):
            read(f"{root}/absent")
    with pytest.raises(ConfigError, match="no file matches"):
        files.expand_paths([f"{root}/a*", f"{root}/z*"])


def test_a_name_that_looks_like_a_pattern(tmp_path):
    path = tmp_path / "set [1] {a,b}.tar"
    path.touch()
    assert files.expand_paths(path) == [str(path)]


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "empty"),
        (7, "must be a path"),
        (".", "folder"),
        ("a-{9..1}", "upwards"),
        ("a-{0..99999999999}", "at most"),
        ("nosuchprotocol://a/*", "fsspec cannot open"),
    ],
)
def test_wrong_paths(paths, message):
    with pytest.raises(ConfigError, match=message):
        files.expand_paths(paths)
