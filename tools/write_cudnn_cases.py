#!/usr/bin/env python3
"""Rewrites tests/kernels/nn_cudnn.cases. TensorFlow's CPU cannot run CudnnRNN, so the results are those of the
equivalent graphs of Keras cells, and of their gradients."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
import tf_keras
from case_results import wrap
from case_tensors import Scanner, format_tensor, read_tensor

TARGET = Path(__file__).resolve().parent.parent / "tests/kernels/nn_cudnn.cases"
STEPS, BATCH, INPUTS, UNITS = 4, 3, 2, 3


@dataclass
class Network:
    version: str
    mode: str
    layers: int = 1
    directions: int = 1
    projection: int = 0
    lengths: tuple[int, ...] = (STEPS,) * BATCH
    time_major: bool = True
    dtype: str = "float32"

    @property
    def gates(self) -> int:
        return {"lstm": 4, "gru": 3}.get(self.mode, 1)

    @property
    def outputs(self) -> int:
        return self.projection or UNITS

    def part_shapes(self) -> list[list[int]]:
        """For each pass its matrices, and then for each pass its biases."""
        rows, passes, shapes = self.gates * UNITS, self.layers * self.directions, []
        for index in range(passes):
            width = INPUTS if index < self.directions else self.directions * self.outputs
            shapes += [[rows, width], [rows, self.outputs], [self.projection, UNITS]]
        return shapes + [[2, rows]] * passes


def make_cell(net: Network, kernel: Any, recurrent: Any, biases: Any) -> Any:
    weights = [tf.transpose(kernel), tf.transpose(recurrent), tf.reduce_sum(biases, 0)]
    if net.mode == "gru":  # Keras has the update gate first
        cell = tf_keras.layers.GRUCell(UNITS, reset_after=True, dtype=net.dtype)
        order = [gate * UNITS + unit for gate in (1, 0, 2) for unit in range(UNITS)]
        weights = [tf.gather(part, order, axis=1) for part in (*weights[:2], biases)]
    elif net.mode == "lstm":
        cell = tf_keras.layers.LSTMCell(UNITS, dtype=net.dtype)
    else:
        cell = tf_keras.layers.SimpleRNNCell(UNITS, activation=net.mode.removeprefix("rnn_"), dtype=net.dtype)
    cell.kernel, cell.recurrent_kernel, cell.bias = weights
    cell.built = True
    return cell


def run_pass(net: Network, cell: Any, projection: Any, steps: range, x: Any, state: list[Any]) -> tuple[Any, list[Any]]:
    outputs = {}
    for step in steps:
        reached = tf.constant([[step < length] for length in net.lengths])
        new = cell(x[step], state if net.mode == "lstm" else state[:1])[1]
        new = [tf.matmul(new[0], projection, transpose_b=True) if net.projection else new[0], new[-1]]
        state = [tf.where(reached, *pair) for pair in zip(new, state, strict=True)]
        outputs[step] = tf.where(reached, state[0], 0)
    return tf.stack([outputs[step] for step in range(STEPS)]), state


def run_network(net: Network, x: Any, h: Any, c: Any, params: Any) -> list[Any]:
    shapes, passes, states = net.part_shapes(), net.layers * net.directions, []
    parts = list(map(tf.reshape, tf.split(params, [rows * columns for rows, columns in shapes]), shapes))
    swap = [0, 1, 2] if net.time_major else [1, 0, 2]
    x, h, c = (tf.transpose(part, swap) for part in (x, h, c if net.mode == "lstm" else h))
    for layer in range(net.layers):
        outputs = []
        for direction in range(net.directions):
            index = layer * net.directions + direction
            cell = make_cell(net, parts[3 * index], parts[3 * index + 1], parts[3 * passes + index])
            steps = range(STEPS)[:: -1 if direction else 1]
            output, state = run_pass(net, cell, parts[3 * index + 2], steps, x, [h[index], c[index]])
            outputs.append(output)
            states.append(state)
        x = tf.concat(outputs, 2)
    results = [tf.transpose(part, swap) for part in (x, *map(tf.stack, zip(*states, strict=True)))]
    return results if net.mode == "lstm" else [*results[:2], tf.zeros([], net.dtype)]


def case_text(net: Network) -> str:
    lines = [f"case CudnnRNN{net.version}, {net.mode}, {net.layers} by {net.directions}, {net.dtype}", "reasoned"]

    def define(name: str, shape: list[int]) -> Any:
        dims = f"[{','.join(map(str, shape))}]" if shape else ""
        text = f"{net.dtype}{dims}{{random({len(lines)},-1,1)}}"
        lines.append(f"{name} = {text}")
        return tf.constant(read_tensor(Scanner(text, 0, len(text), name, ""))[1])

    def shaped(outer: int, width: int) -> list[int]:
        return [outer, BATCH, width] if net.time_major else [BATCH, outer, width]

    def expect(node: str, values: list[Any]) -> None:
        lines.append("run " + ", ".join(f"{node}:{slot}" for slot in range(len(values))))
        lines.extend(wrap("> " + format_tensor(value.dtype, value.numpy())) for value in values)

    passes = net.layers * net.directions
    inputs = [
        define("x", shaped(STEPS, INPUTS)),
        define("h", shaped(passes, net.outputs)),
        define("c", shaped(passes, UNITS) if net.mode == "lstm" else []),
        define("params", [sum(rows * columns for rows, columns in net.part_shapes())]),
    ]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        results = run_network(net, *inputs)
    given = [define(name, list(result.shape)) for name, result in zip(("dy", "dh", "dc"), results, strict=True)]
    gradients = tape.gradient(results, inputs, given, unconnected_gradients="zero")
    operands = "x, h, c, params"
    attrs = f"rnn_mode='{net.mode}', direction='{'bi' if net.directions == 2 else 'uni'}directional'"
    if net.version == "V3":
        operands += f", [{','.join(map(str, net.lengths))}]"
        attrs += f", num_proj={net.projection}, time_major={str(net.time_major).lower()}"
    saved = "rnn, rnn:1, rnn:2, dy, dh, dc, rnn:3" + (", rnn:4" if net.version else "")
    lines.append(f"rnn = CudnnRNN{net.version}({operands}, {attrs})")
    lines.append(f"back = CudnnRNNBackprop{net.version}({operands}, {saved},\n  {attrs})")
    expect("rnn", results)
    expect("back", [tf.convert_to_tensor(gradient) for gradient in gradients])
    return "\n".join(lines) + "\n"


NETWORKS = [
    Network("", "lstm"),
    Network("", "gru", layers=2),
    Network("", "rnn_tanh", directions=2),
    Network("V2", "rnn_relu", layers=2),
    Network("V2", "lstm", layers=2, directions=2, dtype="float64"),
    Network("V3", "lstm", lengths=(2, 4, 1), time_major=False),
    Network("V3", "gru", layers=2, directions=2, lengths=(4, 0, 3), dtype="float64"),
    Network("V3", "lstm", layers=2, directions=2, projection=2, lengths=(3, 4, 1)),
]

if __name__ == "__main__":
    TARGET.write_text("# tools/write_cudnn_cases.py writes this file.\n\n" + "\n".join(map(case_text, NETWORKS)))
