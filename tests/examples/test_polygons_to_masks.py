import cv2
import numpy as np

import augkit as ak
from examples import polygons_to_masks as example
from tests.saving.elsewhere import load_elsewhere


def test_the_masks_are_the_polygons(tmp_path):
    polygons = example.write_records(tmp_path / "polygons.tfrecord", count=5)
    source = example.make_source(tmp_path / "polygons.tfrecord")
    dataset = ak.Loader(source, example.make_pipeline(), batch_size=2).to_tf(x="mask")
    assert dataset.element_spec.shape.as_list() == [None, 64, 64]
    centres = [(x + 0.5, y + 0.5) for y in range(64) for x in range(64)]
    inside = [
        [cv2.pointPolygonTest(polygon, centre, False) > 0 for centre in centres] for polygon in polygons
    ]
    np.testing.assert_array_equal(
        np.concatenate(list(dataset)), np.float32(inside).reshape(5, 64, 64), strict=True
    )


def test_what_it_saves_gives_the_same_elsewhere(tmp_path, capsys):
    example.main(tmp_path)
    assert capsys.readouterr().out.count("same when loaded: True") == 3
    samples = list(example.make_source(tmp_path / "polygons.tfrecord"))
    (results,) = load_elsewhere([tmp_path / "pipeline.json"], samples, trust_code=True)
    np.testing.assert_equal(results, list(map(example.make_pipeline(), samples)))
