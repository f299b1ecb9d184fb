import gzip
import io
import pickle
import tarfile
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest

from augkit.errors import ConfigError, DataError
from augkit.sources import webdataset

both_ways = pytest.mark.parametrize("random_access", [True, False])


def tar(members, format=tarfile.PAX_FORMAT):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=format) as archive:
        for name, data in members:
            header = tarfile.TarInfo(name)
            if isinstance(data, str):
                header.type, header.linkname, data = tarfile.SYMTYPE, data, b""
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return file.getvalue()


def members(start, stop):
    return [
        item for n in range(start, stop) for item in [(f"{n}.cls", b"%d" % n), (f"{n}.jpg", bytes([n]) * 700)]
    ]


def samples(start, stop):
    return [{"image": bytes([n]) * 700, "label": n, "__key__": str(n)} for n in range(start, stop)]


@pytest.fixture
def read(tmp_path):
    def read(contents, random_access, **options):
        (tmp_path / "a.tar").write_bytes(contents)
        return list(webdataset(tmp_path / "a.tar", random_access=random_access, **options))

    return read


@both_ways
@pytest.mark.parametrize("name", ["sample.tar", "sample.tgz"])
def test_real_shards(data, name, random_access):
    with tarfile.open(data / "webdataset" / name) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    found = list(webdataset(data / "webdataset" / name, random_access=random_access))
    assert len({sample["__key__"] for sample in found}) == len(found) == 90
    for sample in found:
        key = sample["__key__"]
        assert sample == {"image": files[f"{key}.png"], "label": int(files[f"{key}.cls"]), "__key__": key}


def test_plain_shards_have_random_access_and_compressed_ones_stream(tmp_path):
    (tmp_path / "s-08.tar").write_bytes(tar(members(0, 3)))
    (tmp_path / "s-09.tar").write_bytes(tar([]))
    (tmp_path / "s-10.tar").write_bytes(tar(members(3, 9)))
    source = webdataset(f"{tmp_path}/s-{{08..10}}.tar")
    assert len(source) == 9 and source[-1] == samples(8, 9)[0]
    assert source.describe(4) == f"{tmp_path}/s-10.tar, 4"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(list, [source] * 8)) == [samples(0, 9)] * 8
    (tmp_path / "s-11.tgz").write_bytes(gzip.compress(tar(members(9, 12))))
    stream = webdataset(tmp_path / "s-*")
    assert not hasattr(stream, "__getitem__")
    assert list(stream) == list(stream) == samples(0, 12)


@both_ways
def test_remote_shards_and_pickles(tmp_path, random_access):
    remote = fsspec.filesystem("memory")
    remote.pipe(
        {f"{tmp_path}/0.tar": tar(members(0, 3)), f"{tmp_path}/1.tar": gzip.compress(tar(members(3, 5)))}
    )
    try:
        for pattern in ["*.tar", "{0..1}.tar"]:
            source = webdataset(f"memory://{tmp_path}/{pattern}", random_access=random_access)
            assert list(source) == list(pickle.loads(pickle.dumps(source))) == samples(0, 5)
    finally:
        remote.rm(str(tmp_path), recursive=True)


@both_ways
@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_suffixes(read, random_access, format):
    array = io.BytesIO()
    np.save(array, np.eye(4))
    name = "v1.0/" + "é" * 120
    parts = {
        "JPEG": b"photo",
        "mask.png": b"segments",
        "cls": b"\xef\xbb\xbf7.0\r\n",
        "boxes.npy": array.getvalue(),
        "txt": "café".encode(),
        "json": b'{"a": null}',
        "pkl": pickle.dumps(1),
    }
    junk = [(junk, b"x") for junk in ["README.md", "LICENSE", ".DS_Store", "v1.0/._a.jpg", "Thumbs.db"]]
    contents = tar([*junk, *((f"./{name}.{suffix}", data) for suffix, data in parts.items())], format)
    [sample] = read(contents, random_access)
    assert sample.pop("boxes").tolist() == np.eye(4).tolist()
    assert sample == {
        "image": b"photo",
        "mask": b"segments",
        "label": 7,
        "txt": "café",
        "json": '{"a": null}',
        "pkl": pickle.dumps(1),
        "__key__": name,
    }


@both_ways
def test_keys_settle_what_is_ambiguous(read, random_access):
    contents = tar([("a.jpg", b"photo"), ("a.png", b"segments"), ("a.json", b"{}"), ("a.txt", b"3")])
    with pytest.raises(DataError, match=r"a\.tar, a\.png.*both \.jpg and \.png"):
        read(contents, random_access)
    found = read(contents, random_access, keys={"png": "mask", "json": None, "txt": "label"})
    assert found == [{"image": b"photo", "mask": b"segments", "label": 3, "__key__": "a"}]


def test_members_out_of_order(read):
    contents = tar(sorted(members(0, 6), key=lambda member: member[0][-3:]))
    assert read(contents, True) == samples(0, 6)
    with pytest.raises(DataError, match="not next to each other"):
        read(contents, False)


@both_ways
def test_joined_archives_and_repeated_names(read, random_access):
    contents = tar(members(0, 2)) + tar(members(1, 2)) + tar(members(0, 1))
    assert read(contents, random_access) == samples(0, 2) + samples(1, 2) + samples(0, 1)


@both_ways
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_no_cut_or_damaged_header_loses_samples_silently(read, random_access, pack):
    whole = tar(members(0, 3))
    end = len(whole.rstrip(b"\0"))
    damaged = [whole[:length] for length in range(0, end + 256, 256)]
    damaged += [whole[:2560] + b"?" + whole[2561:], b"<html>" * 200]
    for contents in [*map(pack, damaged), gzip.compress(whole)[:-5]]:
        with pytest.raises(DataError, match=r"a\.tar: .*damaged"):
            read(contents, random_access)


@both_ways
@pytest.mark.parametrize("size", [2**50, -512])
def test_a_member_of_an_impossible_size(read, random_access, size):
    header = tarfile.TarInfo("a.jpg")
    header.size = size
    with pytest.raises(DataError, match="damaged"):
        read(tar(members(0, 1))[:1024] + header.tobuf(tarfile.GNU_FORMAT) + bytes(2048), random_access)


@both_ways
@pytest.mark.parametrize(
    ("member", "message"),
    [
        (("a.cls", b"cat"), r"a\.cls, field 'label': expected one whole number, not 'cat'"),
        (("a.cls", b"1.5"), "whole number"),
        (("a.npy", b"\x93NUMPY nonsense"), "not a NumPy array"),
        (("a.jpg", "b.jpg"), "link"),
    ],
)
def test_wrong_members(read, random_access, member, message):
    with pytest.raises(DataError, match=message):
        read(tar([member]), random_access)


def test_wrong_arguments(read):
    with pytest.raises(ConfigError, match="keys must map"):
        read(tar([]), None, keys=["jpg"])
    with pytest.raises(ConfigError, match="random_access"):
        read(tar([]), "yes")
    with pytest.raises(DataError, match="no samples"):
        read(tar([]), None)
