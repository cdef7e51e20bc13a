#!/usr/bin/env python3
"""Checks that TensorFlow's DebugDumpDir opens gdbg's dumps, and reads from each file what gdbg itself prints.

With no words after `--` it checks the example, two kinds of loop, a function and a model of strings. Otherwise they are
what follows `gdbg run`: check_dumps.py -- model.pb --feeds batch.npz --fetch scores
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.debug.lib.debug_data import DebugDumpDir

tf1 = tf.compat.v1
ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = [str(ROOT / "examples/classifier.pbtxt"), "--init", "init", "--fetch", "loss", "--target", "train"]
RUN_WITH_NAN = 7  # of the example


def ask(gdbg: Path, words: Sequence[object], commands: Sequence[str]) -> list[Any]:
    """Each command's reply, from a session of `gdbg run`."""
    with tempfile.NamedTemporaryFile("w") as script:
        script.write("".join(f"{command}\n" for command in commands))
        script.flush()
        line = [str(word) for word in (gdbg, "run", *words, "--batch", "--json", "-x", script.name)]
        ended = subprocess.run(line, capture_output=True, text=True, check=False)
    if ended.returncode != 0:
        sys.exit(f"status {ended.returncode} from {' '.join(line)}\n{ended.stderr}{ended.stdout[-800:]}")
    return [json.loads(reply) for reply in ended.stdout.splitlines()]


def same_values(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if ours.dtype.kind == "S":
        return ours.shape == theirs.shape and list(ours.flat) == [word.rstrip(b"\0") for word in theirs.flat]
    return np.array_equal(ours, theirs.astype(ours.dtype), equal_nan=ours.dtype.kind in "fc")


def check(gdbg: Path, words: Sequence[object], runs: int = 1) -> tuple[int, int]:
    """Returns the number of tensors, and of those that have values."""
    run = f"run -t {runs}"
    tensors = ask(gdbg, words, [run, "lt"])[1]["tensors"]
    with tempfile.TemporaryDirectory() as scratch:
        saves: list[str] = []
        wanted = []  # the name in the dump and the execution, for each of those
        seen = Counter[str]()
        for tensor in tensors:
            name = f"{tensor['function']}/{tensor['name']}" if "function" in tensor else tensor["name"]
            if tensor.get("dtype") not in ("resource", "variant") and tensor.get("initialised", True):
                saves.append(f"pt -n {seen[name]} {name} -w {scratch}/{len(saves)}.npy")
                wanted.append((f"@{name}" if "function" in tensor else name, seen[name]))
            seen[name] += 1
        # Each side has a session of its own, which is sound because runs repeat bit for bit.
        ask(gdbg, words, [run, *saves])
        ask(gdbg, [*words, "--dump-root", f"{scratch}/root", "--keep-dumps"], [run])
        (folder,) = Path(scratch, "root").glob(f"run_*_{runs}")
        dump = DebugDumpDir(str(folder), validate=True)
        if not dump.loaded_partition_graphs() or dump.size != len(tensors):
            sys.exit(f"TensorFlow finds {dump.size} of {len(tensors)} tensors, or no graph")
        for i, (name, execution) in enumerate(wanted):
            node, slot = name.rsplit(":", 1)
            theirs = dump.get_tensors(node, int(slot), "DebugIdentity")[execution]
            ours = np.load(f"{scratch}/{i}.npy")
            if ours.size and not same_values(ours, theirs):  # TensorFlow takes an empty tensor for one without a value
                sys.exit(f"{name}, execution {execution}: gdbg has {ours!r}, and TensorFlow reads {theirs!r}")
    return len(tensors), len(wanted)


def loop() -> tf.Tensor:
    start = tf.constant([1.5, -1e10])
    return tf1.while_loop(lambda i, _: i < 4, lambda i, y: (i + 1, tf.square(y)), (0, start))[1]


def loop_of_switches() -> tf.Tensor:
    tf1.disable_control_flow_v2()
    try:
        return loop()
    finally:
        tf1.enable_control_flow_v2()


def function() -> tf.Tensor:
    inner = tf.function(lambda x: tf.math.log(x) * 2.0, autograph=False)
    return inner(inner(tf.constant([0.0, 1.0, 7.0])))


def strings() -> tf.Tensor:
    words = tf.constant([["ab", ""], ["caf\u00e9", "a\0b"]])
    return tf.strings.join([words, tf.as_string(tf.constant([[1, 2], [3, 4]]))], "-")


def model_words(build: Callable[[], tf.Tensor], folder: str) -> list[str]:
    path = Path(folder, f"{build.__name__}.pb")
    with tf.Graph().as_default() as graph:
        fetch = build().name
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return [str(path), "--fetch", fetch]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gdbg", type=Path, default=ROOT / "build/gdbg")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = [(options.words, 1)]
        if not options.words:
            builders = (loop, loop_of_switches, function, strings)
            cases = [(EXAMPLE, RUN_WITH_NAN), *((model_words(build, folder), 1) for build in builders)]
        for words, runs in cases:
            total, compared = check(options.gdbg, words, runs)
            print(f"{Path(words[0]).name}: TensorFlow validates {total} tensors, and reads {compared} values alike")


if __name__ == "__main__":
    main()
