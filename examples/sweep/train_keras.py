"""Train a small CNN in Keras, and return its history. Sweeps compare `val_accuracy`, on the test set.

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
        # The default momentum needs more steps than these runs have.
        model.add(layers.BatchNormalization(momentum=0.8))
        model.add(layers.ReLU())
    model.add(layers.Flatten())
    model.add(layers.Dense(classes))
    return model


def cross_entropy(labels, logits):
    """Mixing steps give weights over the classes, and other pipelines a class."""
    if labels.shape[1:] == logits.shape[1:]:
        return keras.losses.categorical_crossentropy(labels, logits, from_logits=True)
    return keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)


def accuracy(labels, logits):
    """Keras's own would keep the form of the training labels, which the test labels may not have."""
    if labels.shape[1:] == logits.shape[1:]:
        return keras.metrics.categorical_accuracy(labels, logits)
    return keras.metrics.sparse_categorical_accuracy(labels, logits)


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(config):
    keras.utils.set_random_seed(config.seed)
    train, test = (loader.to_tf(x="image", y="label") for loader in loaders(config))
    model = make_model(train.element_spec[0].shape[1:], config.width, config.num_classes)
    rate = keras.optimizers.schedules.CosineDecay(config.learning_rate, config.epochs * len(train))
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), cross_entropy, metrics=[accuracy])
    history = model.fit(
        train,
        epochs=config.epochs,
        shuffle=False,
        verbose=0,
        validation_data=test,
        validation_freq=config.epochs,
    )
    print(f"test accuracy: {history.history['val_accuracy'][-1]:.4f}")
    return history


if __name__ == "__main__":
    main()
