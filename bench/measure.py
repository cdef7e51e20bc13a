"""What the benchmarks share: timing whole processes, and printing ratios beside their targets."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "classifier.pbtxt"

Words = Sequence[object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak resident size
    output: str = ""


@dataclass(frozen=True)
class Workload:
    folder: Path
    init: list[str]
    fetches: list[str]
    targets: list[str]
    runs: int  # that one timing covers

    @staticmethod
    def read(folder: Path) -> "Workload":
        return Workload(folder, **json.loads((folder / "workload.json").read_text()))

    @property
    def graph(self) -> Path:
        return next(self.folder.glob("graph.*"))

    @property
    def feeds(self) -> Path:
        return self.folder / "feeds.npz"

    def words(self, gdbg: Path, command: str = "run") -> list[object]:
        words: list[object] = [gdbg, command, self.graph, "--feeds", self.feeds]
        for flag, names in (("--init", self.init), ("--fetch", self.fetches), ("--target", self.targets)):
            words += [word for name in names for word in (flag, name)]
        return words


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--gdbg", type=lambda path: Path(path).resolve(), default=ROOT / "build" / "gdbg")
    parser.add_argument("--rounds", type=int, default=3, help="times to measure each thing")
    return parser


def cost_of(words: Words, status: int = 0) -> Cost:
    """Runs one process, which must end with `status`."""
    command = [str(word) for word in words]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        # A child of ours would report our own peak if that were larger, so GNU time starts it.
        with tempfile.NamedTemporaryFile("r") as peak:
            timed = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
            start = time.perf_counter()
            ended = subprocess.run(timed, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, check=False)
            seconds = time.perf_counter() - start
            kilobytes = int(peak.read())
        output.seek(0)
        errors.seek(0)
        if ended.returncode != status:
            sys.exit(f"status {ended.returncode} from {' '.join(command)[:400]}\n{errors.read()[-800:]}")
        return Cost(seconds, kilobytes / 1024, output.read())


def best_cost(words: Words, rounds: int, status: int = 0, prepare: Callable[[], object] = lambda: None) -> Cost:
    """The fastest of several runs, each after a call of `prepare` that is not timed."""
    costs = []
    for _ in range(rounds):
        prepare()
        costs.append(cost_of(words, status))
    return min(costs, key=lambda cost: cost.seconds)


def seconds_per_run(words: Callable[[int], Words], runs: int, prepare: Callable[[], object] = lambda: None) -> float:
    """From a process that runs 1 + `runs` times and one that runs once, so that start-up cancels."""
    short = best_cost(words(1), 3, prepare=prepare).seconds
    for count in (runs << doublings for doublings in range(8)):
        longer_by = best_cost(words(1 + count), 3, prepare=prepare).seconds - short
        if longer_by >= 0.3:
            return longer_by / count
    sys.exit(f"more runs take no longer: {' '.join(map(str, words(1)))}")


def report(what: str, ratio: float, *, at_most: float | None = None, at_least: float | None = None) -> None:
    target = ""
    if at_most is not None:
        target = f"at most {at_most:g}x{'' if ratio <= at_most else ': MISSED'}"
    elif at_least is not None:
        target = f"at least {at_least:g}x{'' if ratio >= at_least else ': MISSED'}"
    print(f"{what:76}{ratio:9.3g}x   {target}".rstrip(), flush=True)
