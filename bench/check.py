"""What `gdbg check` costs, over the same runs done plainly. Needs TensorFlow, unless it is given workloads."""

import json
import sys
import tempfile
from pathlib import Path

from measure import Workload, argument_parser, best_cost, report

# By name: the runs. Training gets check's usual 200, or as many as take a few seconds; inference is checked in one.
USUAL = {"mlp_training": 200, "cnn_training": 50, "lstm_loop": 1, "many_nodes": 1, "mobilenet_v2": 1, "transformer": 1}


def make(folder: Path) -> list[Path]:
    from make_workloads import COMPARED, write  # it imports TensorFlow

    for name in USUAL:
        write(folder / name, *COMPARED[name])
    return [folder / name for name in USUAL]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", nargs="*", type=Path, help="folders that make_workloads.py has written")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.workloads or make(Path(scratch)):
            workload = Workload.read(folder)
            runs = ["--runs", USUAL.get(folder.name, workload.runs if workload.targets else 1)]
            plain = best_cost([*workload.words(options.gdbg), "--batch", *runs], options.rounds)
            checked = best_cost([*workload.words(options.gdbg, "check"), "--json", *runs], options.rounds)
            if json.loads(checked.output)["runs"] != runs[1]:
                sys.exit(f"not all of the runs were checked: {checked.output[:400]}")
            print(f"{folder.name}, {runs[1]} runs: {plain.seconds:.3f} s plainly, {checked.seconds:.3f} s checked")
            report("gdbg check, over the plain runs", checked.seconds / plain.seconds, at_most=2)


if __name__ == "__main__":
    main()
