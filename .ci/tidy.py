#!/usr/bin/env python3
"""Runs clang-tidy on every C and C++ file that a build compiles, or on those named: tidy.py BUILD [FILE...]."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The analyser leaves a function after exploring this many states. Its default of 225,000 takes five times as long
# over the whole tree, nearly all of it spent on ever longer paths through a few loops.
MOST_NODES = 20_000

NEEDS_TOOLKIT = ROOT / "tests/cuda/cudnn"  # built only where NVIDIA's headers are


@dataclass(frozen=True)
class Unit:
    """One compilation of a source file."""

    folder: Path
    file: str
    flags: tuple[str, ...]

    @property
    def path(self) -> Path:
        return (self.folder / self.file).resolve()

    @property
    def variant(self) -> tuple[str, ...]:
        """Its macros, in which dtypes of one kind (f32 and f64; i32 and i64) are alike unless the file tests widths."""
        macros = [flag for flag in self.flags if flag.startswith("-D")]
        if "ELEM_BITS" in self.path.read_text():
            return tuple(macros)
        return tuple(re.sub(r"^(-DELEM=.)\d+$", r"\1", macro) for macro in macros)


def read_units(build: Path) -> list[Unit]:
    """One unit for each variant of each file that is not generated."""
    units: dict[tuple[Path, tuple[str, ...]], Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        first_flag = next(i for i, word in enumerate(words) if word.startswith("-"))
        unit = Unit(Path(entry["directory"]), entry["file"], tuple(words[first_flag : words.index("-MD")]))
        if not unit.path.is_relative_to(build):
            units.setdefault((unit.path, unit.variant), unit)
    return list(units.values())


def passes(unit: Unit) -> bool:
    bound = ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={MOST_NODES}"]
    command = ["clang-tidy", "--quiet", unit.file, "--", *unit.flags, *bound]
    done = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
    if done.returncode:
        dtype = [flag for flag in unit.flags if flag.startswith("-DELEM=")]
        print(unit.path.relative_to(ROOT), *dtype, f"\n{done.stdout or done.stderr}", flush=True)
    return done.returncode == 0


def all_sources() -> list[str]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.c", "*.cc"]
    return [str(ROOT / name) for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()]


def main() -> int:
    wanted = {Path(name).resolve() for name in sys.argv[2:] or all_sources()}
    units = [unit for unit in read_units(Path(sys.argv[1]).resolve()) if unit.path in wanted]
    unbuilt = {path for path in wanted - {unit.path for unit in units} if path.parent != NEEDS_TOOLKIT}
    for path in sorted(unbuilt):
        print(f"{path}: no meson.build compiles it")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, units)).count(False) + len(unbuilt)
    print(f"clang-tidy: {len(wanted)} files in {len(units)} variants, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
