"""The user's program, for the fixtures that have stack traces. The tests know its line numbers."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([3], tf.float32, name="x")])
def step(x: tf.Tensor) -> tf.Tensor:
    shifted = tf.subtract(x, 1.0, name="shifted")
    logs = tf.math.log(shifted, name="logs")
    return tf.reduce_sum(logs, name="total")


def train() -> None:
    for first in (2.0, 1.0):
        step(tf.constant([first, 2.0, 3.0]))


def shares(row: tf.Tensor) -> tf.Tensor:
    return tf.math.truediv(row, tf.reduce_sum(row), name="shares")


def read() -> None:
    rows = tf.data.Dataset.from_tensor_slices([[1.0, 3.0], [0.0, 0.0], [2.0, 2.0], [1.0, 1.0]])
    mean = tf.function(tf.reduce_mean)
    for batch in rows.map(shares).batch(2):
        mean(batch)
