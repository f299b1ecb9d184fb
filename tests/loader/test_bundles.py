"""Batches that are made together are those that would be made alone, whenever and however that happens."""

import io
import json
import time
import warnings

import numpy as np
import PIL.Image
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.engine.executor import Executor
from augkit.loader import bundles, pool
from augkit.loader.bundles import MOST_BATCHES
from augkit.sources.base import SourceSlice
from augkit.steps import REGISTRY
from tests.augmentations import matrix
from tests.loader.samples import eventually, our_threads

COUNT = 41
NEED_OTHER_FIELDS = {
    "class_balanced_crop",
    "masks_from_polygons",
    "one_hot",
    "reduce_zero_label",
    "transplant",
}


def write_coco(folder):
    """Pictures of many sizes, with up to three triangles each. Some batches of two have none."""
    rng, images, objects = np.random.default_rng(0), [], []
    for index in range(COUNT):
        height, width = rng.integers(40, 70, 2).tolist()
        pixels = rng.integers(0, 256, (height, width, 3), np.uint8)
        PIL.Image.fromarray(pixels).save(folder / f"{index}.jpg")
        images.append({"id": index, "file_name": f"{index}.jpg", "height": height, "width": width})
        for label in range(0 if index % 10 < 2 else rng.integers(4)):
            (x, y), (w, h) = rng.integers(0, 20, 2).tolist(), rng.integers(8, 20, 2).tolist()
            shape = {"bbox": [x, y, w, h], "segmentation": [[x, y, x + w, y, x, y + h]]}
            objects.append({"id": len(objects), "image_id": index, "category_id": label, **shape})
    categories = [{"id": label, "name": f"class {label}"} for label in range(4)]
    text = json.dumps({"images": images, "annotations": objects, "categories": categories})
    (folder / "coco.json").write_text(text, encoding="utf-8")
    return folder


def coco(folder, **arguments):
    return ak.sources.coco(folder / "coco.json", images=folder, **arguments)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("coco"))


@pytest.fixture
def sizes(monkeypatch):
    """Of the bundles that were tried, with 0 for a refusal. The consumer seems to wait for every batch.

    A bundle has at most eight batches here, so that `COUNT` samples make several.
    """
    found, bundle = [], Executor.bundle

    def counted(*arguments):
        batches = bundle(*arguments)
        found.append(len(batches or ()))
        return batches

    monkeypatch.setattr(Executor, "bundle", counted)
    monkeypatch.setattr(bundles, "MOST_BATCHES", 8)
    monkeypatch.setattr(pool._Outcome, "is_due", lambda _: True)
    return found


def resizing(*more):
    steps = [A.horizontal_flip(), A.random_shortest_size(min_size=[32, 48], max_size=80), *more]
    return ak.Pipeline(steps, seed=0)


def described(value):
    """All that a user can tell of a batch."""
    if isinstance(value, dict):
        return [(key, described(part)) for key, part in value.items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(described, value))
    if isinstance(value, np.ndarray):
        content = described(value.tolist()) if value.dtype == object else value.tobytes()
        return value.dtype, value.shape, value.flags.c_contiguous, value.flags.writeable, content
    return value


def epochs(source, pipeline, *, threads=1, batch_size=2, **arguments):
    loader = ak.Loader(source, pipeline, threads=threads, batch_size=batch_size, **arguments)
    return [described(batch) for _ in range(2) for batch in loader]


def assert_as_alone(source, pipeline, threads=1, **arguments):
    together = epochs(source, pipeline, threads=threads, **arguments)
    assert together == epochs(source, pipeline, threads=0, **arguments)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", [name for name in matrix.NAMES if name not in NEED_OTHER_FIELDS])
def test_every_augmentation_gives_the_same(name, folder, sizes):
    pipeline = ak.Pipeline([REGISTRY[name](**matrix.parameters(name), p=1)], size=matrix.SIZE, seed=0)
    assert_as_alone(coco(folder, masks=True), pipeline)


@pytest.mark.parametrize("collate", ["pad", "ragged"])
@pytest.mark.parametrize("batch_size", [1, 2, 3, 16])
@pytest.mark.parametrize("masks", [False, True])
def test_batches_of_many_shapes(folder, sizes, collate, batch_size, masks, monkeypatch):
    monkeypatch.setattr(bundles, "MOST_BATCHES", MOST_BATCHES)
    pipeline = resizing(A.random_crop(size=30, p=0.5), A.normalize(), A.convert_boxes(normalized=True))
    source = SourceSlice(coco(folder, masks=masks), np.arange(4 * COUNT + 1) % COUNT)
    assert_as_alone(source, pipeline, batch_size=batch_size, collate=collate)
    assert max(sizes) == min(16, 32 // batch_size) and 0 not in sizes


def test_on_many_threads_and_shards(folder, sizes):
    assert_as_alone(coco(folder), resizing(), threads=3, batch_size=1, shuffle=True, shard=(1, 2))
    assert max(sizes) > 1


def test_floats_are_the_same_when_a_bundle_is_large_enough_to_be_written_past_the_cache(folder, sizes):
    for steps in ([A.resize(size=(250, 250))], [A.pad_to_size(size=250), A.horizontal_flip()]):
        assert_as_alone(coco(folder), ak.Pipeline([*steps, A.normalize()], seed=0))
    assert max(sizes) == 8


def test_nested_outputs_and_views(folder, sizes):
    def nested(sample):
        return sample["image"], {"boxes": sample["boxes"], "index": sample["index"]}

    assert_as_alone(coco(folder), resizing(A.record_index(), nested))
    views = A.views(views={"image": {"steps": [A.random_crop(size=24)], "count": 3}})
    assert_as_alone(ak.sources.image_folder(folder, labels=False), ak.Pipeline([views], seed=0))
    assert sizes.count(8) >= 4


def test_torch_gets_the_same(folder, sizes):
    pytest.importorskip("torch")
    together, alone = (
        [
            described({key: value.numpy() for key, value in batch.items()})
            for batch in ak.Loader(coco(folder), resizing(), batch_size=2, threads=threads).to_torch()
        ]
        for threads in (1, 0)
    )
    assert together == alone and max(sizes) > 1


def per_batch(sample):
    return {**sample, "draw": ak.random.uniform(0, 1, per="batch")}


def noise_per_batch(sample):
    return {**sample, "noise": ak.random.normal(0, 1, shape=(3,), per="batch")}


def own_operator(sample):
    return {**sample, "image": ak.custom_op(lambda image: 255 - image)(sample["image"])}


@pytest.mark.parametrize("step", [per_batch, noise_per_batch, own_operator, A.copy_paste()])
def test_steps_that_see_their_batch_or_run_users_code_are_never_bundled(folder, sizes, step):
    assert_as_alone(coco(folder, masks=True), resizing(step))
    assert sizes == []


@pytest.mark.parametrize(
    "arguments", [{"prefetch": 0}, {"sampler": range(COUNT)}, {"cache": "memory"}, {"batch_size": 17}]
)
def test_other_loaders_make_one_batch_at_a_time(folder, sizes, arguments):
    epochs(coco(folder), resizing(), **arguments)
    assert sizes == []


def test_a_consumer_that_never_waits_costs_no_memory(folder, sizes, monkeypatch):
    loader = ak.Loader(coco(folder), resizing(), batch_size=1, threads=1)
    list(loader)
    assert max(sizes) == 8
    monkeypatch.setattr(pool._Outcome, "is_due", lambda _: False)
    list(loader), list(loader), sizes.clear()
    assert len(list(loader)) == COUNT and sizes == []


def test_the_pool_tells_whether_its_consumer_had_to_wait():
    def work(task):
        if task == "slow":
            eventually(lambda: workers.has_waited)
        done.append(task)

    done, workers = [], pool.Pool(work, 1, 2, slow_tasks=False)
    results = workers.map(iter(["slow", "quick", "last"]))
    next(results)
    assert workers.has_waited and eventually(lambda: "last" in done)
    next(results)
    assert not workers.has_waited


def test_large_batches_make_small_bundles(folder, sizes, monkeypatch):
    monkeypatch.setattr(bundles, "MOST_BYTES", 3 * 2 * 100 * 100 * 3 + 1000)
    assert_as_alone(coco(folder), ak.Pipeline([A.resize(size=(100, 100))]))
    assert max(sizes) == 3


def test_large_pictures_are_not_planned_together(folder, sizes, monkeypatch):
    monkeypatch.setattr(bundles, "MOST_BYTES", 4 * 40 * 40 * 3 - 1)
    assert_as_alone(coco(folder), ak.Pipeline([A.resize(size=(4, 4))]))
    assert set(sizes) == {0}


def test_batches_that_turn_out_large_are_not_all_made_ahead(folder, sizes, monkeypatch):
    loader, made = ak.Loader(coco(folder), resizing(), batch_size=1, threads=1), []
    list(loader), list(loader)
    monkeypatch.setattr(bundles, "MOST_BYTES", 1)
    call = Executor.__call__
    monkeypatch.setattr(Executor, "__call__", lambda *a, **named: made.append(1) or call(*a, **named))
    first = next(batches := iter(loader))
    assert eventually(lambda: len(made) >= 4)
    time.sleep(0.05)
    assert len(made) == 4  # the first of each bundle in the window, and of the one that was delivered
    assert [batch["image_id"].item() for batch in (first, *batches)] == list(range(COUNT))


def as_png(data):
    PIL.Image.open(io.BytesIO(data)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_odd_files_in_a_bundle(tmp_path, sizes):
    source = coco(write_coco(tmp_path))
    (tmp_path / "23.jpg").write_bytes(as_png((tmp_path / "23.jpg").read_bytes()))
    assert_as_alone(source, resizing())
    assert 0 in sizes and max(sizes) > 1


DAMAGE = {"no picture": lambda data: b"text", "cut short": lambda data: data[: len(data) // 2]}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("index", [16, 23, 31])
def test_an_error_comes_in_its_turn_and_names_its_sample(tmp_path, sizes, damage, index):
    loader = ak.Loader(coco(write_coco(tmp_path)), resizing(), batch_size=2, threads=1)
    list(loader), list(loader)
    assert sizes[-3:] == [8, 8, 5]
    (tmp_path / f"{index}.jpg").write_bytes(damage((tmp_path / f"{index}.jpg").read_bytes()))
    seen = []
    with pytest.raises(ak.DataError, match=rf"{index}\.jpg") as caught:
        for batch in loader:
            seen += batch["image_id"].tolist()
    assert seen == list(range(index // 2 * 2)) and caught.value.index == index
    assert loader.state_dict()["batch"] == index // 2
    assert eventually(lambda: not our_threads())


def test_skipped_samples(tmp_path, sizes):
    source = coco(write_coco(tmp_path))
    for index in (22, 23, 35):
        (tmp_path / f"{index}.jpg").write_bytes(b"text")
    with warnings.catch_warnings(action="ignore"):
        assert_as_alone(source, resizing(), on_error="skip")
    assert 0 in sizes


def test_resuming_inside_a_bundle(folder, sizes):
    loader, resumed = (
        ak.Loader(coco(folder), resizing(), batch_size=2, shuffle=True, threads=1) for _ in "ab"
    )
    list(loader)
    batches = iter(loader)
    for _ in range(3):
        next(batches)
    resumed.load_state_dict(loader.state_dict())
    assert list(map(described, resumed)) == list(map(described, batches))
    assert max(sizes) == 8


def test_a_batch_holds_no_pixels_but_its_own(folder, sizes):
    loader = ak.Loader(coco(folder), ak.Pipeline([A.resize(size=(64, 64))]), batch_size=2, threads=1)
    images = [batch["image"] for _ in range(2) for batch in loader]
    assert max(sizes) == 8
    assert all(memoryview(image.base).nbytes <= 3 * images[0].nbytes for image in images)
