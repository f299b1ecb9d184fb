import io
import runpy

import numpy as np
import torch
from PIL import Image

from examples import iterator_torch


def test_every_epoch_has_every_picture_and_a_right_last_batch():
    jpegs = list(iterator_torch.paint_jpegs(10))
    expected = np.stack([Image.open(io.BytesIO(jpeg)).resize((64, 48), Image.BILINEAR) for jpeg in jpegs])
    batches = iterator_torch.make_batches(jpegs)
    assert len(batches) == 3
    for _ in range(2):
        images, labels = zip(*batches, strict=True)
        assert [batch.tolist() for batch in labels] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
        assert images[0].dtype == torch.float32
        np.testing.assert_allclose(torch.cat(images) * 255, expected.transpose(0, 3, 1, 2), atol=1.01)


def test_it_runs_as_a_script(capsys):
    runpy.run_path(iterator_torch.__file__, run_name="__main__")
    assert capsys.readouterr().out.endswith("epoch 1, batch 3 of 3: (2, 3, 48, 64) [8, 9]\n")
