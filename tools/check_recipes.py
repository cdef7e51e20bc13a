#!/usr/bin/env python3
"""Runs the Keras snippets of docs/from-training.md as they are printed, under Keras 3 and tf_keras.

gdbg must bring the saved step to the weights that `fit` reaches, and must find a planted NaN in the dumps of a model
that was compiled for XLA.
"""

import argparse
import contextlib
import importlib
import json
import math
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

ROOT = Path(__file__).resolve().parent.parent
ROWS, BATCH, EPOCHS = 100, 32, 3  # so that each epoch ends with a short batch
# The part of a variable's movement by which gdbg may miss it. float16 sums are rounded differently.
TOLERANCES = {"float32": 1e-3, "mixed_float16": 3e-2}


def run_snippet(heading: str, keras: Any, model: Any) -> dict[str, Any]:
    """Executes the first Python block under a heading, and returns its variables."""
    page = (ROOT / "docs/from-training.md").read_text()
    block = re.search(rf"^## {heading}\n.*?```python\n(.*?)```", page, re.DOTALL | re.MULTILINE)
    assert block, heading
    random = np.random.default_rng(1)
    features = random.normal(size=(ROWS, 8)).astype(np.float32)
    counts = random.poisson(1, size=(ROWS, 1)).astype(np.float32)
    names = {"tf": tf, "np": np, "keras": keras, "model": model, "features": features, "counts": counts}
    script = Path("train.py").absolute()
    script.write_text(block[1])
    exec(compile(block[1], script, "exec"), names)
    return names


def ask(gdbg: Path, *words: str) -> Any:
    """The reply to the last command."""
    done = subprocess.run([gdbg, *words, "--batch", "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def check_training(gdbg: Path, keras: Any, policy: str) -> str:
    keras.mixed_precision.set_global_policy(policy)
    layers = keras.layers
    hidden = layers.Dense(6, "tanh", kernel_regularizer=keras.regularizers.L2(0.1))
    model = keras.Sequential([keras.Input((8,)), hidden, layers.Dropout(0.2), layers.Dense(1, dtype="float32")])
    model.compile(keras.optimizers.SGD(0.05, momentum=0.5), loss="mse", metrics=["mae"])
    names = run_snippet("Keras", keras, model)
    before = model.get_weights()
    model.fit(names["features"], names["counts"], batch_size=BATCH, epochs=EPOCHS, shuffle=False, verbose=0)

    words = ["run", "debug/step", "--feeds", "debug/data.npz", "--minibatch", str(BATCH)]
    reply = ask(gdbg, *words, "-ex", f"run -n -t {math.ceil(ROWS / BATCH) * EPOCHS}", "-ex", "info variables")
    found = {variable["name"]: variable.get("value") for variable in reply["variables"]}
    worst = 0.0
    for weight, start, end in zip(model.weights, before, model.get_weights(), strict=True):
        name = getattr(weight, "path", weight.name).removesuffix(":0")
        worst = max(worst, np.abs(found[name] - end).max() / np.abs(end - start).max())
    assert worst <= TOLERANCES[policy], f"gdbg misses the weights of fit by {worst:.2g} of their movement"
    return f"the weights are those of fit, within {worst:.1g} of their movement"


def check_dumps(gdbg: Path, keras: Any) -> str:
    keras.mixed_precision.set_global_policy("float32")
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(1, "relu")])
    model.compile("sgd", loss=lambda counts, rates: rates - counts * tf.math.log(rates), jit_compile=True)
    weights = model.get_weights()
    model.fit(np.ones((BATCH, 8)), np.ones((BATCH, 1)), verbose=0)  # as when the NaN was first seen
    model.set_weights(weights)
    run_snippet("Any program, from its dumps", keras, model)
    op = ask(gdbg, "inspect", "debug/dump", "-ex", "why").get("op")
    assert op == "Log", op
    return "why finds the Log"


def check_library(gdbg: Path, library: str) -> None:
    keras = importlib.import_module(library)
    if library == "tf_keras":
        keras.backend.experimental.enable_tf_random_generator()
    for case in (*TOLERANCES, "dumps"):
        keras.utils.set_random_seed(1)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            result = check_dumps(gdbg, keras) if case == "dumps" else check_training(gdbg, keras, case)
        print(f"{library}, {case}: {result}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gdbg", type=Path, default=ROOT / "build/gdbg")
    gdbg = parser.parse_args().gdbg.resolve()
    # Each has a process of its own, since TensorFlow crashes if it is given the same dump root twice.
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
        for library in ("keras", "tf_keras"):
            pool.submit(check_library, gdbg, library).result()


if __name__ == "__main__":
    main()
