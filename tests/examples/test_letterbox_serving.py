import cv2
import numpy as np
import pytest

from examples import letterbox_serving as example
from tests.saving.elsewhere import load_elsewhere


@pytest.mark.parametrize("paste", [example.paste_with_numpy, example.paste_with_torch])
@pytest.mark.parametrize(("size", "fitted"), [((300, 700), (96, 224)), ((100, 45), (160, 72))])
def test_it_equals_opencv(paste, size, fitted):
    jpeg = example.paint_jpeg(*size)
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(np.float32)
    rows, columns = (160 - fitted[0]) // 2, (224 - fitted[1]) // 2
    margins = [(rows, rows), (columns, columns), (0, 0)]
    expected = np.pad(cv2.resize(image, fitted[::-1]), margins, constant_values=128)
    np.testing.assert_allclose(example.make_pipeline(paste)(jpeg), expected, atol=0.01, strict=True)


@pytest.mark.slow
def test_what_it_saves_gives_the_same_elsewhere(tmp_path, capsys):
    example.main(tmp_path)
    assert capsys.readouterr().out.count("same when loaded: True") == 2
    requests = [example.paint_jpeg(90, 200), example.paint_jpeg(333, 101)]
    expected = list(map(example.make_pipeline(example.paste_with_numpy), requests))
    np.testing.assert_equal(
        load_elsewhere(sorted(tmp_path.iterdir()), requests, trust_code=True), [expected] * 2
    )
