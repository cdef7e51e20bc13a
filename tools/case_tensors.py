"""The tensors of op cases, as tests/support/tensors.c reads them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn
from urllib.parse import unquote_to_bytes

import numpy as np
import tensorflow as tf
from case_results import format_array, random_fractions

SPACE = re.compile(r"(?:\s+|#.*)*")
NUMBER = r"[-+]?(?:nan\b|inf\b|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
BARE = rf"'[^']*'|true\b|false\b|{NUMBER}"
DTYPE = r"(?:b?float\d+(?:_e\w+)?|q?u?int\d+|complex\d+|bool|string)(?=[\[{])"


@dataclass
class Scanner:
    text: str
    at: int
    end: int
    path: str
    scratch: str

    def next_token(self) -> int:
        space = SPACE.match(self.text, self.at, self.end)
        return space.end() if space else self.at

    def at_end(self) -> bool:
        return self.next_token() == self.end

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self.text, self.next_token(), self.end)

    def take(self, pattern: str) -> str | None:
        match = self.peek(pattern)
        if match:
            self.at = match.end()
        return match[0] if match else None

    def expect(self, pattern: str) -> str:
        return self.take(pattern) or self.fail(f"expected {pattern}")

    def items(self, close: str) -> Iterator[None]:
        """Yields before each item of a list that ends in `close`."""
        while not self.take(r",?\s*" + re.escape(close)):
            self.take(",")
            yield

    def fail(self, problem: str) -> NoReturn:
        at = self.next_token()
        line, rest = self.text.count("\n", 0, at) + 1, self.text[at : at + 40].partition("\n")[0]
        raise SystemExit(f'{self.path}:{line}: {problem}, before "{rest}"')


def is_inexact(dtype: tf.DType) -> bool:
    return dtype.is_floating or dtype.is_complex


def read_value(scanner: Scanner) -> bytes | bool | int | float | complex:
    if scanner.take(r"\("):
        return complex(*[float(scanner.expect(NUMBER)) for _ in scanner.items(")")])
    word = scanner.expect(BARE)
    if word.startswith("'"):
        return unquote_to_bytes(word[1:-1].replace("$SCRATCH", scanner.scratch))
    if word in ("true", "false"):
        return word == "true"
    return int(word) if re.fullmatch(r"-?[1-9]\d*|0+", word) else float(word)


def read_arguments(scanner: Scanner, *defaults: float) -> list[float]:
    given = [float(scanner.expect(NUMBER)) for _ in scanner.items(")")] if scanner.take(r"\(") else []
    scanner.expect("}")
    return [*given, *defaults[len(given) :]]


def read_elements(scanner: Scanner, dtype: tf.DType, count: int) -> list[Any]:
    if scanner.take("iota"):
        start, step = read_arguments(scanner, 0, 1)
        values = start + step * np.arange(count, dtype=np.float64)
    elif scanner.take("random"):
        bounds = (-1, 1) if is_inexact(dtype) else (0, 2 if dtype.is_bool else 10)
        seed, low, high = read_arguments(scanner, 0, *bounds)
        parts = low + (high - low) * random_fractions(int(seed), 2 * count)
        values = parts[:count] + 1j * parts[count:] if dtype.is_complex else parts[:count]
    else:
        return [read_value(scanner) for _ in scanner.items("}")]
    return values.tolist() if is_inexact(dtype) else [math.floor(value) for value in values]


def make_array(dtype: tf.DType, values: list[Any]) -> np.ndarray:
    if dtype == tf.string:
        return np.array(values, dtype=object)
    if not is_inexact(dtype):
        return np.array([int(value) % 2**64 for value in values], np.uint64).astype(dtype.as_numpy_dtype)
    with np.errstate(all="ignore"):
        wide = np.array(values, np.complex128 if dtype.is_complex else np.float64)
        return (wide.astype(np.float32) if dtype.size < 4 else wide).astype(dtype.as_numpy_dtype)


def is_at_tensor(scanner: Scanner) -> bool:
    return bool(scanner.peek(rf"\[|{BARE}|{DTYPE}"))


def read_tensor(scanner: Scanner) -> tuple[tf.DType, np.ndarray]:
    if name := scanner.take(DTYPE):
        dtype = tf.as_dtype(name)
        shape = [int(scanner.expect(r"\d+")) for _ in scanner.items("]")] if scanner.take(r"\[") else []
        scanner.expect("{")
        values = read_elements(scanner, dtype, math.prod(shape))
    else:
        is_vector = scanner.take(r"\[")
        values = [read_value(scanner) for _ in (scanner.items("]") if is_vector else [None])]
        shape = [len(values)] if is_vector else []
        looks = {bytes: tf.string, bool: tf.bool, float: tf.float32}
        dtype = next((looks[type(value)] for value in values if type(value) in looks), tf.int32)
    if len(values) not in (1, math.prod(shape)):
        scanner.fail(f"{len(values)} values do not fit the shape {shape}")
    array = make_array(dtype, values)
    return dtype, np.repeat(array, math.prod(shape) if len(values) == 1 else 1).reshape(shape)


def format_tensor(dtype: tf.DType, value: Any) -> str:
    if dtype in (tf.resource, tf.variant):
        raise SystemExit(f"a {dtype.name} has no written form: fetch something computed from it")
    array = np.asarray(value, dtype=object if dtype == tf.string else None)
    if array.dtype.names:
        array = array[array.dtype.names[0]]
    return format_array(dtype.name, array)
