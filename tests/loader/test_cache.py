import io
import sys
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import codecs
from tests.loader.samples import column, encoded, picture, plain, png, telling


class Counting(list):
    def __init__(self, samples):
        super().__init__(samples)
        self.reads = Counter()

    def __getitem__(self, index):
        self.reads[index] += 1
        return super().__getitem__(index)


def test_later_epochs_neither_read_nor_decode(monkeypatch):
    source, pipeline = Counting(encoded(6)), telling()
    uncached = ak.Loader(encoded(6), pipeline, batch_size=2, shuffle=True)
    expected = [plain(uncached) for _ in range(3)]
    loader = ak.Loader(source, pipeline, batch_size=2, shuffle=True, cache="memory")
    assert plain(loader) == expected[0]
    monkeypatch.delattr(codecs, "open_encoded")
    assert [plain(loader), plain(loader)] == expected[1:]
    assert source.reads == dict.fromkeys(range(6), 1)


def test_the_budget_is_kept_and_changes_no_batch():
    images = [picture(index, (50, 50)) for index in range(8)]
    source = Counting(map(png, images))
    loader = ak.Loader(source, ak.Pipeline([]), batch_size=4, cache="memory", cache_bytes=25_000)
    with pytest.warns(UserWarning, match="3 of 8 samples fit"):
        epochs = [np.concatenate(list(loader)) for _ in range(2)]
    np.testing.assert_array_equal(epochs, [images, images])
    assert sorted(source.reads.values()) == [1] * 3 + [2] * 5


def test_it_keeps_copies_of_a_sources_arrays():
    class Refilling(list):
        memory = np.zeros((50, 50, 3), np.uint8)

        def __getitem__(self, index):
            self.memory[...] = index
            return {"image": self.memory[:4, :4], "masks": [self.memory[:4, :4, 0]]}

    loader = ak.Loader(Refilling(range(4)), ak.Pipeline([]), batch_size=2, threads=0, cache="memory")
    for _ in range(2):
        batches = list(loader)
        for key in ("image", "masks"):
            assert np.array(column(batches, key))[:, 0, 0, 0].tolist() == [0, 1, 2, 3]


def test_values_are_decoded_as_their_fields_say():
    indices = np.arange(24, dtype=np.uint8).reshape(4, 6) % 3
    palette, file = Image.fromarray(indices), io.BytesIO()
    palette.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    palette.save(file, "PNG")
    sample = {"photo": Image.fromarray(picture(0)), "mask": file.getvalue(), "raw": png(picture(1))}
    source = Counting([sample])
    source.fields = {"photo": ak.Image("gray")}
    pipeline = ak.Pipeline([], fields={"photo": ak.Image("bgr")})
    (batch,) = ak.Loader(source, pipeline, batch_size=1, cache="memory")
    np.testing.assert_array_equal(batch["photo"][0], picture(0)[..., ::-1])
    np.testing.assert_array_equal(batch["mask"][0], indices)
    assert batch["raw"][0] == png(picture(1))


def test_tuples_are_decoded_too():
    pipeline = ak.Pipeline([], fields=[ak.Label(), ak.Image("bgr")])
    ((labels, images),) = ak.Loader([(7, png(picture(0)))], pipeline, batch_size=1, cache="memory")
    assert (labels.tolist(), images[0].tolist()) == ([7], picture(0)[..., ::-1].tolist())


def test_the_first_value_of_an_undeclared_tuple_is_decoded_once(monkeypatch):
    loader = ak.Loader([(png(picture(0)), 7)], ak.Pipeline([]), batch_size=1, cache="memory")
    list(loader)
    monkeypatch.delattr(codecs, "open_encoded")
    np.testing.assert_array_equal(next(iter(loader))[0], [picture(0)])


def test_a_damaged_sample_is_named_or_skipped():
    source = encoded(4, damaged={3})
    with pytest.raises(ak.DataError, match="sample 3, field 'image'"):
        list(ak.Loader(source, telling(), batch_size=2, cache="memory"))
    with pytest.warns(UserWarning, match="skipped sample 3"):
        assert column(ak.Loader(source, telling(), batch_size=2, cache="memory", on_error="skip")) == [
            0,
            1,
            2,
        ]


def test_the_fill_shows_on_a_terminal(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr("augkit.terminal.DELAY", 0)
    loader = ak.Loader(encoded(4), telling(), batch_size=2, cache="memory")
    list(loader)
    shown = terminal.getvalue()
    assert "filling the cache" in shown
    list(loader)
    assert terminal.getvalue() == shown
