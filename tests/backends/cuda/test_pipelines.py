"""What the engine and the exports do differently on a device."""

import gc
import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.backends.memory import is_on_device
from tests.backends.cuda.agreement import assert_same_batch
from tests.engine.test_flat import source_of


def heavy():
    return [
        A.random_resized_crop(size=24),
        A.horizontal_flip(),
        A.rotate(p=0.5),
        A.color_jitter(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1, p=0.8),
        A.normalize(),
        A.erasing(p=0.25),
    ]


def scenes(count=4, annotations=("boxes", "masks", "mask")):
    sizes = [(30 + i % 7, 45 - i % 5) for i in range(count)]
    return [
        dict(ak.sources.shapes(count, size=size, annotations=annotations)[i]) for i, size in enumerate(sizes)
    ]


def batch_on(device, steps, samples, **arguments):
    return ak.Pipeline(steps, seed=0, device=device, **arguments).batch(samples, indices=range(len(samples)))


def assert_agrees(steps, samples, **arguments):
    assert_same_batch(
        batch_on("cuda", steps, samples, **arguments), batch_on("cpu", steps, samples, **arguments)
    )


@pytest.mark.parametrize("masks", [False, True])
def test_later_batches_of_coco_are_those_of_its_samples(cupy, masks, tmp_path):
    source = source_of(tmp_path, masks=masks)
    loaders = (
        ak.Loader(one, ak.Pipeline([A.horizontal_flip()], seed=0, device=device), batch_size=8, threads=0)
        for one, device in [(source, "cuda"), (list(source), "cpu")]
    )
    for found, expected in zip(*map(list, loaders), strict=True):
        assert_same_batch(found, expected)


def test_without_cupy_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ak.ConfigError, match=r"needs cupy: pip install 'cupy-cuda12x\[ctk\]'"):
        ak.Pipeline([], device="cuda")


def test_without_a_gpu_it_fails_at_once():
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.is_available():
        pytest.skip("this machine has a GPU")
    with pytest.raises(ak.ConfigError, match="needs an NVIDIA GPU"):
        ak.Pipeline([], device="cuda")


@pytest.mark.parametrize(("device", "message"), [("cuda:99", "does not exist"), ("gpu", "cannot be 'gpu'")])
def test_a_wrong_device_is_refused(cupy, device, message):
    with pytest.raises(ak.ConfigError, match=message):
        ak.Pipeline([], device=device)


def test_every_thread_uses_the_gpu_that_was_current_at_the_start(double):
    with double.cuda.Device(1):
        pipeline = ak.Pipeline([A.horizontal_flip()], device="cuda")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(pipeline, scenes(1)[0]).result()["image"].device.id == 1


def test_launches_do_not_grow_with_the_batch(double):
    batch_on("cuda", heavy(), scenes(64, ["boxes", "mask"]))
    assert double.counts["launches"] <= 10
    assert (double.counts["uploads"], double.counts["downloads"]) == (2, 0)  # the plan, then the annotations


def test_only_the_crop_of_a_jpeg_is_uploaded(double):
    files = [io.BytesIO() for _ in range(3)]
    for index, file in enumerate(files):
        Image.fromarray(ak.sources.shapes(3, size=400)[index]["image"]).save(file, "JPEG")
    assert_agrees([A.random_crop(size=50), A.normalize()], [file.getvalue() for file in files])
    assert double.counts["uploads"] == 1
    assert double.counts["bytes uploaded"] < 3 * 64 * 64 * 3


def test_batches_that_are_queued_together_do_not_disturb_each_other(cupy):
    samples = scenes(14)
    loaders = (
        ak.Loader(samples, ak.Pipeline(heavy(), seed=0, device=d), batch_size=2, threads=2)
        for d in ("cuda", "cpu")
    )
    for result, expected in zip(*map(list, loaders), strict=True):
        assert_same_batch(result, expected)


def test_work_goes_on_the_callers_stream(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        assert_agrees(heavy(), scenes())


@pytest.mark.parametrize("collate", ["pad", "ragged"])
def test_sizes_that_vary(cupy, collate):
    fields = {"mask": ak.Mask(fill=255)}
    pipelines = (ak.Pipeline([A.random_scale()], fields=fields, seed=0, device=d) for d in ("cuda", "cpu"))
    assert_same_batch(*(next(iter(ak.Loader(scenes(), p, batch_size=4, collate=collate))) for p in pipelines))


def test_samples_without_objects_and_planar_half_floats(cupy):
    samples = scenes(2)
    samples[0] |= {key: samples[0][key][:0] for key in ("boxes", "masks", "labels")}
    steps = [A.rotate(), A.to_dtype(dtype="float16"), A.channels_first()]
    assert_agrees(steps, samples)
    assert_agrees(steps, samples[:1])


def test_one_sample_and_eager_mode(cupy):
    assert_same_batch(
        *(ak.Pipeline(heavy(), seed=0, device=d)(scenes(1)[0], index=3) for d in ("cuda", "cpu"))
    )
    assert_agrees(heavy(), scenes(), mode="eager")


def test_predicates_on_pixels(cupy):
    def invert_the_dark(sample):
        return A.invert(sample) if sample["image"].mean() < 100 else sample

    images = [{"image": np.full((9, 9, 3), level, np.uint8)} for level in (20, 200)]
    result = batch_on("cuda", [A.resize(size=(4, 4)), invert_the_dark], images)["image"].get()
    assert result[:, 0, 0, 0].tolist() == [235, 200]


def test_a_fault_names_its_sample(cupy):
    images = [np.full((8, 8, 3), value, np.float32) for value in (0.5, 200)]
    with pytest.raises(ak.DataError, match=r"sample 1.*far outside 0 to 1"):
        batch_on("cuda", [A.gamma()], images)


def test_device_arrays_as_input(cupy):
    samples = scenes()
    given = [{key: cupy.asarray(x) if np.ndim(x) else x for key, x in sample.items()} for sample in samples]
    given[1]["image"] = cupy.asarray(samples[1]["image"][:, ::-1].copy())[:, ::-1]
    given[2] = samples[2]
    expected = batch_on("cpu", heavy(), samples)
    assert_same_batch(batch_on("cuda", heavy(), given), expected)
    np.testing.assert_array_equal(batch_on("cpu", heavy(), given)["image"], expected["image"])
    np.testing.assert_array_equal(given[0]["image"].get(), samples[0]["image"])


def test_images_on_the_device_stay_there(double):
    images = [double.asarray(np.zeros((200, 200, 3), np.uint8))] * 2
    double.counts.clear()
    batch_on("cuda", [A.horizontal_flip()], images)
    assert double.counts["downloads"] == 0
    assert double.counts["bytes uploaded"] < 10_000


@pytest.fixture
def torch():
    """Ask for it ahead of `cupy`: while it is imported, it may look for the real one."""
    return pytest.importorskip("torch")


def test_cuda_tensors_as_input(torch, cupy):
    class Tensor:
        """What augkit sees of a CUDA tensor, for the double."""

        __cuda_array_interface__, is_cuda, ndim = None, True, 3
        __dlpack__ = staticmethod(lambda: cupy.asarray(image))
        __dlpack_device__ = staticmethod(lambda: (2, 0))

    image = scenes(1)[0]["image"]
    tensor = Tensor() if hasattr(cupy, "counts") else torch.from_numpy(image).cuda()
    result = ak.Pipeline([A.vertical_flip(p=1)], device="cuda")({"image": tensor})
    np.testing.assert_array_equal(result["image"].get(), image[::-1])


@pytest.mark.parametrize("has_variant", [False, True])
def test_custom_operators(cupy, has_variant):
    sides = set()

    def upside_down(image, boxes):
        sides.add((is_on_device(image), is_on_device(boxes)))
        result = image[::-1].copy()
        image[...] = 0  # its own copy
        return result

    operator = ak.custom_op(upside_down)
    if has_variant:
        operator.cuda(upside_down)

    def step(sample):
        return {"image": operator(sample["image"], sample["boxes"])}

    steps = [A.horizontal_flip(), step, A.normalize()]
    result = batch_on("cuda", steps, scenes())
    assert sides == {(has_variant, has_variant)}
    assert_same_batch(result, batch_on("cpu", steps, scenes()))


def test_undo_takes_device_batches(cupy):
    batch = batch_on("cuda", [A.horizontal_flip(p=1), A.record_transform()], scenes(1))
    result = ak.undo({"boxes": batch["boxes"]}, batch["transform"])
    np.testing.assert_allclose(result["boxes"][0], scenes(1)[0]["boxes"], atol=1e-4)


def loaders():
    samples = scenes(6, annotations=())
    return (
        ak.Loader(samples, ak.Pipeline(heavy(), seed=0, device=d), batch_size=2, threads=1)
        for d in ("cuda", "cpu")
    )


def test_torch_gets_finished_batches_on_any_stream(torch, cupy):
    loader, on_cpu = loaders()
    with cupy.cuda.Stream(non_blocking=True):
        pairs = list(loader.to_torch(x="image", y="label"))
    for (images, labels), expected in zip(pairs, on_cpu.to_torch(x="image", y="label"), strict=True):
        np.testing.assert_allclose(images.cpu(), expected[0], atol=0.04)
        assert labels.tolist() == expected[1].tolist()


@pytest.mark.parametrize("export", ["to_tf", "tf_tensors"])
def test_tensorflow(cupy, export):
    pytest.importorskip("tensorflow")
    loader, on_cpu = loaders()
    pairs = list(getattr(loader, export)(x="image", y="label"))
    gc.collect()
    cupy.cuda.get_current_stream().synchronize()  # memory that was freed too early is garbage now
    for (images, labels), expected in zip(pairs, on_cpu, strict=True):
        np.testing.assert_allclose(images.numpy(), expected["image"], atol=0.04)
        np.testing.assert_array_equal(labels.numpy(), expected["label"])
