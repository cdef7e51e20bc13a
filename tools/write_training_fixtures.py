#!/usr/bin/env python3
"""Rewrites tests/diagnosis/graphs with the installed TensorFlow: small, healthy training graphs to plant faults in.

Each has its data as constants, and the nodes `init`, `loss` and `train`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
TARGET = Path(__file__).resolve().parent.parent / "tests/diagnosis/graphs"
random = np.random.RandomState(0)


def data(*shape: int) -> Any:
    return tf.constant(random.randn(*shape).astype(np.float32))


def weights(*shape: int) -> Any:
    return tf1.Variable(random.randn(*shape).astype(np.float32) * 0.3)


def classification_loss(logits: Any) -> Any:
    labels = random.randint(logits.shape[1], size=logits.shape[0])
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def convolutions() -> Any:
    """With an input whose border holds -inf, and is cropped after the first convolution."""
    images = tf.pad(data(2, 6, 6, 2), [[0, 0], [1, 0], [1, 0], [0, 0]], constant_values=-np.inf)
    hidden = tf.nn.conv2d(images, data(2, 2, 2, 2), 1, "VALID")[:, 1:, 1:]
    hidden = tf.nn.conv2d(hidden, weights(3, 3, 2, 3), 1, "SAME")
    hidden = tf1.nn.fused_batch_norm(hidden, weights(3) + 1, weights(3))[0]
    hidden = tf.nn.max_pool2d(tf.nn.elu(hidden), 2, 1, "VALID")
    hidden = tf.nn.depthwise_conv2d(hidden, weights(2, 2, 3, 1), [1, 1, 1, 1], "SAME")
    hidden = tf.nn.avg_pool2d(hidden, 2, 2, "VALID")
    return classification_loss(tf.nn.bias_add(tf.matmul(tf.reshape(hidden, [2, 12]), weights(12, 3)), weights(3)))


def attention() -> Any:
    """With a causal mask, a padding mask, infinite bounds for clipping, and a NaN in a branch that is not taken."""
    tokens = tf.gather(weights(7, 4), random.randint(7, size=(2, 3)))
    queries, keys, values = (tf.einsum("btd,de->bte", tokens, weights(4, 4)) for _ in range(3))
    scores = tf.matmul(queries, keys, transpose_b=True) + tf.math.log(tf.linalg.band_part(tf.ones([3, 3]), -1, 0))
    scores = tf.where(tf.sequence_mask([3, 2], 3)[:, None], scores, -np.inf)
    hidden = tokens + tf.clip_by_value(tf.matmul(tf.nn.softmax(scores), values), -np.inf, np.inf)
    mean, variance = tf.nn.moments(hidden, [-1], keepdims=True)
    hidden = (hidden - mean) * tf.math.rsqrt(variance + 1e-3)
    never = tf.sqrt(-tf.ones([2, 3, 4]))
    hidden = hidden + tf.cond(tf1.placeholder_with_default(False, []), lambda: never, lambda: tf.zeros([2, 3, 4]))
    return classification_loss(tf.matmul(tf.reduce_max(hidden, 1), weights(4, 3)))


def recurrence() -> Any:
    """The last step of the input is NaN, and is never read."""
    steps = 3
    inputs = tf.TensorArray(tf.float32, steps + 1).unstack(tf.concat([data(steps, 2, 2), [[[np.nan] * 2] * 2]], 0))
    kernel = weights(4, 4)

    def body(step: Any, state: Any, outputs: Any) -> tuple[Any, Any, Any]:
        gate, update = tf.split(tf.matmul(tf.concat([inputs.read(step), state], 1), kernel), 2, 1)
        state = tf.sigmoid(gate) * state + tf.tanh(update)
        return step + 1, state, outputs.write(step, state)

    start = (0, tf.tile(weights(1, 2), [2, 1]), tf.TensorArray(tf.float32, steps))
    outputs = tf.while_loop(lambda step, *_: step < steps, body, start)[2].stack()
    return tf.reduce_mean(tf.math.squared_difference(tf.transpose(outputs, [1, 0, 2]), data(2, steps, 2)))


def queued() -> Any:
    """Each run takes what the run before put in."""
    queue = tf.queue.FIFOQueue(8, tf.float32, [3])
    tf1.add_to_collection("init", queue.enqueue_many(data(2, 3)))
    batch = queue.dequeue_many(2)
    with tf.control_dependencies([batch]):
        tf1.add_to_collection("train", queue.enqueue_many(tf.tanh(tf.cumsum(data(2, 3), 1) * data(3))))
    return tf.nn.l2_loss(tf.math.unsorted_segment_sum(tf.nn.softplus(batch * weights(3)), [1, 0], 2))


def write(name: str, build: Callable[[], Any], optimizer: Any, modern: bool) -> None:
    (tf1.enable_control_flow_v2 if modern else tf1.disable_control_flow_v2)()
    (tf1.enable_resource_variables if modern else tf1.disable_resource_variables)()
    with tf.Graph().as_default() as graph:
        step = optimizer.minimize(tf.identity(build(), name="loss"))
        tf.group(step, *tf1.get_collection("train"), name="train")
        tf.group(*[v.initializer for v in tf1.global_variables()], *tf1.get_collection("init"), name="init")
    (TARGET / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))


def main() -> None:
    TARGET.mkdir(exist_ok=True)
    write("convolutions", convolutions, tf1.train.AdamOptimizer(0.01), modern=False)
    write("attention", attention, tf1.train.AdagradOptimizer(0.01), modern=True)
    write("recurrence_v1", recurrence, tf1.train.MomentumOptimizer(0.01, 0.9), modern=False)
    write("recurrence_v2", recurrence, tf1.train.RMSPropOptimizer(0.01), modern=True)
    write("queued", queued, tf1.train.GradientDescentOptimizer(0.01), modern=True)


if __name__ == "__main__":
    main()
