import re
from pathlib import Path

import pytest
from PIL import Image

import augkit as ak
from tests.cli.projects import SMALL, noise, own_project, write_coco

GOOD = [5, 5, 20, 20]
# A function that is called from C sees the traced value.
IS_REAL = "issubclass(next(map(type, [sample['image']])), np.ndarray)"


def cells(out, step):
    table = [line.split() for line in out.partition("Steps\n")[2].partition("\n\n")[0].splitlines()[1:]]
    return next(dict(zip(table[0], row, strict=True)) for row in table if row[0] == step)


def test_damage_and_bad_annotations_are_named(augkit):
    boxes = [[GOOD], [GOOD], [GOOD], [[70, 5, 9, 9]], [[50, 5, 30, 9]], [GOOD, GOOD], [[5, 5, 0, 9]], [GOOD]]
    source = write_coco(boxes)
    Image.fromarray(noise(1)).save("1.jpg", "PNG")
    Path("1.jpg").write_bytes(Path("1.jpg").read_bytes()[:-300])  # the source reads only its header
    Path("2.jpg").write_text("<html>")
    status, out, _ = augkit(f"check pipeline=cifar_eval pipeline.size=8 {source} --compare 1")
    found = dict(re.findall(r"^((?:error|warning): .*) \(\d+\)\n((?:  .*\n)+)", out, re.MULTILINE))
    assert status == 1 and "8 samples read, of which 6 came through" in out
    assert all(name in found["error: samples that cannot be read"] for name in ("1.jpg", "2.jpg"))
    assert "3.jpg" in found["error: boxes outside their image"]
    assert "4.jpg" in found["warning: boxes that stick out of their image"]
    assert "5.jpg" in found["warning: boxes given twice"]
    assert "6.jpg" in found["warning: boxes under min_size"]
    assert "0.jpg" not in out and "7.jpg" not in out


def test_wrong_values_in_a_stream(augkit):
    code = """
    steps = [A.horizontal_flip()]
    def samples():
        image = np.linspace(0, 1, 192, dtype=np.float32).reshape(8, 8, 3)
        good = dict(image=image, label=1, keypoints=[[[1, 1, 2]]], masks=np.ones((1, 8, 8), np.uint8))
        yield good
        yield {**good, "image": image * np.nan}
        yield {**good, "label": -1}
        yield {**good, "keypoints": [[[50, 1, 2]]]}
        yield {**good, "masks": np.zeros((1, 8, 8), np.uint8)}
        yield {**good, "masks": np.ones((2, 8, 8), np.uint8)}
        raise OSError("the disk is gone")
    """
    status, out, _ = augkit(f"check {own_project(code, 'samples')} --compare 0")
    kinds = ["pixels that are not finite", "negative labels", "visible keypoints outside", "an empty mask"]
    for index, kind in enumerate([*kinds, "bad values", "cannot be read"], 1):
        assert re.search(rf"{kind}.* \(1\)\n  sample {index}\b", out), kind
    assert status == 1


def test_losses_fill_and_clipping_are_put_down_to_their_steps(augkit):
    code = """
    steps = {
        "half": lambda x: ak.ops.crop(x, top=0, left=0, size=(20, 10)),
        "border": lambda x: ak.ops.pad(x, right=30),
        "bright": lambda x: ak.ops.scale_colors(x, scale=2),
    }
    image = np.full((20, 20, 3), 100, np.uint8)
    image[:5] = 200
    boxes = np.array([[1, 1, 5, 5], [2, 8, 6, 12], [3, 9, 8, 19], [12, 1, 18, 5]], np.float32)
    """
    own = own_project(code, "[dict(image=image, boxes=boxes)] * 3")
    status, out, _ = augkit(f"check {own}")
    assert cells(out, "half") == {
        "after": "half",
        "objects": "9",
        "lost": "25.0%",
        "fill": "0.0%",
        "clipped": "0.0%",
    }
    assert (cells(out, "border")["fill"], cells(out, "border")["clipped"]) == ("75.0%", "0.0%")
    assert cells(out, "bright")["clipped"] == "25.0%" and "'bright' takes values at black or white" in out
    assert status == 0 and augkit(f"check {own} --strict --compare 0").status == 1


def test_branches_are_counted_and_batches_measured(augkit):
    code = """
    def sometimes(sample):
        if sample["label"] < 100:
            sample = ak.ops.resize(sample, size=(4, 4))
        if sample["label"] > 1000:
            sample = ak.ops.flip(sample, vertical=True)
        return sample
    steps = {"flip": A.horizontal_flip(p=0.3), "own": sometimes}
    image = np.arange(64, dtype=np.uint8).reshape(8, 8)
    """
    own = own_project(code, "[dict(image=image, label=n) for n in range(250)]")
    out = augkit(f"check {own} --batch-size 250 --measure 0 --compare 0").out
    flip = ak.Pipeline({"flip": ak.augmentations.horizontal_flip(p=0.3)}, seed=0)
    image = ak.sources.shapes(size=16)[0]["image"]
    flipped = sum((row != image).any() for row in flip.batch([image] * 250, indices=range(250)))
    assert re.search(rf"flip +horizontal_flip +yes: flip +{flipped / 250:.1%} +250", out)
    assert re.search(r"own +own.py:\d+ +yes: resize +40.0% +250", out)
    assert "none of 250 samples took 'yes: flip'" in out
    assert (
        "30.0% of the pixels in batches of 250 are padding" in out
    )  # two fifths of them lack three quarters


@pytest.mark.parametrize(
    "body",
    [
        f"ak.ops.flip(sample, vertical=True) if {IS_REAL} else sample",
        f"ak.ops.scale_colors(sample, scale=1 if {IS_REAL} else 0.9)",
        f"{{**sample, 'label': sample['label'] + {IS_REAL}}}",
    ],
)
def test_what_tracing_cannot_see_is_an_error(augkit, body):
    own = own_project(
        f"steps = {{'flip': A.horizontal_flip(), 'own': lambda sample: {body}, 'n': A.normalize()}}"
    )
    status, out, _ = augkit(f"check {own} --measure 0 --compare 2")
    assert status == 1 and "disagree (1)\n  step 'own'" in out


def test_what_fusion_changes_is_no_error(augkit):
    steps = "A.rotate(), A.random_resized_crop(size=40), A.affine(), A.color_jitter(), A.solarize()"
    status, out, _ = augkit(f"check {own_project(f'steps = [{steps}]')} --measure 0 --compare 4")
    assert status == 0 and "they agree" in out


def test_boxes_fitted_to_masks_may_differ_within_one_step(augkit):
    code = "steps = [A.sequence(steps=[A.rotate(), A.affine(), A.rotate()])]"
    status, out, _ = augkit(f"check {own_project(code)} --measure 0")
    assert status == 0 and "they agree on 8" in out


def test_rounding_that_a_later_step_magnifies_is_no_error(augkit):
    code = (
        "steps = [lambda x: ak.ops.scale_colors(x, scale=0.004), lambda x: ak.ops.scale_colors(x, scale=200)]"
    )
    status, out, _ = augkit(f"check {own_project(code)} --measure 0 --compare 2")
    assert status == 0 and "they agree" in out


@pytest.mark.parametrize("recipe", ["yolo", "simclr"])
def test_recipes_that_mix_or_make_views(augkit, recipe):
    status, out, _ = augkit(f"check pipeline={recipe} {SMALL} --compare 2 --measure 4")
    assert status == 0 and "they agree on 2 samples" in out


def test_it_names_its_source_and_what_the_reader_left_out(augkit):
    options = "pipeline=cifar_eval pipeline.size=8 --limit 1 --measure 0 --compare 0"
    assert "synthetic shapes, not your data" in augkit(f"check {options}").out
    Path("photos").mkdir()
    Image.fromarray(noise(1)).save("photos/0.png")
    Path("photos/1.heic").write_bytes(b"")
    with pytest.warns(UserWarning, match="1.heic"):
        out = augkit(f"check source=image_folder source.root=photos {options}").out
    assert "Source\n  image_folder(root='photos'" in out and "synthetic" not in out
    assert "1.heic" in out.partition("warning: the reader left something out")[2]
