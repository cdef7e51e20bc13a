"""No tf.function at all. The loss stays finite in the step whose gradient does not."""

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(8)
x = np.random.default_rng(8).normal(size=(160, 3)).astype(np.float32)
x[145] = 0
model = keras.Sequential([keras.layers.Dense(4, "tanh", use_bias=False), keras.layers.Dropout(0.1)])
gain = tf.Variable(tf.zeros([4]), name="gain")
optimizer = keras.optimizers.Adam(0.01)

for batch in tf.data.Dataset.from_tensor_slices(x).batch(4):
    with tf.GradientTape() as tape:
        code = tf.identity(model(batch, training=True)) * tf.exp(gain)
        lengths = tf.sqrt(tf.reduce_sum(code * code, 1))  # the cause, in step 37
        loss = tf.reduce_mean(tf.square(lengths - tf.random.uniform([4])))
    variables = [*model.trainable_variables, gain]
    gradients = tape.gradient(loss, variables)
    optimizer.apply_gradients(zip(gradients[:1], variables[:1], strict=True))
    gain.assign_sub(0.01 * gradients[1])
