import numpy as np
import pytest

import augkit as ak
from augkit.augmentations import random_crop
from augkit.augmentations.replay import record_index


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("options", [{"shuffle": True}, {"weights": [1, 0, 0, 9, 1]}])
def test_what_is_recorded_replays_the_sample(mode, options):
    source = ak.sources.shapes(count=5, size=32, annotations=[])
    pipeline = ak.Pipeline([random_crop(size=8), record_index()], seed=3, mode=mode)
    loader = ak.Loader(source, pipeline, batch_size=5, **options)
    for number in range(2):
        (batch,) = loader
        assert batch["epoch"].tolist() == [number] * 5 and batch["index"].dtype == np.int64
        for image, index, epoch in zip(batch["image"], batch["index"], batch["epoch"], strict=True):
            again = pipeline(source[index % len(source)], index=index, epoch=epoch)
            np.testing.assert_array_equal(again["image"], image)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_call_without_an_index_is_replayed(mode):
    sample = ak.sources.shapes(count=1, size=32, annotations=[])[0]
    pipeline = ak.Pipeline([random_crop(size=8), record_index()], mode=mode)
    calls, batch = [pipeline(sample) for _ in range(2)], pipeline.batch([sample] * 2)
    indices = [call["index"] for call in calls] + batch["index"].tolist()
    assert np.diff(indices).tolist() == [1, 1, 1]
    for index, image in zip(indices, [*(call["image"] for call in calls), *batch["image"]], strict=True):
        np.testing.assert_array_equal(pipeline(sample, index=index)["image"], image)


def test_no_index_is_rounded_and_no_field_is_overwritten():
    pipeline, sample = ak.Pipeline([record_index()]), {"image": np.zeros((4, 4, 3), np.uint8)}
    assert pipeline(sample, index=2**53 + 1)["index"] == 2**53 + 1
    with pytest.raises(ak.ConfigError, match="'epoch' already"):
        pipeline({**sample, "epoch": 1}, index=0)
