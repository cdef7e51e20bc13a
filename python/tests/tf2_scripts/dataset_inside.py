"""One call of the function is a whole epoch, and a Python function weighs the examples."""

import numpy as np
import tensorflow as tf

x = np.random.default_rng(6).normal(size=(40, 3)).astype(np.float32)
weights = tf.Variable(tf.ones([3, 2]))
total = tf.Variable(0.0, trainable=False)


@tf.function
def train_epoch(dataset):
    total.assign(0)
    for batch in dataset:
        importance = tf.numpy_function(lambda rows: 1 / (1 + np.abs(rows).max(1)), [batch], tf.float32)
        with tf.GradientTape() as tape:
            lengths = tf.norm(batch @ weights, axis=1)  # the cause, in step 14
            loss = tf.reduce_mean(importance * tf.square(lengths - 1))
        weights.assign_sub(0.01 * tape.gradient(loss, weights))
        total.assign_add(loss)


for epoch in range(3):
    x[13] *= epoch != 1
    train_epoch(tf.data.Dataset.from_tensor_slices(x).batch(4))
