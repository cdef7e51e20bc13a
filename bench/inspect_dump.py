"""Opening a large dump that TensorFlow wrote and finding its NaNs: gdbg against DebugDumpDir. Needs TensorFlow."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from measure import argument_parser, best_cost, report
from tensorflow.python.debug.lib.debug_data import DebugDumpDir, has_inf_or_nan
from tensorflow.python.debug.lib.debug_utils import watch_graph

tf1 = tf.compat.v1
TENSORS = 20_000
CHAINS = 100
SHAPE = (16, 16)


def write_dump(root: Path) -> None:
    """Chains of elementwise nodes. Halfway along one of them is the log of negative numbers."""
    config = tf1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    length = TENSORS // CHAINS
    with tf.Graph().as_default() as graph:
        start = tf1.placeholder(tf.float32, SHAPE, name="start")
        ends = []
        for chain in range(CHAINS):
            value = start
            for i in range(length):
                op = tf.math.log if (chain, i) == (CHAINS // 2, length // 2) else (tf.tanh, tf.negative)[i % 2]
                value = op(value, name=f"chain{chain}/node{i}")
            ends.append(value)
        options = tf1.RunOptions()
        watch_graph(options, graph, debug_urls=f"file://{root}")
        with tf1.Session(config=config) as session:
            session.run(ends, {start: np.random.RandomState(0).normal(size=SHAPE)}, options=options)


def time_tensorflow(root: Path) -> tuple[float, int, set[str]]:
    """Without the seconds that importing TensorFlow takes."""
    start = time.perf_counter()
    dump = DebugDumpDir(str(root))
    found = dump.find(has_inf_or_nan)
    return time.perf_counter() - start, dump.size, {datum.tensor_name for datum in found}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--root", type=Path, help="where to keep the dump for later runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.root or Path(scratch, "dump")).resolve()
        if not root.exists():
            write_dump(root)
        seconds, size, theirs = min(time_tensorflow(root) for _ in range(options.rounds))
        words = [options.gdbg, "inspect", root, "--batch", "--json", "-ex", "lt -f has_inf_or_nan"]
        cost = best_cost(words, options.rounds)
    ours = {tensor["name"] for tensor in json.loads(cost.output)["tensors"]}
    if ours != theirs:
        sys.exit(f"only one of the two finds {sorted(ours ^ theirs)[:5]}")
    print(f"{size} tensors, of which both find {len(ours)} bad")
    print(f"DebugDumpDir and find take {seconds:.2f} s; all of gdbg inspect {cost.seconds:.3f} s")
    report("DebugDumpDir and find, over gdbg inspect and lt -f", seconds / cost.seconds, at_least=10)


if __name__ == "__main__":
    main()
