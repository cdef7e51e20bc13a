"""Loss scaling skips the first steps, which is healthy. Later a value is too large for float16."""

import keras
import numpy as np

keras.utils.set_random_seed(3)
keras.mixed_precision.set_global_policy("mixed_float16")
x = np.random.default_rng(3).normal(size=(160, 4)).astype(np.float32)
x[115, 1] = 12


class Exponential(keras.layers.Layer):
    def call(self, values):
        return keras.ops.exp(values)  # the cause, in step 15


model = keras.Sequential([keras.Input([4]), Exponential(), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(x, 10 * x[:, :1], batch_size=8, shuffle=False, verbose=0)
