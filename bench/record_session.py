#!/usr/bin/env python3
"""What the rolling record costs a TensorFlow 1 session. Needs TensorFlow, and the package on the path.

Steps with and without the record alternate in one session. Timing starts once the record has grown to its full size.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from measure import argument_parser, report
from tensorflow.python.client.session import BaseSession

from gdbg.record import SNAPSHOT_RUNS
from gdbg.tf1 import patches
from gdbg.watch import Watch

RNG = np.random.default_rng(0)


def classifier_step(features: Any, labels: Any) -> Any:
    logits = tf.matmul(features, tf.get_variable("head", [features.shape[1], 10]))
    return tf.train.AdamOptimizer(1e-4).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))


def dense_on_a_pipeline() -> tuple[Any, dict[Any, Any]]:
    rows = RNG.random((2048, 784), np.float32), RNG.integers(10, size=2048)
    x, labels = tf.data.make_one_shot_iterator(
        tf.data.Dataset.from_tensor_slices(rows).repeat().batch(448, drop_remainder=True).prefetch(2)
    ).get_next()
    for layer in range(3):
        x = tf.nn.dropout(tf.nn.relu(tf.matmul(x, tf.get_variable(f"dense{layer}", [x.shape[1], 1024]))), rate=0.2)
    return classifier_step(x, labels), {}


def convolutions_on_feeds() -> tuple[Any, dict[Any, Any]]:
    images, labels = tf.placeholder(tf.float32, [None, 32, 32, 3]), tf.placeholder(tf.int64, [None])
    x = images
    for layer, stride in enumerate([1, 2, 2]):
        x = tf.nn.relu(tf.nn.conv2d(x, tf.get_variable(f"conv{layer}", [3, 3, x.shape[3], 48]), stride, "SAME"))
    feeds = {images: RNG.random((64, 32, 32, 3), np.float32), labels: RNG.integers(10, size=64)}
    return classifier_step(tf.reduce_mean(x, [1, 2]), labels), feeds


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: one thread, and its CPU time")
    arguments = parser.parse_args()
    clock: Callable[[], float] = time.process_time if arguments.cpu_time else time.perf_counter
    threads = int(arguments.cpu_time)
    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads)

    steps = arguments.rounds * SNAPSHOT_RUNS
    plain = BaseSession._do_run
    patches.install(Watch("why"))
    ways = {"plain": plain, "recorded": BaseSession._do_run}
    for build in (dense_on_a_pipeline, convolutions_on_feeds):
        with tf.Graph().as_default(), tf.Session(config=config) as sess:
            step, feeds = build()
            sess.run(tf.global_variables_initializer())
            seconds = dict.fromkeys(ways, 0.0)
            for number in range(-3 * SNAPSHOT_RUNS, steps):
                for name, way in ways.items():
                    BaseSession._do_run = way
                    start = clock()
                    sess.run(step, feeds)
                    seconds[name] += (clock() - start) / steps if number >= 0 else 0
        before, after = seconds.values()
        report(f"{build.__name__}: a step of {before * 1000:.0f} ms, recorded", after / before, at_most=1.05)


if __name__ == "__main__":
    main()
