import gzip
import multiprocessing
import os
import pickle
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from augkit import fields as F
from augkit.codecs import open_encoded
from augkit.errors import ConfigError, DataError
from augkit.sources import tfrecord
from augkit.sources.tfrecord.example import parse_example, serialize_example
from augkit.sources.tfrecord.framing import frame
from tests.codecs.pictures import encode, noise

REAL = [
    "ibug_landmarks.record",
    "mnist_tfds_test.tfrecord",
    "mnist_tfx_floats.tfrecord",
    "penguin_train.tfrecord.gz",
    "raccoon_test.record",
]
SIDES = [f"image/object/bbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax")]


def records(examples):
    return [frame(serialize_example(example)) for example in examples]


def write(path, examples, pack=bytes):
    path.write_bytes(pack(b"".join(records(examples))))
    return path


def numbered(start, stop):
    return [{"label": n, "points": np.arange(n % 4 * 2, dtype=np.float32)} for n in range(start, stop)]


def labels(source):
    return [source[index]["label"] for index in range(len(source))]


def tensorflow_reads(path):
    for record in tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else ""):
        features = tf.train.Example.FromString(record.numpy()).features.feature
        lists = {
            name: list(getattr(value, value.WhichOneof("kind")).value) for name, value in features.items()
        }
        yield record.numpy(), lists


def as_lists(features):
    return {name: np.array(values, object).ravel().tolist() for name, values in features.items()}


@pytest.mark.parametrize("name", REAL)
def test_real_files_agree_with_tensorflow(data, name):
    path = data / "tfrecord" / name
    expected, source = list(tensorflow_reads(path)), tfrecord(path)
    assert len(source) == len(expected) > 0
    for index, (record, lists) in enumerate(expected):
        assert as_lists(parse_example(record)) == lists
        sample = source[index]
        if "image/encoded" in lists:
            lists["image"] = lists.pop("image/encoded")
        if SIDES[0] in lists:
            height, width, _ = tf.io.decode_image(lists["image"][0], 3).shape
            corners = np.transpose([lists.pop(side) for side in SIDES]) * [width, height, width, height]
            assert_allclose(sample.pop("boxes"), corners, rtol=1e-6)
            lists["labels"] = lists.pop("image/object/class/label")
            del lists["image/object/class/text"]
        assert as_lists(sample) == lists


def test_tensorflow_reads_what_we_write(tmp_path):
    extremes = [0, 1, 127, 128, -1, 2**63 - 1, -(2**63), 2**35]
    example = {
        "few": extremes[:5],
        "many": extremes * 9,
        "pixels": noise(9, 9),
        "floats": np.array([[0.5, -2], [np.inf, 3]]),
        "none": np.zeros(0, np.int64),
        "flag": True,
        "naïve": "café",
        "blobs": [b"a\0\0", b"", bytes(300)],
    }
    [(record, lists)] = tensorflow_reads(write(tmp_path / "a", [example]))
    assert lists == as_lists({**example, "naïve": "café".encode()}) == as_lists(parse_example(record))
    for value in [None, {"a": 1}, 2**63, [1, "a"]]:
        with pytest.raises(DataError, match="field 'x'"):
            serialize_example({"x": value})


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_specs_agree_with_tensorflows_parser(tmp_path, compression):
    random, path = np.random.default_rng(0), str(tmp_path / "a")
    serialized = []
    for count in [2, 0, 1, 40]:
        example = tf.train.Example()
        feature = example.features.feature
        feature["polygon"].float_list.value.extend(random.random(8))
        feature["ids"].int64_list.value.extend(random.integers(-(2**63), 2**63, count))
        feature["points"].float_list.value.extend(random.random(2 * count))
        if count:
            feature["words"].bytes_list.value.extend([b"a\0"] * count)
            feature["name"].bytes_list.value.append(b"x")
            feature["pair"].int64_list.value.extend([count, 7])
        serialized.append(example.SerializeToString())
    with tf.io.TFRecordWriter(path, compression) as writer:
        for record in serialized:
            writer.write(record)
    specs = {
        "polygon": tf.io.FixedLenFeature([4, 2], tf.float32),
        "ids": tf.io.VarLenFeature(tf.int64),
        "points": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True),
        "words": tf.io.RaggedFeature(tf.string),
        "name": tf.io.FixedLenFeature([], tf.string, ""),
        "pair": tf.io.FixedLenFeature([2], tf.int64, [-1, -2]),
    }
    plain = {
        "polygon": {"dtype": "float32", "shape": [4, 2]},
        "ids": {"dtype": np.int64, "shape": [None]},
        "points": {"dtype": float, "shape": [-1, 2]},
        "words": {"dtype": "bytes", "shape": -1},
        "name": {"dtype": "string", "default": ""},
        "pair": {"dtype": "int64", "shape": [2], "default": [-1, -2]},
    }
    for source in (tfrecord(path, specs), tfrecord(path, plain)):
        for index, record in enumerate(serialized):
            for name, value in tf.io.parse_single_example(record, specs).items():
                expected = (value.values if isinstance(value, tf.SparseTensor) else value).numpy()
                assert_array_equal(source[index][name], expected, strict=True)


def test_values_stored_one_by_one():
    def sized(number, contents):
        return bytes([number << 3 | 2, len(contents)]) + contents

    floats = sized(2, b"\x0d" + struct.pack("<f", 1.5) + b"\x0d" + struct.pack("<f", -2))
    integers = sized(3, b"\x08\x05\x08\xac\x02")
    entries = [sized(1, b"f") + sized(2, floats), sized(2, integers) + sized(1, b"i")]
    record = b"".join(sized(1, sized(1, entry)) for entry in entries)
    assert list(tf.train.Example.FromString(record).features.feature["i"].int64_list.value) == [5, 300]
    assert as_lists(parse_example(record)) == {"f": [1.5, -2], "i": [5, 300]}


def test_inference_and_selection(tmp_path):
    picture = encode(noise(4, 4), "PNG")
    path = write(tmp_path / "a", [{**example, "image_raw": picture} for example in numbered(0, 5)])
    source = tfrecord(path)
    assert source.fields == {"image_raw": F.Image()}
    assert source[-1]["label"] == 4 and source[-1]["label"].shape == ()
    assert [source[index]["points"].shape for index in range(3)] == [(0,), (2,), (4,)]
    assert tfrecord(path, ["label"])[2] == {"label": 2}
    with pytest.raises(IndexError):
        source[5]
    assert not tfrecord(write(path, [{"photo": picture, "segments": picture}])).fields


def test_a_record_unlike_those_inspected(tmp_path):
    source = tfrecord(write(tmp_path / "a", [{"x": [1, 2] if n == 1 else [1]} for n in range(500)]))
    with pytest.raises(DataError, match=r"record 1 at offset \d+, field 'x'.*inferred.*shape \[-1\]"):
        source[1]


def test_rare_boxes_are_not_lost(tmp_path):
    image = encode(noise(4, 4), "PNG")
    examples = [detection(image, [[0, 0, 1, 1]]) if n == 1 else {"image/encoded": image} for n in range(500)]
    path = write(tmp_path / "a", examples)
    with pytest.raises(DataError, match="inferred lack this one"):
        tfrecord(path)[1]
    declared = {"image/encoded": "string", **{side: {"dtype": "float32", "shape": [-1]} for side in SIDES}}
    assert tfrecord(path, declared)[1]["boxes"].tolist() == [[0, 0, 4, 4]]


@pytest.mark.parametrize(
    ("features", "error", "message"),
    [
        (["lable"], ConfigError, "Did you mean 'label'"),
        ("label", ConfigError, "list of names"),
        ({"label": "int32"}, ConfigError, "features.label.dtype"),
        ({"label": 3}, ConfigError, "features.label cannot"),
        ({"label": {"dtype": "int64", "shap": []}}, ConfigError, "Did you mean 'shape'"),
        ({"label": {"dtype": "int64", "shape": [2, -1]}}, ConfigError, "features.label.shape"),
        ({"label": {"dtype": "int64", "default": 0.5}}, ConfigError, "features.label.default"),
        ({"label": "float32"}, DataError, "holds int64, not float32"),
        ({"absent": "int64"}, DataError, "lacks this feature"),
        ({"points": {"dtype": "float32", "shape": [-1, 4]}}, DataError, "2 values do not fill"),
    ],
)
def test_wrong_declarations(tmp_path, features, error, message):
    with pytest.raises(error, match=message):
        tfrecord(write(tmp_path / "a", numbered(1, 2)), features)[0]


def detection(image, boxes, **more):
    sides = dict(zip(SIDES, np.reshape(boxes, (-1, 4)).astype(np.float32).T, strict=True))
    return {"image/encoded": image, **sides, "image/object/class/label": np.arange(len(boxes)) + 1, **more}


def test_detection_layout(tmp_path):
    image = encode(noise(20, 40, 3), "JPEG")
    unused = {"image/object/is_crowd": np.zeros(0, int), "image/object/area": np.zeros(0)}
    examples = [detection(image, [[0.25, 0.5, 0.5, 1]], **unused), {"image/encoded": image}]
    source = tfrecord(write(tmp_path / "a", examples))
    assert source.fields == {"image": F.Image(), "boxes": F.Boxes(), "labels": F.PerObject()}
    assert as_lists(source[0]) == {"image": [image], "boxes": [10, 10, 20, 20], "labels": [1]}
    assert (source[1]["boxes"].shape, source[1]["labels"].shape) == ((0, 4), (0,))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_and_masks_follow_an_exif_turn(tmp_path, orientation):
    mask = np.zeros((20, 40), np.uint8)
    mask[5:10, 0:30] = 255
    more = {"image/object/mask": [encode(mask, "PNG")], "image/height": 20, "image/width": 40}
    example = detection(encode(mask, "PNG", orientation), [[0, 0.25, 0.75, 0.5]], **more)
    sample = tfrecord(write(tmp_path / "a", [example]), ["image/encoded", *SIDES, "image/object/mask"])[0]
    marked = open_encoded(sample["image"], F.Mask()).decode() > 0
    rows, columns = marked.nonzero()
    assert_array_equal(sample["boxes"], [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    assert_array_equal(sample["masks"], [marked])


def test_a_stated_upright_size_means_upright_boxes(tmp_path):
    size = {"image/height": 40, "image/width": 20}
    example = detection(encode(noise(20, 40), "JPEG", 6), [[0, 0, 0.5, 0.25]], **size)
    assert tfrecord(write(tmp_path / "a", [example]))[0]["boxes"].tolist() == [[0, 0, 10, 10]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image/object/class/label": [1, 2]}, "has 2 values"),
        ({SIDES[2]: [30.0]}, "shares of the image's size"),
        ({SIDES[2]: [np.nan]}, "nan"),
        ({"image/height": 40, "image/width": 20}, "states a size of 40×20"),
    ],
)
def test_misaligned_objects_are_refused(tmp_path, change, message):
    example = detection(encode(noise(20, 40), "JPEG"), [[0, 0, 1, 1]], **change)
    with pytest.raises(DataError, match=f"record 0 at offset 0.*{message}"):
        tfrecord(write(tmp_path / "a", [example]))[0]


@pytest.fixture
def mixed(tmp_path):
    """Plain, empty, gzip (in two members) and zlib shards."""
    write(tmp_path / "part-0", numbered(0, 7))
    write(tmp_path / "part-1", [])
    write(
        tmp_path / "part-2", numbered(7, 20), lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:])
    )
    write(tmp_path / "part-3", numbered(20, 30), zlib.compress)
    return tmp_path


def test_globs_remote_files_and_pickles(mixed):
    remote = fsspec.filesystem("memory")
    remote.put(f"{mixed}/", str(mixed), recursive=True)
    try:
        for paths in [mixed / "part-*", f"{mixed}/part-{{0..3}}", f"memory://{mixed}/part-*"]:
            source = tfrecord(paths)
            assert labels(source) == labels(pickle.loads(pickle.dumps(source))) == list(range(30))
    finally:
        remote.rm(str(mixed), recursive=True)
    assert source.describe(7).endswith("part-2, record 0 at offset 0")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks(mixed):
    source = tfrecord(mixed / "part-*")
    copy = pickle.loads(pickle.dumps(source))
    assert copy[7]["label"] == 7  # one shard is unpacked before the fork, and one after it

    def work():
        sys.exit(any(labels(each) != list(range(30)) for each in [source, copy] * 10))

    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(2)]
    for child in children:
        child.start()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(labels, [copy, source] * 4)) == [list(range(30))] * 8
    for child in children:
        child.join(60)
        assert child.exitcode == 0


def test_a_length_that_looks_like_gzip(tmp_path):
    overhead = len(serialize_example({"x": bytes(500_000)})) - 500_000
    path = write(tmp_path / "a", [{"x": bytes(0x088B1F - overhead)}])
    assert path.read_bytes()[:3] == gzip.compress(b"")[:3]
    assert len(tfrecord(path)[0]["x"]) == 0x088B1F - overhead


def index_lines(examples):
    sizes = [len(record) for record in records(examples)]
    return [f"{sum(sizes[:place])} {size}" for place, size in enumerate(sizes)]


@pytest.mark.parametrize(
    ("ending", "encoding", "gap"),
    [("\n", "ascii", " "), ("\r\n\r\n", "utf-8-sig", "\t"), ("\r\n", "utf-16", "  ")],
)
def test_dali_index_files(tmp_path, ending, encoding, gap):
    for shard, examples in enumerate([numbered(0, 4), numbered(4, 9)]):
        write(tmp_path / f"{shard}.record", examples)
        text = ending.join(index_lines(examples)).replace(" ", gap) + ending
        (tmp_path / f"{shard}.idx").write_bytes(text.encode(encoding))
    assert labels(tfrecord(tmp_path / "*.record", index_paths=tmp_path / "*.idx")) == list(range(9))
    with pytest.raises(ConfigError, match="one for each"):
        tfrecord(tmp_path / "*.record", index_paths=tmp_path / "0.idx")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], "covers"),
        (lambda lines: lines[1:], "line 1: the next record begins at offset 0"),
        (lambda lines: [lines[0], "12;x"], "line 2: expected an offset and a size"),
        (lambda lines: ["0 999999999999999"], "line 1: no record"),
        (lambda lines: [f"0 {sum(map(int, lines[-1].split()))}"], "another file"),
    ],
)
def test_wrong_index_files(tmp_path, change, message):
    (tmp_path / "a.idx").write_text("\n".join(change(index_lines(numbered(0, 4)))))
    with pytest.raises(DataError, match=message):
        tfrecord(write(tmp_path / "a", numbered(0, 4)), index_paths=tmp_path / "a.idx")


def test_every_flipped_byte_is_named_by_file_and_offset(tmp_path):
    first, second, third = records(numbered(1, 4))
    path = tmp_path / "a.record"
    for at in range(len(second)):
        path.write_bytes(first + second[:at] + bytes([second[at] ^ 16]) + second[at + 1 :] + third)
        with pytest.raises(DataError, match=f"a.record, record 1 at offset {len(first)}: .*checksum"):
            labels(tfrecord(path))
    assert tfrecord(path)[2]["label"] == 3  # a damaged payload costs only its own sample


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda whole: b"", "no records"),
        (lambda whole: b"hello, this is a README", "not a TFRecord file"),
        (lambda whole: whole[:-1], "record 3 at offset .* longer than"),
        (lambda whole: whole + whole[:5], "record 4 at offset .* longer than"),
        (lambda whole: frame(bytes(10**6))[:500], "longer than the 500 bytes"),
        (lambda whole: gzip.compress(whole)[:-9], "ends early"),
        (lambda whole: gzip.compress(whole)[:-8] + bytes(8), "compressed file is damaged"),
        (lambda whole: frame(b"plain text, not a message"), "not a tf.train.Example"),
        (lambda whole: frame(b"\x12\x02\x0a\x00"), "SequenceExample"),
    ],
)
def test_files_that_fail_at_opening(tmp_path, contents, message):
    path = tmp_path / "a.record"
    path.write_bytes(contents(b"".join(records(numbered(0, 4)))))
    with pytest.raises(DataError, match=f"a.record.*{message}"):
        tfrecord(path)


def test_a_damaged_message_is_a_data_error():
    record, random = (
        serialize_example({"a": [1.0], "b": range(100, 140), "c": b"x"}),
        np.random.default_rng(0),
    )
    refused = 0
    for _ in range(1500):
        at = random.integers(len(record))
        try:
            parse_example(record[:at] + random.bytes(1) + record[at + 1 :])
        except DataError:
            refused += 1
    assert refused > 100


def test_tensorflow_is_not_imported(mixed):
    code = (
        "import sys; from augkit.sources import tfrecord\n"
        "assert tfrecord(sys.argv[1])[29]['label'] == 29\n"
        "assert not {'tensorflow', 'google.protobuf'} & set(sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-c", code, mixed / "part-*"], env=environment, check=True)
