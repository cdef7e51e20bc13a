"""Times gdbg beside TensorFlow and tfdbg on the same models. docs/performance.md explains the measures."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import Workload, argument_parser, best_cost, cost_of, seconds_per_run

PEER = Path(__file__).with_name("peer.py")
MODES = ("plain", "hunt", "dump", "look")

Figures = dict[str, float]


def peer_figures(workload: Workload, scratch: Path, modes: list[str]) -> Figures:
    figures: Figures = {}
    for mode in modes:
        cost = cost_of([sys.executable, PEER, workload.folder, mode, scratch])
        if mode == "look":
            figures |= {"look": cost.seconds, "memory": cost.megabytes}
        else:
            figures[mode] = float(cost.output.split()[-1])
    return figures


def check_output(words: list[object], workload: Workload, scratch: Path) -> None:
    cost_of([*words, "--out", scratch / "out.npz"])
    ours, theirs = np.load(scratch / "out.npz")[workload.fetches[0]], np.load(scratch / "expected.npy")
    if not np.allclose(ours, theirs, rtol=1e-3, atol=1e-3 * np.abs(theirs).max()):
        sys.exit(f"{workload.folder.name}: gdbg's output differs from TensorFlow's")


def gdbg_figures(gdbg: Path, workload: Workload, scratch: Path, modes: list[str]) -> Figures:
    words, root, figures = [*workload.words(gdbg), "--batch"], scratch / "dumps", {}
    check_output(words, workload, scratch)
    if "plain" in modes:
        figures["plain"] = seconds_per_run(lambda n: [*words, "--runs", n], workload.runs)
    if "hunt" in modes:
        hunt = [*words, "-ex", "run -f has_inf_or_nan"]
        figures["hunt"] = seconds_per_run(lambda n: [*hunt, "--runs", n], workload.runs)
    if "dump" in modes:
        dump = [*words, "--dump-root", root, "--keep-dumps"]
        figures["dump"] = seconds_per_run(lambda n: dump + ["-ex", "run"] * n, 3, lambda: shutil.rmtree(root, True))
    if "look" in modes:
        cost = best_cost([*words, "-ex", "run", "-ex", "lt -f has_inf_or_nan"], 3)
        figures |= {"look": cost.seconds, "memory": cost.megabytes}
    return figures


def best(rounds: list[Figures]) -> Figures:
    return {measure: min(figures[measure] for figures in rounds) for measure in rounds[0]}


def print_figures(name: str, theirs: Figures, ours: Figures) -> None:
    rows = [(measure, theirs[measure], ours[measure]) for measure in theirs]
    if "plain" in theirs and "hunt" in ours:
        rows.append(("plain/hunt", theirs["plain"], ours["hunt"]))
    for measure, their, our in rows:
        scale, unit = (1, "MB") if measure == "memory" else (1000, "ms")
        print(f"{name:14}{measure:12}{their * scale:11.2f} {unit}{our * scale:11.2f} {unit}{their / our:11.2f}x")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("workloads", type=Path, help="the folder that make_workloads.py filled")
    parser.add_argument("names", nargs="*", help="the workloads to time (default: all)")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    options = parser.parse_args()
    print(f"{'workload':14}{'measure':12}{'TensorFlow':>14}{'gdbg':>14}{'ratio':>12}")
    for name in options.names or sorted(path.name for path in options.workloads.iterdir()):
        workload, theirs, ours = Workload.read(options.workloads / name), [], []
        for _ in range(options.rounds):
            with tempfile.TemporaryDirectory() as scratch:
                theirs.append(peer_figures(workload, Path(scratch), options.modes))
                ours.append(gdbg_figures(options.gdbg, workload, Path(scratch), options.modes))
        print_figures(name, best(theirs), best(ours))


if __name__ == "__main__":
    main()
