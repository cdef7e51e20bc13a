"""Plain runs and hunts beside ONNX Runtime, on a machine whose speed drifts. Needs onnxruntime.

The processes take turns of a tenth of a second while the others are stopped, so all meet the same machine.
"""

import os
import select
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL

from measure import Words, Workload, argument_parser, best_cost, report

TURN_SECONDS = 0.1
PEER = """
import os, signal, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session, feeds = onnxruntime.InferenceSession(sys.argv[1], options), dict(numpy.load(sys.argv[2]))
for _ in range(3):
    session.run(None, feeds)
os.kill(os.getpid(), signal.SIGSTOP)
for _ in range(int(sys.argv[3])):
    session.run(None, feeds)
os._exit(0)
"""

Process = subprocess.Popen[bytes]


def start(words: Words, stack: ExitStack) -> Process:
    process = stack.enter_context(subprocess.Popen(list(map(str, words)), stdin=DEVNULL, stdout=DEVNULL))
    stack.callback(process.kill)
    return process


def seconds_in_turns(processes: list[Process]) -> list[float]:
    """How long each of these stopped processes takes to end."""
    seconds, waiting = dict.fromkeys(processes, 0.0), list(processes)
    while waiting:
        process, began = waiting.pop(0), time.perf_counter()
        os.kill(process.pid, signal.SIGCONT)
        with os.fdopen(os.pidfd_open(process.pid), "rb") as ending:
            has_ended = select.select([ending], [], [], TURN_SECONDS)[0]
        seconds[process] += time.perf_counter() - began
        if not has_ended:
            os.kill(process.pid, signal.SIGSTOP)
            waiting.append(process)
        elif process.wait():
            sys.exit(f"status {process.returncode} from {process.args!r}")
    return list(seconds.values())


def seconds_per_run(gdbg: Path, workload: Workload) -> list[float]:
    """For ONNX Runtime, gdbg and gdbg's hunt, without their start-up."""
    runs, plain = 8 * workload.runs, [*workload.words(gdbg), "--batch"]
    ours = [plain, [*plain, "-ex", "run -f has_inf_or_nan"]]
    start_ups = [0.0, *(best_cost([*words, "--runs", 1], 3).seconds for words in ours)]
    with ExitStack() as stack:
        processes = [start([sys.executable, "-c", PEER, workload.graph, workload.feeds, runs], stack)]
        if not os.WIFSTOPPED(os.waitpid(processes[0].pid, os.WUNTRACED)[1]):
            sys.exit(f"ONNX Runtime did not run {workload.graph}")
        for words in ours:
            processes.append(start([*words, "--runs", 1 + runs], stack))
            processes[-1].send_signal(signal.SIGSTOP)
        return [(all_ - first) / runs for first, all_ in zip(start_ups, seconds_in_turns(processes), strict=True)]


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
