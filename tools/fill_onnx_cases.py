#!/usr/bin/env python3
"""Runs ONNX's op cases in ONNX Runtime, and writes its results into them. What it lacks runs in onnx's own evaluator.

tests/kernels/README.md describes the notation, which build/tests/write_onnx_runs reads for this script.
"""

import argparse
import bisect
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from case_results import format_array, lay_out
from onnx.reference import ReferenceEvaluator

LACKING = re.compile("NOT_IMPLEMENTED|official support|under development|preview.*not a registered")
# ONNX Runtime has no faithful way to hand these to NumPy.
UNREADABLE = re.compile(r"bfloat16|float[48]|int[24]\b")


@dataclass
class Run:
    """A model to run, and the part of the text that holds what it is expected to give."""

    model: onnx.ModelProto
    start: int
    end: int


def names_read(node: onnx.NodeProto) -> set[str]:
    inner = [attr.g for attr in node.attribute if attr.HasField("g")]
    captured = [names_read(other) for graph in inner for other in graph.node]
    return {*node.input, *(output.name for graph in inner for output in graph.output)}.union(*captured)


def prune(graph: onnx.GraphProto) -> None:
    """Keeps what the outputs need, since a case's other nodes may be wrong on purpose."""
    given = {tensor.name: tensor for tensor in graph.initializer}
    needed = {output.name for output in graph.output}
    nodes: list[onnx.NodeProto] = []
    for node in reversed(graph.node):
        if needed & set(node.output) - set(given) - {""}:
            nodes.insert(0, node)
            needed |= names_read(node)
    inputs = [value for value in graph.input if value.name in needed - set(given)]
    tensors = [tensor for name, tensor in given.items() if name in needed]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, inputs, graph.output, tensors))


def read_runs(reader: Path, path: Path, text: str) -> list[Run]:
    line_ends = [match.start() for match in re.finditer("\n", text)]
    tokens = [token.end() for token in re.finditer(r"^case .*|#.*|'[^']*'|\S", text, re.M) if token[0][0] != "#"]
    runs = []
    for row in subprocess.run([reader, path], check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        line, start, end, reasoned, encoded = row.split()
        model = onnx.ModelProto.FromString(bytes.fromhex(encoded))
        prune(model.graph)
        # The reader may have gone on past spaces and comments.
        places = [tokens[bisect.bisect(tokens, line_ends[int(line) - 1] + int(at)) - 1] for at in (start, end)]
        if reasoned == "0":
            runs.append(Run(model, *places))
    return runs


def run_in_onnx_runtime(model: onnx.ModelProto) -> list[Any] | None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return (
            None if any(UNREADABLE.search(output.type) for output in session.get_outputs()) else session.run(None, {})
        )
    except Exception as error:  # its errors have no class in common
        if LACKING.search(str(error)):
            return None
        raise ValueError(error) from error


def run_in_reference(model: onnx.ModelProto) -> Any:
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(onnx.shape_inference.infer_shapes(model)).run(None, {})


def format_result(value: Any) -> str:
    if value is None or isinstance(value, list):
        raise SystemExit("a sequence or an optional has no written form: fetch something computed from it")
    array = np.asarray(value)
    if array.dtype.kind not in "OUS":
        return "> " + format_array(array.dtype.name, array)
    strings = [item if isinstance(item, bytes) else item.encode() for item in array.flat]
    return "> " + format_array("string", np.array(strings, object).reshape(array.shape))


def results(run: Run, written: str, place: str) -> list[str] | None:
    try:
        values = run_in_onnx_runtime(run.model)
    except ValueError as error:
        if written.startswith("!"):
            return [written]
        print(f"{place}: {str(error)[-300:].strip()}", file=sys.stderr)
        return ["! InvalidArgument"]
    try:
        return [format_result(value) for value in values or run_in_reference(run.model)]
    except Exception as error:  # it raises whatever NumPy does
        print(f"{place}: LEFT AS IT IS, since neither can run it: {str(error)[:300]}", file=sys.stderr)
        return None


def fill(reader: Path, path: Path) -> bool:
    """Returns whether every run has its result."""
    text, complete = path.read_text("latin-1"), True  # so that offsets count bytes
    for run in reversed(read_runs(reader, path, text)):
        line = text.count("\n", 0, run.start) + 1
        new = results(run, text[run.start : run.end].strip(), f"{path}:{line}")
        complete &= new is not None
        if new is not None:
            column = run.start - text.rfind("\n", 0, run.start) - 1
            text = text[: run.start] + lay_out(column, new) + text[run.end :]
    path.write_text(text, "latin-1")
    return complete


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that gdbg is built in")
    options = parser.parse_args()
    filled = [fill(options.build / "tests/write_onnx_runs", path) for path in options.files]
    return 0 if all(filled) else 1


if __name__ == "__main__":
    sys.exit(main())
