"""`undo` on what models and exports really give. A mirror makes the right answers plain."""

import numpy as np
import pytest
import tensorflow as tf
import torch

import augkit as ak
from augkit import augmentations as A
from tests.loader.samples import picture, with_objects

MIRROR = ak.Pipeline([A.horizontal_flip(p=1), A.record_transform()])


def masked(count):
    return [
        {**one, "masks": np.repeat(one["image"][None, ..., 0] % 2, len(one["boxes"]), axis=0)}
        for one in with_objects(count)
    ]


def test_tensorflows_ragged_batches():
    source = masked(3)
    (batch,) = ak.Loader(source, MIRROR, batch_size=3, collate="ragged").to_tf()
    back = ak.undo({key: batch[key] for key in ("image", "boxes", "labels", "masks")}, batch["transform"])
    for key, value in back.items():
        assert isinstance(value, tf.RaggedTensor) and value.ragged_rank == batch[key].ragged_rank
        assert value.to_list() == [one[key].tolist() for one in source]


@pytest.mark.parametrize("collate", ["pad", "ragged"])
def test_torchs_batches(collate):
    source = masked(3)
    (batch,) = ak.Loader(source, MIRROR, batch_size=3, collate=collate).to_torch()
    back = ak.undo({key: batch[key] for key in ("image", "boxes", "labels", "masks")}, batch["transform"])
    assert back["labels"] is batch["labels"]
    for row, one in enumerate(source):
        assert torch.equal(back["image"][row], torch.from_numpy(one["image"]).permute(2, 0, 1))
        for key in ("boxes", "masks"):
            assert torch.equal(back[key][row][: len(one[key])], torch.from_numpy(one[key]))


@pytest.mark.parametrize("classes", [1, 3, 16, 21, 150])
def test_logits_with_channels_first(classes):
    transform = MIRROR.batch([{"image": picture(0, (16, 16))}] * 2)["transform"]
    logits = torch.rand(2, classes, 16, 16, generator=torch.Generator().manual_seed(0), requires_grad=True)
    torch.testing.assert_close(torch.stack(ak.undo(logits, transform, ak.Raster())), logits.flip(-1))
    strided = ak.undo(logits[..., ::2, ::2].bfloat16(), transform, ak.Raster())
    expected = torch.nn.functional.interpolate(logits[..., ::2, ::2].bfloat16().float(), 16, mode="bilinear")
    torch.testing.assert_close(torch.stack(strided)[..., 1:-1, 1:-1], expected.flip(-1)[..., 1:-1, 1:-1])
    last = logits.detach().permute(0, 2, 3, 1).numpy()
    back = ak.undo(tf.constant(last), transform, ak.Raster())
    assert isinstance(back[0], tf.Tensor)
    np.testing.assert_allclose(back, last[:, :, ::-1], atol=1e-6)


def test_a_detectors_list_of_dicts():
    transforms = list(torch.from_numpy(MIRROR.batch([{"image": picture(0, (4, 6))}] * 2)["transform"]))
    masks = torch.linspace(0, 1, 24, requires_grad=True).reshape(1, 1, 4, 6)
    found = {"boxes": torch.tensor([[0.0, 1, 2, 3]]), "scores": torch.tensor([0.5]), "masks": masks}
    one, none = ak.undo([found, {key: value[:0] for key, value in found.items()}], transforms)
    assert one["boxes"].tolist() == [[4, 1, 6, 3]] and one["scores"] is found["scores"]
    assert torch.equal(one["masks"], masks.flip(-1))
    assert none["boxes"].shape == (0, 4) and none["masks"].shape == (0, 1, 4, 6)
