#!/usr/bin/env python3
"""Rewrites tests/compare/graphs with the installed TensorFlow: a model of nested functions, to inline and to change."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

TARGET = Path(__file__).resolve().parent.parent / "tests/compare/graphs"
random = np.random.RandomState(0)


def weights(*shape: int) -> Any:
    return tf.constant(random.randn(*shape).astype(np.float32) * 0.4)


def called(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives each call a function of its own."""
    return lambda *inputs: tf.function(lambda *given: function(*given))(*inputs)


@called
def normalise(x: Any) -> Any:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 0.1) * (weights(4) + 1) + weights(4)


@called
def residual(x: Any) -> Any:
    hidden = tf.nn.relu(normalise(tf.nn.conv2d(x, weights(2, 2, 4, 4), 1, "SAME")))
    return tf.tanh(x + tf.nn.bias_add(tf.nn.conv2d(hidden, weights(2, 2, 4, 4), 1, "SAME"), weights(4)))


@called
def attend(x: Any) -> Any:
    queries, keys, values = (tf.matmul(x, weights(4, 4)) for _ in range(3))
    scores = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) * 0.5)
    hidden = normalise(x + tf.matmul(scores, values))
    return tf.matmul(hidden, weights(4, 4)) * tf.sigmoid(tf.matmul(hidden, weights(4, 4)))


def main() -> None:
    with tf.Graph().as_default() as graph:
        images = tf.compat.v1.placeholder(tf.float32, [2, 3, 3, 4], name="images")
        tokens = attend(attend(tf.reshape(residual(residual(images)), [2, 9, 4])))
        tf.identity(tf.matmul(tf.reduce_mean(tokens, 1), weights(4, 3)), name="loss")
    TARGET.mkdir(exist_ok=True)
    (TARGET / "nested.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
