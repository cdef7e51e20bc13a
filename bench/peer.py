"""TensorFlow's side of compare.py. Prints the seconds that one run takes."""

import argparse
import os
import shutil
import statistics
import time
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from measure import Workload
from tensorflow.python.debug.lib import debug_data, debug_utils

v1 = tf.compat.v1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path)
    parser.add_argument("mode", choices=["plain", "hunt", "dump", "look"])
    parser.add_argument("scratch", type=Path, help="where the dump goes, and the first fetch as expected.npy")
    options = parser.parse_args()
    workload, root = Workload.read(options.workload), options.scratch / "tfdbg"

    v1.disable_eager_execution()
    tf.import_graph_def(v1.GraphDef.FromString(workload.graph.read_bytes()), name="")
    feeds, session, watches = dict(np.load(workload.feeds)), v1.Session(), None
    for node in workload.init:
        session.run(node)
    if options.mode != "plain":
        watches = v1.RunOptions()
        debug_utils.watch_graph(watches, session.graph, debug_urls=[f"file://{root}"])

    def run() -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        values, _ = session.run([workload.fetches, workload.targets], feeds, options=watches)
        ran = time.perf_counter()
        if options.mode in ("hunt", "look"):
            debug_data.DebugDumpDir(str(root), validate=False).find(debug_data.has_inf_or_nan, first_n=1)
        if watches:
            shutil.rmtree(root)
        return (time.perf_counter() if options.mode == "hunt" else ran) - start, values[0]

    first, value = run()
    np.save(options.scratch / "expected.npy", value)
    repeats = {"plain": workload.runs, "hunt": 3, "dump": 3, "look": 0}[options.mode]
    print(statistics.median([run()[0] for _ in range(repeats)] or [first]))


if __name__ == "__main__":
    main()
