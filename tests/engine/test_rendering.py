"""Pixels that compiled code makes in the middle of planning, against those that Python has made there."""

import io

import numpy as np
import PIL.Image
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.engine import executor
from augkit.engine.host import serving
from augkit.engine.planning import files
from tests.loader.test_bundles import coco, described, write_coco

SCALED = [A.random_scale(scale_limit=(-0.3, 1)), A.random_crop(size=32, pad_if_needed=True)]
STEPS = {
    "copy_paste": [*SCALED, A.copy_paste(p=1)],
    "mosaic": [A.longest_side(size=60), A.mosaic(size=96), A.rotate(p=0.5)],
    "mixed twice": [*SCALED, A.mixup(p=0.7), A.color_jitter(), A.cutmix(p=0.7)],
}


@pytest.fixture
def served(monkeypatch):
    """The samples for which Python has made pixels."""
    found = []

    def noting(function):
        def noted(workspace, *arguments):
            found.extend(workspace.draws.indices)
            return function(workspace, *arguments)

        return noted

    monkeypatch.setattr(serving, "store_pictures", noting(serving.store_pictures))
    monkeypatch.setattr(serving, "render_patches", noting(serving.render_patches))
    return found


def two_epochs(source, steps, between=lambda: None):
    loader = ak.Loader(source, ak.Pipeline(steps, seed=0), batch_size=4, threads=0)
    first = list(map(described, loader))
    between()
    loader.set_epoch(0)
    return first, list(map(described, loader))


def by_python(monkeypatch, source, steps):
    with monkeypatch.context() as patch:
        patch.setattr(executor, "HOST", serving.HOST._replace(kit_for=lambda workspace: None))
        return two_epochs(source, steps)


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("from_files", [False, True])
def test_the_batches_are_the_same(tmp_path, monkeypatch, served, name, from_files):
    source = coco(write_coco(tmp_path), masks=name == "copy_paste")
    if not from_files:
        source = [{**one, "image": np.asarray(PIL.Image.open(one["image"]))} for one in source]
    expected = by_python(monkeypatch, source, STEPS[name])
    by_python_alone = len(served) // 2
    assert two_epochs(source, STEPS[name], served.clear) == expected
    # It is Python that decodes the files which several jobs read.
    assert len(served) < by_python_alone / 2 if from_files else served == []


def test_files_that_it_cannot_decode_are_left_to_python(tmp_path, monkeypatch, served):
    source = coco(write_coco(tmp_path), masks=True)
    for index in range(8, 12):
        PIL.Image.open(tmp_path / f"{index}.jpg").save(file := io.BytesIO(), "PNG")
        (tmp_path / f"{index}.jpg").write_bytes(file.getvalue())
    expected = by_python(monkeypatch, source, STEPS["copy_paste"])
    assert two_epochs(source, STEPS["copy_paste"], served.clear) == expected
    assert 8 in served and 20 not in served


def test_files_for_which_there_is_no_room_are_not_kept(tmp_path, monkeypatch):
    source = coco(write_coco(tmp_path))
    expected = two_epochs(source, STEPS["mosaic"])
    monkeypatch.setattr(files, "MOST_KEPT_BYTES", 20_000)
    assert two_epochs(source, STEPS["mosaic"]) == expected


def test_a_damaged_file_is_named(tmp_path):
    def damage():
        (tmp_path / "21.jpg").write_bytes((tmp_path / "21.jpg").read_bytes()[:700])

    with pytest.raises(ak.DataError, match=r"21\.jpg") as caught:
        two_epochs(coco(write_coco(tmp_path), masks=True), STEPS["copy_paste"], damage)
    assert caught.value.index == 21
