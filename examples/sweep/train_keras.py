"""Train a small CNN in Keras, and return its test accuracy for sweeps to compare.

python examples/sweep/train_keras.py -m aug@pipeline.steps.warp=none,affine,elastic seed=0,1,2
"""

import hydra
import keras
from keras import layers
from sweep_data import loaders


def make_model(shape, width, classes):
    model = keras.Sequential([keras.Input(shape)])
    for channels in (width, 2 * width, 4 * width):
        model.add(layers.Conv2D(channels, 3, padding="same", use_bias=False))
        model.add(layers.MaxPooling2D())
        model.add(
            layers.BatchNormalization(momentum=0.8)
        )  # the default needs more steps than these runs have
        model.add(layers.ReLU())
    model.add(layers.Flatten())
    model.add(layers.Dense(classes))
    return model


def cross_entropy(labels, logits):
    """Mixing steps give weights over the classes, and other pipelines a class."""
    if labels.shape[1:] == logits.shape[1:]:
        return keras.losses.categorical_crossentropy(labels, logits, from_logits=True)
    return keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(config):
    keras.utils.set_random_seed(config.seed)
    train, test = (loader.to_tf(x="image", y="label") for loader in loaders(config))
    model = make_model(train.element_spec[0].shape[1:], config.width, config.num_classes)
    rate = keras.optimizers.schedules.CosineDecay(config.learning_rate, config.epochs * len(train))
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), cross_entropy)
    model.fit(train, epochs=config.epochs, shuffle=False, verbose=0)
    metric = keras.metrics.SparseCategoricalAccuracy()
    for images, labels in test:
        metric.update_state(labels, model(images, training=False))
    accuracy = float(metric.result())
    print(f"test accuracy: {accuracy:.4f}")
    return accuracy


if __name__ == "__main__":
    main()
