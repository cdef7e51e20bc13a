"""What gdbg's waiting threads cost on a machine that has a busy process on every core.

The processor time that gdbg takes for a job is what the others lose.
"""

import os
import resource
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from measure import Words, Workload, argument_parser, cost_of, report


def processor_seconds_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(words: Words) -> tuple[float, float]:
    """By the clock, and of the processor."""
    before = processor_seconds_so_far()
    return cost_of(words).seconds, processor_seconds_so_far() - before


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", type=Path, nargs="+", help="folders with a graph, feeds.npz and workload.json")
    options = parser.parse_args()
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        for folder in options.workloads:
            workload = Workload.read(folder)
            words = [*workload.words(options.gdbg), "--batch", "--runs", 2 * workload.runs]
            rounds = [(seconds_of(words), seconds_of([*words, "--threads", 1])) for _ in range(options.rounds)]
            for kind, what in enumerate(("time", "processor time")):
                ratio = statistics.median(every[kind] / one[kind] for every, one in rounds)
                report(f"{folder.name}: {what} with a thread for each core, over that with one", ratio)


if __name__ == "__main__":
    main()
