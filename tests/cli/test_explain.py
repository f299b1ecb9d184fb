import re

from tests.cli.projects import SMALL, own_project


def test_geometry_and_colour_fuse_into_one_pass(augkit):
    code = """
    crop = lambda sample: ak.ops.crop(sample, top=4, left=8, size=(20, 30))
    steps = {"crop": crop, "flip": A.horizontal_flip(p=1), "norm": A.normalize()}
    """
    status, out, _ = augkit(f"explain {own_project(code)} --index 3")
    fused = out.partition("What is fused for sample 3")[2]
    assert status == 0
    assert "image: 3 ops in 1 pass\n      crop: crop\n      flip: flip\n      norm: normalize\n" in fused
    assert "20×30 -> 20×30, then linear" in fused
    assert re.search(r"image +float32 +batch×20×30×3", fused) and re.search(
        r"boxes +float32 +batch×\?×4", fused
    )


def test_a_filter_takes_a_pass_of_its_own(augkit):
    out = augkit(f"explain {own_project('steps = [A.resize(size=(24, 24)), A.gaussian_blur()]')}").out
    assert "image: 2 ops in 2 passes" in out and "pass 2: blur 24×24" in out


def test_variants_branches_and_partners(augkit):
    out = augkit(f"explain -m pipeline=imagenet,yolo {SMALL}").out
    imagenet, yolo = out.removeprefix("=== pipeline=imagenet ===").split("=== pipeline=yolo ===")
    assert "if coin_flip(0.5):" in imagenet and "paste" not in imagenet
    assert re.search(r"pass \d: paste", yolo)
