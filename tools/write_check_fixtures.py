#!/usr/bin/env python3
"""Rewrites tests/diagnosis/networks with the installed TensorFlow: small networks to plant silent faults in.

Each takes `x` [16,12,3], `labels` [16] of 3 classes and `weights` [16], and has `init`, `loss`, `accuracy` and `train`.
All are healthy until one of the knobs in `Knobs` is fed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
TARGET = Path(__file__).resolve().parent.parent / "tests/diagnosis/networks"
BATCH, STEPS, FEATURES, CLASSES, WIDTH = 16, 12, 3, 3, 12


class Knobs:
    def __init__(self) -> None:
        def knob(name: str, value: Any) -> Any:
            return tf1.placeholder_with_default(value, [], name)

        self.gain = knob("gain", 1.0)  # of the hidden layers' weights
        self.shift = knob("shift", 0.0)  # of their biases
        self.keep = knob("keep", 1.0)  # a factor of the features
        self.binarise = knob("binarise", False)  # the features
        self.squash = knob("squash", False)  # the logits, before the loss
        self.temperature = knob("temperature", 1.0)  # of the logits, before the argmax
        self.points = knob("points", np.uint8(1))  # that each class is worth, in the accuracy
        self.seed = 0

    def weights(self, *shape: int, scale: float = 1.0) -> Any:
        self.seed += 1
        spread = scale / np.sqrt(np.prod(shape[:-1]))
        return tf1.Variable(tf1.random_normal(shape, stddev=spread, seed=self.seed), name="kernel")

    def dense(self, x: Any, units: int = WIDTH, scale: float = 1.0) -> Any:
        product = tf.matmul(x, self.weights(x.shape[-1], units, scale=scale) * self.gain)
        return tf.nn.bias_add(product, tf1.Variable(tf.zeros([units]), name="bias") + self.shift)


def perceptron(x: Any, knobs: Knobs) -> Any:
    x = tf.reshape(x, [BATCH, -1])
    for _ in range(5):
        x = tf.nn.relu(knobs.dense(x, scale=1.4))
    return x


def tanh_stack(x: Any, knobs: Knobs) -> Any:
    x = tf.reshape(x, [BATCH, -1])
    for _ in range(4):
        x = tf.tanh(knobs.dense(x))
    return x


def sigmoid_convolutions(x: Any, knobs: Knobs) -> Any:
    x = tf.reshape(x, [BATCH, 4, 3, FEATURES])
    for _ in range(3):
        x = tf.sigmoid(tf.nn.conv2d(x, knobs.weights(2, 2, x.shape[-1], 6, scale=2) * knobs.gain, 1, "SAME"))
    return tf.reshape(x, [BATCH, -1])


def residual_convolutions(x: Any, knobs: Knobs) -> Any:
    def convolve(x: Any) -> Any:
        return tf.nn.conv2d(x, knobs.weights(2, 2, x.shape[-1], 8) * knobs.gain, 1, "SAME")

    x = tf.nn.relu(convolve(tf.reshape(x, [BATCH, 4, 3, FEATURES])) + knobs.shift)
    scale, offset = tf1.Variable(tf.ones([8])), tf1.Variable(tf.zeros([8]))
    branch = tf1.nn.fused_batch_norm(convolve(x), scale, offset)[0]
    return tf.reshape(tf.nn.relu(x + branch + knobs.shift), [BATCH, -1])


def recurrence(x: Any, knobs: Knobs) -> Any:
    inward = knobs.weights(FEATURES, WIDTH)
    around = tf1.Variable(tf.eye(WIDTH) * 0.7, name="recurrent") * knobs.gain
    steps = tf.transpose(x, [1, 0, 2])

    def body(step: Any, state: Any) -> tuple[Any, Any]:
        return step + 1, tf.nn.relu(tf.matmul(tf.gather(steps, step), inward) + tf.matmul(state, around) + knobs.shift)

    return tf.while_loop(lambda step, _: step < STEPS, body, (0, tf.zeros([BATCH, WIDTH])))[1]


def attention(x: Any, knobs: Knobs) -> Any:
    rows = tf.reshape(x, [BATCH * STEPS, FEATURES])
    queries, keys, values = (tf.reshape(knobs.dense(rows), [BATCH, STEPS, WIDTH]) for _ in range(3))
    mask = np.triu(np.full([STEPS, STEPS], -np.inf, np.float32), 1)
    scores = tf.matmul(queries, keys, transpose_b=True) / np.sqrt(WIDTH) + mask
    return tf.reshape(tf.matmul(tf.nn.softmax(scores), values), [BATCH, -1])


Body = Callable[[Any, Knobs], Any]
NETWORKS: dict[str, tuple[Body, Callable[[], Any], bool]] = {  # the last says whether it has TensorFlow 2's ops
    "perceptron": (perceptron, lambda: tf1.train.AdamOptimizer(0.01), False),
    "tanh_stack": (tanh_stack, lambda: tf1.train.MomentumOptimizer(0.02, 0.9), True),
    "sigmoids": (sigmoid_convolutions, lambda: tf1.train.GradientDescentOptimizer(0.05), False),
    "residual": (residual_convolutions, lambda: tf1.train.RMSPropOptimizer(0.01), False),
    "recurrence_v1": (recurrence, lambda: tf1.train.AdagradOptimizer(0.02), False),
    "recurrence_v2": (recurrence, lambda: tf1.train.AdamOptimizer(0.005), True),
    "attention": (attention, lambda: tf1.train.GradientDescentOptimizer(0.05), True),
}


def build(name: str) -> Any:
    body, optimizer, modern = NETWORKS[name]
    (tf1.enable_control_flow_v2 if modern else tf1.disable_control_flow_v2)()
    (tf1.enable_resource_variables if modern else tf1.disable_resource_variables)()
    with tf.Graph().as_default() as graph:
        knobs = Knobs()
        x = tf1.placeholder(tf.float32, [BATCH, STEPS, FEATURES], "x")
        labels = tf1.placeholder(tf.int32, [BATCH], "labels")
        features = tf.multiply(body(x, knobs), knobs.keep, "kept")
        features = tf.cond(knobs.binarise, lambda: tf.sign(features, "sign"), lambda: features)
        logits = tf.matmul(features, knobs.weights(features.shape[-1], CLASSES))
        given = tf.cond(knobs.squash, lambda: tf.nn.softmax(logits, name="squashed"), lambda: logits)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, given)
        loss = tf.reduce_mean(
            tf.multiply(losses, tf1.placeholder(tf.float32, None, "weights"), "weighted"), name="loss"
        )
        chosen = tf.argmax(tf.divide(logits, knobs.temperature, "cooled"), 1, tf.int32)
        points = tf.multiply(tf.cast(labels, tf.uint8), knobs.points, "scored")
        tf.reduce_mean(tf.cast(tf.equal(chosen, labels), tf.float32) * tf.cast(points, tf.float32), name="accuracy")
        tf.group(optimizer().minimize(loss), name="train")
        tf.group(*[variable.initializer for variable in tf1.global_variables()], name="init")
    return graph


def without_leftovers(graph: Any) -> Any:
    """Only what the runs need, and no attribute that only the framework reads."""
    pruned = tf1.graph_util.extract_sub_graph(graph.as_graph_def(), ["init", "train", "loss", "accuracy"])
    for node in [*pruned.node, *(node for function in pruned.library.function for node in function.node_def)]:
        for key in [key for key in node.attr if key.startswith("_")]:
            del node.attr[key]
    return pruned


def main() -> None:
    TARGET.mkdir(exist_ok=True)
    for name in NETWORKS:
        (TARGET / f"{name}.pb").write_bytes(without_leftovers(build(name)).SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
