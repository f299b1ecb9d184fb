import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.codecs.pillow import PillowFile
from augkit.loader import disk_cache
from augkit.storage import store
from augkit.storage.store import Store
from tests.loader.processes import ROOT, run_together, started
from tests.loader.samples import column, encoded, picture, plain, png, telling


@pytest.fixture
def decodes(monkeypatch):
    calls, decode = [], PillowFile.decode
    monkeypatch.setattr(PillowFile, "decode", lambda self: calls.append(self.name) or decode(self))
    return calls


def cached(source, folder, pipeline=None, **options):
    options = {"batch_size": 3, "cache": "disk", "cache_dir": folder, **options}
    return ak.Loader(source, pipeline or ak.Pipeline([]), **options)


def pixels(loader):
    return column(loader, "image")


def pictures(count, size=(4, 6)):
    return [picture(index, size).tolist() for index in range(count)]


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*.*"))


def test_batches_are_those_of_no_cache(tmp_path):
    source = []
    for index in range(7):
        Image.fromarray(picture(index, (40 + index, 64))).save(path := tmp_path / f"{index}.jpg")
        mask = png(picture(index, (40 + index, 64))[..., 0] % 4)
        source.append({"image": path, "target": {"mask": mask, "boxes": np.array([[2.0, 3, 30, 35]])}})
    pipeline = ak.Pipeline([A.random_resized_crop(size=16), A.horizontal_flip()], seed=0)
    loader = cached(source, tmp_path / "cache", pipeline, shuffle=True)
    bare = ak.Loader(source, pipeline, batch_size=3, shuffle=True)
    for _ in range(3):
        np.testing.assert_equal(list(loader), list(bare))
    assert bytes_in(tmp_path / "cache") > 7 * 40 * 64 * 4


def test_later_epochs_and_other_jobs_decode_nothing(tmp_path, decodes):
    loader = cached(encoded(6), tmp_path)
    assert pixels(loader) == pictures(6) and len(decodes) == 6
    assert pixels(loader) == pictures(6)
    assert pixels(cached(lambda: iter(encoded(6)[::-1]), tmp_path)) == pictures(6)[::-1]
    assert len(decodes) == 6


def test_a_settled_file_is_read_once_and_an_entry_checked_once(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "SETTLED", 0)
    (path := tmp_path / "a.png").write_bytes(png(picture(0)))
    loader = cached([{"image": path}], tmp_path / "cache")
    assert pixels(loader) == pixels(loader) == pictures(1)
    monkeypatch.delattr("augkit.codecs.open_encoded")
    monkeypatch.delattr(store, "_checksum")
    assert pixels(loader) == pictures(1)


@pytest.mark.parametrize("settled", [0, disk_cache.SETTLED])
def test_changed_files_and_labels_are_noticed(tmp_path, monkeypatch, settled):
    monkeypatch.setattr(disk_cache, "SETTLED", settled)
    Image.fromarray(picture(0)).save(path := tmp_path / "a.bmp")
    source = [{"image": path, "label": 1}]
    loader, before = cached(source, tmp_path / "cache"), path.stat()
    assert pixels(loader) == pixels(loader) == pictures(1)
    time.sleep(0.02)
    Image.fromarray(picture(1)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` leaves it, at the same size
    source[0]["label"] = 2
    assert plain(loader) == [{"image": [picture(1).tolist()], "label": [2], "image_size": [[4, 6]]}]


def test_fields_do_not_share_their_pixels(tmp_path):
    for color, order in (("rgb", 1), ("bgr", -1)):
        loader = cached(encoded(1), tmp_path, ak.Pipeline([], fields={"image": ak.Image(color)}))
        assert pixels(loader) == pixels(loader) == [picture(0)[..., ::order].tolist()]


def test_an_operator_that_writes_into_its_input_changes_no_entry(tmp_path):
    @ak.custom_op
    def blacken(image):
        image[:] = 0
        return image

    list(cached(encoded(3), tmp_path))
    assert not np.any(
        pixels(cached(encoded(3), tmp_path, ak.Pipeline([lambda x: {"image": blacken(x["image"])}])))
    )
    assert pixels(cached(encoded(3), tmp_path)) == pictures(3)


def test_drafts_and_arrays_are_left_alone_with_a_warning(tmp_path):
    Image.fromarray(picture(0, (64, 64))).save(file := io.BytesIO(), "JPEG")
    source = [{"image": file.getvalue()}]
    pipeline = ak.Pipeline([A.resize(size=(8, 8))], fields={"image": ak.Image(draft=True)})
    with pytest.warns(UserWarning, match="nothing to keep"):
        assert pixels(cached(source, tmp_path, pipeline)) == pixels(ak.Loader(source, pipeline, batch_size=1))
    with pytest.warns(UserWarning, match="nothing to keep"):
        assert pixels(cached([{"image": picture(0)}], tmp_path)) == pictures(1)


def test_a_damaged_picture_is_named_or_skipped(tmp_path):
    with pytest.raises(ak.DataError, match="sample 3, field 'image'"):
        list(cached(encoded(4, damaged={3}), tmp_path, telling()))
    with pytest.warns(UserWarning, match="skipped sample 1"):
        assert column(cached(encoded(3, damaged={1}), tmp_path, telling(), on_error="skip")) == [0, 2]


def test_the_budget_is_kept_and_what_is_unused_gives_way(tmp_path, decodes):
    source = [{"image": png(picture(index, (50, 50)))} for index in range(8)]
    loader = cached(source, tmp_path, cache_bytes=25_000, threads=0)
    with pytest.warns(UserWarning, match="has reached cache_bytes=25000"):
        assert pixels(loader) == pixels(loader) == pictures(8, (50, 50))
    assert 3 * 7500 < bytes_in(tmp_path) <= 25_000
    for file in tmp_path.rglob("*.data"):
        os.utime(file, (0, time.time() - 2 * store.STALE))
    other = cached(source[5:], tmp_path, cache_bytes=25_000)
    list(other)
    decodes.clear()
    assert pixels(other) == pictures(8, (50, 50))[5:] and not decodes and bytes_in(tmp_path) <= 25_000
    assert pixels(loader) == pictures(8, (50, 50))  # its segments are deleted, and its maps live on


def test_a_small_budget_deletes_nothing_of_a_larger_cache(tmp_path):
    source = [{"image": png(picture(index, (50, 50)))} for index in range(8)]
    list(cached(source[:7], tmp_path))
    for file in tmp_path.rglob("*.data"):
        os.utime(file, (0, time.time() - 2 * store.STALE))
    before = bytes_in(tmp_path)
    with pytest.warns(UserWarning, match="has reached cache_bytes=25000"):
        assert pixels(cached(source[7:], tmp_path, cache_bytes=25_000)) == pictures(8, (50, 50))[7:]
    assert bytes_in(tmp_path) == before


DAMAGE = {
    "a flipped bit": (".data", lambda data: data[:130] + bytes([data[130] ^ 1]) + data[131:]),
    "lost pages": (".data", lambda data: bytes(len(data))),
    "short data": (".data", lambda data: data[:150]),
    "no data": (".data", lambda data: b""),
    "a short index": (".index", lambda data: data[:-20]),
    "another shape": (".index", lambda data: data.replace(b" 4,6,3 ", b" 6,4,3 ")),
    "another dtype": (".index", lambda data: data.replace(b"|u1", b"|O8")),
    "another offset": (".index", lambda data: data.replace(b" 128 ", b" 256 ")),
    "noise": (".index", lambda data: np.random.default_rng(0).bytes(999)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_one_more_decoding(tmp_path, decodes, damage):
    list(cached(encoded(6), tmp_path))
    suffix, change = DAMAGE[damage]
    (file,) = tmp_path.rglob(f"*{suffix}")
    file.write_bytes(change(file.read_bytes()))
    decodes.clear()
    assert pixels(cached(encoded(6), tmp_path, threads=0)) == pictures(6) and decodes
    decodes.clear()
    assert pixels(cached(encoded(6), tmp_path)) == pictures(6) and not decodes


def test_the_folder_may_be_deleted_in_use(tmp_path):
    loader = cached(encoded(6), tmp_path / "cache")
    list(loader)
    shutil.rmtree(tmp_path / "cache")
    assert pixels(loader) == pixels(loader) == pictures(6)


def test_a_writer_that_keeps_the_lock_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "PATIENCE", 0.01)
    (tmp_path / "v1").mkdir()
    with FileLock(tmp_path / "v1" / "lock"):
        assert pixels(cached(encoded(6), tmp_path)) == pictures(6)
    assert bytes_in(tmp_path) == 0


def test_any_array_of_numbers_comes_back_as_a_plain_view(tmp_path):
    arrays = {b"clip": np.arange(120, dtype=np.uint16).reshape(2, 3, 4, 5), b"flow": np.full((3, 2), np.nan)}
    writer, reader = Store(tmp_path, 10**6), Store(tmp_path, 10**6)
    for key, array in arrays.items():
        writer.put(key, array)
    reader.refresh()
    for key, array in arrays.items():
        view = reader.get(key).view()
        np.testing.assert_array_equal(view, array, strict=True)
        assert type(view) is np.ndarray and not view.flags.owndata and not view.flags.writeable


WRITER = """
import os, signal, sys, numpy as np
from pathlib import Path
from augkit.storage.store import Store
store = Store(Path(sys.argv[1]), 10**8)
def put(numbers):
    for number in numbers:
        store.put(b"%d" % number, np.full(100_000, number, np.uint8))
"""


def stored_numbers(folder, count):
    reader = Store(folder, 10**8)
    reader.refresh()
    found = {number: entry.view() for number in range(count) if (entry := reader.get(b"%d" % number))}
    assert all(array.shape == (100_000,) and (array == number).all() for number, array in found.items())
    return list(found)


def test_jobs_that_fill_it_at_once_store_each_array_once(tmp_path):
    run_together(["-c", WRITER + "put(range(100)); print(0)", tmp_path], [{}, {}])
    assert stored_numbers(tmp_path, 100) == list(range(100)) and bytes_in(tmp_path) < 101 * 100_000


def test_a_writer_that_is_killed_in_an_array_loses_only_that(tmp_path):
    """The system kills it, with the lock held, when the file passes a limit."""
    program = """
import resource
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (250_001, 250_001))
put(range(5))
"""
    with started("-c", WRITER + program, tmp_path) as process:
        assert process.wait() < 0
    assert stored_numbers(tmp_path, 5) == [0, 1] and bytes_in(tmp_path) > 250_000
    Store(tmp_path, 10**8).put(b"2", np.full(100_000, 2, np.uint8))
    assert stored_numbers(tmp_path, 5) == [0, 1, 2]


WITH_A_CACHE_IN_THE_FOLDER = """
import sys, augkit as ak
from tests.loader.samples import column, picture, png
images = [picture(index, (100, 100)) for index in range(8)]
for job in range(2):
    source = [{"image": png(image)} for image in images]
    loader = ak.Loader(source, ak.Pipeline([]), batch_size=4, cache="disk", cache_dir=sys.argv[1])
    assert column(loader, "image") == column(loader, "image") == [image.tolist() for image in images]
"""


def test_a_full_disk_is_a_warning(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=100k none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted here")
    command = [*mounted, sys.executable, "-c", WITH_A_CACHE_IN_THE_FOLDER, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert "cannot be written (No space left on device)" in done.stderr


def test_a_folder_that_cannot_be_entered_is_a_warning(tmp_path):
    without_privileges = ["unshare", "--user"] if os.geteuid() == 0 else []
    if (
        without_privileges
        and subprocess.run("unshare --user true", shell=True, capture_output=True).returncode
    ):
        pytest.skip("root's privileges cannot be dropped here")
    (closed := tmp_path / "closed").mkdir(mode=0)
    command = [*without_privileges, sys.executable, "-c", WITH_A_CACHE_IN_THE_FOLDER, closed / "cache"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    closed.chmod(0o700)
    assert done.returncode == 0, done.stderr
    assert "cannot be written (Permission denied)" in done.stderr


def test_bad_folders_are_refused():
    for folder in (3, "s3://bucket/cache", Path(__file__)):
        with pytest.raises(ak.ConfigError, match="cache_dir must be"):
            cached([], folder)
    with pytest.raises(ak.ConfigError, match="cache_dir is for cache='disk'"):
        cached([], "folder", cache=None)
