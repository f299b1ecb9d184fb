"""`Loader(cache="device")`."""

import gc
import io
import pickle

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.backends.memory import to_host

SIDE, COUNT = 200, 6
STEPS = [A.random_crop(size=150), A.horizontal_flip(), A.resize(size=(24, 24)), A.normalize()]


def samples(annotations=("boxes", "masks", "mask")):
    """Every other image is a file."""
    found = [dict(sample) for sample in ak.sources.shapes(COUNT, size=SIDE, annotations=annotations)]
    for sample in found[::2]:
        Image.fromarray(sample["image"]).save(file := io.BytesIO(), "PNG")
        sample["image"] = file.getvalue()
    return found


def loader(source, threads=0, **arguments):
    pipeline = ak.Pipeline(STEPS, seed=0, device="cuda")
    return ak.Loader(source, pipeline, batch_size=3, shuffle=True, threads=threads, **arguments)


def assert_same_epochs(cached, source, epochs=2):
    plain = loader(source)
    for _ in range(epochs):
        for result, expected in zip(cached, plain, strict=True):
            assert result.keys() == expected.keys()
            for key in expected:
                np.testing.assert_array_equal(to_host(result[key]), to_host(expected[key]), err_msg=key)


@pytest.mark.parametrize("threads", [0, 2])
def test_the_batches_are_those_without_a_cache(cupy, threads):
    assert_same_epochs(loader(samples(), threads, cache="device"), samples())


def test_later_epochs_upload_only_the_plan(double):
    cached = loader(samples(), cache="device")
    list(cached)
    double.get_current_stream().synchronize()
    for one, least, most in [(cached, 0, 10_000), (loader(samples()), 150 * 150 * 3, np.inf)]:
        double.counts.clear()
        list(one)
        assert least < double.counts["bytes uploaded"] / COUNT < most
        assert double.counts["downloads"] == 0


def test_it_keeps_to_its_budget_and_gives_the_memory_back(double):
    source, budget = samples(()), int(2.5 * SIDE * SIDE * 3)
    cached = loader(source, cache="device", cache_bytes=budget)
    with pytest.warns(UserWarning, match=f"device cache is full: 2 of 6 samples fit in cache_bytes={budget}"):
        assert_same_epochs(cached, source)
    gc.collect()
    before = double.held["device"]
    del cached
    gc.collect()
    assert before - double.held["device"] == budget
    assert_same_epochs(loader(source, cache="device"), source)  # perhaps at the same addresses


def test_a_full_gpu_stops_it_from_growing(double, monkeypatch):
    source = samples(())
    assert_same_epochs(loader(source), source)
    gc.collect()
    monkeypatch.setattr(double.settings, "device_bytes", double.held["device"] + 1_000_000)
    with pytest.warns(UserWarning, match="0 of 6 samples fit in the GPU's free memory"):
        assert_same_epochs(loader(source, cache="device"), source)


def test_a_copy_of_the_loader_fills_its_own(cupy):
    cached = loader(samples(()), cache="device")
    list(cached)
    copy = pickle.loads(pickle.dumps(cached))
    copy.set_epoch(0)
    assert_same_epochs(copy, samples(()))


def test_it_needs_a_gpu_and_random_access(cupy):
    with pytest.raises(ak.ConfigError, match="Give it device='cuda'"):
        ak.Loader(samples(()), ak.Pipeline([]), batch_size=1, cache="device")
    with pytest.raises(ak.ConfigError, match="cache needs a source with random access"):
        loader(iter(samples(())), cache="device")
