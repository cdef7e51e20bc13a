"""The benchmark models. Each builds itself in the default graph, ends in `output`, and returns its feeds."""

import os
from collections.abc import Callable
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
v1.disable_eager_execution()
v1.disable_control_flow_v2()
v1.disable_resource_variables()

Tensor = Any
Feeds = dict[str, np.ndarray]

rng = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1) -> np.ndarray:
    return rng.standard_normal(shape, np.float32) * np.float32(scale)


def weights(*shape: int) -> np.ndarray:
    return normal(*shape, scale=float(np.prod(shape[:-1])) ** -0.5)


def batch_norm(x: Tensor) -> Tensor:
    n = x.shape[-1]
    scale, offset, mean = 1 + normal(n, scale=0.05), normal(n, scale=0.1), normal(n, scale=0.1)
    return v1.nn.fused_batch_norm(x, scale, offset, mean, np.ones(n, np.float32), is_training=False)[0]


def conv(x: Tensor, size: int, channels: int, stride: int = 1) -> Tensor:
    return batch_norm(tf.nn.conv2d(x, weights(size, size, x.shape[-1], channels), stride, "SAME"))


def dense(x: Tensor, units: int, holder: Callable[[np.ndarray], Tensor] = tf.constant) -> Tensor:
    return tf.nn.bias_add(tf.matmul(x, holder(weights(x.shape[-1], units))), holder(normal(units, scale=0.1)))


def picture() -> Tensor:
    return v1.placeholder(tf.float32, [None, 224, 224, 3], "input")


def classify(x: Tensor) -> Feeds:
    tf.nn.softmax(dense(tf.reduce_mean(x, [1, 2]), 1000), name="output")
    return {"input:0": normal(1, 224, 224, 3)}


def resnet50() -> Feeds:
    x = tf.nn.max_pool2d(tf.nn.relu(conv(picture(), 7, 64, 2)), 3, 2, "SAME")
    for stage, (width, blocks) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)]):
        for block in range(blocks):
            with tf.name_scope(f"stage{stage}/block{block}"):
                stride = 2 if stage and not block else 1
                y = tf.nn.relu(conv(tf.nn.relu(conv(x, 1, width, stride)), 3, width))
                x = tf.nn.relu(conv(y, 1, 4 * width) + (x if block else conv(x, 1, 4 * width, stride)))
    return classify(x)


def mobilenet_v2() -> Feeds:
    x = tf.nn.relu6(conv(picture(), 3, 32, 2))
    plan = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for stage, (expansion, width, blocks, first_stride) in enumerate(plan):
        for block in range(blocks):
            with tf.name_scope(f"stage{stage}/block{block}"):
                stride = 1 if block else first_stride
                y = tf.nn.relu6(conv(x, 1, expansion * x.shape[-1])) if expansion > 1 else x
                y = tf.nn.depthwise_conv2d(y, normal(3, 3, y.shape[-1], 1, scale=0.4), [1, stride, stride, 1], "SAME")
                y = conv(tf.nn.relu6(batch_norm(y)), 1, width)
                x = x + y if block else y
    return classify(tf.nn.relu6(conv(x, 1, 1280)))


def transformer(layers: int = 4, width: int = 512, heads: int = 8, length: int = 128) -> Feeds:
    def layer_norm(x: Tensor) -> Tensor:
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-6) * (1 + normal(width, scale=0.05)) + normal(width, scale=0.1)

    def by_head(x: Tensor) -> Tensor:
        return tf.transpose(tf.reshape(x, [length, heads, width // heads]), [1, 0, 2])

    x = tf.gather(normal(8000, width), v1.placeholder(tf.int32, [length], "input"))
    for layer in range(layers):
        with tf.name_scope(f"layer{layer}"):
            queries, keys, values = (by_head(dense(x, width)) for _ in range(3))
            mixed = tf.matmul(tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) / 8), values)
            x = layer_norm(x + dense(tf.reshape(tf.transpose(mixed, [1, 0, 2]), [length, width]), width))
            x = layer_norm(x + dense(tf.nn.gelu(dense(x, 4 * width)), width))
    tf.identity(x, "output")
    return {"input:0": rng.integers(0, 8000, length, dtype=np.int32)}


def train(logits: Tensor, images: np.ndarray) -> Feeds:
    labels = v1.placeholder(tf.int32, [None], "labels")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), name="output")
    v1.train.AdamOptimizer(1e-5).minimize(loss, name="train")
    v1.global_variables_initializer()
    return {"input:0": images, "labels:0": rng.integers(0, 10, len(images), dtype=np.int32)}


def mlp_training() -> Feeds:
    x = v1.placeholder(tf.float32, [None, 784], "input")
    for units in (256, 128):
        x = tf.nn.relu(dense(x, units, v1.Variable))
    return train(dense(x, 10, v1.Variable), normal(100, 784))


def cnn_training() -> Feeds:
    x = v1.placeholder(tf.float32, [None, 28, 28, 1], "input")
    for channels in (32, 64):
        x = tf.nn.conv2d(x, v1.Variable(weights(5, 5, x.shape[-1], channels)), 1, "SAME")
        x = tf.nn.max_pool2d(tf.nn.relu(tf.nn.bias_add(x, v1.Variable(normal(channels, scale=0.1)))), 2, 2, "SAME")
    x = tf.nn.relu(dense(tf.reshape(x, [-1, 7 * 7 * 64]), 256, v1.Variable))
    return train(dense(x, 10, v1.Variable), normal(32, 28, 28, 1))


def lstm_loop(passes: int = 200, batch: int = 4, width: int = 64) -> Feeds:
    kernel, bias = tf.constant(weights(2 * width, 4 * width)), tf.constant(normal(4 * width, scale=0.1))

    def cell(state: tuple[Tensor, Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
        i, j, f, o = tf.split(tf.nn.bias_add(tf.matmul(tf.concat([x, state[1]], 1), kernel), bias), 4, 1)
        c = state[0] * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(j)
        return c, tf.tanh(c) * tf.sigmoid(o)

    zeros, steps = tf.zeros([batch, width]), v1.placeholder(tf.float32, [passes, batch, width], "input")
    tf.identity(tf.scan(cell, steps, (zeros, zeros))[1], "output")
    return {"input:0": normal(passes, batch, width)}


def many_nodes(count: int = 20_000) -> Feeds:
    newer = v1.placeholder(tf.float32, [16], "input")
    older = -newer
    for i in range(count // 2):
        with tf.name_scope(f"group{i // 500}/"):
            older, newer = newer, tf.tanh(older + newer)
    tf.identity(newer, "output")
    return {"input:0": normal(16)}


def many_weights(megabytes: int = 100) -> Feeds:
    x = v1.placeholder(tf.float32, [1, 1024], "input")
    for _ in range(megabytes // 4):
        x = tf.tanh(dense(x, 1024))
    tf.identity(x, "output")
    return {"input:0": normal(1, 1024)}
