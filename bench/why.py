"""What `gdbg why` costs when the loss is first NaN in run 1,000, over the same runs done plainly. Needs TensorFlow."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import models
import tensorflow as tf
from make_workloads import write
from measure import Workload, argument_parser, best_cost, report

BAD_RUN = 1000
SIZES = {"a small perceptron": (16, 32, 16), "the MNIST perceptron": (100, 784, 256, 128)}  # the batch, then the widths


def poisoned_perceptron(batch: int, inputs: int, *widths: int) -> models.Feeds:
    """One run before the loss shows it, a penalty's gradient is that of sqrt at 0, and ruins the weights."""
    x = models.v1.placeholder(tf.float32, [None, inputs], "input")
    for units in widths:
        x = tf.nn.relu(models.dense(x, units, models.v1.Variable))
    logits = models.dense(x, 10, models.v1.Variable)
    run = models.v1.Variable(0.0, trainable=False).assign_add(1.0)
    penalty = tf.sqrt(tf.reduce_sum(tf.square(logits)) * tf.abs(run - (BAD_RUN - 1)), name="penalty")
    return models.train(logits + 1e-6 * penalty, models.normal(batch, inputs))


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    for name, sizes in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch, "graph"), partial(poisoned_perceptron, *sizes), BAD_RUN)
            workload = Workload.read(Path(scratch, "graph"))
            plain = best_cost([*workload.words(options.gdbg), "--batch", "--runs", BAD_RUN], options.rounds)
            why = best_cost([*workload.words(options.gdbg, "why"), "--json"], options.rounds, status=1)
        answer = json.loads(why.output)
        if (answer["node"], answer["run"]) != ("gradients/penalty_grad/SqrtGrad", BAD_RUN - 1):
            sys.exit(f"the answer is wrong: {why.output}")
        print(f"{name}: {BAD_RUN} plain runs take {plain.seconds:.3f} s, and `gdbg why` {why.seconds:.3f} s")
        report("gdbg why, over the plain runs", why.seconds / plain.seconds, at_most=1.5)


if __name__ == "__main__":
    main()
