"""Times a GPU beside the CPU, in plain runs and in those of `run -f`."""

import json
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Workload, argument_parser, cost_of

SECONDS_PER_TIMING = 0.25


@dataclass(frozen=True)
class Timing:
    first: float  # a process that does one run
    plain: float
    hunt: float


def command_seconds(words: list[object], runs: int, commands: list[str]) -> list[float]:
    """As gdbg times them, since starting a GPU takes longer than many runs, and varies."""
    with tempfile.NamedTemporaryFile("r") as log:
        script = [word for command in commands for word in ("-ex", command)]
        cost_of([*words, "--batch", "--runs", runs, "--log-usage", log.name, *script])
        return [float(line.split("\t")[1]) for line in log]


def time_on(words: list[object], rounds: int) -> Timing:
    first = cost_of([*words, "--batch"]).seconds
    estimate = command_seconds(words, 6, ["run -n -t 3"] * 2)[1] / 3
    runs = math.ceil(SECONDS_PER_TIMING / estimate)
    commands = [f"run -n -t {runs}"] * 2 + ["run -f has_inf_or_nan"]
    timings = [command_seconds(words, 3 * runs, commands) for _ in range(rounds)]
    return Timing(first, min(timing[1] for timing in timings) / runs, min(timing[2] for timing in timings) / runs)


def check_agreement(workload: Workload, gdbg: Path, device: str) -> None:
    words = [*workload.words(gdbg, "diff"), "--devices", f"CPU:0,{device}", "--json"]
    if not json.loads(cost_of(words).output)["tensors"]:
        sys.exit(f"{workload.folder.name}: nothing was compared")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", type=Path, help="a folder written by make_workloads.py")
    parser.add_argument("--device", default="GPU:0")
    options = parser.parse_args()
    print(f"{'ms':14}{'CPU run':>10}{'run -f':>10}{'GPU run':>10}{'run -f':>10}{'CPU/GPU':>10}{'GPU start':>10}")
    for folder in sorted(options.workloads.iterdir()):
        workload = Workload.read(folder)
        check_agreement(workload, options.gdbg, options.device)
        cpu, gpu = (
            time_on([*workload.words(options.gdbg), "--device", device], options.rounds)
            for device in ("CPU:0", options.device)
        )
        times = "".join(f"{1000 * seconds:10.2f}" for seconds in (cpu.plain, cpu.hunt, gpu.plain, gpu.hunt))
        print(f"{folder.name:14}{times}{cpu.plain / gpu.plain:9.2f}x{1000 * gpu.first:10.0f}", flush=True)


if __name__ == "__main__":
    main()
