"""A translated pipeline is saved, loaded, fed by a loader, previewed and exported like any other."""

import json
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

import augkit as ak
from tests.translation.albumentations_cases import BOXES, IMAGE, LABELS, MASK, alb

PLANES = torch.from_numpy(IMAGE).permute(2, 0, 1)
DETECTION = alb.Compose(
    [alb.Crop(0, 0, 48, 36), alb.HorizontalFlip(p=1), alb.Normalize(), alb.ToTensorV2()],
    alb.BboxParams("pascal_voc", ["labels"]),
)
SAMPLE = {"image": IMAGE, "mask": MASK, "bboxes": BOXES, "labels": LABELS}
TO_MODEL = v2.Compose(
    [v2.CenterCrop(40), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.25])]
)


def reloaded(pipeline, example, folder):
    pipeline.save(folder / "saved.json", example=example)
    assert json.loads((folder / "saved.json").read_text())["version"] == 2  # 0.1.0 would misread its samples
    return pickle.loads(pickle.dumps(ak.load(folder / "saved.json")))


def test_a_loaded_pipeline_keeps_albumentations_conventions(tmp_path):
    ours, theirs = (
        reloaded(ak.from_albumentations(DETECTION), SAMPLE, tmp_path)(**SAMPLE),
        DETECTION(**SAMPLE),
    )
    torch.testing.assert_close(ours["image"], theirs["image"])
    assert torch.equal(ours["mask"], theirs["mask"])
    assert (ours["bboxes"], ours["labels"]) == ([[8, 10, 36, 30]], [1])


@pytest.mark.parametrize("image", [PLANES, Image.fromarray(IMAGE).convert("L")], ids=["tensor", "gray"])
def test_a_loaded_pipeline_keeps_torchvisions_conventions(tmp_path, image):
    torch.testing.assert_close(
        reloaded(ak.from_torchvision(TO_MODEL), image, tmp_path)(image), TO_MODEL(image)
    )


@pytest.mark.parametrize("workers", ["threads", pytest.param("processes", marks=pytest.mark.slow)])
def test_a_loader_takes_albumentations_samples(workers):
    pipeline = ak.from_albumentations(DETECTION)
    (batch,) = ak.Loader([SAMPLE] * 2, pipeline, batch_size=2, threads=1, workers=workers).to_torch()
    torch.testing.assert_close(batch["image"][1], DETECTION(**SAMPLE)["image"])
    assert batch["bboxes"].tolist() == [[[8, 10, 36, 30]]] * 2 and batch["labels"].tolist() == [[1]] * 2


def test_a_loader_takes_plain_tensors_and_their_targets():
    boxes = tv_tensors.BoundingBoxes([[0.0, 0, 9, 9], [30, 20, 50, 40]], format="XYXY", canvas_size=(72, 96))
    sample = PLANES, {"boxes": boxes, "labels": torch.tensor([1, 2]), "area": torch.tensor([81.0, 400])}
    ((images, targets),) = ak.Loader([sample] * 2, ak.from_torchvision(TO_MODEL), batch_size=2).to_torch()
    torch.testing.assert_close(images[1], TO_MODEL(PLANES))
    assert targets["boxes"][1].tolist() == [[2, 4, 22, 24]] and targets["area"][1].tolist() == [400]


def test_a_preview_takes_either_librarys_samples():
    assert "center_crop" in ak.preview([PLANES], ak.from_torchvision(TO_MODEL))._repr_html_()
    assert "horizontal_flip" in ak.preview([SAMPLE], ak.from_albumentations(DETECTION))._repr_html_()


def test_an_evaluation_pipeline_exports(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    transform = v2.Compose([v2.Resize(48, max_size=60), TO_MODEL])
    ak.from_torchvision(transform).to_onnx(tmp_path / "model.onnx", example=IMAGE)
    (found,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"image": IMAGE})
    np.testing.assert_allclose(found, transform(Image.fromarray(IMAGE)), atol=1.01 / 255 / 0.25)
