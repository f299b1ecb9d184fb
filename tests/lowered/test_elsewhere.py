"""The exports in real processes that cannot import augkit. They talk to each other on loopback only."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import augkit as ak
from augkit.cli import main
from tests.config.composing import recipe
from tests.pictures import scene

PROGRAM = [sys.executable, str(Path(__file__).with_name("without_augkit.py"))]
LEVEL = 1.001 / 255 / 0.224  # in a normalized image


@pytest.fixture
def environment(tmp_path):
    (refused := tmp_path / "refused").touch()
    guard = Path(__file__).parents[1] / "export" / "loopback"
    yield {**os.environ, "PYTHONPATH": str(guard), "REFUSED_HOSTS": str(refused), "no_proxy": "localhost"}
    assert refused.read_text() == ""


def jpeg(path, height, width):
    Image.fromarray(scene(height, width)).save(path)
    return path.read_bytes()


def test_serving(tmp_path, environment):
    sample = {"image": jpeg(tmp_path / "photo.jpg", 90, 130)}
    np.save(tmp_path / "photo.npy", ak.Pipeline([])(sample["image"]))

    evaluation = recipe("imagenet_eval", "pipeline.size=32")
    preprocess = evaluation.to_tf_function(sample)
    keras.utils.set_random_seed(0)
    layers = [keras.Input((32, 32, 3)), keras.layers.Conv2D(4, 3), keras.layers.GlobalAveragePooling2D()]
    model, archive = keras.Sequential(layers), keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serve",
        lambda files: model(
            tf.map_fn(lambda x: preprocess({"image": x})["image"], files, fn_output_signature="float32")
        ),
        [tf.TensorSpec([None], tf.string)],
    )
    archive.write_out(str(tmp_path / "classifier"), verbose=False)

    training = recipe("cifar", "pipeline.seed=3")
    tf.saved_model.save(training.to_tf_function(sample), str(tmp_path / "training"))

    evaluation.save(tmp_path / "saved.json", example=sample)
    assert (
        main(f"export --load {tmp_path}/saved.json --format saved_model --out {tmp_path}/command".split())
        == 0
    )
    assert main(f"export pipeline=yolo_eval --format onnx --out {tmp_path}/letterbox.onnx".split()) == 0

    subprocess.run([*PROGRAM, "serve", str(tmp_path)], env=environment, cwd=tmp_path, check=True, timeout=600)
    results, expected = np.load(tmp_path / "results.npz"), evaluation(sample)["image"]
    np.testing.assert_allclose(results["scores"], model(np.stack([expected] * 2)), atol=1e-3)
    np.testing.assert_allclose(results["command"], expected, atol=LEVEL)
    np.testing.assert_allclose(results["indexed"], training(sample, index=7, epoch=2)["image"], atol=LEVEL)
    assert not np.array_equal(*results["fresh"])
    letterbox = recipe("yolo_eval")(sample)["image"]
    np.testing.assert_allclose(results["letterbox"], letterbox, atol=1.001 / 255)


def test_a_training_recipe_on_the_tf_data_service(tmp_path, environment):
    files = [jpeg(tmp_path / "photo.jpg", 40 + number, 90 - number) for number in range(40)]
    pipeline = recipe("imagenet", "pipeline.size=32", "pipeline.seed=1")
    function = pipeline.to_tf_function({"image": files[0], "label": 0})
    service = tf.data.experimental.service
    # All connections go to localhost. TensorFlow has no way to listen on one interface alone.
    dispatcher = service.DispatchServer()
    address = dispatcher.target.removeprefix("grpc://")
    assert address.startswith("localhost:")
    dataset = (
        tf.data.Dataset.from_tensor_slices({"image": files, "label": np.arange(40)})
        .map(lambda sample: function(sample, index=sample["label"]))
        .apply(service.distribute(service.ShardingPolicy.DYNAMIC, dispatcher.target))
    )
    with ExitStack() as stack:
        stack.callback(dispatcher.stop)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment, "cwd": tmp_path}
        workers = [
            stack.enter_context(subprocess.Popen([*PROGRAM, "work", address], **pipes)) for _ in range(2)
        ]
        stack.callback(lambda: [worker.kill() for worker in workers])
        assert [worker.stdout.readline() for worker in workers] == [b"ready\n"] * 2
        results = list(dataset.as_numpy_iterator())
    assert sorted(result["label"] for result in results) == list(range(40))
    for result in results:
        expected = pipeline({"image": files[result["label"]]}, index=result["label"])["image"]
        np.testing.assert_allclose(result["image"], expected, atol=LEVEL)


def test_the_command_replaces_nothing_unasked(tmp_path, capsys):
    (path := tmp_path / "model.onnx").write_text("mine")
    for words, message in [
        (f"--format onnx --out {path}", "Add --overwrite"),
        (f"--format onnx --out {path} --overwrite", "cannot be exported to ONNX: it draws"),
        (f"--format onnx --out {path} --overwrite --fields image,lable", "Did you mean 'label'"),
        (f"--format saved_model --out {tmp_path} --overwrite", "never replaced"),
    ]:
        assert main(["export", *words.split()]) == 2
        assert message in capsys.readouterr().err
    assert path.read_text() == "mine"
