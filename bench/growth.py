"""How time and memory grow with a model ten times the size, and with the number of runs; and what starting costs."""

import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import EXAMPLE, Cost, Workload, argument_parser, best_cost, cost_of, report

PAIRS = {"nodes": "20,000 to 200,000 nodes", "passes": "200 to 2,000 loop passes", "weights": "100 MB to 1 GB"}
MOST_GROWTH = 12
REPEATS = 5  # of a command in one process
FEW_RUNS, MANY_RUNS = 10_000, 100_000


def command_seconds(words: list[object], command: str, times: int) -> float:
    with tempfile.NamedTemporaryFile("r") as log:
        cost_of([*words, "--log-usage", log.name, *["-ex", command] * times])
        return min(float(line.split("\t")[1]) for line in log if line.rstrip().endswith(command))


def steps_of(gdbg: Path, workload: Workload, root: Path) -> dict[str, Callable[[], Cost]]:
    """Memory is that of a whole process, loading included. So is time, but for `run` and `lt`."""
    words = [*workload.words(gdbg), "--batch"]

    def run() -> Cost:
        seconds = command_seconds([*words, "--runs", REPEATS * workload.runs], f"run -n -t {workload.runs}", REPEATS)
        return Cost(seconds / workload.runs, cost_of(words).megabytes)

    def dump() -> Cost:
        shutil.rmtree(root, ignore_errors=True)
        return cost_of([*words, "--dump-root", root, "--keep-dumps", "-ex", "run"])

    def listing() -> Cost:
        dumped = [*words, "-ex", "run"]
        return Cost(command_seconds(dumped, "lt", REPEATS), cost_of([*dumped, "-ex", "lt"]).megabytes)

    return {
        "load": lambda: cost_of([*words, "-ex", "version"]),
        "run": run,
        "dump": dump,
        "lt": listing,
        "inspect": lambda: cost_of([gdbg, "inspect", root, "--batch", "-ex", "lt -f has_inf_or_nan"]),
    }


def measure_pair(gdbg: Path, workloads: Path, pair: str, rounds: int) -> None:
    """The two sizes take turns, so that they meet the same machine, and the median of their ratios counts."""
    small, large = (Workload.read(workloads / f"{pair}_{size}") for size in ("small", "large"))
    with tempfile.TemporaryDirectory() as scratch:
        sizes = [steps_of(gdbg, workload, Path(scratch, workload.folder.name)) for workload in (small, large)]
        costs = {step: [(sizes[0][step](), sizes[1][step]()) for _ in range(rounds)] for step in sizes[0]}
    for step, turns in costs.items():
        seconds = statistics.median(after.seconds / before.seconds for before, after in turns)
        megabytes = statistics.median(after.megabytes / before.megabytes for before, after in turns)
        cost = turns[-1][1]
        report(f"{PAIRS[pair]}: {step}, time (to {cost.seconds * 1e3:.0f} ms)", seconds, at_most=MOST_GROWTH)
        report(f"{PAIRS[pair]}: {step}, memory (to {cost.megabytes:.0f} MB)", megabytes, at_most=MOST_GROWTH)
    if pair == "weights":
        size, peak = large.graph.stat().st_size / 2**20, max(after.megabytes for _, after in costs["run"])
        report("memory to load the 1 GB model and run it, over its size", peak / size, at_most=1.3)


def measure_example(gdbg: Path, rounds: int) -> None:
    words = [gdbg, "run", EXAMPLE, "--batch", "--init", "init", "--fetch", "loss", "--target", "train"]
    few, many = (cost_of([*words, "--history-limit", "1M", "--runs", n]).megabytes for n in (FEW_RUNS, MANY_RUNS))
    report(f"memory for {MANY_RUNS:,} runs of the example ({many:.1f} MB), over that for {FEW_RUNS:,}", many / few)
    ours = best_cost([*words, "-ex", "run"], 10 * rounds).seconds
    theirs = best_cost([sys.executable, "-c", "import tensorflow"], rounds).seconds
    what = f"import tensorflow ({theirs:.2f} s), over start, a dumped run and exit ({ours * 1e3:.1f} ms)"
    report(what, theirs / ours, at_least=100)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", type=Path, help="the folder that make_workloads.py --growth filled")
    options = parser.parse_args()
    measure_example(options.gdbg, options.rounds)
    for pair in PAIRS:
        measure_pair(options.gdbg, options.workloads, pair, options.rounds)


if __name__ == "__main__":
    main()
