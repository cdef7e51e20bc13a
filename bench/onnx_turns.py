"""Plain runs and hunts beside ONNX Runtime, on a machine whose speed drifts. Needs onnxruntime.

The processes take turns of a tenth of a second while the others are stopped, so all meet the same machine. Each has
loaded its model and run it before the timing starts.
"""

import json
import select
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

from measure import Words, Workload, argument_parser, report

TURN_SECONDS = 0.1
FIRST_RUNS = 3
PEER = """
import json, os, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session, feeds = onnxruntime.InferenceSession(sys.argv[1], options), dict(numpy.load(sys.argv[2]))
done = 0
for runs in map(int, sys.stdin):
    for _ in range(runs):
        session.run(None, feeds)
    done += runs
    print(json.dumps({"run": done}), flush=True)
"""


class Side:
    """A process that answers each command with the number of runs so far."""

    def __init__(self, words: Words, first_command: object, command: object, stack: ExitStack) -> None:
        self.process = stack.enter_context(subprocess.Popen(list(map(str, words)), stdin=PIPE, stdout=PIPE, text=True))
        stack.callback(self.process.kill)
        self.seconds = 0.0
        print(first_command, file=self.process.stdin, flush=True)
        self.runs_so_far()
        self.process.send_signal(signal.SIGSTOP)
        print(command, file=self.process.stdin, flush=True)

    def runs_so_far(self) -> int:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            sys.exit(f"no answer from {self.process.args!r}")
        return int(json.loads(line)["run"])

    def take_turn(self) -> bool:
        """Returns whether it has answered."""
        assert self.process.stdout
        began = time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        has_answered = bool(select.select([self.process.stdout], [], [], TURN_SECONDS)[0])
        self.seconds += time.perf_counter() - began
        if not has_answered:
            self.process.send_signal(signal.SIGSTOP)
        return has_answered


def seconds_per_run(gdbg: Path, workload: Workload) -> list[float]:
    """For ONNX Runtime, gdbg and gdbg's hunt."""
    runs = 8 * workload.runs
    ours = [*workload.words(gdbg), "--json", "--runs", FIRST_RUNS + runs]
    with ExitStack() as stack:
        sides = [Side([sys.executable, "-c", PEER, workload.graph, workload.feeds], FIRST_RUNS, runs, stack)]
        for command in (f"run -n -t {runs}", "run -f has_inf_or_nan"):
            sides.append(Side(ours, f"run -n -t {FIRST_RUNS}", command, stack))
        waiting = list(sides)
        while waiting:
            side = waiting.pop(0)
            if not side.take_turn():
                waiting.append(side)
            elif side.runs_so_far() != FIRST_RUNS + runs:
                sys.exit(f"{side.process.args!r} stopped early")
            else:
                side.process.send_signal(signal.SIGSTOP)  # its threads may spin
        return [side.seconds / runs for side in sides]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", type=Path, nargs="+", help="folders with graph.onnx, feeds.npz and workload.json")
    options = parser.parse_args()
    for folder in options.workloads:
        rounds = [seconds_per_run(options.gdbg, Workload.read(folder)) for _ in range(options.rounds)]
        what = f"{folder.name}: ONNX Runtime's {statistics.median(times[0] for times in rounds) * 1000:.1f} ms, over"
        report(f"{what} a plain run", statistics.median(peer / plain for peer, plain, _ in rounds), at_least=1)
        report(f"{what} a run of a hunt", statistics.median(peer / hunt for peer, _, hunt in rounds), at_least=0.9)


if __name__ == "__main__":
    main()
