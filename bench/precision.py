#!/usr/bin/env python3
"""What `gdbg precision` costs, in plain runs, on encoders of BERT's width and of two depths. Needs numpy and onnx."""

import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
from measure import argument_parser, best_cost, cost_of, report
from onnx import helper, numpy_helper

WIDTH, HEADS, TOKENS, BERT_LAYERS = 768, 12, 128, 12


class Encoder:
    """BERT's layers with rotary positions, and with norms written out as exporters did before opset 17."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: object, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        weights = (self.random.random((inputs, outputs), np.float32) - 0.5) * (3 / inputs**0.5)
        return self.op("Add", self.op("MatMul", x, self.constant(weights)), self.constant(np.zeros(outputs)))

    def norm(self, x: str) -> str:
        centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, self.constant(2)), axes=[-1])
        return self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, self.constant(1e-5))))

    def heads(self, x: str) -> str:
        shape = self.constant([TOKENS, HEADS, -1], np.int64)
        return self.op("Transpose", self.op("Reshape", self.dense(x, WIDTH, WIDTH), shape), perm=[1, 0, 2])

    def layer(self, x: str, turn: str) -> str:
        queries, keys = (self.op("Mul", self.heads(x), turn) for _ in range(2))
        scores = self.op("MatMul", queries, self.op("Transpose", keys, perm=[0, 2, 1]))
        mixed = self.op("MatMul", self.op("Softmax", self.op("Mul", scores, self.constant(0.25))), self.heads(x))
        joined = self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), self.constant([TOKENS, -1], np.int64))
        x = self.norm(self.op("Add", x, self.dense(joined, WIDTH, WIDTH)))
        hidden = self.dense(x, WIDTH, 4 * WIDTH)
        hidden = self.op("Mul", hidden, self.op("Add", self.op("Erf", hidden), self.constant(1)))
        return self.norm(self.op("Mul", self.op("Add", x, self.dense(hidden, 4 * WIDTH, WIDTH)), "gain"))

    def write(self, layers: int, path: Path) -> None:
        positions = self.op("Add", self.constant(np.arange(TOKENS)[:, None]), "start")
        turn = self.op("Cos", self.op("Mul", positions, self.constant(0.9 ** np.arange(WIDTH // HEADS) / 8)))
        x = "x"
        for _ in range(layers):
            x = self.layer(x, turn)
        shapes = {"x": [TOKENS, WIDTH], "gain": [], "start": [], x: [TOKENS, WIDTH]}
        *inputs, output = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in shapes.items())
        graph = helper.make_graph(self.nodes, "encoder", inputs, [output], self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), path)


# The feeds plant the faults: a large gain overflows a norm in every layer, and far positions lose their digits.
CASES = {"sound": (1, 0, 0), "a norm overflows in every layer": (300, 0, 1), "that, and far positions": (300, 60000, 1)}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--threads", default="1")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "encoder.onnx"
        for layers in (BERT_LAYERS // 4, BERT_LAYERS):
            Encoder().write(layers, model)
            common = [model, "--threads", options.threads, "--feed", "x=random"]
            plain = [options.gdbg, "run", *common, "--feed", "gain=1", "--feed", "start=0", "--batch", "--runs"]
            one, six = (best_cost([*plain, runs], options.rounds).seconds for runs in (1, 6))
            for case, (gain, start, status) in CASES.items():
                feeds = ["--feed", f"gain={gain}", "--feed", f"start={start}"]
                cost = cost_of([options.gdbg, "precision", *common, *feeds, "--dtype", "float16", "--json"], status)
                answer = json.loads(cost.output)
                what = f"{layers} layers, {case} ({len(answer['keep'])} kept, {answer['trials']} trials)"
                report(what, (cost.seconds - one) / ((six - one) / 5) + 1, at_most=30)


if __name__ == "__main__":
    main()
