import itertools

import numpy as np
import pytest

import augkit as ak
from tests.loader.samples import column, numbered, picture, plain, telling

PIPELINE = telling()


def load(source, **arguments):
    return ak.Loader(source, PIPELINE, batch_size=2, **arguments)


class Restarting:
    """An iterator that is its own iterable, as DALI's external sources are."""

    def __iter__(self):
        self.rest = iter(numbered(5))
        return self

    def __next__(self):
        return next(self.rest)


class NotRestarting(Restarting):
    def __init__(self):
        super().__iter__()

    def __iter__(self):
        return self


def refilling():
    sample = {"image": np.empty((4, 6, 3), np.uint8)}
    for index in range(5):
        sample["image"][:], sample["label"] = picture(index), index
        yield sample


@pytest.mark.parametrize("source", [tuple(numbered(5)), lambda: iter(numbered(5)), Restarting(), refilling])
def test_every_kind_of_source_gives_the_same_epochs(source):
    loader, expected = load(source), load(numbered(5))
    for _ in range(2):
        batches, wanted = plain(loader), plain(expected)
        for key in ("image", "label", "draw"):
            assert column(batches, key) == column(wanted, key)


def test_an_array_is_a_sequence_of_bare_images():
    images = np.stack([picture(index) for index in range(5)])
    batches = list(ak.Loader(images, ak.Pipeline([]), batch_size=2))
    np.testing.assert_array_equal(np.concatenate(batches), images)


def test_another_librarys_fields_are_not_taken_for_ours():
    source = type("Rows", (list,), {"fields": ("image", "label")})(numbered(5))
    assert column(plain(load(source)), "label") == column(plain(load(numbered(5))), "label")


def test_a_source_brings_its_fields():
    source = type("Tracked", (list,), {"fields": {"track": ak.Value()}})()
    source.append({"image": picture(0), "track": np.arange(2)})
    assert column(load(source), "track") == [[0, 1]]


def test_a_stream_without_a_length():
    loader = load(refilling)
    with pytest.raises(TypeError, match="size="):
        len(loader)
    assert loader


@pytest.mark.parametrize("make", [refilling, NotRestarting, lambda: map(dict, numbered(5))])
def test_a_one_shot_iterator_cannot_be_iterated_again(make):
    loader = load(make())
    assert column(loader) == list(range(5))
    with pytest.raises(ak.DataError, match="cannot start again"):
        list(loader)


def test_a_half_read_generator_does_not_pass_for_a_new_epoch():
    loader = load({"image": picture(0), "label": index} for index in itertools.count())
    assert column(itertools.islice(loader, 2)) == [0, 1, 2, 3]
    with pytest.raises(ak.DataError, match="cannot start again"):
        next(iter(loader))


def test_a_later_iteration_takes_a_stream_over():
    loader = load(Restarting(), threads=1, prefetch=0)
    earlier = iter(loader)
    next(earlier)
    assert column(loader) == list(range(5))
    with pytest.raises(ak.AugkitError, match="a later iteration"):
        next(earlier)


@pytest.mark.parametrize(("stated", "found"), [(4, "more"), (6, "5")])
def test_a_wrong_length_is_an_error(stated, found):
    source = type("Sized", (Restarting,), {"__len__": lambda self: stated})()
    with pytest.raises(ak.DataError, match=f"length is {stated}, but it gave {found} samples"):
        list(load(source))


def test_a_sequence_that_changed_its_length_is_an_error():
    source = numbered(5)
    loader = load(source)
    source.pop()
    with pytest.raises(ak.DataError, match="had 5 samples"):
        list(loader)
