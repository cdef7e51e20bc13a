"""Runs a capture in TensorFlow or ONNX Runtime, with no gdbg: python run_capture.py CAPTURE

It exits with 1 if a fetch or a variable holds NaN or Inf, and with 3 if a run fails. So it shows the fault of what
`gdbg reduce` has written, and can be that command's --check. For any other problem it exits with 2.
"""

import json
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]
# Given a run's state, feeds, fetches and targets, it returns the fetches and the variables.
Runner = Callable[[Arrays, Arrays, list[str], list[str]], Arrays]


def open_onnx(model: Path) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    return lambda _state, feeds, fetches, _targets: dict(zip(fetches, session.run(fetches, feeds), strict=True))


def open_tensorflow(model: Path, init: list[str]) -> Runner:
    import tensorflow.compat.v1 as tf

    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
    config = tf.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session = tf.Session(graph=graph, config=config)
    for name in init:
        session.run(name)
    variables: Arrays = {}

    def assign(name: str, value: Any) -> None:
        node = graph.get_operation_by_name(name)
        dtype, handle = node.get_attr("dtype"), node.outputs[0]
        with graph.as_default():
            given = tf.placeholder(dtype)
            if handle.dtype == tf.resource:
                update = tf.raw_ops.AssignVariableOp(resource=handle, value=given)
                variables[name] = tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
            else:
                update, variables[name] = tf.raw_ops.Assign(ref=handle, value=given, validate_shape=False), handle
        session.run(update, {given: value})

    def run(state: Arrays, feeds: Arrays, fetches: list[str], targets: list[str]) -> Arrays:
        for name, value in state.items():
            assign(name, value)
        results = session.run(fetches + targets, feeds)
        return {**dict(zip(fetches, results, strict=False)), **session.run(variables)}

    return run


def main(folder: Path) -> int:
    def arrays(holder: dict[str, Any], key: str) -> Arrays:
        return dict(np.load(folder / holder[key])) if key in holder else {}

    capture = json.loads((folder / "capture.json").read_text())
    model = folder / capture["model"]
    runner = open_onnx(model) if model.suffix == ".onnx" else open_tensorflow(model, capture.get("init", []))
    for number, run in enumerate(capture["runs"], 1):
        state = {**(arrays(capture, "state") if number == 1 else {}), **arrays(run, "state")}
        feeds = {**arrays(capture, "feeds"), **arrays(run, "feeds")}
        request = {**capture, **run}
        try:
            results = runner(state, feeds, request.get("fetches", []), request.get("targets", []))
        except Exception as error:
            print(f"run {number} fails: {error}")
            return 3
        for name, value in results.items():
            if np.asarray(value).dtype.kind in "fcV" and not np.isfinite(value).all():
                print(f"run {number}: {name} holds NaN or Inf")
                return 1
    print("no fault")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1])))
    except Exception:
        traceback.print_exc()
        sys.exit(2)
