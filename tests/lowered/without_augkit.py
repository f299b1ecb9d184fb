"""Programs for processes in which augkit cannot be imported. Run it with a name and arguments."""

import sys

sys.modules["augkit"] = None

import numpy as np  # noqa: E402


def serve(folder):
    """The SavedModels and the ONNX file in the folder, on its photo."""
    import onnxruntime
    import tensorflow as tf

    file, pixels = tf.io.read_file(f"{folder}/photo.jpg"), np.load(f"{folder}/photo.npy")
    names = ("training", "classifier", "command")
    training, classifier, command = (tf.saved_model.load(f"{folder}/{name}") for name in names)
    session = onnxruntime.InferenceSession(f"{folder}/letterbox.onnx")
    np.savez(
        f"{folder}/results.npz",
        scores=classifier.serve(tf.stack([file, file])),
        indexed=training({"image": file}, index=7, epoch=2)["image"],
        fresh=[training({"image": file})["image"] for _ in range(2)],
        command=command.signatures["serving_default"](image=file)["image"],
        letterbox=session.run(["image_out"], {"image": pixels})[0],
    )


def work(dispatcher):
    """A worker of the tf.data service, until its input closes."""
    import tensorflow as tf

    config = tf.data.experimental.service.WorkerConfig(dispatcher, worker_address="localhost:%port%")
    worker = tf.data.experimental.service.WorkerServer(config)
    print("ready", flush=True)
    sys.stdin.read()
    worker.stop()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
