#!/usr/bin/env python3
"""Counts the lines of the product, outside CUDA, that a build with coverage has executed: coverage.py BUILD."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("base", "proto", "runtime", "dumps", "src", "ui")
LEAST_PERCENT = 90

Lines = dict[int, bool]  # whether each was executed


def is_counted(path: Path) -> bool:
    return any(path.is_relative_to(ROOT / name) for name in FOLDERS) and not path.is_relative_to(ROOT / "runtime/cuda")


def read_lines(build: Path) -> dict[Path, Lines]:
    """A line that is compiled several times, for each dtype or instruction set, counts once."""
    files: dict[Path, Lines] = defaultdict(dict)
    for notes in build.rglob("*.gcno"):
        report = subprocess.run(["gcov", "--json-format", "--stdout", notes], capture_output=True, check=True)
        for file in json.loads(report.stdout)["files"]:
            path = (build / file["file"]).resolve()
            for line in file["lines"] if is_counted(path) else []:
                number = line["line_number"]
                files[path][number] = files[path].get(number, False) or line["count"] > 0
    return files


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    files = read_lines(build)
    with (build / "coverage.txt").open("w") as listing:
        for path, lines in sorted(files.items()):
            missed = sorted(number for number, executed in lines.items() if not executed)
            print(f"{path.relative_to(ROOT)}: {len(missed)} of {len(lines)} missed", *missed, file=listing)
    total = sum(len(lines) for lines in files.values())
    percent = 100 * sum(sum(lines.values()) for lines in files.values()) / total
    print(f"{percent:.1f}% of {total} lines were executed; {listing.name} lists the rest")
    return 0 if percent >= LEAST_PERCENT else 1


if __name__ == "__main__":
    sys.exit(main())
