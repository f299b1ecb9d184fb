import gc
import os
import signal
import threading
import weakref

import pytest

import augkit as ak
from augkit.loader import pool
from tests.loader.processes import PATIENCE, run, started
from tests.loader.samples import column, eventually, numbered, our_threads, telling

PIPELINE = telling()
FORMS = pytest.mark.parametrize("form", [list, ak.sources.stream])


@pytest.fixture(autouse=True)
def no_threads_of_earlier_tests():
    if our_threads():
        gc.collect()
    assert eventually(lambda: not our_threads())


@FORMS
def test_no_thread_is_left_after_an_epoch_or_a_break(form):
    loader = ak.Loader(form(numbered(40)), PIPELINE, batch_size=2, threads=3)
    for _ in loader:
        assert our_threads()
        break
    assert not our_threads()
    list(loader)
    assert not our_threads()


def test_the_threads_of_a_forgotten_iterator_end_and_come_back(monkeypatch):
    monkeypatch.setattr(pool, "IDLE", 0.01)
    batches = iter(ak.Loader(numbered(40), PIPELINE, batch_size=2, threads=3))
    next(batches)
    assert eventually(lambda: not our_threads())
    assert column(batches) == list(range(2, 40))


def test_threads_work_at_the_same_time():
    meeting = threading.Barrier(3, timeout=60)

    class Meeting(list):
        def __getitem__(self, index):
            meeting.wait()
            return super().__getitem__(index)

    assert column(ak.Loader(Meeting(numbered(6)), PIPELINE, batch_size=1, threads=3)) == list(range(6))


@pytest.mark.parametrize("streams", [False, True])
def test_work_stops_at_the_prefetched_batches(monkeypatch, streams):
    monkeypatch.setattr(pool, "IDLE", 0.05)
    reads = []

    class Watched(list):
        def __getitem__(self, index):
            reads.append(index)
            return super().__getitem__(index)

    source = Watched(numbered(50))
    source = map(source.__getitem__, range(50)) if streams else source
    batches = iter(ak.Loader(source, PIPELINE, batch_size=2, threads=2, prefetch=3))
    next(batches)
    assert eventually(lambda: len(reads) >= 12 and len(our_threads()) == streams)
    assert sorted(reads) == list(range(2 * (1 + 2 + 3)))


@FORMS
def test_the_loader_keeps_no_batch_that_it_has_delivered(form):
    batches = iter(ak.Loader(form(numbered(20)), PIPELINE, batch_size=2, threads=1))
    first = weakref.ref(next(batches)["image"])
    next(batches)
    assert first() is None


def test_leaving_does_not_wait_for_a_stream_that_blocks(monkeypatch):
    monkeypatch.setattr(pool, "GRACE", 0.05)
    release = threading.Event()

    def stalling():
        yield from numbered(2)
        release.wait()

    assert column([next(iter(ak.Loader(stalling, PIPELINE, batch_size=2)))]) == [0, 1]
    release.set()
    assert eventually(lambda: not our_threads())


START = """
import os, signal, sys, threading
import augkit as ak
from tests.loader.samples import column, numbered, telling
"""

STALLED = """
signal.signal(signal.SIGINT, signal.default_int_handler)
ak.loader.pool.GRACE = 0.1

def stalling():
    yield from numbered(2)
    threading.Event().wait()

for batch in ak.Loader(stalling, telling(), batch_size=2):
    print("waiting", flush=True)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_run_that_waits():
    with started("-c", START + STALLED) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE)
    assert errors.strip().endswith("KeyboardInterrupt")


FORKED = """
loader = ak.Loader(numbered(400), telling(), batch_size=4, threads=3)
batches = iter(loader)
next(batches)
if (child := os.fork()) == 0:
    try:
        next(batches)
    except ak.AugkitError as error:
        print("before a fork" in str(error), column(loader) == list(range(400)))
    sys.exit()
print(os.waitpid(child, 0)[1], column(batches) == list(range(4, 400)))
unfinished = iter(loader), iter(ak.Loader(iter(numbered(400)), loader.pipeline, batch_size=4))
list(map(next, unfinished))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_fork_and_exit_in_mid_epoch():
    assert run("-c", START + FORKED).split() == ["True", "True", "0", "True"]


# Modules that something still holds are emptied one by one, and the script's comes last.
LEFT_OPEN = """
import ctypes
ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(sys.modules.values())))
batches = iter(ak.Loader(numbered(400), telling(), batch_size=4, threads=int(sys.argv[1])))
next(batches)
"""


@pytest.mark.parametrize("threads", [0, 2])
def test_an_iterator_that_is_left_open_says_nothing_at_exit(threads):
    with started("-c", START + LEFT_OPEN, threads) as process:
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0 and "Exception ignored" not in errors
