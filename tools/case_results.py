"""How the results of op cases are written down, whichever framework gave them."""

import math
import re
from typing import Any

import numpy as np

WIDTH = 120
MOST_WRITTEN_OUT = 128
SUM_SEEDS = range(1000, 1004)


def random_fractions(seed: int, count: int) -> np.ndarray:
    x = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (x >> np.uint64(48)) / 65536


def format_float(value: np.generic) -> str:
    """The fewest digits that read back as the same number."""
    number = float(value)
    if not math.isfinite(number) or (number.is_integer() and abs(number) < 1e10):
        return str(number).removesuffix(".0")
    with np.errstate(all="ignore"):
        shortest = next(x for digits in range(1, 18) if type(value)(x := float(f"{number:.{digits}g}")) == value)
    return repr(shortest).removesuffix(".0")


def format_element(dtype: str, value: Any) -> str:
    if dtype == "string":
        return "'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'%" else f"%{b:02x}" for b in value) + "'"
    if "complex" in dtype:
        return f"({format_float(value.real)},{format_float(value.imag)})"
    if "float" in dtype:
        return format_float(value)
    return str(value).lower() if dtype == "bool" else str(int(value))


def format_elements(dtype: str, flat: np.ndarray) -> str:
    if flat.size > MOST_WRITTEN_OUT and dtype != "string":
        wide = flat.astype(np.complex128 if "complex" in dtype else np.float64)
        parts = np.concatenate([wide.real, wide.imag])
        if (np.abs(parts) < 1e150).all():
            sums = [math.fsum(parts * (2 * random_fractions(seed, parts.size) - 1)) for seed in SUM_SEEDS]
            return "sums " + ",".join(f"{total:.15g}" for total in sums)
    words = [format_element(dtype, value) for value in flat]
    return words[0] if len(words) > 4 and len(set(words)) == 1 else ",".join(words)


def format_array(dtype: str, array: np.ndarray) -> str:
    """`dtype` is gdbg's name for it. Strings are bytes."""
    shape = "[" + ",".join(map(str, array.shape)) + "]" if array.ndim else ""
    return f"{dtype}{shape}{{{format_elements(dtype, array.reshape(-1))}}}"


def wrap(line: str) -> str:
    rows = [""]
    for piece in re.findall(r"(?:'[^']*'|\([^)]*\)|[^,])+,?", line):
        if rows[-1] and len(rows[-1]) + len(piece) > WIDTH:
            rows.append("  ")
        rows[-1] += piece
    return "\n".join(rows)


def lay_out(column: int, results: list[str]) -> str:
    beside = "".join(" " + result for result in results)
    return beside if column + len(beside) <= WIDTH else "".join("\n" + wrap(result) for result in results)
