"""What a worker process shares with its parent, and what it does not."""

import importlib
import linecache
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf

import augkit as ak
from augkit.loader.workers import mapped, modules, parcels
from tests.loader.samples import column, picture, png

pytestmark = pytest.mark.skipif(os.name != "posix", reason="processes need Linux or macOS")

PETS = """
import threading
import numpy as np

CLASS_TO_ID, KINDS, LOCK, SEEN = {"cat": 0, "dog": 1}, {"a", "b", "c", None}, threading.Lock(), {}
RNG = np.random.default_rng()

class Pets(list):
    def __getitem__(self, index):
        SEEN[index] = True
        return {"image": np.zeros((4, 4, 3), np.uint8), "label": CLASS_TO_ID[list.__getitem__(self, index)]}
"""


class Settings:
    def __init__(self, flips):
        self.flips, self.views = flips, [self] * 1000  # a walk through all of them would not end


@dataclass(slots=True)
class Slotted:
    size: int


@pytest.fixture
def pets(tmp_path, monkeypatch):
    (tmp_path / "pets.py").write_text(PETS)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("pets")
    del sys.modules["pets"]


def on_a_process(source, **options):
    return ak.Loader(source, ak.Pipeline([]), batch_size=2, threads=1, workers="processes", **options)


def test_a_value_that_only_the_parents_module_has_is_named(pets):
    loader = on_a_process(pets.Pets(["cat", "dog"]))
    with warnings.catch_warnings(action="error"):
        assert column(loader, "label") == column(loader, "label") == [0, 1]
    pets.Pets.offset = 10
    with pytest.warns(UserWarning, match=r"pets\.Pets\.offset has another value"):
        list(loader)
    del pets.Pets.offset
    pets.CLASS_TO_ID["ant"] = 2
    with pytest.warns(UserWarning, match=r"pets\.CLASS_TO_ID has another"), pytest.raises(ak.DataError):
        list(on_a_process(pets.Pets(["cat", "ant"])))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, False),
        (0.5, 0.25),
        (Path("a"), Path("b")),
        (np.arange(2000), np.where(np.arange(2000) == 500, 7, np.arange(2000))),
        (list(range(1000)), [*range(999), 0]),
        ("a" * 100, "a" * 50 + "b" + "a" * 49),
        (Namespace(data={"size": 1}), Namespace(data={"size": 2})),
        (Settings(flips=True), Settings(flips=False)),
        (Slotted(1), Slotted(2)),
        (OmegaConf.create({"sizes": [1, "${nothing:}"]}), OmegaConf.create({"sizes": [2, "${nothing:}"]})),
        (picture, png),
    ],
)
def test_changes_to_plain_data_are_seen(pets, before, after):
    pets.VALUE = before
    theirs = modules.digests_of(["pets"])
    assert modules.differences(theirs) == []
    pets.VALUE = after
    assert modules.differences(theirs) == ["pets.VALUE"]


def test_comparing_runs_none_of_the_users_code(pets):
    calls = []

    class Lazy(Mapping):
        __getitem__ = __iter__ = __len__ = __getattribute__ = lambda *given: calls.append(given[1:])

    pets.VALUE = Lazy()
    assert modules.differences(modules.digests_of(["pets"])) == []
    assert calls == []


def test_workers_follow_the_working_folder_and_a_new_cell_reloads_nothing(tmp_path, monkeypatch):
    class Counting(list):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return {"image": Path("a.png"), "reads": self.reads}

    loader = on_a_process(Counting([None]))
    for number in range(2):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "a.png").write_bytes(png(picture(number)))
        monkeypatch.chdir(folder)
        np.testing.assert_array_equal(next(iter(loader))["image"][0], picture(number))
    monkeypatch.setitem(linecache.cache, "<cell>", (2, None, ["1\n"], "<cell>"))
    assert column(loader, "reads") == [2]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_batch_that_a_forked_child_has_is_not_overwritten():
    source = [np.full((128, 128, 3), index, np.uint8) for index in range(40)]
    batches, (heard, told) = iter(on_a_process(source)), os.pipe()
    batch = next(batches)
    if not (child := os.fork()):
        os.read(heard, 1)
        os._exit(int(batch.max()))
    del batch
    assert sum(1 for _ in batches) == 19
    os.write(told, b"!")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


def test_an_array_in_a_mapped_file_goes_as_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "LEAST_BYTES", 1000)
    values, path = np.arange(100_000).reshape(100, 1000), tmp_path / "values.npy"
    np.save(path, values)

    def bytes_sent(array, expected):
        block = parcels.Block()
        parcel = parcels.Packed(array).write(block.descriptor)
        np.testing.assert_array_equal(parcels.unpack_copy(parcel, block.descriptor), expected)
        return len(parcel.pickled) + os.fstat(block.descriptor).st_size

    shared, private = np.load(path, mmap_mode="r"), np.load(path, mmap_mode="c")
    assert bytes_sent(shared, values) < 1000
    assert bytes_sent(np.asarray(shared)[80:10:-3, 5:], values[80:10:-3, 5:]) < 1000
    digest, private[3, 3] = parcels.Packed(shared).digest(), -1
    assert bytes_sent(private, private) > values.nbytes
    np.save(tmp_path / "other.npy", -values)
    (tmp_path / "other.npy").replace(path)
    assert bytes_sent(shared, values) > values.nbytes
    assert parcels.Packed(np.load(path, mmap_mode="r")).digest() != digest
    path.unlink()
    assert bytes_sent(shared, values) > values.nbytes
