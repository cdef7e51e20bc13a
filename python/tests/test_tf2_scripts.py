"""Unmodified TensorFlow 2 scripts. Each in tf2_scripts/ has a fault planted, and says in a comment where and when."""

import json
import re
import socket
import stat
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "tf2_scripts"


def planted(script):
    for number, line in enumerate(script.read_text().splitlines(), 1):
        if found := re.search(r"# the cause, in step (\d+)", line):
            return str(script), number, int(found[1])
    raise AssertionError(f"{script} has no cause")


def blamed(answer):
    return answer["source"]["file"], answer["source"]["line"], answer["step"]


@pytest.fixture
def gdbg(python, tmp_path):
    """Takes a script's path, or its text."""

    def run(action, script, *flags, status):
        if isinstance(script, str):
            (tmp_path / "train.py").write_text(script)
            script = "train.py"
        done = python("-m", "gdbg", action, "--json", *flags, script, preload="tensorflow", env={"TMPDIR": tmp_path})
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout), done.stderr

    return run


@pytest.mark.parametrize("name", sorted({path.stem for path in SCRIPTS.glob("*.py")} - {"two_workers"}))
def test_why_names_the_line_and_the_step(gdbg, name):
    script = SCRIPTS / f"{name}.py"
    answer, _ = gdbg("why", script, status=1)
    assert blamed(answer) == planted(script)
    assert answer["replay"]["agrees"]
    assert answer["replay"]["difference"] < 1e-3
    assert answer.get("replica") == ("replica 1" if name == "mirrored" else None)


def test_each_worker_explains_its_own_share(start_python, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, other)]}
    script, workers = SCRIPTS / "two_workers.py", []
    for index in range(2):
        env = {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})}
        env |= {"no_proxy": "127.0.0.1", "no_grpc_proxy": "127.0.0.1"}
        words = "-m", "gdbg", "why", "--json", "--capture", "capture", script
        workers.append(start_python(*words, preload="tensorflow", env=env))
    done = [worker.wait(120) for worker in workers]
    assert [worker.returncode for worker in done] == [1, 1], done[0].stderr + done[1].stderr
    innocent, guilty = (json.loads(worker.stdout) for worker in done)
    assert (*blamed(guilty), guilty["replica"]) == (*planted(script), "worker 1, replica 1")
    assert (innocent["step"], innocent["replica"]) == (6, "another worker")
    assert sorted(path.name for path in tmp_path.glob("capture*")) == ["capture", "capture-2"]


SAME_BITS = """
import hashlib, keras, numpy as np, tensorflow as tf, tf_keras

x = np.random.default_rng(0).normal(size=(44, 16)).astype(np.float32)
for library, options in [(keras, {"jit_compile": True}), (keras, {}), (tf_keras, {"steps_per_execution": 4})]:
    library.utils.set_random_seed(1)
    layers = library.layers
    model = library.Sequential([layers.Dense(16), layers.Dropout(0.3), layers.GaussianNoise(1)])
    model.compile("sgd", "mse", **options)
    history = model.fit(x[:40], x[:40], batch_size=4, epochs=4, validation_data=(x[40:], x[40:]), verbose=0).history
    print("bits", history, hashlib.sha1(b"".join(w.tobytes() for w in model.get_weights())).hexdigest())
"""


def test_healthy_training_computes_the_same_bits_and_is_said_to_be_watched(gdbg, python):
    answer, said = gdbg("why", SAME_BITS, status=0)
    plain = python("train.py", preload="tensorflow").stdout.splitlines()
    assert len(plain) == 3
    assert re.findall(r"^bits .*", said, re.MULTILINE) == plain
    assert answer == {"watched": [{"name": "fit at train.py:10", "steps": 40, "loss": True}] * 3, "notes": []}


LABELS = """
import numpy as np, tf_keras as keras
labels = np.zeros(40, np.int32)
labels[26] = 3
model = keras.Sequential([keras.layers.Dropout(0.5), keras.layers.Dense(3)])
model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
model.fit(np.ones((40, 2)), labels, batch_size=8, shuffle=False, verbose=0)
"""


def test_a_step_that_raises_is_captured_privately_with_its_batch(gdbg, python, tmp_path):
    answer, _ = gdbg("why", LABELS, "--capture", "kept", status=3)
    assert (answer["error"]["code"], answer["error"]["step"]) == ("InvalidArgument", 4)
    assert answer["replay"]["agrees"]
    files = [tmp_path / "kept", *(tmp_path / "kept").rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o700, 0o600}
    assert json.loads(python("-m", "gdbg", "why", "--json", "kept").stdout) == answer


LOOP = """
import numpy as np, tensorflow as tf
weight = tf.Variable([1.0, 2.0], name="weight")

@tf.function
def step(x):
    with tf.GradientTape() as tape:
        loss = {loss}
    weight.assign_sub(0.01 * tape.gradient(loss, weight))

"""


def test_a_bad_variable_is_found_though_the_script_ends_before_any_loss_shows_it(gdbg):
    text = LOOP.format(loss="tf.norm(weight * x)") + "for x in 1, 1, 0: step(tf.constant(x, tf.float32))\nexit(5)"
    answer, said = gdbg("why", text, status=1)
    assert (answer["step"], answer["source"]["line"]) == (3, 8)
    assert "the variable weight holds NaN after step 3" in said


def test_run_opens_at_the_fault_and_check_stops_the_script(gdbg, python, tmp_path):
    text = LOOP.format(loss="tf.norm(weight * x)") + "for n in range(1, 9): step(tf.constant(float(n != 5)))\nexit(5)"
    answer, said = gdbg("check", text, "--runs", "3", status=0)
    assert answer["findings"] == []
    assert "was stopped after step 3" in said
    done = python("-m", "gdbg", "run", "train.py", preload="tensorflow", env={"TMPDIR": tmp_path}, stdin="pf x\n")
    assert "gradient of sqrt at 0" in done.stdout


def test_what_is_not_captured_is_named_and_the_script_goes_on(gdbg):
    loss = "tf.reduce_sum(weight * tf.map_fn(lambda one: one * tf.random.normal([]), x))"
    answer, _ = gdbg("why", LOOP.format(loss=loss) + "step(tf.ones(2))\nexit(5)", status=5)
    assert answer["watched"][0]["steps"] == 1
    assert "(RandomStandardNormal) is in a loop inside the step" in answer["notes"][0]


def test_a_failure_in_python_is_the_scripts_own(gdbg):
    loss = "tf.reduce_sum(weight * tf.numpy_function(lambda x: x.reshape(7), [x], tf.float32))"
    answer, said = gdbg("why", LOOP.format(loss=loss) + "step(tf.ones(2))", status=1)
    assert "cannot reshape" in answer["notes"][0]
    assert "Traceback" in said


def test_a_script_that_catches_everything_is_stopped_all_the_same(gdbg):
    text = LOOP.format(loss="tf.norm(weight / x)") + "while True:\n try: step(tf.zeros(2))\n except: pass"
    assert gdbg("why", text, status=1)[0]["step"] == 1


SKIPPING = """
import numpy as np, tensorflow as tf, tf_keras as keras
model = keras.Sequential([keras.layers.Dense(2, use_bias=False)])
model.compile(keras.mixed_precision.LossScaleOptimizer(keras.optimizers.legacy.SGD()), lambda y, got: tf.norm(got))
model.fit(np.zeros((80, 2)), np.zeros((80, 2)), batch_size=2, verbose=0)
"""


def test_loss_scaling_that_skips_every_step_is_a_fault(gdbg):
    answer, said = gdbg("why", SKIPPING, status=1)
    assert "loss scaling has skipped every update" in said
    assert answer["source"]["line"] == 4


ONE_LINE = """
import gdbg, keras, numpy as np, tensorflow as tf, tf_keras
x = np.ones((40, 2), np.float32)
x[21] = 0
for library in keras, tf_keras:
    model = library.Sequential([library.layers.Lambda(lambda x: tf.math.log(x)), library.layers.Dense(1)])
    model.compile("sgd", "mse")
    callback = gdbg.KerasCallback(capture="capture")
    history = model.fit(x, x[:, :1], batch_size=4, epochs=2, shuffle=False, verbose=0, callbacks=[callback])
    print("went on for", len(history.epoch), "with", callback.capture.name)

class Trainer:
    weight = tf.Variable(1.0)

    @gdbg.record_function
    @tf.function
    def step(self, x):
        with tf.GradientTape() as tape:
            loss = tf.sqrt(self.weight * x)
        self.weight.assign_sub(0.01 * tape.gradient(loss, self.weight))
        return loss

trainer = Trainer()
print("returned", [float(trainer.step(tf.constant(x))) for x in (4.0, -1.0, 1.0)])
"""


def test_the_one_line_forms_answer_once_and_let_the_program_go_on(python, tmp_path):
    (tmp_path / "train.py").write_text(ONE_LINE)
    done = python("train.py", preload="tensorflow", env={"TMPDIR": tmp_path})
    assert done.returncode == 0, done.stderr
    assert re.findall(r"Made at \S*train.py:(\d+)", done.stdout) == ["6", "6", "19"]
    assert re.findall(r"holds \S+ in step (\d+)", done.stdout) == ["6", "6", "2"]
    assert re.findall(r"went on for (.*)", done.stdout) == ["2 with capture", "2 with capture-2"]
    assert done.stdout.endswith("returned [2.0, nan, nan]\n")


CHAOS = """
import tensorflow as tf
state, weight = tf.Variable(tf.linspace(0.1, 0.9, 64), trainable=False), tf.Variable(1.0)

@tf.function
def step(x):
    state.assign(tf.sin(1000 * tf.tanh(state)))  # which magnifies rounding
    with tf.GradientTape() as tape:
        loss = tf.norm(weight * x) + state[0] * state[9] + state[21]
    weight.assign_sub(0.01 * tape.gradient(loss, weight))

for number in range(1, 20):
    step(tf.constant([float(number != 12)]))
"""


def test_a_replay_that_would_drift_starts_at_the_fault(gdbg, python):
    answer, said = gdbg("why", CHAOS, "--capture", "kept", status=1)
    assert (answer["step"], answer["source"]["line"], answer["replay"]["agrees"]) == (12, 9, True)
    assert "Steps 12 to 13 are captured" in said
    assert not json.loads(python("-m", "gdbg", "why", "--json", "kept/from_step_1").stdout)["replay"]["agrees"]
