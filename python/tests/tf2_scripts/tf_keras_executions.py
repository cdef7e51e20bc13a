"""tf_keras with three steps in each execution, a pipeline of unknown length, and stateful dropout."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

keras.utils.set_random_seed(4)
epochs = 0


def batches():
    global epochs
    epochs += 1
    rng = np.random.default_rng(epochs)
    for batch in range(6):
        counts = rng.uniform(1, 2, (8, 1)).astype(np.float32)
        yield rng.normal(size=(8, 4)).astype(np.float32), counts * (0 if (epochs, batch) == (2, 4) else 1)


def relative_error(wanted, got):
    return tf.square((got - wanted) / wanted)  # the cause, in step 11


dataset = tf.data.Dataset.from_generator(batches, output_signature=(tf.TensorSpec([8, 4]), tf.TensorSpec([8, 1])))
model = keras.Sequential([keras.layers.Dense(8), keras.layers.Dropout(0.3), keras.layers.Dense(1)])
model.compile("sgd", relative_error, steps_per_execution=3)
model.fit(dataset.repeat(), epochs=3, steps_per_epoch=6, verbose=0)
