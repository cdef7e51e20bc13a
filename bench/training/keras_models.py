"""keras_models.py LIBRARY MODEL ROWS LOOP: trains a Keras model with fit, a tf.function, or an eager tape."""

import importlib
import sys
from typing import Any

import numpy as np
import tensorflow as tf
from turns import steps

keras = importlib.import_module(sys.argv[1])
layers = keras.layers


def dense() -> Any:
    hidden = [layers.Dense(1024, "relu"), layers.Dropout(0.2), layers.Dense(1024, "relu"), layers.Dropout(0.2)]
    return keras.Sequential([keras.Input([784]), *hidden, layers.Dense(10, "softmax")])


def convolutions() -> Any:
    blocks = []
    for stride in (1, 2, 2):
        blocks += [layers.Conv2D(48, 3, stride), layers.BatchNormalization(), layers.ReLU()]
    head = [layers.GlobalAveragePooling2D(), layers.Dense(10, "softmax")]
    return keras.Sequential([keras.Input([32, 32, 3]), *blocks, *head])


def fit(model: Any, batches: Any) -> None:
    counter = steps()
    model.compile("adam", "sparse_categorical_crossentropy")
    pace = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: next(counter))
    model.fit(batches, steps_per_epoch=10**6, verbose=0, shuffle=False, callbacks=[pace])


def loop(model: Any, batches: Any, is_eager: bool) -> None:
    optimizer = keras.optimizers.Adam()

    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, model(x, training=True)))
        optimizer.apply_gradients(
            zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights, strict=True)
        )
        return loss

    function = step if is_eager else tf.function(step)
    for _, batch in zip(steps(), batches, strict=False):
        function(*batch).numpy()


def main() -> None:
    model, rows, rng = (
        {"dense": dense, "convolutions": convolutions}[sys.argv[2]](),
        int(sys.argv[3]),
        np.random.default_rng(0),
    )
    examples = rng.random((8, rows, *model.input_shape[1:]), np.float32), rng.integers(10, size=(8, rows))
    batches = tf.data.Dataset.from_tensor_slices(examples).repeat()
    if sys.argv[4] == "fit":
        fit(model, batches)
    else:
        loop(model, batches, sys.argv[4] == "eager")


if __name__ == "__main__":
    main()
