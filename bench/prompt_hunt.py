"""A hunt at the prompt through a long loop, with `lt` and the clean-up at exit, over `gdbg why`. Needs TensorFlow."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from measure import argument_parser, best_cost, report

tf1 = tf.compat.v1
STEPS, BAD_STEP = 3000, 2345
BATCH, UNITS = 4, 8


def write_recurrence(folder: Path) -> list[object]:
    """A cell whose exp overflows on one outlying step. Returns the words that name it to gdbg."""
    tf1.disable_control_flow_v2()
    random = np.random.default_rng(0)
    with tf.Graph().as_default() as graph:
        inputs = tf1.placeholder(tf.float32, [STEPS, BATCH, UNITS], name="inputs")
        weights = tf.constant(random.normal(0, 0.3, (UNITS, UNITS)), tf.float32)

        def cell(step: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            energy = tf.exp(inputs[step] + tf.matmul(state, weights), name="energy")
            return step + 1, tf.tanh(energy / tf.reduce_sum(energy, 1, keepdims=True))

        start = [0, tf.zeros([BATCH, UNITS])]
        tf.identity(tf1.while_loop(lambda step, _: step < STEPS, cell, start, name="rnn")[1], name="state")
    values = random.normal(size=(STEPS, BATCH, UNITS)).astype(np.float32)
    values[BAD_STEP, 0, 2] = 200
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.savez(folder / "feeds.npz", inputs=values)
    return [folder / "graph.pb", "--feeds", folder / "feeds.npz", "--fetch", "state"]


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = write_recurrence(Path(scratch))
        why = best_cost([options.gdbg, "why", *model, "--json"], options.rounds, status=1)
        commands = ["--batch", "-ex", "run -f has_inf_or_nan", "-ex", "lt"]
        hunt = best_cost([options.gdbg, "run", *model, *commands], options.rounds)
    answer = json.loads(why.output)
    if (answer["node"], answer["iteration"]) != ("rnn/energy", BAD_STEP):
        sys.exit(f"the answer is wrong: {why.output[:400]}")
    rows = hunt.output.count("\n")
    print(f"`gdbg why` takes {why.seconds:.3f} s, and the hunt with its {rows} rows {hunt.seconds:.3f} s")
    report("run -f, lt and exit, over gdbg why", hunt.seconds / why.seconds, at_most=4)


if __name__ == "__main__":
    main()
