"""`.keras` and `.h5` files as MODEL."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fork_server import ForkServer

from gdbg.keras_code import find_code

LAYERS = """
import keras

class Halve(keras.layers.Layer):
    def call(self, x):
        return x / 2
"""

MAKE = """
import keras, numpy as np, tf_keras
from my_layers import Halve

x = np.array([[1, -2, 3], [0.5, 0, 1]], np.float32)
wanted = {}
for name, library in [("new", keras), ("old", tf_keras)]:
    layers = library.layers
    inputs = library.Input([3], name="features")
    hidden = layers.Dropout(0.5)(layers.BatchNormalization(name="norm")(layers.Dense(4, "tanh", name="hidden")(inputs)))
    model = library.Model(inputs, layers.Dense(2, name="scores")(hidden * 2))
    wanted[name] = model(x).numpy()
    model.save(f"{name}.keras")
    if library is tf_keras:
        model.save("old.h5")
    trap = layers.Lambda(lambda x: (open("ran", "w").close(), x + 1)[1], output_shape=(3,), name="trap")
    library.Sequential([library.Input([3], name="features"), trap]).save(f"{name}_lambda.h5")

model = keras.models.load_model("new.keras")
model.save_weights("only.weights.h5")
model.get_layer("scores").bias.assign([0, 1])
model.save("changed.keras")
keras.Sequential([keras.Input([3], name="features"), Halve()]).save("custom.keras")
words = keras.Input([1], dtype="string", name="words")
keras.Model(words, keras.layers.StringLookup(vocabulary=["ant", "bee"])(words)).save("lookup.keras")
np.savez("x.npz", features=x)
np.savez("wanted.npz", **wanted)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, fork_servers):
    from conftest import PRELOADS

    folder = tmp_path_factory.mktemp("keras_files")
    (folder / "my_layers.py").write_text(LAYERS)
    if "tensorflow" not in fork_servers:
        fork_servers["tensorflow"] = ForkServer(PRELOADS["tensorflow"])
    done = fork_servers["tensorflow"].start(["-c", MAKE], folder, {}, "").wait()
    assert done.returncode == 0, done.stderr
    (folder / "ran").unlink()
    return folder


@pytest.fixture
def gdbg(python, folder, tmp_path):
    def run(action, *words, status=0):
        options = {"preload": "tensorflow", "cwd": folder, "env": {"TMPDIR": tmp_path}}
        done = python("-m", "gdbg", action, "--json", *words, **options)
        assert done.returncode == status, done.stdout + done.stderr
        assert not list(tmp_path.glob("gdbg_*"))
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("file", ["new.keras", "old.keras", "old.h5"])
def test_outputs_are_those_of_keras(gdbg, folder, file):
    (fetch,) = gdbg("run", file, "--feeds", "x.npz", "--batch")["fetches"]
    assert fetch["key"] == "scores"
    np.testing.assert_allclose(fetch["value"], np.load(folder / "wanted.npz")[Path(file).stem], atol=1e-5)


def test_diff_takes_two(gdbg):
    first = gdbg("diff", "new.keras", "changed.keras", "--feeds", "x.npz", status=1)["first"]
    assert "scores" in first["node"]
    assert first["max_abs_diff"] == pytest.approx(1)


def test_a_vocabulary_comes_along(gdbg):
    (fetch,) = gdbg("run", "lookup.keras", "--feed", 'words=[["bee"],["cat"]]', "--batch")["fetches"]
    assert fetch["value"] == [[2], [0]]


@pytest.mark.parametrize("file", ["new_lambda.h5", "old_lambda.h5"])
def test_stored_code_runs_only_when_asked_for(gdbg, folder, file):
    message = gdbg("show", file, status=2)["error"]["message"]
    assert "'trap'" in message
    assert "--allow-code" in message
    assert not (folder / "ran").exists()
    (fetch,) = gdbg("run", "--allow-code", file, "--feeds", "x.npz", "--batch")["fetches"]
    assert fetch["value"][0] == [2, -1, 4]
    (folder / "ran").unlink()


def test_custom_layers_come_from_the_file_that_the_user_names(gdbg):
    assert "--custom-objects" in gdbg("show", "custom.keras", status=2)["error"]["message"]
    (fetch,) = gdbg("run", "custom.keras", "--custom-objects", "my_layers.py", "--feeds", "x.npz", "--batch")["fetches"]
    assert fetch["value"][0] == [0.5, -1, 1.5]


def test_what_is_no_model_is_named(gdbg, folder):
    (folder / "text.keras").write_text("hello")
    (folder / "cut.h5").write_bytes((folder / "old.h5").read_bytes()[:999])
    with zipfile.ZipFile(folder / "empty.keras", "w"):
        pass
    cases = {
        "text.keras": "not a Keras model",
        "empty.keras": "metadata.json",
        "cut.h5": "truncated",
        "only.weights.h5": "weights at most",
        "missing.h5": "No such file",
    }
    for file, said in cases.items():
        assert said in gdbg("show", file, status=2)["error"]["message"]


@pytest.mark.parametrize(
    "entry",
    [
        {"class_name": "Lambda", "config": {"function": "exp"}},
        {"class_name": "Dense", "config": {"activation": {"class_name": "__lambda__", "config": {}}}},
        {"class_name": "function", "module": "os", "config": "getcwd", "registered_name": "Mine"},
        {"class_name": "function", "module": "keras.utils", "config": "get_file"},
        {"class_name": "config.enable_unsafe_deserialization", "module": "keras", "config": {}},
        {"class_name": "Mine", "module": "elsewhere", "config": {}},
        {"class_name": "TFOpLambda", "config": {"function": "io.write_file"}},
        {"class_name": "TFOpLambda", "config": {"function": "numpy_function"}},
        {"class_name": "TFSMLayer", "module": "keras.layers", "config": {}},
    ],
)
def test_code_is_found_at_any_depth(entry):
    assert list(find_code({"class_name": "Sequential", "config": {"layers": [entry]}}, {"Mine"}))
