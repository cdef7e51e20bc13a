"""ONNX models of any size, for measuring growth and scale. Needs onnx."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

Feeds = dict[str, Any]
HEAD, CACHED = 64, 63  # the size of an attention head, and the tokens that came before


class Builder:
    """Adds nodes and weights to a graph. With a file for them, the weights are external data."""

    def __init__(self, weights: BinaryIO | None = None) -> None:
        self.model = helper.make_model(helper.make_graph([], "main", [], []), ir_version=10)
        self.model.opset_import[0].version = 20
        self.feeds: Feeds = {}
        self.weights = weights
        self.noise = np.random.default_rng(0).standard_normal(1_000_003, np.float32)

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self.model.graph.node)}"
        self.model.graph.node.append(helper.make_node(op, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.model.graph.initializer)}"
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def weight(self, *shape: int, scale: float) -> str:
        values = np.resize(self.noise * np.float32(scale), shape)
        if not self.weights:
            return self.constant(values)
        tensor = self.model.graph.initializer.add(dims=shape, data_type=onnx.TensorProto.FLOAT)
        tensor.name, tensor.data_location = f"weight_{self.weights.tell()}", onnx.TensorProto.EXTERNAL
        place = {"location": Path(self.weights.name).name, "offset": self.weights.tell(), "length": values.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.weights.write(values.data)
        return tensor.name

    def input(self, name: str, value: Any) -> str:
        self.feeds[name] = value
        dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.model.graph.input.append(helper.make_tensor_value_info(name, dtype, value.shape))
        return name

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        return self.node("MatMul", x, self.weight(inputs, outputs, scale=inputs**-0.5))

    def save(self, folder: Path, output: str, runs: int) -> None:
        self.model.graph.output.append(helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))
        (folder / "graph.onnx").write_bytes(self.model.SerializeToString())
        np.savez(folder / "feeds.npz", **self.feeds)
        workload = {"init": [], "fetches": [output], "targets": [], "runs": runs}
        (folder / "workload.json").write_text(json.dumps(workload) + "\n")


def normalise(net: Builder, x: str) -> str:
    mean_square = net.node("ReduceMean", net.node("Mul", x, x), net.constant([-1]))
    return net.node("Div", x, net.node("Sqrt", net.node("Add", mean_square, net.constant(np.float32(1e-6)))))


def attend(net: Builder, x: str, width: int, mask: str, layer: int) -> str:
    heads = [1, width // HEAD, 1, HEAD]
    query, key, value = (net.node("Reshape", net.dense(x, width, width), net.constant(heads)) for _ in range(3))
    past = np.resize(net.noise, (1, width // HEAD, CACHED, HEAD))
    keys = net.node("Concat", net.input(f"keys_{layer}", past), key, axis=2)
    values = net.node("Concat", net.input(f"values_{layer}", past), value, axis=2)
    scores = net.node("MatMul", query, net.node("Transpose", keys, perm=[0, 1, 3, 2]))
    shares = net.node("Softmax", net.node("Add", net.node("Mul", scores, net.constant(np.float32(HEAD**-0.5))), mask))
    return net.dense(net.node("Reshape", net.node("MatMul", shares, values), net.constant([1, width])), width, width)


def decoder(net: Builder, layers: int, width: int, words: int) -> str:
    """One token of a language model, of 4 * (12 * layers * width + 2 * words) * width bytes."""
    x = net.node("Gather", net.weight(words, width, scale=1), net.input("token", np.array([7])))
    mask = net.input("mask", np.zeros(CACHED + 1, np.float32))
    for layer in range(layers):
        x = net.node("Add", x, attend(net, normalise(net, x), width, mask, layer))
        hidden = net.node("Gelu", net.dense(normalise(net, x), width, 4 * width))
        x = net.node("Add", x, net.dense(hidden, 4 * width, width))
    return net.dense(normalise(net, x), width, words)


def chain(net: Builder, nodes: int) -> str:
    x, step = net.input("x", net.noise[:16]), net.constant(np.float32(0.5))
    for _ in range(nodes // 2):
        x = net.node("Tanh", net.node("Add", x, step))
    return x
