"""The benchmarks run, at a size at which their figures mean nothing."""

import sys

import numpy as np
import pytest
from PIL import Image

from benchmarks import loader
from benchmarks.jobs import JOBS, find_photos
from tests.loader.samples import picture


@pytest.fixture
def folder(tmp_path):
    for index in range(3):
        Image.fromarray(picture(index, (70, 90 + index))).save(tmp_path / f"{index}.JPEG", "JPEG")
    Image.new("L", (70, 70)).save(tmp_path / "gray.jpg")
    return tmp_path


@pytest.mark.parametrize("name", JOBS)
def test_a_job_ends_in_a_normalized_batch(folder, name):
    job, photos = JOBS[name], find_photos(folder)
    assert len(photos) == 3
    (batch,) = job.loader(job.samples(photos, 5))
    assert (batch["image"].shape, batch["image"].dtype) == ((5, job.size, job.size, 3), np.float32)
    assert -2.2 < batch["image"].min() < 0 < batch["image"].max() < 2.7


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_loaders_benchmark_prints_its_tables(folder, capsys):
    loader.main([str(folder), "--batches=1", "--epochs=1", "--samples=8", "--memory-jobs=small"])
    tables = [table.splitlines()[2:] for table in capsys.readouterr().out.strip().split("\n\n")]
    names = [[row.split()[1] for row in table] for table in tables]
    assert names == [["small"], list(JOBS), ["Loader", "to_tf()", "to_torch()"]]
