"""The backend among the others that use a GPU: contexts, memory, streams and graphs."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.backends.cuda.backend import CudaBackend
from augkit.backends.cuda.staging import IN_FLIGHT, Uploader
from augkit.backends.memory import to_host
from augkit.pipeline import setup_of

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


def flipping(device="cuda"):
    return ak.Pipeline([A.vertical_flip(p=1)], device=device)


def on_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_a_rank_makes_no_context_on_another_gpu(double):
    double.contexts.clear()
    result = on_a_new_thread(lambda: to_host(flipping("cuda:1")(IMAGE)))
    np.testing.assert_array_equal(result, IMAGE[::-1])
    assert double.contexts == {1}


def test_the_callers_gpu_stays_selected(double):
    with double.cuda.Device(1):
        flipping("cuda:0")(IMAGE)
        assert double.cuda.Device().id == 1


def test_a_large_host_does_not_fill_the_gpu_with_batches(cupy, monkeypatch):
    monkeypatch.setattr("augkit.loader.loader.local_share", lambda: (224, 1))
    assert ak.Loader([IMAGE], flipping(), batch_size=1).threads == 16
    assert ak.Loader([IMAGE], flipping(), batch_size=1, threads=40).threads == 40
    assert ak.Loader([IMAGE], flipping("cpu"), batch_size=1).threads == 224


def test_staging_keeps_little_more_than_the_largest_upload(double):
    gc.collect()
    before, uploader = double.held.copy(), Uploader(double)
    for size in (100_000, 100_000, 300_000, 300_000, 530_000, 530_000):
        uploader.start_batch()
        with uploader.stage(size):
            pass
    for side in ("pinned", "device"):
        assert 530_000 <= double.held[side] - before[side] <= IN_FLIGHT * 1.25 * 530_000


def test_without_cudas_headers_it_says_what_to_install(double, monkeypatch):
    monkeypatch.setattr(double.settings, "has_headers", False)
    with pytest.raises(ak.ConfigError, match=r"Failed to find CUDA headers.*pip install 'cupy-cuda12x"):
        CudaBackend(double, 0)


def test_an_input_from_a_side_stream_outlives_our_kernels(cupy):
    side, pipeline = cupy.cuda.Stream(non_blocking=True), flipping()
    pipeline(cupy.asarray(IMAGE))  # the first batch is verified, which waits
    with side:
        image = cupy.asarray(IMAGE)
    side.synchronize()
    result = pipeline(image)
    del image
    with side:
        cupy.asarray(np.zeros_like(IMAGE))  # its allocator gives the same memory again, if it has it back
    side.synchronize()
    np.testing.assert_array_equal(result.get(), IMAGE[::-1])


def test_inputs_are_let_go_once_they_are_read(double):
    pipeline, sizes = flipping(), []
    for _ in range(6):
        pipeline(double.asarray(IMAGE)).get()
        gc.collect()
        sizes.append(double.held["device"])
    assert sizes[-1] == sizes[-3]


def test_loader_threads_do_not_spoil_a_graphs_capture(double):
    loader = ak.Loader([IMAGE] * 4, flipping(), batch_size=2, threads=1)
    with double.capturing():
        batches = list(loader)
        with pytest.raises(double.CUDARuntimeError):
            on_a_new_thread(lambda: double.empty(1))
    np.testing.assert_array_equal(batches[1].get()[0], IMAGE[::-1])


def test_ray_asks_for_a_gpu_and_uses_the_one_that_it_gets(double, monkeypatch):
    ray = pytest.importorskip("ray")
    from augkit.export.ray import augment

    class Dataset:
        def map_batches(self, function, **options):
            return function, options

    monkeypatch.setattr(ray.data, "range", lambda _: Dataset())
    monkeypatch.setattr(ray, "put", pickle.dumps)
    monkeypatch.setattr(ray, "get", pickle.loads)
    pipeline = flipping("cuda:1")
    assert "num_gpus" not in augment([IMAGE], flipping("cpu"))[1]
    assert augment([IMAGE], pipeline, num_gpus=0.25)[1]["num_gpus"] == 0.25
    task, options = augment([IMAGE], pipeline)
    assert options["num_gpus"] == 1 and setup_of(pipeline).placement == "cuda:1"
    monkeypatch.setattr(double.cuda.runtime, "getDeviceCount", lambda: 1)  # as in a worker
    np.testing.assert_array_equal(task({"id": np.arange(1)})["image"][0], IMAGE[::-1])
