#!/usr/bin/env python3
"""What the record costs Keras's fit, and loops of TensorFlow 2 and PyTorch. Needs those, and the package on the path.

Two copies of each model take turns to train, one with the record and one without. Turns are short, so that both
meet the same machine, and their times are added up, so that the snapshots count.
"""

import os
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from measure import argument_parser, report

import gdbg
from gdbg.record import SNAPSHOT_RUNS

Turn = Callable[[], object]  # trains for STEPS steps
STEPS = 8
RNG = np.random.default_rng(0)


def dense(library: Any, rows: int = 512) -> tuple[Any, Any]:
    """A model, and a batch for it."""
    layers = library.layers
    hidden = [layers.Dense(1024, "relu"), layers.Dropout(0.2), layers.Dense(1024, "relu"), layers.Dropout(0.2)]
    model = library.Sequential([library.Input([784]), *hidden, layers.Dense(10, "softmax")])
    return model, (RNG.random((rows, 784), np.float32), RNG.integers(10, size=rows))


def convolutions(library: Any) -> tuple[Any, Any]:
    layers, blocks = library.layers, []
    for stride in (1, 2, 2):
        blocks += [layers.Conv2D(48, 3, stride), layers.BatchNormalization(), layers.ReLU()]
    head = [layers.GlobalAveragePooling2D(), layers.Dense(10, "softmax")]
    model = library.Sequential([library.Input([32, 32, 3]), *blocks, *head])
    return model, (RNG.random((64, 32, 32, 3), np.float32), RNG.integers(10, size=64))


def fit(library: Any, build: Callable[[Any], Any], recorded: bool) -> Turn:
    model, batch = build(library)
    model.compile("adam", "sparse_categorical_crossentropy")
    dataset = tf.data.Dataset.from_tensors(batch).repeat(STEPS)
    # The callback would start afresh in each of these short fits. This goes on from one to the next, as in a long one.
    function = gdbg.record_function(model.fit) if recorded else model.fit
    return lambda: function(dataset, verbose=0, shuffle=False)


def loop(compile_: Callable[[Any], Any], rows: int, recorded: bool) -> Turn:
    model, batch = dense(keras, rows)
    optimizer, (features, labels) = keras.optimizers.Adam(), map(tf.constant, batch)

    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, model(x, training=True)))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    function = gdbg.record_function(compile_(step)) if recorded else compile_(step)
    return lambda: [function(features + 0, labels).numpy() for _ in range(STEPS)]


def pytorch(model: str, recorded: bool) -> Turn:
    import record_pytorch  # only if it is wanted, since that takes seconds

    return record_pytorch.loop(getattr(record_pytorch, model), STEPS, recorded)


CASES: dict[str, Callable[[bool], Turn]] = {
    "Keras 3 fit, convolutions": lambda recorded: fit(keras, convolutions, recorded),
    "tf_keras fit, dense with dropout": lambda recorded: fit(tf_keras, dense, recorded),
    "tf.function, dense with dropout": lambda recorded: loop(tf.function, 448, recorded),
    "eager, dense with dropout": lambda recorded: loop(lambda step: step, 320, recorded),
    "PyTorch, dense with dropout": lambda recorded: pytorch("dense", recorded),
    "PyTorch, convolutions": lambda recorded: pytorch("convolutions", recorded),
    "PyTorch, a transformer of small ops": lambda recorded: pytorch("transformer", recorded),
}


def seconds_per_step(turns: list[Turn], steps: int, clock: Callable[[], float]) -> list[float]:
    totals = [0.0] * len(turns)
    for _ in range(steps // STEPS):
        for at, turn in enumerate(turns):
            start = clock()
            turn()
            totals[at] += clock() - start
    return [total / steps for total in totals]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: one thread, and its CPU time")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    arguments = parser.parse_args()
    clock: Callable[[], float] = time.process_time if arguments.cpu_time else time.perf_counter
    if arguments.cpu_time:
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)

    for name in (name for name in CASES if arguments.only in name):
        turns = [CASES[name](recorded) for recorded in (False, True)]
        seconds_per_step(turns, 2 * SNAPSHOT_RUNS, clock)  # while the function is traced and the record fills
        before, after = seconds_per_step(turns, arguments.rounds * SNAPSHOT_RUNS, clock)
        report(f"{name}: a step of {before * 1000:.0f} ms, recorded", after / before, at_most=1.05)


if __name__ == "__main__":
    main()
