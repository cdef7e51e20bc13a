"""Unmodified TensorFlow 1 scripts under `python -m gdbg`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

SCRIPTS = Path(__file__).parent / "tf1_scripts"

PRELUDE = """
import numpy as np, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x, weight = tf.placeholder(tf.float32, [2]), tf.Variable(1.0)
def train(loss, feeds):
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.Session() as sess:
        sess.run(weight.initializer)
        for feed in feeds:
            sess.run(step, {x: feed})
"""


@pytest.fixture
def tensorflow(python):
    return lambda *arguments: python(*arguments, preload="tensorflow")


@pytest.fixture
def why_of(tensorflow, tmp_path):
    def run(text):
        (tmp_path / "train.py").write_text(PRELUDE + text)
        return tensorflow("-m", "gdbg", "why", "--json", "--capture", "capture", "train.py")

    return run


def planted(script):
    """The line and the step of the fault, as the script's comment gives them."""
    for number, line in enumerate(script.read_text().splitlines(), 1):
        if found := re.search(r"# the cause, in step (\d+)", line):
            return number, int(found[1])
    raise AssertionError(script)


def assert_same_bits(plain, watched, lines):
    assert "\n".join(plain.stdout.splitlines()[:lines]) in watched.stdout + watched.stderr
    assert len(plain.stdout.splitlines()) >= lines


@pytest.mark.parametrize(("name", "op"), [("silent_loss", "Log"), ("gan", "SqrtGrad"), ("recurrent", "SqrtGrad")])
def test_why_gives_the_line_and_the_step(tensorflow, name, op):
    script = SCRIPTS / f"{name}.py"
    line, step = planted(script)
    done = tensorflow("-m", "gdbg", "why", "--json", "--capture", "capture", script)
    assert done.returncode == 1, done.stderr
    answer = json.loads(done.stdout)
    assert (answer["op"], answer["source"]["line"], answer["step"]) == (op, line, step)
    assert answer["source"]["file"] == str(script)
    assert answer["replay"]["agrees"]
    assert answer["replay"]["difference"] < 1e-4
    assert_same_bits(tensorflow(script), done, step - 1)


def test_dropout_is_kept_as_booleans(why_of, tmp_path):
    done = why_of("train(tf.log(tf.reduce_sum(tf.nn.dropout(tf.tile(x * weight, [32]), rate=0.5))), [[1, 2], [0, 0]])")
    assert json.loads(done.stdout)["replay"]["agrees"], done.stderr
    feeds = np.load(tmp_path / "capture/runs/1.npz")
    assert sorted((array.dtype.name, array.size) for array in feeds.values()) == [("bool", 64), ("float32", 2)]


def test_a_step_that_raises_is_replayed_with_its_batch(tensorflow):
    script = SCRIPTS / "bad_label.py"
    done = tensorflow("-m", "gdbg", "why", "--json", "--capture", "capture", script)
    assert done.returncode == 3, done.stderr
    error = json.loads(done.stdout)["error"]
    assert (error["source"]["line"], error["step"]) == planted(script)
    assert "7" in error["message"]
    assert error["origin"].startswith("IteratorGetNext")
    assert_same_bits(tensorflow(script), done, 14)


def test_a_healthy_script_is_not_changed(tensorflow, python, tmp_path):
    plain = tensorflow(SCRIPTS / "healthy.py")
    graph = (tmp_path / "model/graph.pbtxt").read_text()
    shutil.rmtree(tmp_path / "model")
    done = tensorflow("-m", "gdbg", "why", "--capture", "capture", SCRIPTS / "healthy.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout == plain.stdout
    assert "steps 1 to 40: the loss and the variables" in done.stderr
    assert (tmp_path / "model/graph.pbtxt").read_text().count("node {") == graph.count("node {")
    replay = json.loads(python("-m", "gdbg", "why", "--json", "capture").stdout)["replay"]
    assert replay["agrees"]
    assert replay["difference"] < 1e-4


def test_what_cannot_be_captured_is_named(why_of):
    done = why_of("""
roots = tf.map_fn(lambda item: tf.reshape(tf.py_func(np.sqrt, [item], tf.float32, name="root"), []), x)
train(weight * tf.reduce_sum(roots), [[1, 4], [1, 4], [1, -4]])
""")
    assert done.returncode == 1
    assert "root (PyFunc) needs TensorFlow, and is inside a loop" in done.stderr
    assert "NaN in step 3" in json.loads(done.stdout)["error"]["message"]


def test_an_error_in_a_python_op_is_passed_on(why_of):
    done = why_of("""
def parse(values):
    if values[0] < 0:
        raise ValueError("no such record")
    return values
train(weight * tf.reduce_sum(tf.py_func(parse, [x], tf.float32)), [[1, 1], [-1, 1]])
""")
    assert done.returncode == 3
    assert re.search(r"PyFunc, which only TensorFlow can run, raised .*no such record", done.stdout)


def test_a_nan_is_followed_back_through_a_python_op(why_of):
    done = why_of("""
scaled = tf.py_func(lambda values: values * 2, [tf.log(x)], tf.float32)
train(weight * tf.reduce_sum(scaled), [[1, 1], [-1, 1]])
""")
    answer = json.loads(done.stdout)
    assert (answer["op"], answer["step"]) == ("Log", 2)


def test_a_keras_model_in_graph_mode_is_recorded(why_of):
    done = why_of("""
import tf_keras
inputs = tf_keras.Input([2])
model = tf_keras.Model(inputs, tf_keras.layers.Dense(1)(tf_keras.layers.Lambda(tf.log)(inputs)))
model.compile("sgd", "mse")
data = np.ones((12, 2))
data[9] = -1
model.fit(data, np.ones(12), batch_size=2, shuffle=False, verbose=0)
""")
    answer = json.loads(done.stdout)
    assert (answer["op"], answer["step"]) == ("Log", 5)


def test_an_uninitialised_variable_is_named_with_its_initialiser(why_of):
    done = why_of("""
step = tf.train.AdamOptimizer().minimize(weight * tf.reduce_sum(x))
sess = tf.Session()
sess.run(weight.initializer)
sess.run(step, {x: [1, 1]})
""")
    assert done.returncode == 3
    assert "beta1_power/Assign" in done.stdout


def test_a_thread_that_only_evaluates_does_not_take_the_record(why_of):
    done = why_of("""
import threading
loss = weight * tf.reduce_sum(tf.log(x))
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
sess = tf.Session()
sess.run(weight.initializer)
sess.run(loss, {x: [1, 1]})
trainer = threading.Thread(target=lambda: [sess.run(step, {x: [1, value]}) for value in (2, 1, -1)])
trainer.start()
trainer.join()
""")
    assert json.loads(done.stdout)["step"] == 3


def test_a_large_tensor_of_a_failed_step_is_said_to_be_lost(why_of):
    done = why_of("""
batches = tf.data.Dataset.range(9).map(lambda n: (tf.ones([300, 300]), n))
pictures, index = tf.data.make_one_shot_iterator(batches).get_next()
train(tf.gather(weight * tf.reduce_mean(pictures) * x, index), [[1, 1]] * 3)
""")
    error = json.loads(done.stdout)["error"]
    assert (error["step"], error["node"]) == (3, "GatherV2")
    assert "IteratorGetNext:0 was lost when step 3 failed" in done.stderr
