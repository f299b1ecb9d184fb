import itertools

import numpy as np
import pytest

from augkit.errors import ConfigError, DataError
from augkit.sources import stream


class Restarting:
    def __iter__(self):
        self.left = 3
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


class NotRestarting(Restarting):
    left = 3

    def __iter__(self):
        return self


def countdown():
    yield from (2, 1, 0)


@pytest.mark.parametrize("origin", [[2, 1, 0], countdown, Restarting(), Restarting])
def test_each_epoch_starts_again(origin):
    source = stream(origin)
    assert [list(source), list(source)] == [[2, 1, 0]] * 2


@pytest.mark.parametrize("make", [countdown, NotRestarting, lambda: lambda spent=countdown(): spent])  # noqa: B008
def test_a_used_up_iterator_is_an_error(make):
    source = stream(make())
    iter(source)  # never pulled from, as Keras does
    assert list(source) == [2, 1, 0]
    with pytest.raises(DataError, match="cannot start again"):
        list(source)


def test_a_partly_used_generator_does_not_give_a_short_epoch():
    source = stream(countdown())
    next(iter(source))
    with pytest.raises(DataError, match="cannot start again"):
        list(source)


def test_size_is_the_length_of_an_epoch():
    assert not hasattr(stream(countdown), "__len__")
    assert not hasattr(stream([[1], [2]], batched=True), "__len__")
    assert len(stream([1, 2])) == 2
    endless = stream(itertools.count, size=4)
    assert (len(endless), list(endless), list(endless)) == (4, [0, 1, 2, 3], [0, 1, 2, 3])
    with pytest.raises(DataError, match="after 3 samples, but its size is 5"):
        list(stream(countdown, size=5))


IMAGES = np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3)


@pytest.mark.parametrize(
    ("batch", "samples"),
    [
        (([b"a", b"b"], [0, 1]), [(b"a", 0), (b"b", 1)]),
        ([IMAGES, np.array([0, 1])], [(IMAGES[0], 0), (IMAGES[1], 1)]),
        ({"image": IMAGES, "label": [0, 1]}, [{"image": IMAGES[n], "label": n} for n in (0, 1)]),
        ([{"label": 0}, {"label": 1}], [{"label": 0}, {"label": 1}]),
        ([(b"a", 0), (b"b", 1)], [(b"a", 0), (b"b", 1)]),
        (IMAGES, list(IMAGES)),
        (list(IMAGES), list(IMAGES)),
    ],
)
def test_batches_are_taken_apart(batch, samples):
    np.testing.assert_equal(list(stream([batch, batch], size=3, batched=True)), [*samples, samples[0]])


def test_rows_outlive_a_refilled_buffer():
    def batches():
        buffer = np.zeros((2, 1))
        for value in range(2):
            buffer[:] = value
            yield {"label": buffer}

    assert [sample["label"][0] for sample in list(stream(batches, batched=True))] == [0, 0, 1, 1]


def test_wrong_input():
    with pytest.raises(DataError, match="'image' has 2, 'label' has 1"):
        list(stream([{"image": IMAGES, "label": [0]}], batched=True))
    with pytest.raises(DataError, match="batched=False"):
        list(stream([{"image": b"jpeg", "label": 0}], batched=True))
    with pytest.raises(ConfigError, match="iterable"):
        stream("train")
