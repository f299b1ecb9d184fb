"""Remote reads, from a local server that fails on purpose."""

import gzip
import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import augkit as ak
from augkit.storage import files, listing, shards
from tests.codecs.pictures import encode, noise

pytest.importorskip("aiohttp")

CONTENTS = noise(300_000).tobytes()
FAULTS = pytest.mark.parametrize("fault", [503, 429, "no answer"])
ALWAYS = 1000


def read_opened(url):
    with files.open_file(url) as file:
        return file.read(10) + file.read()


READS = {
    "whole": (files.read_file, CONTENTS),
    "range": (lambda url: files.read_range(url, 5, 900), CONTENTS[5:905]),
    "size": (files.file_size, len(CONTENTS)),
    "opened": (read_opened, CONTENTS),
    "is_file": (listing.is_file, True),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path
        server.requests[path] += 1
        fault = server.faults[path].pop(0) if server.faults.get(path) else None
        body, status = server.files.get(path), 200
        if fault == "no answer":
            return
        if isinstance(fault, int) or body is None:
            return self.send_error(fault or 404)
        if wanted := self.headers["Range"]:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            body, status = body[first : last + 1], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if not server.has_ranges:
            self.send_header("Accept-Ranges", "none")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) * 9 // 10] if fault == "cut short" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(files, "_FIRST_WAIT", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests = {"/a": CONTENTS}, {}, Counter()
        server.url, server.has_ranges = f"http://127.0.0.1:{server.server_port}", True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@FAULTS
@pytest.mark.parametrize("name", READS)
def test_a_failed_request_is_made_again_and_then_is_a_data_error(server, fault, name):
    read, expected = READS[name]
    server.faults["/a"], draws = [fault] * 4, random.getstate()
    assert read(f"{server.url}/a") == expected
    assert not server.faults["/a"] and random.getstate() == draws
    server.faults["/a"] = [fault] * ALWAYS
    with pytest.raises(ak.DataError, match="/a: the request failed 6 times"):
        read(f"{server.url}/a")


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_file_that_breaks_off_is_resumed(server, has_ranges):
    server.has_ranges, server.files["/a.gz"] = has_ranges, gzip.compress(CONTENTS)
    server.faults = {"/a": ["cut short"] * 2, "/a.gz": [None, "cut short", 503, 503, None, "cut short"]}
    assert files.read_file(f"{server.url}/a") == CONTENTS
    with shards.open_decompressed(f"{server.url}/a.gz") as file:
        assert file.read() == CONTENTS
    assert not any(server.faults.values())


@pytest.mark.parametrize("name", READS)
def test_a_refusal_is_neither_retried_nor_a_missing_file(server, name):
    server.faults["/a"] = [403] * ALWAYS
    with pytest.raises(ak.DataError, match="cannot be read: the server answered 403"):
        READS[name][0](f"{server.url}/a")
    assert server.requests["/a"] <= 2  # a HEAD and a GET


def test_a_missing_file_is_not_retried(server):
    with pytest.raises(ak.DataError, match="does not exist"):
        files.read_file(f"{server.url}/b")
    assert server.requests["/b"] == 1
    assert not listing.is_file(f"{server.url}/b") and not listing.is_folder(f"{server.url}/b")


def test_an_image_that_keeps_failing_is_skipped(server):
    server.files = {f"/{index}.png": encode(noise(4, 6, 3), "PNG") for index in range(3)}
    server.faults = {"/0.png": [503], "/1.png": [503] * ALWAYS}
    samples = [{"image": files.lazy_file(f"{server.url}/{index}.png"), "label": index} for index in range(3)]
    with pytest.warns(UserWarning, match=r"skipped sample 1.*1\.png.*answered 503"):
        (batch,) = ak.Loader(samples, ak.Pipeline([]), batch_size=3, on_error="skip")
    assert batch["label"].tolist() == [0, 2]


def test_a_yolo_label_that_fails_is_not_an_image_without_objects(server):
    def index(*names):
        return "".join(f'<a href="{name}">{name}</a>' for name in names).encode()

    server.files = {
        "/set": index("data.yaml", "images/", "labels/"),
        "/set/data.yaml": b"train: images\nnames: [cat]\n",
        "/set/images": index("a.png"),
        "/set/images/a.png": encode(noise(100, 100, 3), "PNG"),
        "/set/labels": index("a.txt"),
        "/set/labels/a.txt": b"0 .5 .5 .2 .2\n",
    }
    server.faults = {path: [503] for path in server.files}
    source = ak.sources.yolo(f"{server.url}/set", split="train")
    server.faults = {"/set/labels/a.txt": [503] * 3}
    np.testing.assert_allclose(source[0]["boxes"], [[40, 40, 60, 60]])
    server.faults = {"/set/labels/a.txt": [503] * ALWAYS}
    with pytest.raises(ak.DataError, match=r"a\.txt.*answered 503"):
        source[0]


def test_other_filesystems_hide_no_failure_either(monkeypatch):
    failures = []

    def info(self, path, **_):
        if failures:
            raise failures.pop()
        return {"type": "directory" if path.endswith("folder") else "file"}

    monkeypatch.setattr(files, "_FIRST_WAIT", 0)
    monkeypatch.setattr(MemoryFileSystem, "info", info)
    monkeypatch.setattr(MemoryFileSystem, "isdir", fsspec.AbstractFileSystem.isdir)
    for is_there, url in [(listing.is_file, "memory://file"), (listing.is_folder, "memory://folder")]:
        failures[:] = [ConnectionResetError()] * 3
        assert is_there(url)
        failures[:] = [TimeoutError()] * ALWAYS
        with pytest.raises(ak.DataError, match=r"failed 6 times \(TimeoutError"):
            is_there(url)
