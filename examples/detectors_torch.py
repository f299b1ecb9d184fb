"""One training step each of torchvision's Mask R-CNN and of a DETR, and predictions on the source images.

Run `python examples/detectors_torch.py`. It needs torchvision and transformers, and downloads nothing: the
models are small and untrained. It paints its own pictures, unless `annotations` names a COCO file.
"""

import json
import tempfile
from pathlib import Path

import hydra
import numpy as np
import torch
from hydra.utils import instantiate
from PIL import Image
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

import augkit as ak


def paint_coco(folder):
    """Pictures of four sizes, with three, two, one and no rectangles."""
    rng, images, annotations = np.random.default_rng(0), [], []
    for number, (height, width) in enumerate([(90, 120), (120, 100), (80, 80), (100, 140)]):
        pixels = np.zeros((height, width, 3), np.uint8)
        for channel in range(3 - number):
            x, y, w, h = rng.integers(15, 40, 4).tolist()
            pixels[y : y + h, x : x + w, channel] = 255
            shape = {"bbox": [x, y, w, h], "segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]]}
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": channel + 1, **shape}
            )
        Image.fromarray(pixels).save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "height": height, "width": width})
    categories = [{"id": number, "name": name} for number, name in enumerate(["red", "green", "blue"], 1)]
    path = folder / "instances.json"
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


def small_mask_rcnn(classes, size):
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 8, stride=8), torch.nn.ReLU())
    backbone.out_channels = 8
    return MaskRCNN(
        backbone,
        num_classes=classes + 1,  # and the background
        min_size=size,
        max_size=2 * size,
        rpn_anchor_generator=AnchorGenerator(sizes=((16, 32),), aspect_ratios=((1.0,),)),
        box_detections_per_img=5,
    )


def small_detr(classes):
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], out_features=["stage2"])
    layers = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    config = DetrConfig(backbone_config=backbone, d_model=32, num_queries=10, num_labels=classes, **layers)
    return DetrForObjectDetection(config)


def first_batch(source, recipe, model, shuffle=False):
    loader = ak.Loader(source, instantiate(recipe), batch_size=4, shuffle=shuffle)
    return next(iter(loader.to_torch(model=model)))


def descend(model, loss):
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.001).step()
    return loss.item()


def run_mask_rcnn(annotations, config):
    """The loss of one step, and a dict of predictions for each source image."""
    source = ak.sources.coco(annotations, masks=True, crowds=False)
    model = small_mask_rcnn(len(source.classes), config.size)
    images, targets = first_batch(source, config.mask_rcnn.train, "torchvision", shuffle=True)
    loss = descend(model, sum(model(images, targets).values()))

    images, targets = first_batch(source, config.mask_rcnn.predict, "torchvision")
    return loss, ak.undo(model.eval()(images), [target["transform"] for target in targets])


def run_detr(annotations, config):
    """The loss of one step, and each query's box in its source image, as cxcywh in shares of that."""
    source = ak.sources.coco(annotations, crowds=False)
    model = small_detr(len(source.classes))
    loss = descend(model, model(**first_batch(source, config.detr.train, "detr", shuffle=True)).loss)

    batch = first_batch(source, config.detr.predict, "detr")
    transforms = [labels["transform"] for labels in batch["labels"]]
    boxes = model.eval()(**batch).pred_boxes
    return loss, ak.undo(boxes, transforms, ak.Boxes("cxcywh", normalized=True), relative_to="image")


@hydra.main(version_base="1.3", config_path=".", config_name="detectors_torch")
def main(config):
    torch.manual_seed(config.seed)
    with tempfile.TemporaryDirectory() as folder:
        annotations = config.annotations or paint_coco(Path(folder))
        loss, found = run_mask_rcnn(annotations, config)
        print(f"Mask R-CNN: loss {loss:.2f}, masks {[tuple(one['masks'].shape) for one in found]}")
        loss, boxes = run_detr(annotations, config)
        print(f"DETR: loss {loss:.2f}, boxes {tuple(boxes.shape)}")


if __name__ == "__main__":
    main()
