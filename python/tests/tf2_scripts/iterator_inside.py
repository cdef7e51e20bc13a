"""One function takes the gradient, from an iterator and with noise in a branch. Another applies it."""

import numpy as np
import tensorflow as tf

tf.random.set_seed(7)
x = np.random.default_rng(7).uniform(1, 2, (64, 3)).astype(np.float32)
x[42] = 0
batches = iter(tf.data.Dataset.from_tensor_slices(x).batch(4))
weights = tf.Variable(tf.ones([3, 1]))


@tf.function
def gradient_of(iterator):
    batch = next(iterator)
    with tf.GradientTape() as tape:
        spread = tf.square(batch @ weights) ** 0.25  # the cause, in step 11
        if tf.random.uniform([]) > 0.5:
            spread += tf.random.normal(tf.shape(spread))
        loss = tf.reduce_mean(spread)
    return loss, tape.gradient(loss, weights)


@tf.function
def apply(gradient):
    weights.assign_sub(0.01 * gradient)


for _ in range(16):
    loss, gradient = gradient_of(batches)
    apply(gradient)
