#!/usr/bin/env python3
"""What `python -m gdbg why SCRIPT` costs each step of the scripts in training/. Needs the package and the frameworks.

Plain steps and recorded ones take turns. A round has as many of each as lie between two snapshots, and the median of
the rounds' ratios counts.
"""

import os
import statistics
import sys
from pathlib import Path

from measure import argument_parser, cost_of, report

SCRIPTS = Path(__file__).with_name("training")

# The batches are for steps of a little over 30 ms on two fast cores.
CASES = {
    "Keras 3 fit, convolutions": "keras_models.py keras convolutions 88 fit",
    "Keras 3 fit, dense with dropout": "keras_models.py keras dense 640 fit",
    "tf_keras fit, dense with dropout": "keras_models.py tf_keras dense 576 fit",
    "tf.function, dense with dropout": "keras_models.py keras dense 576 function",
    "An eager tape, dense with dropout": "keras_models.py keras dense 128 eager",
    "TensorFlow 1, dense with dropout": "session_models.py dense 352",
    "TensorFlow 1, convolutions": "session_models.py convolutions 80",
    "PyTorch, dense with dropout": "pytorch_models.py dense 192",
    "PyTorch, convolutions": "pytorch_models.py convolutions 36",
    "PyTorch, a transformer of small ops": "pytorch_models.py transformer 22",
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    parser.set_defaults(rounds=9)
    options = parser.parse_args()
    os.environ["ROUNDS"] = str(options.rounds)
    for name, case in CASES.items():
        if options.only in name:
            script, *arguments = case.split()
            output = cost_of([sys.executable, "-m", "gdbg", "why", SCRIPTS / script, *arguments]).output
            rounds = [[*map(float, line.split())] for line in output.splitlines()]
            step = statistics.median(plain for plain, _ in rounds)
            ratio = statistics.median(recorded / plain for plain, recorded in rounds)
            report(f"{name}: a step of {step * 1000:.0f} ms, recorded", ratio, at_most=1.05)


if __name__ == "__main__":
    main()
