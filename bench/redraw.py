"""How soon the curses front end answers a key on a huge list or tensor, against a small one or `lt`, and its memory."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from measure import argument_parser, report

ROWS, COLUMNS = 48, 160
SMALL_LIST, LARGE_LIST = 200, 200_000
SMALL_SIDE, LARGE_SIDE = 200, 10_000
PRESSES = 40  # each way, in each round
SCROLLED_PAGES = 3_000
QUIET_SECONDS = 0.003
PATIENCE_SECONDS = 600
PAGE_DOWN, PAGE_UP = "\x06", "\x02"
# There and back, as far as the small list and tensor allow.
MOVES = {"a row": "j" * PRESSES + "k" * PRESSES, "a page": PAGE_DOWN * 4 + PAGE_UP * 4, "to either end": "Gg"}
LAYER_SIZE = 4  # so that the layers of the small list fill the screen too
ENTER = "\r"
# The keys that lead to a row, and those that fold and unfold from there.
FOLDS = {
    "folding a layer": ("gjjj", ENTER * 2),
    "folding the whole model": ("gj", ENTER * 2),
    "folding everything": ("gj", "zz"),
    "switching to a flat list and back": ("gjjj", "FF"),
}


class Screen:
    """gdbg on a terminal whose output is only timed and searched."""

    def __init__(self, process: subprocess.Popen[bytes], terminal: int) -> None:
        self.process = process
        self.terminal = terminal

    def read(self, seconds: float) -> bytes:
        return os.read(self.terminal, 1 << 20) if select.select([self.terminal], [], [], seconds)[0] else b""

    def drain(self, seconds: float) -> None:
        while self.read(seconds):
            pass

    def await_text(self, text: str) -> None:
        seen = b""
        while text.encode() not in seen:
            more = self.read(PATIENCE_SECONDS)
            if not more:
                sys.exit(f"the screen never showed {text!r}")
            seen = seen[-100:] + more
        self.drain(0.5)

    def press(self, key: str) -> float:
        """Seconds from the key to the last byte of its picture."""
        start = time.perf_counter()
        os.write(self.terminal, key.encode())
        if not self.read(PATIENCE_SECONDS):
            sys.exit(f"the key {key!r} changed nothing")
        end = time.perf_counter()
        while self.read(QUIET_SECONDS):
            end = time.perf_counter()
        return end - start

    def processor_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def work(self, keys: str) -> float:
        """The processor's seconds for all that the keys bring about."""
        start = self.processor_seconds()
        os.write(self.terminal, keys.encode())
        self.read(PATIENCE_SECONDS)
        self.drain(0.6)
        return self.processor_seconds() - start

    def kilobytes(self) -> int:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        assert found
        return int(found[1])


@contextmanager
def opened(words: list[object], home: Path, first_text: str) -> Iterator[Screen]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
    settings = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "HOME": str(home), "TMPDIR": str(home)}
    command = [str(word) for word in words]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=settings) as process:
        os.close(theirs)
        try:
            screen = Screen(process, ours)
            screen.await_text(first_text)
            yield screen
        finally:
            process.terminate()
            os.close(ours)


def node(name: str, op: str, inputs: list[str], attrs: dict[str, str]) -> str:
    fields = [f'input: "{each}"' for each in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'


def list_words(gdbg: Path, folder: Path, count: int, layered: bool = False) -> list[object]:
    """A chain of small tensors: every one of them a row, or else in the layers of one model."""
    floats = "type: DT_FLOAT"
    model = folder / f"list{count}{'_layered' * layered}.pbtxt"
    names = [f"model/layer_{i // LAYER_SIZE}/n{i}" if layered and i else f"n{i}" for i in range(count)]
    nodes = [node("n0", "Placeholder", [], {"dtype": floats})]
    nodes += [node(names[i], "Neg", [names[i - 1]], {"T": floats}) for i in range(1, count)]
    model.write_text("".join(nodes))
    return [gdbg, "run", model, "--feed", "n0=random[4,4]", "--fetch", names[-1], "-ex", "run"]


def tensor_words(gdbg: Path, folder: Path, side: int) -> list[object]:
    model = folder / "tensor.pbtxt"
    model.write_text(node("x", "Placeholder", [], {"dtype": "type: DT_FLOAT"}))
    return [gdbg, "run", model, "--feed", f"x=random[{side},{side}]", "--fetch", "x", "-ex", "pf x"]


def time_move(screen: Screen, keys: str) -> float:
    return median(screen.press(key) for key in keys * (2 * PRESSES // len(keys)))


def compare(what: str, small: Screen, large: Screen, rounds: int) -> None:
    for name, keys in MOVES.items():
        pairs = [(time_move(small, keys), time_move(large, keys)) for _ in range(rounds)]
        on_small, on_large = (min(times) for times in zip(*pairs, strict=True))
        report(f"{what}: moving {name} ({on_large * 1000:.2f} ms)", on_large / on_small, at_most=2)


def time_fold(screen: Screen, approach: str, keys: str) -> float:
    """The processor's seconds for one key."""
    os.write(screen.terminal, approach.encode())
    screen.drain(0.2)
    for key in keys:  # the first switch builds the other list
        screen.press(key)
    start = screen.processor_seconds()
    for key in keys * (PRESSES // len(keys)):
        screen.press(key)
    return (screen.processor_seconds() - start) / PRESSES


def compare_folding(what: str, small: Screen, large: Screen, rounds: int) -> None:
    for name, (approach, keys) in FOLDS.items():
        pairs = [(time_fold(small, approach, keys), time_fold(large, approach, keys)) for _ in range(rounds)]
        on_small, on_large = (min(times) for times in zip(*pairs, strict=True))
        report(f"{what}: {name} ({on_large * 1000:.2f} ms)", on_large / on_small, at_most=2)


def compare_with_lt(what: str, screen: Screen) -> None:
    """In processor time, since the screen shows progress meanwhile. `lt` writes its rows to a file."""
    lt = f"> {os.devnull}{ENTER}"
    for name, keys, command in [
        ("narrowing", f"/n[0-9]*7:{ENTER}", f":lt -n .*n[0-9]*7$ {lt}"),
        ("sorting by name", "S", f":lt -s tensor_name {lt}"),
        ("sorting by op", "S", f":lt -s op_type {lt}"),
        ("sorting by size", "S", f":lt -s dump_size {lt}"),
    ]:
        ours = screen.work(keys)
        report(f"{what}: {name} ({ours * 1000:.0f} ms) over `lt`", ours / screen.work(command), at_most=1)
        if name == "narrowing":
            screen.work("a")


def measure_growth(what: str, screen: Screen, pages: int) -> None:
    before = screen.kilobytes()
    for _ in range(pages):
        screen.press(PAGE_DOWN)
    after = screen.kilobytes()
    report(f"{what}: memory after {pages} pages ({after - before:+} kB)", after / before, at_most=1.01)


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        with (
            opened(list_words(options.gdbg, home, SMALL_LIST), home, "Tensors") as small,
            opened(list_words(options.gdbg, home, LARGE_LIST), home, "Tensors") as large,
        ):
            compare(f"{LARGE_LIST:,} tensors over {SMALL_LIST:,}", small, large, options.rounds)
            measure_growth(f"{LARGE_LIST:,} tensors", large, SCROLLED_PAGES)
        with (
            opened(list_words(options.gdbg, home, SMALL_LIST, layered=True), home, "Tensors") as small,
            opened(list_words(options.gdbg, home, LARGE_LIST, layered=True), home, "Tensors") as large,
        ):
            compare_folding(f"{LARGE_LIST:,} tensors in layers over {SMALL_LIST:,}", small, large, options.rounds)
            compare_with_lt(f"{LARGE_LIST:,} tensors in layers", large)
        with (
            opened(tensor_words(options.gdbg, home, SMALL_SIDE), home, "Tensors") as small,
            opened(tensor_words(options.gdbg, home, LARGE_SIDE), home, "Tensors") as large,
        ):
            compare(f"{LARGE_SIDE**2:,} elements over {SMALL_SIDE**2:,}", small, large, options.rounds)
            measure_growth(f"{LARGE_SIDE**2:,} elements", large, LARGE_SIDE // ROWS)


if __name__ == "__main__":
    main()
