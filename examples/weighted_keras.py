"""Keras `fit` with validation data, a fixed number of steps an epoch, and weights for a rare class.

Run `python examples/weighted_keras.py`. It needs TensorFlow, and paints its own pictures.
"""

import hydra
import keras
import numpy as np
from hydra.utils import instantiate

import augkit as ak


def paint_source():
    """Noise with a tint that gives the class away. Each class has the same weight in all."""
    labels = np.repeat([0, 1, 2], [50, 25, 5])
    images = np.random.default_rng(0).integers(0, 128, (len(labels), 24, 32, 3), dtype=np.uint8)
    images[np.arange(len(labels)), ..., labels] += 100
    weights = np.float32(len(labels) / (3 * np.bincount(labels)))
    return ak.sources.arrays(image=images, label=labels, weight=weights[labels])


def train(config):
    """The model, and its metrics after each epoch."""
    keras.utils.set_random_seed(config.seed)
    train_part, validation_part = ak.sources.split(paint_source(), [0.8, 0.2], stratify=True)
    loader = ak.Loader(train_part, instantiate(config.pipeline), batch_size=config.batch_size, shuffle=True)
    validation = ak.Loader(validation_part, instantiate(config.evaluation), batch_size=config.batch_size)

    photo = keras.Input((None, None, 3), name="photo")
    model = keras.Model({"photo": photo}, keras.layers.Dense(3)(keras.layers.GlobalAveragePooling2D()(photo)))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.1), loss, weighted_metrics=["accuracy"])
    names = {"x": {"photo": "image"}, "y": "label", "sample_weight": "weight"}
    history = model.fit(
        loader.to_tf(**names).repeat(),  # an epoch of Keras's takes several passes, each with fresh draws
        steps_per_epoch=config.steps_per_epoch,
        epochs=config.epochs,
        validation_data=validation.to_tf(**names),
        callbacks=[loader.keras_callback()],
        shuffle=False,
        verbose=2,
    )
    return model, history.history


@hydra.main(version_base="1.3", config_path=".", config_name="weighted_keras")
def main(config):
    print(f"weighted accuracy: {train(config)[1]['val_accuracy'][-1]:.2f}")


if __name__ == "__main__":
    main()
