import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset

import augkit as ak
from augkit.loader.adapters.torch import _tensors
from tests.loader.samples import column, numbered, picture, plain, telling, with_objects

PIPELINE = telling()


def make():
    return ak.Loader(numbered(10), PIPELINE, batch_size=4, shuffle=True)


def test_batches_are_the_loaders_with_channels_first_and_stay_right_when_kept():
    batches, loader = make().to_torch(), make()
    assert len(batches) == 3
    iter(batches)
    kept = list(batches) + list(batches)
    assert all(isinstance(value, torch.Tensor) and value.is_contiguous() for value in kept[0].values())
    expected = [
        {**batch, "image": batch["image"].transpose(0, 3, 1, 2)} for _ in range(2) for batch in loader
    ]
    assert plain(kept) == plain(expected)


def test_tensors_share_the_batchs_memory():
    batch = next(iter(make()))
    assert _tensors(batch)["image"].data_ptr() == batch["image"].ctypes.data


def test_images_that_are_channels_first_already_stay_so():
    pipeline = ak.Pipeline([ak.augmentations.channels_first()])
    (images,) = ak.Loader([picture(0)], pipeline, batch_size=1).to_torch()
    np.testing.assert_array_equal(images[0], picture(0).transpose(2, 0, 1))


def test_pairs_ragged_fields_and_strings():
    source = with_objects(3)
    loader = ak.Loader(source, ak.Pipeline([]), batch_size=3, collate="ragged")
    ((images, targets),) = loader.to_torch(x="image", y=["boxes", "name"])
    assert [tuple(image.shape) for image in images] == [(3, 5, 8), (3, 6, 8), (3, 5, 8)]
    assert [boxes.tolist() for boxes in targets["boxes"]] == [sample["boxes"].tolist() for sample in source]
    assert targets["name"] == ["sample 0", "sample 1", "sample 2"]


def test_bare_images_have_no_fields_to_pick():
    with pytest.raises(ak.ConfigError, match="bare images"):
        ak.Loader([picture(0)], ak.Pipeline([]), batch_size=1, collate="ragged").to_torch(x=0)


def test_epoch_and_state():
    batches, resumed = make().to_torch(), make().to_torch()
    batches.set_epoch(4)
    rest = iter(batches)
    assert next(rest)["epoch"].tolist() == [4] * 4
    resumed.load_state_dict(batches.state_dict())
    assert plain(resumed) == plain(rest)


class Tensors(Dataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        score = torch.tensor(0.5, dtype=torch.bfloat16, requires_grad=True)
        return {"image": torch.from_numpy(picture(index)), "label": torch.tensor(index), "score": score}


class TensorStream(IterableDataset):
    def __len__(self):
        return 10

    def __iter__(self):
        return map(Tensors().__getitem__, range(10))


@pytest.mark.parametrize("source", [Tensors(), TensorStream()])
def test_torch_datasets_are_sources(source):
    loader = ak.Loader(source, PIPELINE, batch_size=4)
    assert len(loader) == 3
    expected = ak.Loader([{**sample, "score": 0.5} for sample in numbered(10)], PIPELINE, batch_size=4)
    assert plain(loader) == plain(expected)


class Augmented(Dataset):
    def __init__(self):
        self.pipeline = PIPELINE

    def __len__(self):
        return 8

    def __getitem__(self, index):
        indexed = self.pipeline({"image": picture(index), "label": index}, index=index)
        return {**indexed, "fresh": self.pipeline({"image": picture(index)})["draw"]}


@pytest.mark.parametrize(("context", "epochs"), [("fork", 2), ("spawn", 1)])
@pytest.mark.slow
def test_a_pipeline_in_a_dataloaders_workers(context, epochs):
    expected = list(ak.Loader(numbered(8), PIPELINE, batch_size=8))  # also: fork after use
    workers = DataLoader(
        Augmented(), batch_size=2, num_workers=2, multiprocessing_context=context, timeout=400
    )
    batches = [batch for _ in range(epochs) for batch in workers]
    assert column(batches, "image") == column(expected, "image") * epochs
    assert len(set(column(batches, "fresh"))) == 8 * epochs


def test_the_export_refuses_to_be_copied_into_workers():
    assert column(DataLoader(make().to_torch(), batch_size=None)) == column(make())
    with pytest.raises(ak.ConfigError, match="Iterate over it directly"):
        list(DataLoader(make().to_torch(), batch_size=None, num_workers=1, multiprocessing_context="fork"))
