"""Keras 3 with XLA, dropout, and four steps in each execution."""

import keras
import numpy as np

keras.utils.set_random_seed(2)
x = np.random.default_rng(2).uniform(1, 2, (88, 4)).astype(np.float32)
x[53] = -1


def root(values):
    return keras.ops.sqrt(values)  # the cause, in step 7


model = keras.Sequential(
    [keras.Input([4]), keras.layers.Lambda(root), keras.layers.Dropout(0.5), keras.layers.Dense(1)]
)
model.compile("sgd", "mse", jit_compile=True, steps_per_execution=4)
model.fit(x, x[:, :1], batch_size=8, shuffle=False, verbose=0)
