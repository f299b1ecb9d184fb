"""The commands, on samples that nest."""

import json
from pathlib import Path

import pytest

from tests.cli.projects import own_project

CODE = """
    steps = [A.horizontal_flip(p=1)]
    fields = {"bbox": ak.Boxes("xywh")}
    image = np.random.default_rng(0).integers(1, 255, (40, 60, 3), np.uint8)
    objects = {"bbox": [[5.0, 5, 20, 20]], "label": [2]}
"""
SOURCES = pytest.mark.parametrize("sample", ["(image, objects)", "dict(image=image, objects=objects)"])


@SOURCES
def test_check_explain_and_preview(augkit, sample):
    own = own_project(CODE, f"[{sample}] * 3")
    status, out, err = augkit(f"check {own} --measure 0 --compare 2")
    assert status == 0 and "they agree" in out, out + err
    status, out, err = augkit(f"explain {own}")
    assert status == 0 and "/bbox" in out, err
    status, _, err = augkit(f"preview {own} -o page.html")
    assert status == 0 and Path("page.html").stat().st_size, err


@SOURCES
def test_export(augkit, sample):
    status, _, err = augkit(f"export {own_project(CODE, f'[{sample}] * 3')} --format coco -o out")
    assert status == 0, err
    (file,) = Path("out").rglob("*.json")
    annotations = json.loads(file.read_text())["annotations"]
    assert [(one["bbox"], one["category_id"]) for one in annotations] == [
        ([35, 5, 20, 20], 3)
    ] * 3  # ids count from 1
