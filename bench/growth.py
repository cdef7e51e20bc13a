"""How time and memory grow with a model ten times the size, and with the number of runs; and what starting costs."""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import EXAMPLE, Cost, Workload, argument_parser, best_cost, cost_of, report

PAIRS = {"nodes": "20,000 to 200,000 nodes", "passes": "200 to 2,000 loop passes", "weights": "100 MB to 1 GB"}
MOST_GROWTH = 12
FEW_RUNS, MANY_RUNS = 10_000, 100_000


def command_seconds(words: list[object], command: str, rounds: int) -> float:
    with tempfile.NamedTemporaryFile("r") as log:
        cost_of([*words, "--log-usage", log.name, *["-ex", command] * rounds])
        return min(float(line.split("\t")[1]) for line in log if line.rstrip().endswith(command))


def costs_of(gdbg: Path, workload: Workload, scratch: Path, rounds: int) -> dict[str, Cost]:
    """Memory is that of a whole process, loading included. So is time, but for `run` and `lt`."""
    words, root = [*workload.words(gdbg), "--batch"], scratch / "dumps"
    costs = {"load": best_cost([*words, "-ex", "version"], rounds)}
    batches = 5 * rounds
    runs = command_seconds([*words, "--runs", batches * workload.runs], f"run -n -t {workload.runs}", batches)
    costs["run"] = Cost(runs / workload.runs, cost_of(words).megabytes)
    dump = [*words, "--dump-root", root, "--keep-dumps", "-ex", "run"]
    costs["dump"] = best_cost(dump, rounds, prepare=lambda: shutil.rmtree(root, ignore_errors=True))
    listing = [*words, "-ex", "run"]
    costs["lt"] = Cost(command_seconds(listing, "lt", rounds), cost_of([*listing, "-ex", "lt"]).megabytes)
    costs["inspect"] = best_cost([gdbg, "inspect", root, "--batch", "-ex", "lt -f has_inf_or_nan"], rounds)
    shutil.rmtree(root)
    return costs


def measure_pair(gdbg: Path, workloads: Path, pair: str, rounds: int) -> None:
    small, large = (Workload.read(workloads / f"{pair}_{size}") for size in ("small", "large"))
    with tempfile.TemporaryDirectory() as scratch:
        before, after = (costs_of(gdbg, workload, Path(scratch), rounds) for workload in (small, large))
    for step, cost in after.items():
        seconds, megabytes = cost.seconds / before[step].seconds, cost.megabytes / before[step].megabytes
        report(f"{PAIRS[pair]}: {step}, time (to {cost.seconds * 1e3:.0f} ms)", seconds, at_most=MOST_GROWTH)
        report(f"{PAIRS[pair]}: {step}, memory (to {cost.megabytes:.0f} MB)", megabytes, at_most=MOST_GROWTH)
    if pair == "weights":
        size = large.graph.stat().st_size / 2**20
        report("memory to load the 1 GB model and run it, over its size", after["run"].megabytes / size, at_most=1.3)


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
