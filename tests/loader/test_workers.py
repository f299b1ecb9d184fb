import gc
import inspect
import json
import linecache
import os
import pickle
import signal
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.loader.processes import started
from tests.loader.samples import column, eventually, numbered, picture, png, telling

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it looks at /proc")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def shared_blocks():
    links = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return sum("memfd:augkit" in line for line in links + Path("/proc/self/maps").read_text().splitlines())


def photos(count, damaged=()):
    """Large enough for their batches to be in shared memory."""
    return [
        {"image": b"no picture" if index in damaged else png(picture(index, (110, 110))), "label": index}
        for index in range(count)
    ]


def pair(source, pipeline, threads=1, **options):
    options = {"batch_size": 2, "threads": threads, **options}
    return ak.Loader(source, pipeline, workers="processes", **options), ak.Loader(source, pipeline, **options)


def test_batches_and_states_are_those_of_threads(tmp_path):
    pipeline = ak.Pipeline([A.horizontal_flip(), A.mixup(num_classes=30)], seed=0)
    ours, theirs = pair(photos(30), pipeline, threads=2, shuffle=True, cache="disk", cache_dir=tmp_path)
    for _ in range(2):  # more batches are kept than there are blocks
        np.testing.assert_equal(list(ours), list(theirs))
    for ours_batch, theirs_batch in zip(ours, theirs, strict=True):
        np.testing.assert_equal(ours_batch, theirs_batch)
        assert ours.state_dict() == theirs.state_dict()
        assert ours_batch["image"].flags.writeable and ours_batch["image"].ctypes.data % 64 == 0
    next(batches := iter(theirs))
    ours.load_state_dict(theirs.state_dict())
    np.testing.assert_equal(list(ours), list(batches))


def test_a_stream_skips_as_on_threads():
    source = photos(7, damaged={2, 3, 5})
    ours, theirs = pair(lambda: (sample for sample in source), telling(), on_error="skip", drop_last=True)
    with pytest.warns(UserWarning, match="skipped sample"):
        np.testing.assert_equal(list(ours), list(theirs))
    assert ours.skipped == theirs.skipped == [2, 3, 5]


def test_the_memory_cache_is_one_for_all_workers(tmp_path):
    for index in range(4):
        (tmp_path / f"{index}.png").write_bytes(png(picture(index, (110, 110))))
    ours, theirs = pair([{"image": path} for path in sorted(tmp_path.iterdir())], telling(), cache="memory")
    np.testing.assert_equal(list(ours), list(theirs))
    for path in tmp_path.iterdir():
        path.unlink()
    np.testing.assert_equal(list(ours), list(theirs))


def test_changes_errors_warnings_and_deaths_come_through_and_nothing_stays():
    class Source:
        trouble = None

        def __init__(self):
            self.offset = 0

        def __len__(self):
            return 4

        def __getitem__(self, index):
            if index == 2 and self.trouble:
                self.trouble()
            return {"image": picture(index, (110, 110)), "label": index + self.offset, "pid": os.getpid()}

    gc.collect()
    before, source = shared_blocks(), Source()
    loader = ak.Loader(source, ak.Pipeline([]), batch_size=2, threads=1, workers="processes")
    (pid,) = set(column(loader, "pid"))
    assert pid != os.getpid() and shared_blocks() > before
    source.offset = 10
    assert column(loader) == [10, 11, 12, 13] and column(loader, "pid") == [pid] * 4

    source.trouble = lambda: warnings.warn("mind this", FutureWarning, stacklevel=1)
    with pytest.warns(FutureWarning, match="mind this"):
        list(loader)
    source.trouble = lambda: 1 / 0
    with pytest.raises(ak.DataError, match="sample 2: the source raised ZeroDivisionError") as raised:
        list(loader)
    assert type(raised.value.__cause__) is ZeroDivisionError and "__getitem__" in raised.value.__notes__[0]

    def without_memory():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    source.trouble = without_memory
    with pytest.raises(ak.AugkitError, match=r"shared memory cannot be had.*Lower batch_size"):
        list(loader)
    os.kill(pid, signal.SIGKILL)
    source.trouble = None
    with pytest.raises(ak.AugkitError, match=r"batch 0 was ended by signal 9"):
        list(loader)
    last = column(loader, "pid")[0]
    source.trouble = lambda: os._exit(3)
    batches = iter(loader)
    kept = next(batches)["image"][1]
    with pytest.raises(ak.AugkitError, match="batch 1 was ended with status 3"):
        next(batches)

    del loader, batches, raised
    gc.collect()
    np.testing.assert_array_equal(kept, picture(1, (110, 110)))
    del kept
    assert shared_blocks() == before and not is_running(pid) and not is_running(last)


CELL = """
def step(sample):
    for _ in range(3):
        if ak.random.coin_flip(0.5):
            sample = ak.ops.flip(sample, horizontal=True)
    return sample

def collate(samples):
    return samples, os.getpid(), inspect.getsource(step)
"""


def test_a_notebooks_functions_arrive_with_their_source_and_a_dropped_loader_ends_its_workers(monkeypatch):
    """IPython runs a cell in `__main__`, and keeps its text in `linecache` alone."""
    name, cell = "/nowhere/ipykernel/1.py", {"__name__": "__main__", "ak": ak, "os": os, "inspect": inspect}
    monkeypatch.setitem(linecache.cache, name, (len(CELL), None, CELL.splitlines(keepends=True), name))
    exec(compile(CELL, name, "exec"), cell)
    ours, theirs = pair(
        numbered(8), ak.Pipeline([cell["step"]], seed=0), batch_size=8, collate=cell["collate"]
    )
    ((samples, pid, text),) = ours
    np.testing.assert_equal(samples, next(iter(theirs))[0])
    assert "coin_flip" in text and pid != os.getpid() and is_running(pid)
    del ours
    assert not is_running(pid)


def test_what_cannot_be_pickled_is_named():
    source = type("Locked", (list,), {})(numbered(2))
    source.lock = threading.Lock()
    with pytest.raises(ak.ConfigError, match=r"cannot pickle the source.*lock.*workers='threads'"):
        list(ak.Loader(source, telling(), batch_size=1, workers="processes"))


SCRIPT = """
import dataclasses, json, os, time
import numpy as np
import augkit as ak

print("started", flush=True)

@dataclasses.dataclass
class Batch:
    total: int
    pid: int

    def scaled(self):
        return self.total * SCALE

@ak.custom_op
def brighten(image):
    if image.any():
        time.sleep(1000)
    return image + 1

SCALE = 1
source = [{"image": np.full((2, 2, 3), level, np.uint8)} for level in (0, 1)]
pipeline = ak.Pipeline([lambda x: {"image": brighten(x["image"])}])
collate = lambda samples: Batch(int(samples[0]["image"].sum()), os.getpid())
batches = iter(ak.Loader(source, pipeline, batch_size=1, threads=1, workers="processes", collate=collate))
batch, SCALE = next(batches), 2
print(json.dumps([type(batch) is Batch, batch.scaled(), batch.pid]), flush=True)
next(batches)
"""


def test_a_script_needs_no_guard_and_its_busy_worker_ends_when_it_is_killed(tmp_path):
    (script := tmp_path / "train.py").write_text(SCRIPT)
    with started(script) as process:
        assert process.stdout.readline() == "started\n"
        is_own_class, total, pid = json.loads(process.stdout.readline() or process.stderr.read())
        assert is_own_class and total == 24 and is_running(pid)
        process.kill()
        assert eventually(lambda: not is_running(pid))


def test_a_pickled_step_keeps_the_name_of_its_file():
    """Tracing finds its source by that, and errors name it."""
    copy = pickle.loads(pickle.dumps(ak.Pipeline({"own": lambda sample: 1 / 0})))
    with pytest.raises(ak.TraceError, match=Path(__file__).name):
        copy(numbered(1)[0])
