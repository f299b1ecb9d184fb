import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.backends.pool import Pool
from augkit.pipeline import setup_of
from augkit.pipeline.batcher import Batcher

FIELDS = {
    "boxes": ak.Boxes("yxyx", normalized=True),
    "mask": ak.Mask(fill=255),
    "keypoints": ak.Keypoints(normalized=True),
}


def sample(height, width, objects):
    return {
        "image": np.full((height, width, 3), 7, np.uint8),
        "mask": np.ones((height, width), np.uint8),
        "masks": np.ones((objects, height, width), bool),
        "boxes": np.tile(np.float32([0, 0.5, 1, 1]), (objects, 1)),
        "keypoints": np.tile(np.float32([1, 0.5]), (objects, 1, 1)),
        "labels": np.arange(objects),
        "name": f"{height}x{width}",
    }


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_padding(mode):
    pipeline = ak.Pipeline([], fields=FIELDS, mode=mode)
    pipeline.batch([sample(8, 8, 2)] * 2)  # leaves other values in the memory that is used again
    batch = pipeline.batch([sample(4, 8, 1), sample(8, 2, 2)])
    inside = np.zeros((2, 8, 8), bool)
    inside[0, :4], inside[1, :, :2] = True, True
    assert np.array_equal(batch["image"], np.repeat(7 * inside[..., None], 3, -1))
    assert np.array_equal(batch["mask"], np.where(inside, 1, 255))
    assert np.array_equal(batch["masks"], inside[:, None] & np.array([[1, 0], [1, 1]], bool)[..., None, None])
    assert batch["boxes"].tolist() == [[[0, 0.5, 0.5, 1], [0, 0, 0, 0]], [[0, 0.125, 1, 0.25]] * 2]
    assert batch["keypoints"][:, 0, 0].tolist() == [[1, 0.25], [0.25, 0.5]]
    assert batch["labels"].tolist() == [[0, -1], [0, 1]] and batch["name"].tolist() == ["4x8", "8x2"]
    assert batch["image_size"].tolist() == [[4, 8], [8, 2]] and batch["num_objects"].tolist() == [1, 2]


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_image_size_comes_only_where_sizes_can_vary(mode):
    samples = [{"image": np.zeros((6, 6, 3), np.uint8)}] * 2
    assert "image_size" in ak.Pipeline([A.horizontal_flip()], mode=mode).batch(samples)
    assert "image_size" not in ak.Pipeline([A.resize(size=(4, 4))], mode=mode).batch(samples)


def test_ragged_batches_have_lists_for_what_varies():
    batcher = Batcher(
        setup_of(ak.Pipeline([A.resize(size=(4, 4))], fields=FIELDS)), collate="ragged", channels_first=True
    )
    batch = batcher([sample(4, 8, 1), sample(8, 2, 2)], [0, 1], 0)
    assert batch["image"].shape == (2, 3, 4, 4)
    assert [masks.shape for masks in batch["masks"]] == [(1, 4, 4), (2, 4, 4)]
    assert [labels.tolist() for labels in batch["labels"]] == [[0], [0, 1]]


def test_memory_is_used_again_only_when_nobody_holds_it():
    pool, dtype = Pool(), np.dtype(np.float32)
    array, address = pool.take((50, 50), dtype)
    view = array[3:, 1]
    del array
    assert address % 64 == 0 and pool.take((50, 50), dtype)[1] != address
    del view
    held = [pool.take((50, 50), dtype) for _ in range(2)]
    assert address in [start for _, start in held]


@pytest.mark.parametrize(
    "steps",
    [
        [A.horizontal_flip(), A.pad(padding=3, fill=9)],
        [A.square_symmetry(), A.gamma(), A.invert()],
        [A.resize(size=(500, 519)), A.brightness(), A.channels_first()],
        [A.rotate(), A.to_dtype(dtype="float16")],
        [A.random_scale(scale_limit=0.01), A.normalize()],
    ],
)
def test_a_batch_too_large_for_the_cache_holds_what_its_samples_give_alone(steps):
    """From 16 MiB on, the CPU backend writes in another way."""
    image = np.random.default_rng(0).integers(0, 256, (509, 509, 3), np.uint8)
    one, pipeline = {"image": image, "mask": image[..., 0] * np.int32(3)}, ak.Pipeline(steps, seed=0)
    batch = pipeline.batch([one] * 24, indices=range(24))
    for index in (0, 7, 23):
        for key, alone in pipeline(one, index=index).items():
            assert np.array_equal(batch[key][index][tuple(map(slice, alone.shape))], alone)
