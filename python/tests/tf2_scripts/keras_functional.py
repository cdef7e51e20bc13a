"""Two fits of a Functional model, with validation, a schedule and a short last batch. The cause is a keras.ops call."""

import keras
import numpy as np

keras.utils.set_random_seed(1)
rng = np.random.default_rng(1)
x = rng.uniform(1, 2, (70, 4)).astype(np.float32)  # 5 batches, the last of 6 rows
y = x.sum(1, keepdims=True)

inputs = keras.Input([4])
logs = keras.ops.log(inputs)  # the cause, in step 45
hidden = keras.layers.Dense(8, "tanh")(logs)
model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Dropout(0.2)(hidden)))
model.compile(keras.optimizers.SGD(0.1), "mse")

schedule = keras.callbacks.LearningRateScheduler(lambda epoch: 0.1 / (1 + 3 * epoch))
model.fit(x, y, batch_size=16, epochs=8, validation_data=(x[:20], y[:20]), callbacks=[schedule], verbose=0)
x[67, 2] = -1
model.fit(x, y, batch_size=16, shuffle=False, verbose=0)
