"""session_models.py MODEL ROWS: trains in a TensorFlow 1 session."""

import sys
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from turns import steps

RNG = np.random.default_rng(0)


def classifier_step(features: Any, labels: Any) -> Any:
    logits = tf.matmul(features, tf.get_variable("head", [features.shape[1], 10]))
    return tf.train.AdamOptimizer(1e-4).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))


def dense(rows: int) -> tuple[Any, dict[Any, Any]]:
    """On a pipeline."""
    examples = tf.data.Dataset.from_tensor_slices((RNG.random((2048, 784), np.float32), RNG.integers(10, size=2048)))
    x, labels = tf.data.make_one_shot_iterator(
        examples.repeat().batch(rows, drop_remainder=True).prefetch(2)
    ).get_next()
    for layer in range(3):
        x = tf.nn.dropout(tf.nn.relu(tf.matmul(x, tf.get_variable(f"dense{layer}", [x.shape[1], 1024]))), rate=0.2)
    return classifier_step(x, labels), {}


def convolutions(rows: int) -> tuple[Any, dict[Any, Any]]:
    """On feeds."""
    images, labels = tf.placeholder(tf.float32, [None, 32, 32, 3]), tf.placeholder(tf.int64, [None])
    x = images
    for layer, stride in enumerate([1, 2, 2]):
        x = tf.nn.relu(tf.nn.conv2d(x, tf.get_variable(f"conv{layer}", [3, 3, x.shape[3], 48]), stride, "SAME"))
    feeds = {images: RNG.random((rows, 32, 32, 3), np.float32), labels: RNG.integers(10, size=rows)}
    return classifier_step(tf.reduce_mean(x, [1, 2]), labels), feeds


def main() -> None:
    with tf.Graph().as_default(), tf.Session() as sess:
        step, feeds = {"dense": dense, "convolutions": convolutions}[sys.argv[1]](int(sys.argv[2]))
        sess.run(tf.global_variables_initializer())
        for _ in steps():
            sess.run(step, feeds)


if __name__ == "__main__":
    main()
