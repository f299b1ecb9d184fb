import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A

SOURCE = ak.sources.shapes(6, size=32, annotations=["boxes"])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((ak.Pipeline([]), SOURCE), {}, "takes a source, and then"),
        ((SOURCE, {}), {}, "takes a source, and then"),
        (([], ak.Pipeline([])), {}, "no samples"),
        ((SOURCE, ak.Pipeline([])), {"draws": 0}, "draws must be"),
        ((SOURCE, ak.Pipeline([])), {"samples": [6]}, "no sample 6"),
        (([{"image": b"torn"}], ak.Pipeline([])), {}, "sample 0"),
    ],
)
def test_bad_arguments(arguments, options, message):
    with pytest.raises(ak.AugkitError, match=message):
        ak.preview(*arguments, **options)


def test_a_generator_serves_all_variants_and_saved_pipelines(tmp_path):
    pipeline = ak.Pipeline([A.horizontal_flip()], mode="eager")
    pipeline.save(tmp_path / "saved", example=SOURCE[0])
    variants = {"eager": pipeline, "loaded": ak.load(tmp_path / "saved")}
    ak.preview((one for one in SOURCE), variants, samples=2, draws=1).save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8").count('"kind": "draw"') == 4
    assert "horizontal_flip" in variants["loaded"]._repr_html_()


def test_a_state_that_cannot_be_an_output_has_a_note_in_place_of_a_picture():
    def flipping(key):
        return lambda sample: {**sample, key: ak.ops.flip(sample[key], horizontal=True)}

    sample = {"image": np.zeros((8, 8, 3), np.uint8), "boxes": [[1, 1, 3, 3]]}
    page = ak.preview([sample], ak.Pipeline([flipping("image"), flipping("boxes")]), draws=1)._repr_html_()
    assert page.count("No picture at this point") == 1
