#!/usr/bin/env python3
"""Rewrites classifier.pbtxt with the installed TensorFlow, and says in which run its loss stops being finite."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format

tf1 = tf.compat.v1
TARGET = Path(__file__).resolve().with_name("classifier.pbtxt")

EXAMPLES = [
    [2.0, 0.4, -1.8, -1.6],
    [1.6, 1.2, -2.2, -1.2],
    [-0.6, -1.8, 0.8, 0.2],
    [0.2, -1.4, 0.4, 1.0],
    [-1.8, 0.8, 2.0, 2.4],
    [-1.2, 1.6, 1.4, 1.8],
]
CLASSES = [0, 0, 1, 2, 2, 1]
# A softmax underflows once two logits are 87 apart. With these, they are at most 18 apart until the run in which they
# are 565 apart, so no machine's rounding can move the failure.
SEED = 83
LEARNING_RATE = 2.5


def dense(inputs: tf.Tensor, units: int, random: np.random.RandomState) -> tf.Tensor:
    start = random.normal(0, 0.5, (inputs.shape[1], units)).round(2)
    weights = tf1.Variable(start, dtype=tf.float32, name="weights", use_resource=False)
    biases = tf1.Variable([0.0] * units, name="biases", use_resource=False)
    return tf.nn.bias_add(tf.matmul(inputs, weights), biases)


def build() -> None:
    random = np.random.RandomState(SEED)
    x = tf1.placeholder_with_default(EXAMPLES, [None, 4], name="x")
    labels = tf1.placeholder_with_default(np.eye(3, dtype=np.float32)[CLASSES], [None, 3], name="labels")
    learning_rate = tf1.placeholder_with_default(LEARNING_RATE, [], name="learning_rate")
    with tf.name_scope("hidden"):
        hidden = tf.nn.relu(dense(x, 8, random))
    with tf.name_scope("output"):
        probabilities = tf.nn.softmax(dense(hidden, 3, random))
    with tf.name_scope("loss") as scope:
        # The bug: the log of a probability that has underflowed is -inf, and zero times that is NaN.
        loss = tf.reduce_mean(-tf.reduce_sum(labels * tf.math.log(probabilities), axis=1), name=scope)
    tf1.train.GradientDescentOptimizer(learning_rate).minimize(loss, name="train")
    tf1.global_variables_initializer()


def spell_out_floats(value: tf.compat.v1.AttrValue) -> None:
    """Replaces a constant's escaped bytes by numbers that can be read."""
    if value.tensor.dtype == tf.float32.as_datatype_enum and value.tensor.tensor_content:
        value.tensor.float_val.extend(tf.make_ndarray(value.tensor).flat)
        value.tensor.ClearField("tensor_content")


def node_text(node: tf.compat.v1.NodeDef) -> str:
    """The node with one attribute to a line, a third as long as TensorFlow's layout."""
    lines = [f'name: "{node.name}"', f'op: "{node.op}"', *(f'input: "{name}"' for name in node.input)]
    for key, value in sorted(node.attr.items()):
        if key.startswith("_"):  # TensorFlow's notes to itself
            continue
        spell_out_floats(value)
        text = text_format.MessageToString(value, as_one_line=True, use_short_repeated_primitives=True)
        lines.append(f'attr {{ key: "{key}" value {{ {text} }} }}')
    return "node {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def write(graph: tf.Graph) -> None:
    wanted = tf1.graph_util.extract_sub_graph(graph.as_graph_def(), ["loss", "train", "init"])
    stripped = tf1.train.export_meta_graph(graph_def=wanted, strip_default_attrs=True).graph_def
    heading = "# A small classifier with a NaN to find. Written by make_classifier.py; see README.md.\n"
    versions = f"versions {{ producer: {stripped.versions.producer} }}\n"
    TARGET.write_text(heading + "".join(map(node_text, stripped.node)) + versions)


def train_until_broken() -> None:
    with tf.Graph().as_default():
        tf1.import_graph_def(text_format.Parse(TARGET.read_text(), tf1.GraphDef()), name="")
        with tf1.Session() as session:
            session.run("init")
            for run in range(1, 31):
                loss, logs, _ = session.run(["loss:0", "loss/Log:0", "train"])
                print(f"run {run}: loss {loss:.4f}, least of loss/Log {logs.min():.1f}")
                if not np.isfinite(loss):
                    return


def main() -> None:
    with tf.Graph().as_default() as graph:
        build()
        write(graph)
    train_until_broken()


if __name__ == "__main__":
    main()
