"""`check` on samples that nest, and on images that are given as records of files."""

import io

import numpy as np
import PIL.Image

import augkit as ak
from augkit.inspection.browsing import Browser
from augkit.inspection.checks.findings import Findings
from augkit.inspection.checks.scan import Scan
from augkit.inspection.trials import Trial
from tests.pictures import scene


def test_nested_labels_are_examined():
    PIL.Image.fromarray(scene(20, 20)).save(file := io.BytesIO(), "png")
    objects = {"boxes": np.float32([[1, 1, 9, 9]]), "labels": np.array([-2])}
    browser = Browser([{"image": {"bytes": file.getvalue(), "path": None}, "objects": objects}] * 2)
    findings = Findings(3)
    scan = Scan(Trial(ak.Pipeline(["horizontal_flip"]), browser), browser, findings, keep=2)
    scan.run(None, 2, 0)
    assert "2 came through" in scan.summary()
    assert "negative labels" in str(findings)
