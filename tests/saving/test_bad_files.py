"""Damaged, foreign and hostile files get an error. None runs code without trust, and none crashes."""

import base64
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import augkit as ak
from augkit.saving.file import checksum
from tests.saving.elsewhere import python

GOOD = Path(__file__).with_name("format_1.json").read_bytes()


def resealed(change, data=GOOD):
    """The file after a change, with the checksum that anyone can compute for it."""
    document = json.loads(data)
    change(document["pipeline"])
    return json.dumps(document | {"sha256": checksum(document["pipeline"])}).encode()


def with_node(op, /, **parts):
    return resealed(lambda body: next(n for n in body["graph"]["nodes"] if n["op"] == op).update(parts))


def with_image_type(**parts):
    return resealed(lambda body: body["graph"]["nodes"][0]["attrs"]["type"]["type"].update(parts))


def array(dtype, shape, data):
    return {"value": {"array": {"dtype": dtype, "shape": shape, "data": data}}}


BAD = {
    "empty": (b"", "not a saved pipeline"),
    "a pickle": (pickle.dumps([1]), "not a saved pipeline"),
    "other JSON": (b'{"images": []}', "not a saved pipeline"),
    "nested without end": (b"[" * 100_000, "not a saved pipeline"),
    "cut short": (GOOD[:-40], "damaged"),
    "one digit changed": (GOOD.replace(b"0.25", b"0.35"), "damaged.*checksum"),
    "newer": (GOOD.replace(b'"version":1', b'"version":3'), "format 3.*Upgrade"),
    "an unknown op": (with_node("flip", op="os.system"), "op os.system.*Upgrade"),
    "too few arguments": (with_node("crop", args=[0]), r"damaged.*\(crop\)"),
    "too many for arithmetic": (
        with_node("coin_flip", op="add", args=[0, 0, 0], attrs={}),
        "add takes 2 arguments",
    ),
    "a cycle": (with_node("flip", args=[999, 0, 0]), "refers to nothing"),
    "an image for a number": (with_node("flip", args=[0, 0, 0]), "expected one number"),
    "an attribute's type": (with_node("pad", attrs={"border": 1}), "border cannot be 1"),
    "an extra attribute": (with_node("flip", attrs={"speed": 1}), "speed"),
    "a short array": (with_node("const", attrs=array("uint8", [10**9, 10**9], "AAAA")), "damaged"),
    "an array of pointers": (with_node("const", attrs=array("O", [1], "AAAAAAAAAAA=")), "damaged"),
    "a class for a field": (
        with_image_type(field={"field": {"kind": "os.system"}}),
        "a field of the kind os.system",
    ),
    "an image of one axis": (with_image_type(shape=[None]), "height × width"),
    "a negative size": (with_image_type(shape=[None, None, -3]), "not a shape"),
    "a setting": (resealed(lambda body: body.update(key=-1)), "settings"),
    "a missing input": (resealed(lambda body: body["graph"]["inputs"]["values"].pop(0)), "inputs"),
}


@pytest.mark.parametrize("name", BAD)
def test_refused(name, tmp_path):
    data, message = BAD[name]
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(ak.ConfigError, match=f"bad.json.*{message}"):
        ak.load(tmp_path / "bad.json")


def test_a_missing_file(tmp_path):
    with pytest.raises(ak.ConfigError, match=r"absent.json: No such file"):
        ak.load(tmp_path / "absent.json")


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_code_runs_only_with_trust(tmp_path):
    path, marker = tmp_path / "saved.json", tmp_path / "ran"
    ak.Pipeline([ak.custom_op(np.negative)]).save(path, example=np.zeros((2, 2), np.uint8))
    payload = base64.b64encode(pickle.dumps((Touch(marker), None))).decode()
    armed = resealed(lambda body: body["code"].update(pickles=[payload]), path.read_bytes())
    unlisted = resealed(lambda body: body.update(operators=[]), armed)
    modules = set(sys.modules)
    for data, trust in [(armed, False), (armed, "false"), (unlisted, False)]:
        path.write_bytes(data)
        with pytest.raises(ak.ConfigError, match=r"trust_code|damaged"):
            ak.load(path, trust_code=trust)
    assert not marker.exists()
    assert set(sys.modules) == modules

    path.write_bytes(resealed(lambda body: body["code"].update(python="cpython 3.5"), armed))
    with pytest.raises(ak.ConfigError, match=r"saved by cpython 3\.5"):
        ak.load(path, trust_code=True)
    assert not marker.exists()
    path.write_bytes(armed)
    ak.load(path, trust_code=True)
    assert marker.exists()


MUTATE = """
import collections, json, random, sys
import augkit as ak
from augkit import augmentations as A
from augkit.graph.primitive import PRIMITIVES
from augkit.saving.file import checksum

EXTREMES = [-1, 0, 0.5, 2**31, -(2**62), 1e300, {"float": "nan"}, {"float": "inf"}]
ak.limits.set_max_pixels(10**6)
sample = ak.sources.shapes(count=1, size=24)[0]
steps = [A.random_crop(size=16, padding=2), A.horizontal_flip(), A.color_jitter(), A.erasing(), A.normalize()]
ak.Pipeline(steps, seed=0).save("good.json", example=sample)
rng, outcomes = random.Random(int(sys.argv[1])), collections.Counter()
for _ in range(int(sys.argv[2])):
    document = json.load(open("good.json"))
    nodes = document["pipeline"]["graph"]["nodes"]
    node = nodes[place := rng.randrange(1, len(nodes))]
    if node["op"] == "const":
        node["attrs"]["value"] = rng.choice(EXTREMES)
    elif node.get("args") and rng.random() < 0.7:
        node["args"][rng.randrange(len(node["args"]))] = rng.randrange(place)
    else:
        node["op"] = rng.choice(sorted(PRIMITIVES))
    json.dump(document | {"sha256": checksum(document["pipeline"])}, open("bad.json", "w"))
    try:
        ak.load("bad.json").batch([sample] * 2)
        outcomes["ran"] += 1
    except ak.AugkitError as error:
        outcomes[type(error).__name__] += 1
print(json.dumps(outcomes))
"""


def test_a_tampered_graph_runs_or_is_refused():
    outcomes = json.loads(python("-c", MUTATE, 0, 150))
    assert min(outcomes[kind] for kind in ("ran", "ConfigError", "DataError")) > 5
